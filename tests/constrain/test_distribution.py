import math
from itertools import product

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from numpy.testing import assert_allclose
from pytest import approx

from maxent import InfeasibleError, fit_distribution

X = np.arange(1, 6)
D1 = [0.070572619, 0.10863107, 0.16721372, 0.25738886, 0.39619372]
DIE = range(1, 7)


@pytest.mark.parametrize("solver", ["auto", "newton", "lbfgs", "bfgs", "cd", "iis", "gis"])
def test_the_loaded_die(solver):
    die = fit_distribution(DIE, {"mean": (lambda x: x, 5.5)}, solver=solver)
    assert die.weights["mean"] == approx(1.08696375, rel=1e-7)
    assert die.log_partition == approx(6.93165102, rel=1e-7)
    assert die.report.converged
    assert die.report.solver == solver.replace("auto", "newton")


def test_other_dice():
    die = fit_distribution(DIE, {"mean": (lambda x: x, 4.5)})
    assert (die.weights["mean"], die.entropy) == approx((0.37104894, 1.61358110), rel=1e-7)
    assert_allclose(fit_distribution(DIE).probabilities, np.full(6, 1 / 6))
    die = fit_distribution(DIE, {"2 or 6": (lambda x: x in (2, 6), 0.5)})
    assert_allclose(die.probabilities, np.array([1, 2, 1, 1, 1, 2]) / 8)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1.7e9, 3600), (0, 1e-6), (0, 1e200), (0, -1e-200)])
def test_d1_any_units(origin, unit):
    fitted = fit_distribution(origin + unit * X, {"mean": (lambda x: x, origin + 3.8 * unit)})
    assert_allclose(fitted.probabilities, D1, rtol=1e-7)
    assert (fitted.entropy, fitted.weights["mean"] * unit) == approx((1.4434303, 0.43131527), rel=1e-7)


def test_d2_near_the_boundary():
    fitted = fit_distribution(X, {"mean": (X, 4.9999)})
    expected = [9.9950015e-17, 9.9960010e-13, 9.9970006e-9, 9.9980003e-5, 0.99990001]
    assert_allclose(fitted.probabilities, expected, rtol=1e-7)
    assert (fitted.weights["mean"], fitted.entropy) == approx((9.2104404, 0.0010210390), rel=1e-7)
    assert not fitted.report.boundary


def test_d3_on_the_boundary():
    fitted = fit_distribution(X, {"mean": (X, 5)})
    assert fitted.probabilities.tolist() == [0, 0, 0, 0, 1]
    assert (fitted.entropy, fitted.weights["mean"], fitted.report.boundary) == (0, math.inf, ("mean",))
    assert "boundary" in fitted.report.message
    assert "no finite multiplier" in fitted.report.message


@pytest.mark.parametrize("solver", ["auto", "iis"])
@pytest.mark.parametrize(
    ("mean", "square", "p"),
    [(2.5, 6.5, [0, 0.5, 0.5, 0, 0]), (3, 9, [0, 0, 1, 0, 0]), (2, 7, [0.75, 0, 0, 0, 0.25])],
)
def test_targets_on_the_boundary_only_together(mean, square, p, solver):
    fitted = fit_distribution(X, {"x": (X, mean), "x²": (X**2, square)}, solver=solver)
    assert_allclose(fitted.probabilities, p, rtol=1e-7)
    assert fitted.report.boundary == ("x", "x²")


@pytest.mark.parametrize("mean", [5.5, 5.001, 5 + 1e-9])
def test_d4_outside_the_range(mean):
    with pytest.raises(InfeasibleError, match=rf"mean = {mean}: mean must lie in \[1, 5\]"):
        fit_distribution(X, {"mean": (X, mean)})


@pytest.mark.parametrize(("mean", "square", "least"), [(3, 8.5, 9), (2.5, 6.4, 6.5), (2.5, 6.499999, 6.5)])
def test_d5_the_pair_is_impossible(mean, square, least):
    constraints = {"odd": (X % 2, 0.5), "first": (X, mean), "second": (X**2, square)}
    with pytest.raises(InfeasibleError, match=rf"second must lie in \[{least}, ") as caught:
        fit_distribution(X, constraints)
    assert caught.value.constraints == ["first", "second"]


def test_d6_redundant_constraints():
    fitted = fit_distribution(X, {"a": (X, 3.8), "b": (2 * X + 1, 8.6), "c": (0 * X, 0)})
    assert_allclose(fitted.probabilities, D1, rtol=1e-7)
    assert not fitted.report.boundary
    with pytest.raises(InfeasibleError, match=r"a = 3.8 and b = 8.7 together.* b can only be 8.6"):
        fit_distribution(X, {"a": (X, 3.8), "b": (2 * X + 1, 8.7)})


def test_a_base_measure_gives_the_binomial():
    fitted = fit_distribution(range(201), {"mean": (lambda k: k, 6)}, base=lambda k: math.comb(200, k))
    assert_allclose(fitted.probabilities[:100], scipy.stats.binom.pmf(range(100), 200, 0.03), rtol=1e-6)
    assert fitted.log_partition == approx(-200 * math.log(0.97))


def test_thin_tails_are_no_boundary():
    x = np.arange(-20_000, 20_001)
    fitted = fit_distribution(x, {"mean": (x, 3), "square": (x**2, 13)})
    assert fitted.weights == approx({"mean": 3 / 4, "square": -1 / 8})
    assert not fitted.report.boundary


def test_any_objects_can_be_points_and_be_sampled():
    pairs = list(product("ht", repeat=2))
    constraints = {"first": (lambda pair: pair[0] == "h", 0.9), "second": (lambda pair: pair[1] == "h", 0.2)}
    fitted = fit_distribution(pairs, constraints)
    assert_allclose(fitted.probabilities, np.outer([0.9, 0.1], [0.2, 0.8]).ravel())
    drawn = fitted.sample(4000, random_state=0).tolist()
    assert drawn == fitted.sample(4000, random_state=0).tolist()
    assert drawn.count(("h", "t")) / 4000 == approx(0.72, abs=0.03)
    assert fitted.sample() in pairs


def most_mass(features, targets, point):
    """The most probability that a point can have, or None if the targets are impossible."""
    equations = np.vstack([features.T, np.ones(len(features))])
    best = scipy.optimize.linprog(-np.eye(len(features))[point], A_eq=equations, b_eq=[*targets, 1])
    return -best.fun if best.success else None


@pytest.mark.parametrize("seed", range(60))
def test_the_verdict_agrees_with_linear_programming(seed):
    random = np.random.default_rng(seed)
    features = random.integers(0, 4, (random.integers(4, 12), random.integers(2, 5)))
    targets = random.permutation(features)[: random.choice([1, 2, 4])].mean(axis=0)
    targets[0] += 0.25 * (seed % 3 == 0)
    constraints = dict(enumerate(zip(features.T, targets, strict=True)))
    if most_mass(features, targets, 0) is None:
        with pytest.raises(InfeasibleError) as caught:
            fit_distribution(range(len(features)), constraints)
        blamed = list(map(int, caught.value.constraints))
        assert most_mass(features[:, blamed], targets[blamed], 0) is None
        for spared in blamed:
            rest = [other for other in blamed if other != spared]
            assert most_mass(features[:, rest], targets[rest], 0) is not None
        return
    fitted = fit_distribution(range(len(features)), constraints)
    possible = np.array([most_mass(features, targets, point) > 1e-9 for point in range(len(features))])
    assert_allclose(fitted.probabilities @ features, targets, atol=1e-9)
    assert (fitted.probabilities > 0).tolist() == possible.tolist()
    assert bool(fitted.report.boundary) != possible.all()
    design, logs = np.c_[features[possible], np.ones(possible.sum())], np.log(fitted.probabilities[possible])
    assert_allclose(design @ np.linalg.lstsq(design, logs)[0], logs, atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([],), {}, "empty"),
        ((6,), {}, "must list its points"),
        ((range(10**30),), {}, "more than 10,000,000 points"),
        ((DIE, {"mean": 5.5}), {}, "must be a pair"),
        ((DIE, {"mean": ([1, 2], 1.5)}), {}, "each of the 6 points"),
        ((DIE, {"mean": (str, 1.5)}), {}, "one real number"),
        ((DIE, {"mean": (DIE, math.nan)}), {}, "target for mean"),
        ((DIE, {"log": (lambda x: math.inf if x == 3 else x, 2)}), {}, "point 3, the value for log is inf"),
        ((DIE,), {"base": [1, 1, -1, 1, 1, 1]}, "point 3, its base is -1"),
        ((DIE, {"mean": (DIE, 5.5)}), {"solver": "gis", "max_iter": 3}, "still missed.*Raise max_iter"),
        ((DIE, {"mean": (DIE, 5.5)}), {"solver": "dual"}, "only classifiers"),
    ],
)
def test_bad_input_names_its_cause(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        fit_distribution(*arguments, **options)


def test_the_plot_shows_the_probabilities(tmp_path):
    fitted = fit_distribution(["$a$", "b"], base=[1, 3])
    (axes,) = fitted.plot(tmp_path / "plot.svg").axes
    assert [bar.get_height() for bar in axes.patches] == approx([0.25, 0.75])
    assert "$a$" in (tmp_path / "plot.svg").read_text()
