"""Standard errors and the count of parameters, against the eigenvectors of a dense Hessian."""

import math

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from pytest import approx

import maxent
from maxent import ChoiceModel
from maxent.runtime import memory


def indicators(levels):
    return scipy.sparse.csr_array((np.ones(len(levels)), (np.arange(len(levels)), levels)))


def panel(n_people, n_products, trials=4):
    """Sets of three, with an effect for each person and place in a set, each product and each brand."""
    random, rows = np.random.default_rng(0), np.arange(n_people * trials * 3)
    products = random.permutation(rows % n_products)
    effects = map(indicators, (rows // (3 * trials) * 3 + rows % 3, products, products % 5))
    F = scipy.sparse.hstack([random.integers(10, size=(len(rows), 2)), *effects], format="csr")
    return F, random.poisson(3, len(rows)) + 1.0, rows // 3


def dense_answers(model, F, counts, groups, variance):
    p, totals = model.predict_proba(F, groups=groups), np.bincount(groups, counts)
    means = indicators(groups).T @ (F * p[:, None])
    hessian = (F.T @ (F * (p * totals[groups])[:, None]) - means.T @ (means * totals[:, None])).toarray()
    values, vectors = np.linalg.eigh(hessian + np.eye(len(hessian)) / variance)
    kept = values > 1e-9
    errors = np.sqrt((vectors[:, kept] ** 2 / values[kept]).sum(axis=1))
    return np.where((np.abs(vectors[:, ~kept]) > 1e-6).any(axis=1), np.nan, errors), kept.sum()


@pytest.mark.parametrize(
    ("n_people", "n_products", "prior"),
    [(600, 250, "none"), (600, 250, "people"), (30, 20, "none"), (30, 20, "people"), (30, 20, "all")],
)
def test_fixed_effects(n_people, n_products, prior):
    F, counts, groups = panel(n_people, n_products)
    variance = np.full(F.shape[1], np.inf)
    variance[{"none": slice(0), "people": slice(2, 2 + 3 * n_people), "all": slice(None)}[prior]] = (
        1e7 if prior == "all" else 2.0
    )
    model = ChoiceModel(variance).fit(F, counts, groups=groups)
    errors, rank = dense_answers(model, F, counts, groups, variance)
    assert_allclose(model.standard_errors_, errors, rtol=1e-4)
    assert model.summary().aic == approx(2 * rank - 2 * model.report_.log_likelihood)


def test_nearly_equal_columns_among_many_weights():
    F, counts, groups = panel(700, 10)
    plain = ChoiceModel().fit(F, counts, groups=groups).summary()
    net, fee = F[:, [0]] * 1e7, F[:, [1]]
    summary = (
        ChoiceModel().fit(scipy.sparse.hstack([net, net + fee, F[:, 2:]]), counts, groups=groups).summary()
    )
    assert summary.standard_errors[1] == approx(plain.standard_errors[1], rel=1e-4)
    assert summary.n_parameters == plain.n_parameters == 2 + 2 * 700 + 9


def test_weights_that_diverge_are_counted_once():
    F, counts, groups = panel(700, 10)
    counts[:12:3] = 0
    with pytest.warns(maxent.FitWarning):
        assert ChoiceModel().fit(F, counts, groups=groups).summary().n_parameters == 2 + 2 * 700 + 9


@pytest.mark.parametrize("sparse", [False, True])
def test_the_prior_alone_determines_what_the_rows_cannot_see(sparse):
    """A large constant, and two large columns that differ by one. Large counts magnify their rounding."""
    random = np.random.default_rng(0)
    x = random.integers(1e12, size=60).astype(float)
    F = np.c_[np.full(60, 1e14), x, x + 1, np.zeros((60, 30 * sparse))]
    F, counts = scipy.sparse.csr_array(F) if sparse else F, random.integers(1, 9, 60) * 1e6
    summary = ChoiceModel(1e6).fit(F, counts, groups=np.arange(60) // 2).summary()
    assert_allclose(summary.standard_errors[:3], [1000, 1000 / 2**0.5, 1000 / 2**0.5], rtol=1e-3)
    assert summary.n_parameters == F.shape[1]


def test_without_room_for_the_hessian_there_is_no_count(monkeypatch, tmp_path):
    F, counts, groups = panel(2000, 2000)
    monkeypatch.setattr(memory, "available_bytes", lambda: 70e6)
    ChoiceModel().fit(F, counts, groups=groups).save(tmp_path / "model.maxent")
    model = maxent.load(tmp_path / "model.maxent")
    summary = model.summary()
    assert summary.n_parameters is None
    assert math.isnan(summary.aic)
    assert "no count of parameters" in " ".join(str(summary).split())
    with pytest.raises(ValueError, match=r"no standard errors.*of memory"):
        _ = model.standard_errors_
