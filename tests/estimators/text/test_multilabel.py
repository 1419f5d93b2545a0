import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier

import maxent
from maxent import MaxEntClassifier, TextClassifier

NAMES = np.array(["a", "b", "c", "d"])
_rng = np.random.default_rng(0)
MATRIX = (_rng.random((200, 4)) < [0.5, 0.3, 0.2, 0.05]).astype(int)
MATRIX[~MATRIX.any(axis=1), 0] = 1
LISTS = [NAMES[row == 1].tolist() for row in MATRIX]
TEXTS = [" ".join(f"{name}{k}" for name in [*row, "x"] for k in _rng.integers(6, size=2)) for row in LISTS]


def plain(**options):
    return TextClassifier(10.0, features="words", **options)


def test_each_label_is_a_logistic_regression():
    inputs = TfidfVectorizer(sublinear_tf=True).fit_transform(TEXTS)
    peer = OneVsRestClassifier(LogisticRegression(C=20.0, tol=1e-10, max_iter=1000)).fit(inputs, MATRIX)
    assert_allclose(
        plain(tol=1e-10).fit(TEXTS, LISTS).predict_proba(TEXTS), peer.predict_proba(inputs), atol=1e-5
    )


@pytest.mark.parametrize(
    "y", [list(map(set, LISTS)), list(map(tuple, LISTS)), pd.Series(LISTS), pl.Series(LISTS)]
)
def test_lists_in_give_lists_out(y):
    model = plain().fit(TEXTS, y)
    assert model.classes_.tolist() == list("abcd")
    assert model.predict(["a1 a2 c3 c4 x0", "b1 b2 x0"]) == [["a", "c"], ["b"]]


@pytest.mark.parametrize(
    "y", [MATRIX, MATRIX.tolist(), MATRIX > 0, scipy.sparse.csr_matrix(MATRIX), pd.DataFrame(MATRIX)]
)
def test_a_matrix_in_gives_a_matrix_out(y):
    assert plain().fit(TEXTS, y).predict(["a1 a2 c3 c4 x0"]).tolist() == [[1, 0, 1, 0]]


def test_a_row_goes_without_a_label_only_if_a_training_row_did():
    blank = ["x1 x2", "", "unknown"]
    assert all(TextClassifier().fit(TEXTS, LISTS).predict(blank))
    assert TextClassifier().fit(TEXTS + ["x1 x2"] * 20, LISTS + [[]] * 20).predict(blank)[0] == []


def test_score_is_the_share_of_rows_that_are_all_right():
    truth, weights = np.roll(MATRIX, 1, axis=0), np.arange(200)
    expected = accuracy_score(truth, plain().fit(TEXTS, MATRIX).predict(TEXTS), sample_weight=weights)
    model = plain().fit(TEXTS, LISTS)
    assert model.score(TEXTS, [LISTS[-1], *LISTS[:-1]], weights) == pytest.approx(expected)
    assert model.score(["b1 b2"] * 2, [["b"], ["b", "unseen"]]) == 0.5


@pytest.mark.parametrize(("y", "cv", "scoring"), [(LISTS, KFold(3), None), (MATRIX, 3, "f1_micro")])
def test_grid_search(y, cv, scoring):
    search = GridSearchCV(plain(), {"features": ["trigrams", "words"]}, cv=cv, scoring=scoring).fit(TEXTS, y)
    assert search.best_params_ == {"features": "words"}
    assert search.best_score_ > 0.9


def test_saving_keeps_the_rule(tmp_path):
    model = TextClassifier().fit(TEXTS, LISTS)
    model.save(tmp_path / "model")
    loaded, new = maxent.load(tmp_path / "model"), [text[:5] for text in TEXTS]
    assert loaded.predict(new) == model.predict(new)
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))


def test_labels_on_every_row_on_one_row_and_on_none():
    y = np.c_[MATRIX, np.ones(200), np.arange(200) == 7, np.zeros(200)]
    answers = TextClassifier().fit(TEXTS, y).predict(TEXTS)
    assert answers[:, 4].all()
    assert not answers[:, 6].any()
    assert (answers[:, :4] == MATRIX).mean() > 0.95


def test_two_rows_and_rows_that_are_not_text():
    assert MaxEntClassifier().fit([{"p": 1}, {"q": 1}], [["a", "b"], ["c"]]).predict([{"p": 1}]) == [
        ["a", "b"]
    ]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (plain(), [["a"], "b", ["c"]], "Row 1: other rows have a list"),
        (plain(), [["a"], ["b"], ["a", None]], "Row 2: its label is missing"),
        (plain(), np.array([[0, 1], [2, 0], [1, 1]]), "Row 1: column 0 of y is 2"),
        (plain(), [[], [], []], "no row .* has a label"),
        (plain(), [["a"]] * 3, "same labels"),
        (plain(class_weight="balanced"), [["a"], ["b"], ["a", "b"]], "class_weight needs one label"),
    ],
)
def test_bad_labels(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(["p", "q", "r"], y)
