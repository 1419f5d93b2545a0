import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import entr, logsumexp, softmax

from benchmarks.awkward_constraints import KINDS, case_of, verdict
from maxent import InfeasibleError, fit_distribution, reweight

U = np.arange(-500, 501) / 100


@pytest.fixture(scope="module")
def two_peaks():
    """The distribution on U with moments 0, 1, 0 and 1.5, and its multipliers of u² and u⁴."""
    even = np.array([U**2, U**4])
    weights = scipy.optimize.fsolve(lambda w: even @ softmax(w @ even) - [1, 1.5], [2, -0.8], xtol=1e-13)
    assert entr(softmax(weights @ even)).sum() == approx(5.74688, abs=5e-6)
    return softmax(weights @ even), weights


def raw_moments(centre, fourth=Fraction(3, 2)):
    return [centre, centre**2 + 1, centre**3 + 3 * centre, centre**4 + 6 * centre**2 + fourth]


def on_powers(centre, fourth=Fraction(3, 2), **options):
    x, moments = centre + U, enumerate(raw_moments(centre, fourth), 1)
    return fit_distribution(x, {f"x^{k}": (x**k, float(moment)) for k, moment in moments}, **options)


@pytest.mark.parametrize("centre", [0, 37, 300, -300])
def test_raw_moments_far_from_zero_give_the_same_two_peaks(centre, two_peaks):
    p, (square, fourth) = two_peaks
    fitted = on_powers(centre)
    assert_allclose(fitted.probabilities, p, atol=1e-7)
    assert fitted.entropy == approx(5.74688, abs=5e-6)
    expanded = np.polynomial.Polynomial([0, 0, square, 0, fourth])(
        np.polynomial.Polynomial([-centre, 1])
    ).coef
    assert list(fitted.weights.values()) == approx(expanded[1:], rel=1e-5, abs=1e-9)
    assert fitted.log_partition == approx(logsumexp(square * U**2 + fourth * U**4) - expanded[0], rel=1e-5)
    assert not (fitted.report.boundary or fitted.report.implied)


@pytest.mark.parametrize("centre", [37, 300])
def test_impossible_raw_moments_are_named_with_their_range(centre):
    least = raw_moments(centre, fourth=1)[3]
    with pytest.raises(InfeasibleError, match=rf"x\^4 must lie in \[{least}[,.]"):
        on_powers(centre, fourth=0.5)


@pytest.mark.parametrize("solver", ["lbfgs", "bfgs", "cd", "iis", "gis"])
def test_every_solver_meets_what_is_left_of_a_power(solver):
    u = np.arange(-4, 5)
    p, year = softmax(0.1 * u - 0.02 * u**2 + 0.01 * u**3), 2000 + u
    fitted = fit_distribution(year, {k: (year**k, math.fsum(p * year**k)) for k in (1, 2, 3)}, solver=solver)
    assert_allclose(fitted.probabilities, p, rtol=1e-5)
    assert fitted.report.solver == solver


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "iis", "gis"])
def test_one_row_in_ten_thousand_can_take_most_of_the_weight(solver):
    rare = np.arange(10_000) == 1234
    weights = reweight({"rare": rare}, means={"rare": 0.9}, solver=solver).row_weights
    assert_allclose(weights, np.where(rare, 0.9, 0.1 / 9999), rtol=1e-6)


def test_a_year_with_its_square_and_cube_beside_a_margin():
    random = np.random.default_rng(0)
    year, sex = random.integers(2000, 2025, 5000), random.integers(0, 2, 5000)
    u = (year - 2012) / 12
    p = softmax(u - u**2 + 2 * u**3 + sex)
    sample = {"1": year, "2": year**2, "3": year**3}
    means = {name: math.fsum(p * column) for name, column in sample.items()}
    result = reweight(
        {**sample, "sex": sex}, means=means, totals={"sex": dict(enumerate(np.bincount(sex, p)))}
    )
    assert_allclose(result.row_weights, p, rtol=1e-6)


def test_a_number_that_many_cells_all_but_settle():
    random = np.random.default_rng(0)
    zone, small = random.integers(0, 1000, 20_000), random.normal(size=20_000)
    x = 1e4 * zone + small
    p = softmax(small + zone % 3)
    totals = {"zone": dict(enumerate(np.bincount(zone, p)))}
    result = reweight({"x": x, "zone": zone}, means={"x": math.fsum(p * x)}, totals=totals)
    assert_allclose(result.row_weights, p, rtol=1e-6)


def test_a_far_light_point_does_not_hide_a_miss():
    x = np.append(U, [-1e6, 1e6])
    p = softmax(x - x**4)
    fitted = fit_distribution(x, {k: (x**k, p @ x**k) for k in range(1, 5)})
    assert_allclose(fitted.probabilities, p, atol=1e-11)
    assert not fitted.report.boundary


def test_a_target_near_its_end_is_not_at_it_for_being_large():
    fitted = fit_distribution([0, 1], {"x": (np.array([1e15, 1e15 + 4]), 1e15 + 1)})
    assert fitted.probabilities == approx([0.75, 0.25])


def test_a_slight_conflict_on_a_wide_support_is_named():
    x = np.arange(-20_000, 20_001)
    with pytest.raises(InfeasibleError) as caught:
        fit_distribution(x, {"big": (x > 2, 0.5), "x": (x, 2.5), "square": (x**2, 6.499)})
    assert caught.value.constraints == ["x", "square"]
    with pytest.raises(InfeasibleError) as caught:
        fit_distribution(x, {"x": (x, 3), "square": (x**2, 13), "twice": (2 * x**2, 26.01)})
    assert caught.value.constraints == ["square", "twice"]


def test_a_mean_that_the_others_imply_is_named():
    x = np.arange(1, 7)
    fitted = fit_distribution(x, {"celsius": (x, 4.5), "fahrenheit": (1.8 * x + 32, 40.1)})
    assert fitted.weights == approx({"celsius": 0.37104894, "fahrenheit": 0})
    assert fitted.report.implied == ("fahrenheit",)


@pytest.mark.parametrize("seed", range(4 * len(KINDS)), ids=lambda seed: KINDS[seed % len(KINDS)].__name__)
def test_awkward_problems_get_their_known_answers(seed):
    assert verdict(case_of(seed)) == "right"
