"""Every solver on the candidate design, against the oracle."""

import numpy as np
import pytest
import scipy.sparse
from choice_oracle import Choices, choices
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from maxent import ChoiceModel, FitWarning

SOLVERS = ["auto", "newton", "lbfgs", "bfgs", "cd", "iis", "gis"]
MIXED = np.array([0.5, np.inf, 2.0, np.inf, 0.1]), np.array([1.0, 0, -1.0, 0, 0.3])
BOUNDS = [(0, None), (None, 0), (0.2, 0.4), (-0.1, -0.1), (None, None)]
PRIORS = {
    "none": (np.inf, 0.0, None),
    "means": (0.3, np.linspace(-1, 1, 5), None),
    "mixed": (*MIXED, None),
    "bounds": (np.inf, 0.0, BOUNDS),
    "means and bounds": (0.3, np.linspace(-1, 1, 5), BOUNDS),
    "mixed and bounds": (*MIXED, BOUNDS),
}


def fitted(case, *prior, sparse=False, **options):
    F = scipy.sparse.csr_array(case.F) if sparse else case.F
    return ChoiceModel(*prior, **options).fit(F, case.counts, groups=case.groups, offsets=case.offsets)


@pytest.fixture(
    scope="module", params=[(name, sparse) for name in PRIORS for sparse in (False, True)], ids=str
)
def solved(request):
    name, sparse = request.param
    case = choices(n_groups=60, density=0.15 if sparse else 0.6)
    return case, PRIORS[name], sparse, case.optimum(*PRIORS[name])


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_reaches_the_optimum(solved, solver):
    case, prior, sparse, best = solved
    model = fitted(case, *prior, sparse=sparse, solver=solver, tol=1e-11)
    assert_allclose(model.coef_, best.x, atol=1e-4)
    assert model.report_.objective == approx(best.fun, rel=1e-10)
    assert model.report_.log_likelihood == approx(-case.objective(model.coef_))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("prior", ["none", "means", "mixed"])
@pytest.mark.parametrize("solver", ["iis", "gis"])
def test_iterative_scaling_is_the_textbooks(solver, prior, sparse):
    case, (variance, mean, _) = choices(1, density=0.15 if sparse else 0.6), PRIORS[prior]
    for iterations in (1, 2, 7):
        with pytest.warns(FitWarning, match=f"after {iterations} iteration"):
            model = fitted(case, variance, mean, sparse=sparse, solver=solver, max_iter=iterations)
        assert_allclose(model.coef_, case.scaling(iterations, solver == "iis", variance, mean), atol=1e-10)


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("solver", ["newton", "lbfgs", "bfgs", "cd"])
def test_bounds_hold_with_correlated_features(solver, seed):
    case = choices(seed, n_groups=30, size=8)
    case = case._replace(F=case.F @ (0.2 * np.eye(8) + np.random.default_rng(seed).normal(size=(8, 8))))
    w = fitted(case, np.inf, 0.0, (0, 0.5), solver=solver, tol=1e-12).coef_
    assert_allclose(np.clip(w - case.gradient(w), 0, 0.5), w, atol=1e-3)


@pytest.mark.parametrize("bounds", [None, (0, None)])
@pytest.mark.parametrize("solver", ["auto", "lbfgs", "cd"])
def test_many_sparse_features(solver, bounds):
    case = choices(n_groups=400, size=700, density=0.01)
    model = fitted(case, 2.0, 0.1, bounds, sparse=True, solver=solver)
    w = model.coef_
    assert model.report_.proven
    assert_allclose(np.clip(w - case.gradient(w, 2.0, 0.1), 0 if bounds else -np.inf, None), w, atol=5e-3)


@pytest.mark.parametrize("sparse", [False, True])
def test_many_pieces_give_one_result_on_any_threads(sparse):
    random = np.random.default_rng(0)
    F = random.normal(size=(120_000, 8)) * (random.random((120_000, 8)) < (0.15 if sparse else 1))
    scores = (F @ np.linspace(-1, 1, 8) + random.gumbel(size=len(F))).reshape(-1, 4)
    case = Choices(F, (scores == scores.max(axis=1)[:, None]).ravel(), np.arange(len(F)) // 4, None)
    one, two = (fitted(case, sparse=sparse, n_jobs=n) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)
    p = scipy.special.softmax((F @ one.coef_).reshape(-1, 4), axis=1).ravel()
    assert_allclose((p - case.counts) @ F, 0, atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("variance", [np.inf, {"x0": 1.0}])
def test_separation_is_named(solver, variance):
    case = choices()
    case.F[:, 3] = case.counts > 0
    case = case._replace(offsets=None)
    with pytest.warns(FitWarning, match="separation.*column 3"):
        model = fitted(case, variance, solver=solver, max_iter=300)
    assert model.summary().notes[3] == "diverges"
    assert fitted(case, variance, 0.0, (None, 5), solver="auto").coef_[3] == 5


def test_iterative_scaling_refuses_a_negative_feature():
    with pytest.raises(ValueError, match=r"Row 0: column 1 is -2.*non-negative"):
        ChoiceModel(solver="iis").fit(
            [[1, -2], [0, 1], [1, 1], [0, 0]], [1, 0, 0, 1], groups=np.array([1, 0, 1, 0])
        )
