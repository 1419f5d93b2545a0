"""Combinations of columns, against exact rational arithmetic and scikit-learn."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from maxent import MaxEntClassifier
from maxent.designs.mixing import replaced


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_what_is_left_of_a_column_keeps_its_digits(form):
    random = np.random.default_rng(0)
    net, other = 1e9 * random.random((2, 50))
    rows = np.c_[other, net, 1.19 * net + 1e8 + random.random(50)]
    matrix = np.array([[1, -1.19, 0], [0, 1, 0], [0, -1e8, 1]])
    found = scipy.sparse.csr_array(replaced(form(rows), np.array([1, 2, 3]), matrix)).toarray()
    left = [Fraction(gross) - Fraction(1.19) * Fraction(net) - 10**8 for _, net, gross in rows]
    np.testing.assert_allclose(found[:, 2], np.array(left, float), rtol=0, atol=1e-12)
    np.testing.assert_array_equal(found[:, :2], rows[:, :2])


def test_many_dense_rows_are_copied_only_once():
    rows, matrix = np.random.default_rng(0).random((50_000, 100)), np.eye(101)
    matrix[:, 5] = 1
    tracemalloc.start()
    try:
        found = replaced(rows, np.arange(101), matrix)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * rows.nbytes
    np.testing.assert_allclose(found[:, 5], rows.sum(axis=1) + 1, rtol=1e-14)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix])
def test_a_partition_may_have_no_weight(form):
    da = pytest.importorskip("dask.array")
    random = np.random.default_rng(0)
    apart, weights = random.normal(size=(150, 2)), np.repeat([0.0, 1.0, 1.0], 50)
    labels = (apart.sum(axis=1) > random.logistic(size=150)).astype(int)
    close = apart @ [[1, 1], [0, 1e-7]]
    model = MaxEntClassifier(np.inf, tol=1e-10).fit(
        da.from_array(close, chunks=(50, 2)).map_blocks(form),
        da.from_array(labels, chunks=50),
        sample_weight=da.from_array(weights, chunks=50),
    )
    oracle = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(apart, labels, weights)
    np.testing.assert_allclose(model.predict_proba(close), oracle.predict_proba(apart), atol=1e-5)
