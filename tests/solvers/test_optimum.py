"""Every solver reaches the optimum that SciPy finds, on every design, and proves no more than is true."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from oracle import dense, objective, one_hot, optimum, sample
from scipy.special import softmax

from benchmarks.memory import many_classes
from maxent import FitWarning, MaxEntClassifier

SOLVERS = ["auto", "iis", "gis", "cd", "lbfgs", "bfgs", "newton", "dual"]
SHAPES = {
    "two classes": {"n_classes": 2},
    "dense": {"n_classes": 3, "density": 1.0, "n_inputs": 4},
    "sparse": {"n_rows": 300, "n_inputs": 80, "n_classes": 5, "density": 0.03},
    "sparse, two classes": {"n_rows": 300, "n_inputs": 120, "n_classes": 2, "density": 0.03},
    "many classes": {"n_rows": 300, "n_inputs": 70, "n_classes": 35, "density": 0.03},
}


@pytest.fixture(
    scope="module",
    params=[(s, p, i) for s in SHAPES for p, i in [("all", True), ("observed", True), ("all", False)]],
    ids=str,
)
def case(request):
    shape, pairs, intercept = request.param
    X, y = sample(**SHAPES[shape])
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    least = optimum(X, y, 2.0, weights=weights, observed_pairs=pairs == "observed", intercept=intercept)
    return X, y, weights, {"pairs": pairs, "fit_intercept": intercept, "prior_variance": 2.0}, least


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_reported_gap_bounds_the_true_distance(case, solver):
    X, y, weights, options, least = case
    model = MaxEntClassifier(solver=solver, **options).fit(X, y, weights)
    report, reached = model.report_, objective(model, X, y, 2.0, weights=weights)
    assert report.converged
    assert report.proven
    assert report.objective == pytest.approx(reached, rel=1e-10)
    assert -1e-9 <= 1 - least / reached <= report.gap + 1e-9
    assert report.gap <= 1e-4


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_unfinished_fit_warns_and_its_gap_still_holds(solver):
    X, y = sample(**SHAPES["sparse"])
    with pytest.warns(FitWarning, match="Not converged after 1 iteration"):
        model = MaxEntClassifier(30.0, solver=solver, max_iter=1).fit(X, y)
    assert (model.report_.status, model.n_iter_) == ("max_iter", 1)
    assert 1e-4 < 1 - optimum(X, y, 30.0) / objective(model, X, y, 30.0) <= model.report_.gap


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_moment_gap_equals_the_priors_pull(solver):
    X, y = sample(n_rows=60, n_inputs=6)
    model = MaxEntClassifier(2.0, solver=solver, tol=1e-12).fit(X, y)
    residuals = one_hot(y) - softmax(X @ model.coef_.T + model.intercept_, axis=1)
    assert_allclose(residuals.T @ X, model.coef_ / 2.0, atol=1e-4)
    assert_allclose(residuals.sum(axis=0), 0, atol=1e-4)
    assert abs(model.intercept_.sum()) < 1e-12


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name != "dual"])
def test_with_no_prior_expected_equals_observed_and_entropy_equals_loss(solver):
    X, y = sample(n_rows=400, n_inputs=5)
    model = MaxEntClassifier(np.inf, solver=solver, tol=1e-11).fit(X, y)
    p, counts = model.predict_proba(X), model.feature_counts(X, y)
    assert_allclose(X.T @ p, X.T @ one_hot(y), atol=1e-3)
    assert_allclose(counts["expected"], (X.T @ p).ravel())
    assert_allclose(counts["observed"], (X.T @ one_hot(y)).ravel())
    assert model.report_.entropy == pytest.approx(-(p * np.log(p)).sum())
    assert model.report_.entropy == pytest.approx(-model.report_.log_likelihood, rel=1e-5)


@pytest.mark.parametrize("shape", ["two classes", "dense", "sparse"])
@pytest.mark.parametrize("variance", [np.inf, 2.0])
@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_l1_gives_the_optimum_with_exact_zeros(shape, variance, pairs):
    X, y = sample(**SHAPES[shape])
    model = MaxEntClassifier(variance, l1=1.5, pairs=pairs).fit(X, y)
    least = optimum(X, y, variance, 1.5, observed_pairs=pairs == "observed")
    assert -1e-8 <= 1 - least / objective(model, X, y, variance, 1.5) <= model.report_.gap + 1e-9 <= 1e-4
    assert model.report_.solver == "cd"
    assert 0 < np.count_nonzero(dense(model.coef_)) < model.coef_.size


@pytest.mark.parametrize("tol", [1e-4, 1e-7])
def test_the_dual_takes_an_elastic_net(case, tol):
    X, y, weights, options, _ = case
    model = MaxEntClassifier(l1=1.5, solver="dual", tol=tol, **options).fit(X, y, weights)
    least = optimum(X, y, 2.0, 1.5, weights, options["pairs"] == "observed", options["fit_intercept"])
    assert -1e-8 <= 1 - least / objective(model, X, y, 2.0, 1.5, weights) <= model.report_.gap + 1e-9
    assert model.report_.history[-2].objective == pytest.approx(least, rel=0.05)
    assert np.count_nonzero(dense(model.coef_)) < model.coef_.size


def test_the_dual_puts_both_terms_in_units_of_the_spread():
    X, y = sample(**SHAPES["dense"])
    X = dense(X) * [1, 10, 1e3, 1e-2]
    model = MaxEntClassifier(2.0, l1=3.0, solver="dual", standardize=True).fit(X, y)
    assert model.report_.objective == pytest.approx(optimum(X / X.std(axis=0), y, 2.0, 3.0), rel=1e-4)


@pytest.mark.parametrize(("variance", "solver"), [(2.0, "dual"), (1e4, "cd"), (np.inf, "cd")])
def test_auto_gives_the_dual_an_elastic_net_unless_the_l1_term_rules_it(variance, solver):
    X, y = sample(n_rows=1500, n_inputs=300, n_classes=2, density=0.05)
    model = MaxEntClassifier(variance, l1=0.5).fit(X, y)
    assert {step.solver for step in model.report_.history} == {solver}
    assert_allclose(model.coef_[0], -model.coef_[1], atol=1e-15)


@pytest.mark.parametrize("solver", ["auto", "iis", "gis", "cd", "lbfgs", "newton"])
@pytest.mark.parametrize("store", [scipy.sparse.csr_array, dense])
@pytest.mark.filterwarnings("ignore::maxent.FitWarning")
def test_the_weights_do_not_depend_on_the_thread_count(solver, store):
    X, y = sample(n_rows=9000, n_inputs=150, n_classes=10, density=0.05)
    one, two = (MaxEntClassifier(solver=solver, n_jobs=n, max_iter=3).fit(store(X), y) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
    assert_array_equal(one.intercept_, two.intercept_)


def test_auto_hands_over_when_the_dual_stalls():
    X, y = sample(n_rows=1500, n_inputs=300, n_classes=4, density=0.02)
    X = X @ scipy.sparse.diags_array(np.r_[np.full(5, 1e4), np.ones(295)])
    model = MaxEntClassifier().fit(X, y)
    assert [model.report_.history[0].solver, model.report_.solver] == ["dual", "newton"]
    exact = MaxEntClassifier(solver="newton", tol=1e-10).fit(X, y)
    assert objective(model, X, y) == pytest.approx(objective(exact, X, y), rel=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_history_has_a_step_for_each_iteration(solver):
    X, y = sample(**SHAPES["sparse"])
    report = MaxEntClassifier(solver=solver).fit(X, y).report_
    assert [step.iteration for step in report.history] == list(range(report.n_iter + 1))
    last = report.history[-1]
    assert (last.objective, last.entropy, last.distance) == pytest.approx(
        (report.objective, report.entropy, report.gap)
    )
    assert report.history[0].distance > 0.1
    assert np.all(np.diff([step.seconds for step in report.history]) >= 0)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"solver": "iis"}, [[1, 2], [3, -0.4]], r'column 1 is -0.4 in row 1. Use solver="auto"'),
        ({"solver": "gis"}, [{"a": 1}, {"balance": -2}], r'"balance" is -2 in row 1'),
        ({"solver": "dual", "prior_variance": np.inf}, [[1], [2]], r'finite prior variance.*solver="auto"'),
        ({"solver": "lbfgs", "l1": 1}, [[1], [2]], r'L1.*solver="auto"'),
        (
            {"solver": "iis", "prior_variance": np.inf},
            [["x"], ["y"]],
            r'never observed. Use pairs="observed"',
        ),
        ({"solver": "bfgs"}, np.ones((2, 20_000)), r'at most 20,000 weights.*solver="lbfgs"'),
        ({"solver": "sgd"}, [[1], [2]], "solver must be one of"),
    ],
)
def test_a_solver_refuses_what_it_cannot_do(options, X, message):
    with pytest.raises(ValueError, match=message):
        MaxEntClassifier(**options).fit(X, ["a", "b"])


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_a_large_separable_problem_names_what_diverges(pairs):
    X, y = sample(n_rows=2000, n_inputs=300, density=0.1)
    X = scipy.sparse.hstack([X, scipy.sparse.csr_array((y == 1)[:, None] * (np.arange(2000)[:, None] < 50))])
    with pytest.warns(FitWarning, match=r'column 300 \(class "1"\)'):
        model = MaxEntClassifier(np.inf, pairs=pairs).fit(X, y)
    assert np.isfinite(dense(model.coef_)).all()


@pytest.mark.parametrize("separable", [False, True])
def test_separation_along_a_mix_of_many_signed_inputs(separable):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 200))
    y = X @ random.normal(size=200) + (0 if separable else 10) * random.logistic(size=3000) > 0
    if separable:
        with pytest.warns(FitWarning, match="separation"):
            assert MaxEntClassifier(np.inf).fit(X, y).score(X, y) == 1
    else:
        model = MaxEntClassifier(np.inf).fit(X, y)
        assert objective(model, X, y, np.inf) == pytest.approx(optimum(X, y, np.inf), rel=1e-4)


def test_lbfgs_keeps_its_intercepts_in_hand_with_hundreds_of_classes():
    X, y = many_classes(n_rows=4000, n_inputs=10_000, n_classes=200)
    model = MaxEntClassifier(pairs="observed", solver="lbfgs", max_iter=150).fit(X, y)
    exact = MaxEntClassifier(pairs="observed", solver="dual", tol=1e-7).fit(X, y)
    assert objective(model, X, y) == pytest.approx(objective(exact, X, y), rel=1e-4)
