"""Separation among thousands of weights is named, and for about the cost of a fit."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression

from maxent import FitWarning, MaxEntClassifier
from maxent.solvers.conditioning import Conditioning


def separable(n_rows=1200, n_inputs=250, n_classes=10):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_inputs))
    return X, (X @ random.normal(size=(n_inputs, n_classes))).argmax(axis=1)


@pytest.mark.parametrize("n_ties", [0, 3])
def test_separable_rows_need_no_better_basis(n_ties, monkeypatch):
    """A row that comes again with another label costs 2 log 2, and the rest cost nothing."""
    X, y = separable()
    monkeypatch.delattr(Conditioning, "improve")
    with pytest.warns(FitWarning):
        model = MaxEntClassifier(np.inf).fit(np.r_[X, X[:n_ties]], np.r_[y, (y[:n_ties] + 1) % 10])
    assert model.report_.status == "unbounded"
    assert model.report_.objective == approx(2 * np.log(2) * n_ties, abs=1e-3)


def test_nor_is_one_sought_for_the_ties_once_the_hessian_is_whole(monkeypatch):
    X, y = separable(1000, 250, 3)
    monkeypatch.delattr(Conditioning, "refine_if")
    with pytest.warns(FitWarning):
        model = MaxEntClassifier(np.inf).fit(np.r_[X, X[:3]], np.r_[y, (y[:3] + 1) % 3])
    assert model.report_.status == "unbounded"
    assert model.report_.objective == approx(6 * np.log(2), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_basis_keeps_the_proof(seed):
    """Far rows among several classes make a fit combine single weights, whose Hessian is dearer."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(1500, 12))
    y = (X @ random.normal(size=(12, 8)) + random.gumbel(size=(1500, 8))).argmax(axis=1)
    rest = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(X[5:], y[5:])
    X[:5, 0] = 999_999_999
    report = MaxEntClassifier(np.inf).fit(X, y).report_
    assert report.converged
    assert report.proven
    assert report.objective > -rest.predict_log_proba(X[5:])[np.arange(1495), y[5:]].sum()
