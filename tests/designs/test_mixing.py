"""Combinations of columns, against exact rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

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
