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
from maxent.errors import FitWarning

U = np.arange(-500, 501) / 100
RARE = [1116, 1541, 3314, 3483, 4632, 5680, 9152, 20268, 25855, 100479]
"""Seeds with targets a few last digits from a boundary, or with far rows that cut the steps short."""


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
    fitted = fit_distribution([0, 1], {"x": (np.array([1e15, 1e15 + 32]), 1e15 + 8)})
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


def test_a_total_that_was_written_with_15_digits_is_implied_by_its_parts():
    parts = np.random.default_rng(0).uniform(1, 2, (2, 2000))
    a, b, total = np.vectorize(lambda value: float(f"{value:.15g}"))([*parts, parts.sum(axis=0)])
    alone = reweight({"a": a, "b": b}, means={"a": 1.6, "b": 1.3})
    result = reweight({"a": a, "b": b, "total": total}, means={"a": 1.6, "b": 1.3, "total": 2.9 + 1e-10})
    assert_allclose(result.row_weights, alone.row_weights, rtol=1e-7)


@pytest.mark.parametrize(
    ("centre", "problem"), [(3000, "may change each weight"), (10_000, "lost in rounding")]
)
def test_powers_that_a_float_cannot_hold_get_a_warning(centre, problem):
    with pytest.warns(FitWarning, match=f"{problem}.*central moments"):
        on_powers(centre)


@pytest.mark.parametrize("central", [[0, 100, 0, 2e4], [0, 100, 500], [0, 100, 0, 5e4]])
def test_a_narrow_peak_on_a_wide_support_has_its_moments(central):
    u = np.arange(-300.0, 30_000)
    fitted = fit_distribution(u, {k: (u**k, moment) for k, moment in enumerate(central, 1)})
    for k, moment in enumerate(central, 1):
        assert fitted.probabilities @ u**k == approx(moment, abs=1e-6 * 10**k)
    assert fitted.report.n_iter < 100


def test_many_cells_that_overlap_need_agree_only_to_ten_digits():
    random = np.random.default_rng(0)
    sample = dict(zip("abc", random.integers(0, 22, (3, 10_000)), strict=True))
    truth, totals = np.exp(np.sin(sample["a"] * sample["b"]) + np.cos(sample["a"] + sample["c"])), {}
    for name, slip in (("b", 0), ("c", 4e-11)):
        table = np.zeros((22, 22))
        np.add.at(table, (sample["a"], sample[name]), truth * (1 + slip * (sample["a"] % 2)))
        totals["a", name] = dict(np.ndenumerate(table))
    assert_allclose(reweight(sample, totals=totals).row_weights, truth, rtol=1e-6)


def test_a_conflict_among_many_cells_is_named():
    a, b, c = np.random.default_rng(0).integers(1, 500, (3, 10_000))
    a[:2], b[:2] = 0, [0, 1]  # b=0 occurs only with a=0, but wants more than all of its total
    totals = {name: np.bincount(codes).astype(float) for name, codes in (("a", a), ("b", b), ("c", c % 2))}
    totals["b"][:2] += [3, -3]
    with pytest.raises(InfeasibleError) as caught:
        reweight({"a": a, "b": b, "c": c % 2}, totals={k: dict(enumerate(v)) for k, v in totals.items()})
    assert caught.value.constraints == ["a", "b"]


def test_many_small_cells_are_no_reason_to_look_for_a_boundary(monkeypatch):
    monkeypatch.delattr(scipy.optimize, "linprog")  # with a column for each cell, it would take minutes
    random = np.random.default_rng(0)
    zone, x = np.arange(3000) % 600, random.normal(size=3000)
    p = softmax(x + random.normal(0, 4, 600)[zone])
    totals = {"zone": dict(enumerate(np.bincount(zone, p)))}
    assert_allclose(reweight({"x": x, "zone": zone}, means={"x": p @ x}, totals=totals).row_weights, p, 1e-6)


@pytest.mark.parametrize(
    "seed", [*range(4 * len(KINDS)), *RARE], ids=lambda seed: KINDS[seed % len(KINDS)].__name__
)
def test_awkward_problems_get_their_known_answers(seed):
    assert verdict(case_of(seed)) == "right"
