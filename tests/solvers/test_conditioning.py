"""Nearly dependent columns are solved, at every size. Answers come from the same model in plain columns."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracle import dense, objective, optimum, sample
from pytest import approx
from scipy.optimize import Bounds, brentq, minimize
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression

from maxent import ChoiceModel, FitWarning, MaxEntClassifier
from maxent.batch import Batch
from maxent.classify.regression import Regression, Schema
from maxent.designs.cells import Fitted
from maxent.runtime.blocks import LocalBlocks
from maxent.settings import Settings
from maxent.solvers import conditioning, solve
from maxent.solvers.driver import approach
from maxent.solvers.dual import DualIterate


def fees(n_rows=3000, size=1e7, n_classes=2):
    """Columns `net` and `net + fee`, where only the fee matters; then the labels, and the plain columns."""
    random = np.random.default_rng(0)
    net, fee = np.exp(random.normal(size=n_rows)) * size, random.uniform(0, 10, n_rows)
    scores = np.outer(fee - 5, np.linspace(0, 1, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    return np.c_[net, net + fee], scores.argmax(axis=1), np.c_[net / size, fee]


def least_loss(X, y, weights=None):
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    return -np.sum((1 if weights is None else weights) * model.predict_log_proba(X)[np.arange(len(y)), y])


def regression(X, y, parts=1, **options):
    cuts = np.array_split(np.arange(len(y)), parts)
    batches = LocalBlocks([Batch(X[rows], y[rows], np.ones(len(rows))) for rows in cuts])
    return Regression(batches, Schema(y.max() + 1), Settings(**options))


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "bfgs"])
@pytest.mark.parametrize("variance", [np.inf, 1e6])
@pytest.mark.parametrize("size", [1e4, 1e7, 1e10])
def test_a_small_difference_of_large_columns_is_found(size, variance, solver):
    X, y, plain = fees(size=size)
    model = MaxEntClassifier(variance, solver=solver).fit(X, y)
    assert objective(model, X, y, np.inf) == approx(least_loss(plain, y), rel=1e-4)


@pytest.mark.parametrize("solver", ["cd", "dual", "gis"])
def test_a_solver_that_cannot_change_its_basis_does_not_claim_success(solver):
    X, y, _ = fees(300)
    with pytest.warns(FitWarning, match="Not converged"):
        MaxEntClassifier(solver=solver, max_iter=30).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"multiclass": "ovr"}, {"pairs": "observed"}, {"l1": 1e-3}], ids=str)
def test_start_and_end_times_with_row_weights(options):
    X, y, plain = fees(size=1e6)
    weights = np.random.default_rng(1).uniform(0.1, 50, len(y))
    model = MaxEntClassifier(1e6, **options).fit(X + 1.7e9, y, weights)
    loss = -weights @ model.predict_log_proba(X + 1.7e9)[np.arange(len(y)), y]
    assert loss == approx(least_loss(plain, y, weights), rel=1e-4)


@pytest.mark.parametrize("variance", [np.inf, 1e6])
@pytest.mark.parametrize("pairs", ["all", "observed"])
@pytest.mark.parametrize("parts", [1, 3])
def test_a_table_of_categories_whose_hessian_is_too_large_to_form(variance, pairs, parts):
    X, y, plain = fees(6000, n_classes=4)
    levels = np.eye(130)[np.random.default_rng(1).integers(130, size=len(y))]
    problem = regression(scipy.sparse.csr_array(np.c_[levels, X]), y, parts, pairs=pairs).problem(variance)
    report = solve(problem).report
    assert not problem.small
    assert report.converged
    assert report.objective == approx(least_loss(np.c_[levels[:, 1:], plain], y), rel=1e-4)


def test_two_amounts_beside_thousands_of_words():
    X, y, plain = fees(2000)
    words, _ = sample(n_rows=2000, n_inputs=2500, density=0.004)
    model = MaxEntClassifier().fit(X := scipy.sparse.hstack([words, X], "csr"), y)
    # The weights (-w, w) on the two amounts cost twice what w on the fee alone does.
    reference = scipy.sparse.hstack([words, plain * [1e3, 0.5**0.5]], "csr")
    peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-10).fit(reference, y)
    least = -peer.predict_log_proba(reference)[np.arange(len(y)), y].sum() + np.sum(peer.coef_**2) / 4
    assert model.report_.proven
    assert objective(model, X, y) == approx(least, rel=1e-4)


@pytest.mark.parametrize("n_noise", [0, 80])
def test_rough_fits_do_not_stop_on_the_plateau(n_noise):
    X, y, plain = fees(n_classes=3)
    noise = np.random.default_rng(1).normal(size=(len(y), n_noise))
    rows, iterate = regression(np.c_[X, noise], y), None
    for variance in (1e4, 1e6):
        iterate = approach(rows.problem(variance), iterate, tol=3e-3)
        assert iterate.objective == approx(least_loss(np.c_[plain, noise], y), rel=6e-3)


def test_rough_fits_start_from_the_last_l1_term(monkeypatch):
    X, y = sample(n_rows=600, n_inputs=80, density=0.1)
    rows, passes, first = regression(X, y), [], Fitted.__init__
    previous = approach(rows.problem(np.inf, 1.2), tol=1e-3)
    monkeypatch.setattr(Fitted, "__init__", lambda *arguments: passes.append(first(*arguments)))
    warm = approach(rows.problem(np.inf, 1.0), previous, tol=1e-3)
    n_warm = len(passes)
    approach(rows.problem(np.inf, 1.0), tol=1e-3)
    assert n_warm < len(passes) - n_warm
    assert warm.objective == approx(optimum(X, y, np.inf, 1.0), rel=1e-3)


def test_the_dual_follows_a_path_of_elastic_nets():
    X, y = sample(n_rows=1000, n_inputs=150, density=0.08)
    rows, iterate = regression(X, y), None
    for variance, l1 in [(1.0, 0.0), (1.0, 2.0), (3.0, 0.5), (3.0, 0.0)]:
        iterate = approach(rows.problem(variance, l1), iterate, tol=1e-4)
        reached = rows.problem(variance, l1).evaluate(iterate.weights).objective
        assert isinstance(iterate, DualIterate)
        assert reached == approx(optimum(X, y, variance, l1), rel=3e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_powers_of_a_year(n_classes):
    random = np.random.default_rng(0)
    years = random.integers(2000, 2025, 3000).astype(float)
    plain = ((years[:, None] - 2012) / 7) ** np.arange(1, 5)
    y = (plain @ random.normal(size=(4, n_classes)) + random.gumbel(size=(3000, n_classes))).argmax(axis=1)
    model = MaxEntClassifier(np.inf).fit(X := years[:, None] ** np.arange(1, 5), y)
    assert objective(model, X, y, np.inf) == approx(least_loss(plain, y), rel=1e-4)


def test_a_column_that_differs_from_a_sum_only_by_rounding_adds_nothing():
    random = np.random.default_rng(0)
    start, length = 1.7e9 + random.normal(size=500) / 100, random.normal(size=500) / 100
    y = (100 * length + random.logistic(size=500) > 0).astype(int)
    model = MaxEntClassifier(np.inf).fit(X := np.c_[start, length, start + length], y)
    assert objective(model, X, y, np.inf) == approx(least_loss(100 * (X[:, :2] - [1.7e9, 0]), y), rel=1e-5)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_choices_between_nearly_equal_columns_have_the_right_standard_errors(store):
    F, _, plain = fees()
    scores = (plain[:, 1] + np.random.default_rng(1).gumbel(size=3000)).reshape(-1, 3)
    counts, groups = (scores == scores.max(axis=1)[:, None]).ravel(), np.arange(3000) // 3
    model = ChoiceModel().fit(store(np.c_[F, np.zeros((3000, 12))]), counts, groups=groups)
    p = model.predict_proba(store(np.c_[F, np.zeros((3000, 12))]), groups=groups).reshape(-1, 3, 1)
    deviations = plain.reshape(-1, 3, 2) - (p * plain.reshape(-1, 3, 2)).sum(axis=1, keepdims=True)
    covariance = np.linalg.inv(np.einsum("gci,gcj->ij", p * deviations, deviations))
    assert_allclose((p.ravel() - counts) @ plain, 0, atol=1e-4)
    assert model.standard_errors_[1] == approx(covariance[1, 1] ** 0.5, rel=1e-5)
    assert model.summary().n_parameters == 2


@pytest.mark.parametrize("size", [1e3, 1e6, 1e9])
def test_a_standard_error_that_rests_on_one_tiny_probability(size):
    F, counts = [[size, 0], [0, 0], [0, 1], [0, 0]], [1, 0, 30, 10]
    model = ChoiceModel(prior_variance=1e6).fit(np.array(F), counts, groups=[0, 0, 1, 1])
    score = brentq(lambda s: size * expit(-s) - s / size / 1e6, 0, 100)
    curvature = size**2 * expit(score) * expit(-score) + 1e-6
    assert model.standard_errors_[0] == approx(curvature**-0.5, rel=0.01)


@pytest.mark.parametrize("order", ["ABC", "BCA", "CAB"])
@pytest.mark.parametrize("bounds", [None, (0, None)])
def test_repeated_and_constant_constraints_are_one_parameter(order, bounds):
    tableau = {name: {"A": [0, 1], "B": [0, 1], "C": [2, 2]}[name] for name in order}
    roles = dict.fromkeys(order, "number")
    model = ChoiceModel(bounds=bounds, penalties=True, roles=roles).fit(tableau, [30, 10], groups=[0, 0])
    summary, (a, b) = model.summary(), map(order.index, "AB")
    assert (summary.n_parameters, summary.aic) == (1, approx(2 - 60 * np.log(0.75) - 20 * np.log(0.25)))
    assert summary.notes[a] == summary.notes[b] == "not identified"
    assert_allclose(model.coef_[[a, b]], np.log(3) / 2)


@pytest.mark.parametrize(("unit", "weight"), [(1e5, 1), (1, 1e7), (1e4, 1e4)])
@pytest.mark.parametrize("variance", [np.inf, 1.0])
@pytest.mark.parametrize(("n_inputs", "n_classes"), [(6, 2), (40, 4)])
def test_l1_converges_on_large_inputs_and_row_weights(n_inputs, n_classes, variance, unit, weight):
    X, y = sample(n_rows=1500, n_inputs=n_inputs, n_classes=n_classes)
    model = MaxEntClassifier(variance, l1=0.1).fit(X * unit, y, np.full(len(y), weight))
    assert model.report_.proven
    assert objective(model, X * unit, y, np.inf) == approx(least_loss(X, y), rel=1e-4)


@pytest.mark.parametrize("variance", [np.inf, 1.0])
def test_two_classes_mirror_each_other_under_l1(variance):
    X, y = sample(n_rows=3000, n_classes=2)
    model = MaxEntClassifier(variance, l1=30).fit(X, y)
    assert 0 < np.count_nonzero(model.coef_) < model.coef_.size
    assert_allclose(model.coef_[0], -model.coef_[1], atol=1e-15)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "cd"])
@pytest.mark.parametrize(("n_levels", "n_classes"), [(2, 2), (3, 3), (70, 4)])
def test_with_no_prior_a_categorys_levels_sum_to_zero(n_levels, n_classes, solver):
    random = np.random.default_rng(0)
    level, age = random.integers(n_levels, size=6000), random.uniform(20, 60, 6000)
    y = (random.normal(size=(n_levels, n_classes))[level] / 2 + random.gumbel(size=(6000, n_classes))).argmax(
        1
    )
    model = MaxEntClassifier(np.inf, solver=solver).fit(X := np.c_[np.eye(n_levels)[level], age], y)
    assert_allclose(dense(model.coef_)[:, :-1].sum(axis=1), 0, atol=1e-9)
    assert_allclose(dense(model.coef_).sum(axis=0), 0, atol=1e-9)
    assert objective(model, X, y, np.inf) == approx(least_loss(X[:, 1:], y), rel=1e-4)


@pytest.mark.parametrize("options", [{}, {"l1": 1.0}, {"pairs": "observed"}], ids=str)
@pytest.mark.parametrize("shape", [(200, 5, 3, 1.0), (3000, 40, 8, 1.0), (1500, 1200, 4, 0.02)])
def test_an_ordinary_fit_never_looks_for_a_basis(shape, options, monkeypatch):
    monkeypatch.setattr(conditioning, "basis_for", lambda *_: pytest.fail("It looked."))
    assert MaxEntClassifier(**options).fit(*sample(*shape)).report_.converged


@pytest.mark.parametrize("options", [{}, {"l1": 1.0}], ids=str)
def test_a_wide_bound_is_not_mistaken_for_a_stall(options, monkeypatch):
    monkeypatch.setattr(conditioning, "basis_for", lambda *_: pytest.fail("It looked."))
    assert MaxEntClassifier(**options).fit(*sample(200, 3000, 4, 1.0)).report_.converged


def test_with_no_prior_a_fit_that_is_cut_short_is_judged_in_a_few_passes(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(1200, 3)), np.arange(1200) % 300
    problem, passes, iterate = regression(X + y[:, None] / 100, y).problem(np.inf), [], Fitted.__iter__
    monkeypatch.setattr(Fitted, "__iter__", lambda block: passes.append(block) or iterate(block))
    watched = []
    assert solve(problem, max_iter=4, watch=lambda _: watched.append(len(passes))).report.status == "max_iter"
    assert len(passes) - watched[-1] <= watched[-1]


def test_a_proof_with_many_classes_costs_no_more_passes_than_the_fit(monkeypatch):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1200, 3)), np.arange(1200) % 300
    problem, passes, iterate = regression(X + y[:, None] / 100, y).problem(1.0), [], Fitted.__iter__
    best = solve(problem, tol=1e-6).report
    monkeypatch.setattr(Fitted, "__iter__", lambda block: passes.append(block) or iterate(block))
    watched = []
    report = solve(problem, max_iter=2, watch=lambda _: watched.append(len(passes))).report
    assert (best.converged, best.proven, report.proven) == (True, True, True)
    assert len(passes) - watched[-1] <= watched[-1]
    assert 1 - best.objective / report.objective <= report.gap


def wide_table(amounts, y):
    """Beside 400 levels. With four classes, that is too many weights for an exact step under L1."""
    levels = np.eye(400)[np.random.default_rng(1).integers(400, size=len(y))]
    return scipy.sparse.csr_array(np.c_[levels, amounts])


def least_under_l1(X, y, variance, l1):
    """By L-BFGS-B on the positive and negative parts of the weights. The last column of X is the constant."""
    labels, penalised = np.eye(y.max() + 1)[y], (np.arange(X.shape[1]) < X.shape[1] - 1)[:, None]

    def value_and_slopes(parts):
        above, below = parts.reshape(2, X.shape[1], -1)
        weights = above - below
        log_p = log_softmax(X @ weights, axis=1)
        slopes = X.T @ (np.exp(log_p) - labels) + penalised * weights / variance
        price = np.sum(penalised * (weights**2 / variance / 2 + l1 * (above + below)))
        return price - np.sum(labels * log_p), np.ravel([penalised * l1 + slopes, penalised * l1 - slopes])

    start = np.zeros(2 * X.shape[1] * labels.shape[1])
    options = {"ftol": 1e-11, "maxiter": 5000}
    return minimize(value_and_slopes, start, jac=True, bounds=Bounds(0), options=options).fun


@pytest.mark.parametrize("solver", ["auto", "newton"])
@pytest.mark.parametrize("variance", [np.inf, 1.0])
def test_l1_finds_a_small_difference_among_many_weights(variance, solver):
    X, y, plain = fees(2000, n_classes=4)
    model = MaxEntClassifier(variance, l1=2.0, solver=solver).fit(X := wide_table(X, y), y)
    # The weights (-w, w) on the two amounts cost twice what w on the fee alone does, and `net` is free.
    reference = wide_table(np.c_[plain - [0, 5], np.ones(len(y))], y)
    variances, prices = np.full((403, 1), variance), np.full((403, 1), 2.0)
    variances[400:402, 0], prices[400:402, 0] = (np.inf, variance / 2), (0.0, 4.0)
    assert model.report_.proven
    assert objective(model, X, y, variance, 2.0) == approx(
        least_under_l1(reference, y, variances, prices), 1e-4
    )
    assert np.count_nonzero(model.coef_) < model.coef_.size / 4


@pytest.mark.parametrize("variance", [np.inf, 1.0])
def test_l1_converges_on_large_row_weights_among_many_weights(variance):
    random = np.random.default_rng(0)
    level, y = np.divmod(np.arange(1600), 4)
    weights = random.uniform(1e5, 1e8, (400, 4))
    model = MaxEntClassifier(variance, l1=0.1).fit(X := np.eye(400)[level], y, weights.ravel())
    saturated = -np.sum(weights * np.log(weights / weights.sum(axis=1, keepdims=True)))
    assert model.report_.proven
    assert objective(model, X, y, np.inf, weights=weights.ravel()) == approx(saturated, rel=1e-4)


@pytest.mark.parametrize("variance", [np.inf, 1.0])
def test_l1_among_many_weights_is_not_held_up_by_a_code_for_missing(variance):
    """The far rows have the label that a high value favours anyway, so they cost nothing at the optimum."""
    random = np.random.default_rng(0)
    x, shops = random.normal(size=2000), random.integers(800, size=2000)
    scores = np.outer(x, [-1, 0, 1]) + random.normal(size=(800, 3))[shops]
    y = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    x[:3], y[:3] = 999_999_999, 2
    X = scipy.sparse.hstack([scipy.sparse.eye_array(800, format="csr")[shops], x[:, None]], format="csr")
    model = MaxEntClassifier(variance, l1=1.0).fit(X, y)
    others = scipy.sparse.hstack([X, np.ones((2000, 1))], format="csr")[3:]
    assert model.report_.proven
    assert objective(model, X, y, variance, 1.0) == approx(least_under_l1(others, y[3:], variance, 1.0), 1e-4)
    assert sum(step.solver == "cd" for step in model.report_.history) < 32


def test_newton_takes_few_steps_under_a_slight_l1_term_on_separable_words():
    X, y = sample(n_rows=150, n_inputs=1500, density=0.02)
    model = MaxEntClassifier(np.inf, l1=0.01, solver="newton").fit(X, y)
    with_ones = scipy.sparse.hstack([scipy.sparse.csr_array(X), np.ones((150, 1))], format="csr")
    assert objective(model, X, y, np.inf, 0.01) == approx(least_under_l1(with_ones, y, np.inf, 0.01), 1e-4)
    assert model.n_iter_ < 65


def test_a_slight_l1_term_on_separable_words_is_finished_by_exact_steps():
    X, y = sample(n_rows=150, n_inputs=1500, density=0.02)
    model = MaxEntClassifier(np.inf, l1=0.1, solver="cd").fit(X, y, np.full(len(y), 1e5))
    p = model.predict_proba(X)
    pulls = 1e5 * X.T @ (np.eye(p.shape[1])[y] - p)
    assert np.abs(pulls).max() == approx(0.1, rel=1e-3)
    assert_allclose(pulls.T[model.coef_ != 0], 0.1 * np.sign(model.coef_[model.coef_ != 0]), rtol=1e-2)


@pytest.mark.parametrize("far", [1e12, 3e12])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_far_row_that_the_rest_agree_with_is_no_separation(seed, far):
    X, y = sample(n_rows=50, n_inputs=3, density=0.5, seed=seed)
    rest = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(X := X.toarray(), y)
    model = MaxEntClassifier(np.inf).fit(np.r_[X, [[far, 0, 0]]], np.r_[y, rest.coef_[:, 0].argmax()])
    assert model.report_.objective == approx(-rest.predict_log_proba(X)[np.arange(50), y].sum(), rel=1e-4)
