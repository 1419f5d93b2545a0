import pickle
import unicodedata
from collections import Counter

import numpy as np
import pytest
from encoders import fitted, rows_as_dicts
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from maxent.errors import RowError
from maxent.features import restore_encoder
from maxent.features.tokens import split
from maxent.kernels.strings import unpack

DOCS = ["red apple", "green pear", "fast car", "slow bus", "red bus"]
EVERYTHING = "words+bigrams+trigrams+characters+opening"


def tokens_of(text):
    return unpack(*split([text])[:3])


def random_texts(n, vocabulary=40, seed=0):
    rng = np.random.default_rng(seed)
    words = [f"w{k}" * (1 + k % 7) for k in range(vocabulary)]
    return [" ".join(rng.choice(words, rng.integers(30))) for _ in range(n)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't STOP, me_2!", ["don", "'", "t", "stop", ",", "me_2", "!"]),
        ("Straße STRASSE ﬁn ＡＢＣ", ["strasse", "strasse", "fin", "abc"]),
        ("cafe\u0301 café", ["café", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我爱NLP。すし", ["我", "爱", "nlp", "。", "す", "し"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("good👍👍 ❤\ufe0f", ["good", "👍", "👍", "❤"]),
        ("soft\u00adhyphen zero\u200bwidth nul\0byte", ["softhyphen", "zero", "width", "nul", "byte"]),
        ("lone\ud800 surrogate", ["lone", "surrogate"]),
        (" \t\r\n", []),
    ],
)
def test_tokens(text, expected):
    assert tokens_of(text) == expected


@given(st.lists(st.text(), max_size=5))
def test_tokens_hold_every_letter_and_digit_of_their_own_text(texts):
    tokens = split(texts)
    found = unpack(*tokens[:3])
    for row, text in enumerate(texts):
        own = "".join(found[tokens.rows[row] : tokens.rows[row + 1]])
        folded = unicodedata.normalize("NFKC", text).casefold()
        assert list(filter(str.isalnum, own)) == list(filter(str.isalnum, folded))


@pytest.mark.parametrize(
    ("features", "peer"),
    [
        ("words", TfidfVectorizer(sublinear_tf=True)),
        ("words:binary", CountVectorizer(binary=True)),
        ("words:count", CountVectorizer()),
        ("bigrams", TfidfVectorizer(sublinear_tf=True, ngram_range=(2, 2), min_df=2)),
        ("trigrams:count", CountVectorizer(ngram_range=(3, 3), min_df=2)),
    ],
)
@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_values_are_those_of_scikit_learn(features, peer, tokenizer):
    texts, new = random_texts(2000), [*random_texts(50, vocabulary=60, seed=1), "w0 " * 100 + "w7"]
    encoder, matrix = fitted(texts, features=features, tokenizer=tokenizer)
    peer.fit(texts)
    order = np.argsort(encoder.names())
    assert sorted(encoder.names()) == list(peer.get_feature_names_out())
    assert abs(matrix[:, order] - peer.transform(texts)).max() < 1e-12
    assert abs(encoder.encode(new)[:, order] - peer.transform(new)).max() < 1e-12


def test_chinese_needs_no_segmenter():
    encoder, _ = fitted(["我爱北京", "北 京很大"], features="words+bigrams")
    assert encoder.names() == [*"我爱北京很大", "北京"]


def test_a_users_tokens_are_kept_as_they_are():
    encoder, matrix = fitted(
        ["New York|é", "", "new york"], features="words:count", tokenizer=lambda t: t.split("|")
    )
    assert rows_as_dicts(encoder, matrix) == [{"New York": 1, "é": 1}, {"": 1}, {"new york": 1}]


def test_a_users_tokenizer_must_be_given_again_after_saving():
    encoder, matrix = fitted(DOCS, tokenizer=str.split)
    assert_allclose(restore_encoder(encoder.state(), str.split).encode(DOCS).toarray(), matrix.toarray())
    with pytest.raises(ValueError, match="tokenizer="):
        restore_encoder(encoder.state()).encode(DOCS)
    with pytest.raises(ValueError, match="list of strings"):
        fitted(DOCS, tokenizer=str.lower)


@pytest.mark.parametrize("weighting", ["tfidf", "entropy", "count"])
def test_weights_are_repeats_and_blocks_change_nothing(weighting):
    texts, rng = random_texts(60, vocabulary=200), np.random.default_rng(0)
    weights, labels = rng.integers(3, size=60), rng.integers(3, size=60)
    options = {"features": f"{EVERYTHING}:{weighting}", "min_count": 2}
    repeated, _ = fitted(np.repeat(texts, weights), labels=np.repeat(labels, weights), **options)
    weighted, matrix = fitted(texts, weights, labels=labels, cuts=[7, 7, 40], **options)
    expected = rows_as_dicts(repeated, repeated.encode(texts))
    assert rows_as_dicts(weighted, matrix) == [pytest.approx(row) for row in expected]


def test_light_rows_lose_no_terms():
    texts = random_texts(50)
    assert (
        fitted(texts, np.full(50, 0.02), features=EVERYTHING)[0].names()
        == fitted(texts, features=EVERYTHING)[0].names()
    )


def test_one_text_a_batch_and_a_copy_agree():
    texts = [*random_texts(3000), "", "🙂", "我爱北京"]
    encoder, matrix = fitted(texts, features=EVERYTHING)
    assert len(set(encoder.names())) == encoder.n_inputs
    for copy in encoder, restore_encoder(encoder.state()), pickle.loads(pickle.dumps(encoder)):
        assert (copy.encode(texts) != matrix).nnz == 0
        for row in 0, 2999, 3000, 3002:
            assert (copy.encode([texts[row]]) != matrix[[row]]).nnz == 0


def test_c19_a_cutoff_that_removes_everything():
    with pytest.raises(ValueError, match=r"min_count=3 .* 2 rows"):
        fitted(DOCS, min_count=3)


def test_bad_text_is_named():
    with pytest.raises(RowError, match=r"Row 1: .*got 7"):
        fitted(["a", 7])
    assert fitted([float("nan"), "a", None])[1].toarray().tolist() == [[0], [1], [0]]
    with pytest.raises(ValueError, match="one string"):
        fitted(DOCS)[0].encode("red apple")
    with pytest.raises(ValueError, match="no training row has a feature"):
        fitted(["", " "])
    with pytest.raises(ValueError, match='"word" is not a recipe'):
        fitted(DOCS, features="word")


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_stems_characters_and_opening(tokenizer):
    tokens = ["naïve", "é", *(f"w{k}" for k in range(35))]
    spaced = f" {' '.join(tokens)} "
    expected = Counter(f"{token[:4]}*" for token in tokens) + Counter(f"^{token}" for token in tokens[:30])
    expected += Counter(f"[{spaced[at : at + n]}]" for n in (2, 3) for at in range(len(spaced) - n + 1))
    found = fitted([spaced, "", spaced], features="stems+characters+opening:count", tokenizer=tokenizer)
    assert rows_as_dicts(*found) == [expected, {}, expected]


def test_entropy_weights_follow_their_formula():
    texts, labels = random_texts(50), np.arange(50) ** 2 % 5 // 2
    encoder, matrix = fitted(texts, labels=labels, features="words:entropy")
    counts = CountVectorizer(vocabulary=encoder.names()).transform(texts).toarray()
    classes = np.unique(labels)
    balanced = np.array([(counts[labels == k] > 0).mean(axis=0) * 50 / len(classes) for k in classes])
    information = 1 - entropy(balanced + 0.5 / len(classes), base=len(classes))
    idf = 1 + np.log(51 / (1 + (counts > 0).sum(axis=0)))
    values = np.where(counts, 1 + np.log(counts.clip(1)), 0) * np.sqrt(idf * information)
    assert_allclose(matrix.toarray(), normalize(values), atol=1e-12)
