"""Small inputs that break other tools, at default tolerance. The answers were found in 60 digits."""

from contextlib import nullcontext

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

from maxent import FitWarning, MaxEntClassifier

B = np.array([[1, 0], [2, 1], [0, 1], [1, 2], [3, 1], [2, 3]])
YB, Y8 = "aabbcc", "aababbab"
DOCS = [text.split() for text in ["red apple", "green pear", "fast car", "slow bus", "red bus"]]
YD = ["food", "food", "road", "road", "road"]
STEPS = np.arange(8)[:, None]
W1 = [[0.044181356, -0.70891576], [-0.85782433, 0.24315480], [0.81364297, 0.46576096]]
LONG, SHORT = {f"w{i}": 1 for i in range(1200)}, {"hi": 1}


def fit(X, y, expected=None, weights=None, **options):
    model = MaxEntClassifier(**options).fit(X, list(y), weights)
    if expected:
        assert model.report_.converged
        close(model.report_.objective, expected)
    return model


def close(actual, expected, rtol=2e-7):
    assert_allclose(np.squeeze(actual), expected, rtol=rtol, atol=1e-12)


def test_reference_fit():
    model = fit(B, YB, 4.1710237)
    close(model.coef_, W1)
    close(model.intercept_, [0.97771458, 0.98287692, -1.9605915])
    close(model.predict_proba([[1, 1]]), [0.41206324, 0.43546048, 0.15247629])


def test_two_classes_keep_two_weight_vectors():
    model = fit([[0], [1], [2], [3]], "abab", 2.4810011)
    close(model.coef_, [-0.29764559, 0.29764559])
    close(model.predict_proba([[3]])[0, 1], 0.70949585)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (0, 1), (1.7e9, 1000)])
def test_timestamps(origin, unit, store):
    X = store(unit * (origin + 3600.0 * STEPS))
    model = fit(X, Y8, 4.7346194)
    close(model.coef_[1] * unit, 6.0166871e-5)
    close(model.predict_proba(X)[[0, -1], 0], [0.81997899, 0.18002101])


def test_calendar_years():
    model = fit(2015 + STEPS, Y8, 4.7784980)
    close(model.coef_[1], 0.20267429)
    close(model.predict_proba([[2015]])[0, 0], 0.80513768)


def test_a_column_in_tiny_units():
    model = fit(1e-5 * STEPS, Y8, 4.7784980, prior_variance=1e10)
    close(model.coef_[1], 20267.429)
    close(model.predict_proba([[0]])[0, 0], 0.80513768)


@pytest.mark.parametrize("repeat", [False, True])
@pytest.mark.parametrize(("solver", "rtol"), [("auto", 2e-7), ("lbfgs", 0.05), ("cd", 0.05)])
def test_a_rare_feature_in_a_large_table(repeat, solver, rtol):
    X, y, weights = np.array([[0], [0], [1], [1]]), np.array(list("abab")), [50000, 50000, 1, 9]
    if repeat:
        X, y, weights = X.repeat(weights, axis=0), y.repeat(weights), None
    model = fit(X, y, weights=weights, solver=solver)
    close(model.report_.objective, 69318.793, max(rtol / 500, 2e-7))
    close(model.coef_[1], 0.76879989, rtol)
    close(model.predict_proba([[1], [0]])[:, 1], [0.82312001, 0.50000769], rtol)


def test_one_very_long_document():
    model = fit([LONG] * 3 + [SHORT] * 3, "aabbba", 3.8194846)
    close(model.predict_proba([LONG, SHORT])[:, 0], [0.66647453, 0.33352547])
    weights = dict(zip(model.get_feature_names_out(), model.coef_[0], strict=True))
    close([weights["w7"], weights["hi"]], [0.00057642188, -0.00057642188])


@pytest.mark.parametrize(("solver", "rtol"), [("auto", 1e-6), ("iis", 0.02)])
@pytest.mark.parametrize(
    ("variance", "expected"), [(1.0, [0.66647453, 0.33352547]), (np.inf, [2 / 3, 1 / 3])]
)
def test_the_long_document_with_and_without_a_prior(solver, rtol, variance, expected):
    model = fit([LONG] * 3 + [SHORT] * 3, "aabbba", solver=solver, prior_variance=variance)
    assert model.report_.converged
    close(model.predict_proba([LONG, SHORT])[:, 0], expected, rtol)


def test_one_large_feature_value():
    model = fit([[1500, 0], [0, 1], [0, 1], [0, 0], [0, 0]], "ababa", 2.7726097)
    close(model.predict_proba([[1500, 0]])[0, 1], 2.8382894e-6)
    close(model.predict_log_proba([[-1500000, 0]])[0, 0], -12772.302)


@pytest.mark.parametrize(
    ("variance", "expected", "p"),
    [(1e-6, 6.0684204, [0.50000052, 0.33333301, 0.16666647]), (1e-12, 6.0684256, [1 / 2, 1 / 3, 1 / 6])],
)
@pytest.mark.parametrize("solver", ["auto", "dual", "lbfgs", "bfgs", "cd", "iis", "gis"])
def test_a_very_strong_prior(variance, expected, p, solver):
    model = fit(B, "aaabbc", prior_variance=variance, solver=solver)
    close(model.report_.objective, expected, 2e-7 if solver == "auto" else 1e-4)
    close(model.predict_proba([[1, 1]]), p, 2e-7 if solver == "auto" else 0.04)


def test_separable_classes_with_a_weak_prior():
    model = fit([[1], [2], [4], [5]], "aabb", 4.6420166e-5, prior_variance=1e6)
    close(model.coef_[1], 6.3315573)
    close(model.predict_proba([[2.9]])[0, 0], 0.78011068)


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "bfgs", "cd", "gis"])
@pytest.mark.parametrize(("x", "y"), [([1, 2, 4, 5], "aabb"), ([1, 2, 3, 3, 3, 4, 5], "aaabbbb")])
def test_separable_classes_with_no_prior(x, y, solver):
    with pytest.warns(FitWarning, match=r'separation.*"dose".*prior'):
        model = fit([{"dose": value} for value in x], y, prior_variance=np.inf, solver=solver)
    assert model.report_.status == "unbounded"
    assert np.isfinite(model.coef_).all()
    if len(x) == 7:
        close(model.predict_proba([{"dose": 3}])[0, 1], 2 / 3, 0.02)


def test_one_class_and_no_rows():
    with pytest.raises(ValueError, match="only one class, 'a'"):
        fit(B, "aaaaaa")
    with pytest.raises(ValueError, match="no rows"):
        fit(np.zeros((0, 2)), "")


def test_a_class_with_one_example():
    X, y = np.r_[B, [[0, 4]]], "aabbccd"
    close(fit(X, y, 5.7369129).predict_proba([[0, 4]]), [0.020665971, 0.27970729, 0.089706509, 0.60992023])
    tuned = fit(X, y, prior_variance="auto")
    assert list(tuned.classes_) == list("abcd")
    assert (tuned.predict_proba(X) > 0).all()


def test_collinear_columns_with_no_prior():
    x = np.array([0, 0, 0, 1, 1, 1, 1])
    X = np.c_[x, 1 - x, 2 * x]
    close(fit(X, "aababbb", 4.1588831, prior_variance=np.inf).predict_proba(X[[0, -1]])[:, 1], [1 / 3, 3 / 4])


def test_an_all_zero_column_and_a_constant_column():
    close(fit(np.c_[B, np.zeros(6), np.full(6, 5)], YB, 4.1710237).coef_, np.c_[W1, np.zeros((3, 2))])


@pytest.mark.parametrize(("solver", "rtol"), [("auto", 2e-7), ("dual", 0.05)])
def test_an_empty_row(solver, rtol):
    model = fit(scipy.sparse.csr_array(np.r_[B, [[0, 0]]]), "aabbccb", solver=solver)
    close(model.report_.objective, 4.6523931, max(rtol / 500, 2e-7))
    close(model.predict_proba([[0, 0]]), [0.27043168, 0.70850281, 0.021065506], rtol)


def test_a_class_whose_weights_are_all_zero():
    model = fit(B, YB, 1.7514354, weights=[1, 1, 1, 1, 0, 0])
    close(model.coef_, [[0.52129846, -0.52129846], [-0.52129846, 0.52129846], [0, 0]])
    assert model.predict_proba([[1, 1]])[0, 2] == 0


def test_negative_or_all_zero_weights():
    with pytest.raises(ValueError, match=r"Row 5.* -1"):
        fit(B, YB, weights=[1, 1, 1, 1, 1, -1])
    with pytest.raises(ValueError, match="weights are zero"):
        fit(B, YB, weights=np.zeros(6))


@pytest.mark.parametrize(
    ("cutoff", "outcome"), [(2, nullcontext()), (3, pytest.raises(ValueError, match=r"3.* 2 rows"))]
)
def test_a_cutoff_that_removes_every_feature(cutoff, outcome):
    with outcome:
        assert sorted(fit(DOCS, YD, min_count=cutoff).get_feature_names_out()) == ["bus", "red"]


def test_unseen_words_and_empty_text_in_a_batch():
    model = fit(DOCS, YD, 2.1936130)
    p = model.predict_proba([["green", "apple"], ["purple", "zeppelin"], []])
    close(p[:, 0], [0.72592559, 0.41407054, 0.41407054])


def test_numbers_in_feature_dicts():
    model = fit([{"x": float(x)} for x in range(4)], "abab")
    close(model.predict_proba([{"x": 3.01}])[0, 1], 0.71072128)
