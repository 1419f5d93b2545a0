import math
from itertools import product

import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.model_selection import cross_val_score

import maxent
from maxent import FeatureFunctionClassifier, FitWarning, MaxEntClassifier

GAMES = (
    "Outdoor Sunny Happy, Outdoor Sunny Happy Dry, Outdoor Sunny Happy Humid, Outdoor Sunny Sad Dry, "
    "Outdoor Sunny Sad Humid, Outdoor Cloudy Happy Humid, Outdoor Cloudy Happy Humid, "
    "Outdoor Cloudy Sad Humid, Outdoor Cloudy Sad Humid, Indoor Rainy Happy Humid, Indoor Rainy Happy Dry, "
    "Indoor Rainy Sad Dry, Indoor Rainy Sad Humid, Indoor Cloudy Sad Humid, Indoor Cloudy Sad Humid"
)
PLACES, DAYS = zip(*((line.split()[0], line.split()[1:]) for line in GAMES.split(",")), strict=True)


def words_with_label(x, y):
    return {(word, y): 1 for word in x}


@pytest.mark.parametrize(
    "options",
    [{"solver": solver} for solver in ("auto", "lbfgs", "bfgs", "cd", "iis", "gis")] + [{"l1": 0.7}],
    ids=str,
)
def test_functions_give_the_classifiers_probabilities(options):
    X, y = oracle.sample(60, 5, density=0.4)
    X, weights = X.toarray(), np.linspace(0, 2, 60)
    listed = [lambda x, y, j=j, k=k: x[j] * (y == k) for j, k in product(range(5), range(3))]
    plain = MaxEntClassifier(2.0, fit_intercept=False, l1=options.get("l1", 0), tol=1e-12).fit(X, y, weights)
    for features in (listed, lambda x, y: {f"{j} {y}": value for j, value in enumerate(x) if value}):
        book = FeatureFunctionClassifier(features, prior_variance=2.0, tol=1e-12, **options).fit(
            X, y, weights
        )
        assert_allclose(book.predict_proba(X), plain.predict_proba(X), atol=1e-5)
        assert_allclose(book.coef_, plain.coef_.T.ravel(), atol=1e-4)
        assert book.predict(X).tolist() == plain.predict(X).tolist()


@pytest.mark.parametrize(
    ("pairs", "objective", "p"), [("observed", 7.3656125, 0.74702478), ("all", 6.5037931, 0.81955668)]
)
def test_games(pairs, objective, p):
    book = FeatureFunctionClassifier(words_with_label, pairs=pairs).fit(DAYS, PLACES)
    assert (book.report_.objective, book.predict_proba([["Sunny", "unseen"]])[0, 1]) == approx(
        (objective, p), rel=1e-7
    )


def test_games_by_a_thousand_steps_of_gis():
    book = FeatureFunctionClassifier(words_with_label, pairs="observed", prior_variance=math.inf)
    with pytest.warns(FitWarning, match="separation"):
        book.set_params(solver="gis", max_iter=1000).fit(DAYS, PLACES)
    assert book.predict_candidates([["Sunny"]])[0]["Outdoor"] == approx(0.99769666, rel=1e-7)
    assert book.report_.log_likelihood / 15 == approx(-0.18888985, rel=1e-7)


def test_each_function_is_called_once_for_each_pair():
    calls = []

    def sunny_outside(x, y):
        calls.append(y)
        return "Sunny" in x and y == "Outdoor"

    book = FeatureFunctionClassifier([sunny_outside, lambda x, y: y == "Indoor"], solver="gis").fit(
        DAYS, PLACES
    )
    assert (len(calls), book.n_iter_ > 1) == (30, True)
    assert book.get_feature_names_out().tolist() == ["sunny_outside", "f1"]


def test_each_input_can_have_its_own_candidates(tmp_path):
    features = {"longest": lambda x, y: len(y) == max(map(len, x))}
    xs, ys = [("a", "bb"), ("ccc", "d"), ("e", "ff"), ("gg", "h")], ["bb", "ccc", "ff", "h"]
    FeatureFunctionClassifier(features, candidates=list, prior_variance=math.inf).fit(xs, ys).save(
        tmp_path / "m"
    )
    book = maxent.load(tmp_path / "m", features=features, candidates=list)
    assert book.predict_candidates([("x", "yy", "z")]) == [approx({"x": 0.2, "yy": 0.6, "z": 0.2})]
    assert book.predict([("x", "yy", "z")]).tolist() == ["yy"]
    assert book.predict_proba([("h", "bb")])[0] == approx([0.75, 0, 0, 0.25])
    with pytest.raises(ValueError, match="use predict_candidates"):
        book.predict_proba([("x", "bb")])
    with pytest.raises(ValueError, match="candidates function"):
        maxent.load(tmp_path / "m", features=features)


def test_loading_asks_for_the_functions(tmp_path):
    features = {"a": lambda x, y: y == "Indoor", "b": lambda x, y: "Rainy" in x and y == "Indoor"}
    FeatureFunctionClassifier(features).fit(DAYS, PLACES).save(tmp_path / "m")
    wrong = {
        "holds no functions": None,
        "2 feature functions": [features["a"]],
        "order": dict(reversed(features.items())),
    }
    for message, given in wrong.items():
        with pytest.raises(ValueError, match=message):
            maxent.load(tmp_path / "m", features=given)


def test_labels_with_no_order_and_cross_validation():
    labels = [(1, 2) if place == "Indoor" else "out" for place in PLACES]
    book = FeatureFunctionClassifier(words_with_label)
    assert book.fit(DAYS, labels).score(DAYS, labels) == approx(13 / 15)
    plain = MaxEntClassifier(fit_intercept=False)
    assert_allclose(
        *(cross_val_score(model, DAYS, PLACES, cv=3, scoring="neg_log_loss") for model in (book, plain))
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": []}, "list or a dict of functions"),
        ({"features": [lambda x, y: None if "Dry" in x else 1]}, "Row 1: .*'Indoor', f0 returned None"),
        ({"features": [lambda x, y: math.nan]}, "f0 returned nan"),
        ({"features": [words_with_label]}, "goes alone"),
        ({"features": lambda x, y: 1.0}, "expected a dict"),
        ({"features": lambda x, y: {}}, "nothing to learn"),
        ({"candidates": lambda x: ["Outdoor"]}, "Row 9: its label, 'Indoor', is not among"),
        ({"candidates": lambda x: []}, "Row 0: it has no candidates"),
        ({"prior_variance": "auto"}, "must be a number"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        FeatureFunctionClassifier(**{"features": words_with_label} | options).fit(DAYS, PLACES)
