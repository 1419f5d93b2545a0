import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import maxent
from maxent import MaxEntClassifier, TextClassifier

DOCS = ["red apple", "green pear", "fast car", "slow bus", "red bus"]
YD = ["food", "food", "road", "road", "road"]
AWKWARD = ["", "  \n", "🙂🙂", "e\u0301\u0301\u0301", "\u0301", "我爱北京", "\ud800", "w1f " * 1000]


def test_c20_unseen_words_and_empty_text():
    model = TextClassifier(1.0, features="words:count").fit(DOCS, YD)
    assert model.report_.objective == pytest.approx(2.1936130)
    food = model.predict_proba(["green apple", "purple zeppelin", ""])[:, 0]
    assert_allclose(food, [0.72592559, 0.41407054, 0.41407054], rtol=1e-6)


def test_a_named_recipe_and_variance_give_scikit_learns_model(topics):
    texts, labels = topics
    matrix = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    expected = LogisticRegression(C=5.0, tol=1e-10, max_iter=1000).fit(matrix, labels).predict_proba(matrix)
    model = TextClassifier(5.0, features="words", tol=1e-10).fit(texts, labels)
    assert_allclose(model.predict_proba(texts), expected, atol=1e-5)
    assert model.report_.choices == {}


def test_saved_pickled_single_and_batch_answers_agree(topics, tmp_path):
    texts, labels = topics
    model, new = TextClassifier().fit(texts, labels), [*texts[::20], *AWKWARD]
    assert model.score(texts, labels) > 0.95
    expected = model.predict_proba(new)
    assert_allclose(expected.sum(axis=1), 1)
    model.save(tmp_path / "model")
    loaded = maxent.load(tmp_path / "model")
    assert type(loaded) is TextClassifier
    assert (loaded.get_params(), loaded.features_) == (model.get_params(), model.features_)
    for copy in loaded, pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict_proba(new), expected)
    assert_allclose([model.predict_proba([text])[0] for text in new], expected, rtol=1e-12)
    assert model.predict([]).shape == (0,)


def test_the_thread_count_changes_nothing(topics):
    one, two = (TextClassifier(n_jobs=n).fit(*topics) for n in (1, 2))
    assert_array_equal(one.coef_, two.coef_)


def test_a_ten_megabyte_document(topics):
    texts, labels = topics
    huge = "w3s c1 w7s " * 1_000_000
    model = TextClassifier(10.0, features="words+bigrams").fit([*texts, huge], [*labels, "sea"])
    assert model.predict([huge]).tolist() == ["sea"]


def test_auto_finds_word_order_unless_the_model_would_be_too_large(monkeypatch):
    rng = np.random.default_rng(0)
    pairs = [rng.permutation(["north", "south"]) for _ in range(200)]
    texts = [f"c{rng.integers(20)} {first} {second} c{rng.integers(20)}" for first, second in pairs]
    model = TextClassifier().fit(texts, [first for first, _ in pairs])
    assert "bigrams" in model.features_
    assert model.features_ in str(model.report_)
    assert model.predict(["north south", "south north"]).tolist() == ["north", "south"]
    monkeypatch.setattr("maxent.classify.selection._MOST_WEIGHTS", 2 * 22)
    assert "bigrams" not in TextClassifier().fit(texts, [first for first, _ in pairs]).features_


def test_auto_finds_endings_of_words_that_never_repeat():
    rng = np.random.default_rng(0)
    labels = rng.choice(["ova", "sen"], 300)
    names = ["".join(rng.choice(list("bcdfgklmprtiu"), 6)) + ending for ending in labels]
    model = TextClassifier().fit(names[:200], labels[:200])
    assert model.score(names[200:], labels[200:]) > 0.95


def test_labels_do_not_leak_into_the_held_out_rows():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{k}" for k in rng.integers(3000, size=20)) for _ in range(400)]
    model = TextClassifier(features="words:entropy").fit(texts, rng.integers(2, size=400))
    assert model.model_.held_out["log_loss"] == pytest.approx(np.log(2), abs=0.02)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [(["a", "b"], "xy"), (["a", ""], "xy"), (["a b", "a c", "d"], "xxy"), (["a", *[""] * 59], "xy" * 30)],
)
@pytest.mark.parametrize("features", ["auto", "words:entropy"])
def test_tiny_data(texts, labels, features):
    model = TextClassifier(features=features).fit(texts, list(labels))
    assert model.report_.converged
    assert model.predict(texts[:1]).tolist() == ["x"]


def test_a_weight_of_two_is_a_repeated_row(topics):
    texts, labels = topics
    weights = np.random.default_rng(0).integers(3, size=len(texts))
    model = TextClassifier(3.0, features="words+bigrams:entropy", tol=1e-10)
    repeated = clone(model).fit(np.repeat(texts, weights), np.repeat(labels, weights))
    assert_allclose(
        model.fit(texts, labels, weights).predict_proba(texts), repeated.predict_proba(texts), atol=1e-5
    )


def test_a_table_mixes_text_categories_and_numbers(topics):
    texts, labels = topics
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"body": texts, "rate": rng.normal(0.02, 0.003, 180), "shop": rng.choice(["a", "b"], 180)}
    )
    labels = np.where(frame["rate"] > 0.023, "dear", labels)
    model = TextClassifier().fit(frame[::2], labels[::2])
    assert model.score(frame[1::2][["shop", "rate", "body"]], labels[1::2]) > 0.75
    assert {"rate", "shop=a", "body:c1"} <= set(model.get_feature_names_out())


def test_a_lone_column_of_short_strings_is_text():
    frame = pd.DataFrame({"query": ["refund", "hello"] * 10})
    assert TextClassifier().fit(frame, [1, 0] * 10).predict(["Refund please"]).tolist() == [1]


def test_a_users_tokenizer(tmp_path):
    model = TextClassifier(tokenizer=list).fit(["AAb", "aaB"] * 3, ["x", "y"] * 3)
    assert model.predict(["A", "a"]).tolist() == ["x", "y"]
    model.save(tmp_path / "model")
    assert maxent.load(tmp_path / "model", tokenizer=list).predict(["A", "a"]).tolist() == ["x", "y"]
    with pytest.raises(ValueError, match="tokenizer="):
        maxent.load(tmp_path / "model").predict(["A"])


def test_grid_search(topics):
    search = GridSearchCV(TextClassifier(10.0), {"features": ["bigrams", "words"]}, cv=3).fit(*topics)
    assert search.best_params_ == {"features": "words"}


def test_the_general_classifier_uses_words_unless_it_is_tuned(topics):
    assert MaxEntClassifier().fit(*topics).report_.choices == {}
    assert "features" in MaxEntClassifier("auto").fit(*topics).report_.choices


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        (TextClassifier(), np.eye(5), "needs raw text.*array of numbers"),
        (TextClassifier(), [text.split() for text in DOCS], "needs raw text.*token lists"),
        (TextClassifier(features="wordz"), DOCS, "not a recipe"),
        (TextClassifier(features="bigrams"), DOCS, "no term that is in two rows"),
        (TextClassifier(min_count=3), DOCS, "min_count=3 .* 2 rows"),
        (TextClassifier(), [""] * 5, "no training row has a feature"),
        (TextClassifier(tokenizer="spaces"), DOCS, "tokenizer must be a function"),
        (TextClassifier(), [*DOCS[:4], 7], "Row 4"),
    ],
)
def test_bad_input(model, rows, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows, YD)
