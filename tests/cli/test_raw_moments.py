import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import softmax

U = np.arange(-500, 501) / 100


def typed(centre, fourth=1.5):
    """The raw moments whose central ones are 0, 1, 0 and `fourth`, with every digit."""
    whole, half = divmod(int(2 * fourth), 2)
    raw = [centre, centre**2 + 1, centre**3 + 3 * centre, f"{centre**4 + 6 * centre**2 + whole}.{5 * half}"]
    moments = [f"--moment={k}={moment}" for k, moment in enumerate(raw, 1)]
    return "distribution", f"--support={centre - 5}..{centre + 5}:0.01", *moments, "--json"


@pytest.mark.parametrize("centre", [37, 300, 2000, 10_000])
def test_every_digit_of_raw_moments_counts(cli, centre):
    result = cli(*typed(centre)).json
    p = np.array(result["probabilities"])
    assert [p @ U**k for k in range(1, 5)] == approx([0, 1, 0, 1.5], abs=1e-7)
    assert_allclose(p, softmax(2.03196 * U**2 - 0.84399 * U**4), atol=1e-7)
    assert (result["entropy"], result["weights"]["E[x^4]"]) == approx((5.74688, -0.84399), abs=1e-5)
    assert not (result["boundary"] or result["implied"])


@pytest.mark.parametrize("centre", [37, 300, 2000])
def test_impossible_raw_moments_are_named_with_their_range(cli, centre):
    assert f"E[x^4] must lie in [{centre**4 + 6 * centre**2 + 1}, " in cli(*typed(centre, fourth=0.5)).error


@pytest.mark.parametrize("centre", [37, 300, 2000])
def test_raw_moments_on_the_boundary(cli, centre):
    result = cli(*typed(centre, fourth=1)).json
    assert {u: p for u, p in zip(U, result["probabilities"], strict=True) if p} == approx({-1: 0.5, 1: 0.5})
    assert result["boundary"]


def test_a_variance_at_its_least_is_met_on_decimal_points(cli):
    result = cli(
        "distribution", "--support=300..301:0.1", "--mean=300.15", "--variance=0.0025", "--json"
    ).json
    assert result["probabilities"] == approx([0, 0.5, 0.5] + 8 * [0], abs=1e-12)
