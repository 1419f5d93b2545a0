"""The classifier's design against its formulas, in each way that it computes them."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracle import objective, one_hot, sample
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from maxent import MaxEntClassifier
from maxent.batch import Batch
from maxent.designs.labels import LabelDesign
from maxent.designs.pairs import AllPairs
from maxent.runtime.blocks import LocalBlocks


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("density", "dense"), [(0.05, False), (0.8, False), (0.8, True)])
def test_the_hessian_is_the_sum_of_each_rows_covariance(density, dense, intercept, n_classes):
    g, (X, y) = np.random.default_rng(0), sample(200, 40, n_classes, density)
    counts, x = g.uniform(0.5, 3, len(y)), np.c_[X.toarray(), np.ones((len(y), int(intercept)))]
    design = LabelDesign(
        LocalBlocks([Batch(X.toarray() if dense else X, y, counts)]),
        AllPairs(40, n_classes, intercept),
        n_rows=len(y),
        holders=np.count_nonzero(X.toarray(), axis=0),
        dense=dense,
        signed=np.zeros(40, bool),
    )
    weights = g.normal(size=design.size)
    p = softmax(x @ weights.reshape(-1, n_classes), axis=1)
    covariances = p[:, :, None] * (np.eye(n_classes) - p[:, None])
    terms = (c * np.kron(np.outer(r, r), C) for c, r, C in zip(counts, x, covariances, strict=True))
    assert_allclose(design.hessian(design.moments(weights).fitted), sum(terms), atol=1e-10)


@pytest.mark.parametrize("n_classes", [2, 10])
def test_a_fit_large_enough_for_single_precision_reaches_the_optimum(n_classes):
    g = np.random.default_rng(0)
    X = scipy.sparse.random_array((5000, 3000), density=0.02, rng=g, format="csr")
    y = (X @ g.normal(size=(3000, n_classes)) + g.gumbel(size=(5000, n_classes))).argmax(axis=1)
    peer = LogisticRegression(C=1 + (n_classes == 2), solver="newton-cg", tol=1e-8).fit(X, y)
    least = -np.sum(one_hot(y) * peer.predict_log_proba(X)) + np.sum(peer.coef_**2) / (2 * peer.C)
    assert objective(MaxEntClassifier(solver="dual").fit(X, y), X, y) == pytest.approx(least, rel=1e-4)


def test_a_sparse_gram_matrix_may_leave_out_just_one_column():
    X, y = sample(200, 40, 3, 0.1)
    batches, holders = LocalBlocks([Batch(X, y, np.ones(200))]), np.count_nonzero(X.toarray(), axis=0)
    design = LabelDesign(
        batches, AllPairs(40, 3, True), n_rows=200, holders=holders, dense=False, signed=np.zeros(40, bool)
    )
    x = np.c_[X.toarray()[:, 1:], np.ones(200)]
    assert_allclose(design.gram(np.zeros(design.size), np.arange(1, 41))[0], x.T @ x / 3, atol=1e-12)
