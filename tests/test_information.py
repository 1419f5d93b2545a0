import math
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pytest import approx
from sklearn.metrics import mutual_info_score

from maxent.information import (
    conditional_entropy,
    contingency,
    cross_entropy,
    entropy,
    joint_entropy,
    js_divergence,
    kl_divergence,
    mutual_information,
)


def distributions(shape):
    counts = arrays(np.int64, shape, elements=st.integers(0, 50), fill=st.nothing())
    return counts.filter(np.any).map(lambda found: found / found.sum())


tables = distributions(array_shapes(min_dims=2, max_dims=2, max_side=5))


@given(tables)
def test_chain_rule_and_the_forms_of_mutual_information(table):
    x, y = table.sum(axis=1), table.sum(axis=0)
    assert joint_entropy(table) == approx(scipy.stats.entropy(table.ravel()))
    assert joint_entropy(table) == approx(entropy(x) + conditional_entropy(table))
    assert joint_entropy(table) == approx(entropy(y) + conditional_entropy(table, given="y"))
    information = mutual_information(table)
    assert information == approx(entropy(y) - conditional_entropy(table))
    assert information == approx(mutual_information(table.T))
    assert information == approx(kl_divergence(table, np.outer(x, y)))
    assert 0 <= information <= min(entropy(x), entropy(y)) + 1e-12


@given(distributions(6), distributions(6))
def test_cross_entropy_is_entropy_plus_divergence(p, q):
    assert kl_divergence(p, q) == approx(scipy.stats.entropy(p, q))
    assert cross_entropy(p, q) == approx(entropy(p) + kl_divergence(p, q))
    assert kl_divergence(p, np.full(6, 1 / 6)) == approx(math.log(6) - entropy(p))
    assert kl_divergence(p, p) == 0
    assert js_divergence(p, q) == approx(entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2)
    assert entropy(p, base=2) == approx(scipy.stats.entropy(p, base=2))


@given(distributions((4, 3)))
def test_merging_values_never_adds_information(table):
    merged = np.vstack([table[0] + table[1], table[2:]])
    assert mutual_information(merged) <= mutual_information(table) + 1e-12


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=1))
def test_samples_agree_with_scikit_learn(pairs):
    x, y = zip(*pairs, strict=True)
    assert mutual_information(contingency(x, y)) == approx(mutual_info_score(x, y))


def test_x_is_on_the_rows_in_sorted_order():
    assert contingency("bba", [2, 1, 1], counts=True).tolist() == [[1, 0], [1, 1]]
    assert contingency("bba", [2, 1, 1], [2, 1, 1]).tolist() == [[0.25, 0], [0.25, 0.5]]
    y_follows_from_x = [[0.25, 0], [0.25, 0], [0, 0.5]]
    assert conditional_entropy(y_follows_from_x) == 0
    assert conditional_entropy(y_follows_from_x, given="y", base=2) == approx(0.5)


def test_dicts_and_series_are_matched_by_outcome():
    p, q = {"a": 0.25, "b": 0.75}, {"c": 0.5, "b": 0.25, "a": 0.25}
    assert kl_divergence(p, q) == kl_divergence(pd.Series(p), pd.Series(q)) == approx(0.75 * math.log(3))
    assert entropy(Counter("aabc"), normalize=True, base=2) == approx(1.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kl_divergence([0.25, 0.75], [0.1, 0.3]), "q sums to 0.4"),
        (lambda: entropy([-0.25, -0.75], normalize=True), r"p\[0\] is -0.25"),
        (lambda: entropy([1.1, -0.1]), r"p\[1\] is -0.1"),
        (lambda: entropy([0, 0], normalize=True), "sums to 0"),
        (lambda: entropy([0.5, np.nan]), r"p\[1\] is nan"),
        (lambda: entropy(["a", "b"]), "use contingency"),
        (lambda: entropy([1.0], base=1), "base must be"),
        (lambda: mutual_information([[1, 2], [3, 4]]), "normalize=True"),
        (lambda: mutual_information([0.5, 0.5]), "two dimensions"),
        (lambda: cross_entropy([1.0], [0.5, 0.5]), "shape"),
        (lambda: contingency([1, 2], [1]), "equally long"),
        (lambda: contingency([1.0, np.nan], [1, 2]), "missing"),
        (lambda: contingency(np.arange(10**6), np.arange(10**6)), "bins"),
    ],
)
def test_i1_what_is_no_distribution_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_i1_normalising_is_asked_for():
    assert kl_divergence([0.25, 0.75], [0.1, 0.3], normalize=True) == 0
    assert entropy(np.full(1000, 0.001, np.float32)) == approx(math.log(1000))


def test_i2_zeros():
    assert kl_divergence([1, 0], [0.5, 0.5]) == approx(0.69314718)
    assert kl_divergence([0.5, 0.5], [1, 0]) == cross_entropy([0.5, 0.5], [1, 0]) == math.inf


def test_i3_nearly_equal_distributions():
    p, q = [0.1, 0.9], [0.100000001, 0.899999999]
    assert kl_divergence(p, q) == approx(5.5555555e-18, rel=1e-6, abs=0)
    assert js_divergence(p, q) == approx(1.3888889e-18, rel=1e-6, abs=0)


@pytest.mark.parametrize("power", [2, 3, 4, 5, 8, 20])
def test_divergence_is_accurate_at_any_distance(power):
    q = [0.5 + 2.0**-power, 0.5 - 2.0**-power]
    exact = sum((Decimal("0.5") / Decimal(share)).ln() / 2 for share in q)
    assert kl_divergence([0.5, 0.5], q) == approx(float(exact), rel=1e-13, abs=0)


def test_i4_independence_gives_exactly_zero():
    assert mutual_information(contingency([7] * 7, [0, 1, 1, 2, 2, 2, 3])) == 0
    assert mutual_information(np.outer([1, 2, 4], [3, 5, 7]), normalize=True) == 0
