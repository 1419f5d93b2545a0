"""IIS and GIS against slow versions written from the equations, and against published results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import dense, one_hot, sample
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from benchmarks import corpora
from maxent import FitWarning, MaxEntClassifier

GAMES = """\
Outdoor Sunny Happy
Outdoor Sunny Happy Dry
Outdoor Sunny Happy Humid
Outdoor Sunny Sad Dry
Outdoor Sunny Sad Humid
Outdoor Cloudy Happy Humid
Outdoor Cloudy Happy Humid
Outdoor Cloudy Sad Humid
Outdoor Cloudy Sad Humid
Indoor Rainy Happy Humid
Indoor Rainy Happy Dry
Indoor Rainy Sad Dry
Indoor Rainy Sad Humid
Indoor Cloudy Sad Humid
Indoor Cloudy Sad Humid"""
PLACES, WEATHER = zip(*((line.split()[0], line.split()[1:]) for line in GAMES.splitlines()), strict=True)
CLASSIC = {"solver": "gis", "pairs": "observed", "prior_variance": np.inf, "fit_intercept": False}


def textbook(method, X, y, c, variance, pairs, intercept, iterations):
    """Yield the weights, as (inputs + 1) × classes, after each iteration."""
    X, Y = np.c_[dense(X), np.full(len(y), float(intercept))], one_hot(y)
    observed = X.T @ (c[:, None] * Y)
    exists = observed > 0 if pairs == "observed" else np.ones_like(observed, bool) & X.any(axis=0)[:, None]
    totals = X @ exists
    if method == "gis":
        totals = np.full_like(totals, totals.max())
    W = np.zeros_like(observed)
    for _ in range(iterations):
        mass, step = c[:, None] * softmax(X @ W, axis=1), np.zeros_like(W)
        for j, k in np.argwhere(exists):
            precision = 0 if j == len(W) - 1 else 1 / variance

            def excess(delta, j=j, k=k, precision=precision, mass=mass, W=W):
                expected = np.exp(min(logsumexp(delta * totals[:, k], b=mass[:, k] * X[:, j]), 600))
                return expected + (W[j, k] + delta) * precision - observed[j, k]

            step[j, k] = brentq(excess, -50, 50, xtol=1e-15)
        W = W + step
        yield W


def rows(kind):
    X, y = sample(
        n_rows=40, n_inputs=7, n_classes=2 if kind == "two classes" else 10, binary=kind == "binary"
    )
    if kind == "constant total":
        X = np.eye(4)[np.random.default_rng(0).integers(4, size=40)] * 1.5
    if kind == "one long row":
        X = dense(X) * np.r_[300, np.ones(39)][:, None]
    return X, y


@pytest.mark.parametrize("method", ["iis", "gis"])
@pytest.mark.parametrize("kind", ["binary", "real", "two classes", "constant total", "one long row"])
@pytest.mark.parametrize(
    ("variance", "pairs", "intercept"),
    [(0.7, "all", True), (5.0, "observed", False), (np.inf, "observed", True)],
)
@pytest.mark.filterwarnings("ignore::maxent.FitWarning")
def test_each_iteration_is_the_textbooks(method, kind, variance, pairs, intercept):
    X, y = rows(kind)
    c = np.random.default_rng(1).uniform(0.5, 2, len(y))
    options = {"solver": method, "pairs": pairs, "fit_intercept": intercept, "tol": 0}
    for n, W in enumerate(textbook(method, X, y, c, variance, pairs, intercept, 3), 1):
        model = MaxEntClassifier(variance, max_iter=n, **options).fit(X, y, c)
        assert model.n_iter_ == n
        assert_allclose(dense(model.coef_).T, W[:-1], rtol=1e-8, atol=1e-11)
        assert_allclose(model.intercept_, W[-1] - W[-1].mean(), rtol=1e-8, atol=1e-11)
    history = MaxEntClassifier(variance, max_iter=60, **options).fit(X, y, c).report_.history
    assert np.diff([step.objective for step in history]).max() <= 1e-11


def test_the_games_have_no_finite_optimum_but_gis_makes_all_its_iterations():
    with pytest.warns(FitWarning, match='"Rainy".*"Sunny"|"Sunny".*"Rainy"'):
        model = MaxEntClassifier(**CLASSIC, max_iter=1000).fit(WEATHER, PLACES)
    report = model.report_
    assert (report.status, report.n_iter, model.coef_.nnz) == ("unbounded", 1000, 12)
    assert model.predict_proba([["Sunny"]])[0, 1] == pytest.approx(0.99769666, abs=1e-8)
    assert report.log_likelihood / 15 == pytest.approx(-0.18888985, abs=1e-8)
    assert report.objective * (1 - report.gap) / 15 == pytest.approx(0.18483925, abs=1e-7)


@pytest.mark.parametrize(
    ("pairs", "objective", "p"), [("observed", 7.3656125, 0.74702478), ("all", 6.5037931, 0.81955668)]
)
@pytest.mark.parametrize("solver", ["auto", "iis", "gis"])
def test_the_games_with_a_prior(pairs, objective, p, solver):
    model = MaxEntClassifier(pairs=pairs, fit_intercept=False, solver=solver, tol=1e-13).fit(WEATHER, PLACES)
    assert model.report_.objective == pytest.approx(objective, abs=1e-7)
    assert model.predict_proba([["Sunny"]])[0, 1] == pytest.approx(p, abs=1e-6)


@pytest.mark.usefixtures("data")
def test_pp_attachment_matches_opennlp():
    training, (events, labels) = corpora.pp_attachment(), corpora.pp_attachment("devset")
    with pytest.warns(FitWarning, match="No finite best fit"):
        model = MaxEntClassifier(**CLASSIC, max_iter=100).fit(*training)
    assert model.report_.log_likelihood == pytest.approx(-2125.8137, abs=1e-4)
    assert abs((model.predict(events) == labels).sum() - 3230) <= 1
    model = MaxEntClassifier(0.5, fit_intercept=False, tol=1e-9).fit(*training)
    assert model.report_.objective == pytest.approx(6398.8606, abs=1e-4)
    assert abs((model.predict(events) == labels).sum() - 3315) <= 1
