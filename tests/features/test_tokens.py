import pickle
import unicodedata
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from maxent.designs.linear import Linear
from maxent.errors import RowError
from maxent.features.sentences import as_sentences, as_tags
from maxent.features.token_encoders import fit_tokens, restore_token_encoder

WORDS = st.text("aAbİΣςé́e7٣-——狗三のカ\u2000\0\n 😀", max_size=8) | st.sampled_from(["the", "The", "running"])
PLAIN = st.lists(st.lists(WORDS, max_size=6), max_size=4)
TAGGED = st.lists(st.lists(st.tuples(WORDS, st.sampled_from("NV"), WORDS), max_size=6), max_size=4)
DOG = [["The", "dog", "barks"], [], ["Dogs"]]


def fitted(sentences):
    return fit_tokens(as_sentences(sentences))


def named(encoder, matrix):
    """Each token's inputs, by name."""
    rows = []
    for start, stop in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        rows.append({encoder.name(matrix.indices[k]): matrix.data[k] for k in range(start, stop)})
        assert len(rows[-1]) == stop - start
    return rows


def normal(word):
    return unicodedata.normalize("NFC", word).replace("\0", "\ufffd")


def shape(word):
    def symbol(c):
        kinds = {"Lu": "X", "Lt": "X", "Ll": "x", "Nd": "d", "Lo": "a", "Mn": "a"}
        return {"三": "n", "の": "h", "カ": "k"}.get(c) or kinds.get(unicodedata.category(c), c)

    return "".join(c if c.isascii() else "".join(run) for c, run in groupby(map(symbol, word)))


def built_in(sentence, i):
    """The names of a token's features, as the table in docs/tagging.md gives them."""
    rows = [[normal(c) for c in ([t] if isinstance(t, str) else t)] for t in sentence]
    cues = [
        {"written": word, "word": word.lower(), "shape": shape(word)}
        | {f"prefix{n}": word.lower()[:n] for n in range(1, min(7, len(word.lower()) + 1))}
        | {f"suffix{n}": word.lower()[-n:] for n in range(1, min(7, len(word.lower()) + 1))}
        | {f"column{n}": value for n, value in enumerate(columns, 1)}
        for word, *columns in rows
    ]

    def cue(name, at):
        label = f"{name}[{at:+}]" if at else name
        if 0 <= i + at < len(cues):
            return f"{label}={cues[i + at][name]}" if name in cues[i + at] else None
        return f"{label}={'<START>' if at < 0 else '<END>'}"

    def runs(name, length, *starts):
        return [" & ".join(cue(name, at + step) for step in range(length)) for at in starts]

    names = ["constant", cue("written", 0), cue("shape", 0), *runs("word", 1, -1, 0, 1)]
    names += [*runs("word", 2, -1, 0), *runs("shape", 2, -1, 0)]
    if len(cues[i]["word"]) > 1:
        names += [cue(f"prefix{n}", 0) for n in range(1, 6)] + [cue(f"suffix{n}", 0) for n in range(1, 7)]
    for column in (f"column{n}" for n in range(1, len(rows[0]))):
        names += runs(column, 1, -2, -1, 0, 1, 2) + runs(column, 2, -2, -1, 0, 1) + runs(column, 3, -2, -1, 0)
        names += [f"{cue('word', 0)} & {cue(column, 0)}"]
    return dict.fromkeys(filter(None, names), 1.0)


def expected(sentences):
    return [built_in(sentence, i) for sentence in sentences for i in range(len(sentence))]


@given(st.tuples(PLAIN.filter(any), PLAIN) | st.tuples(TAGGED.filter(any), TAGGED))
def test_built_in_features_are_the_documented_ones_of_each_sentence_alone(case):
    seen, fresh = case
    encoder, matrix = fitted(seen)
    assert named(encoder, matrix) == expected(seen)
    known = set().union(*expected(seen))
    assert encoder.n_inputs == len(known) == matrix.shape[1]
    assert (np.diff(np.bincount(matrix.indices)) <= 0).all()
    rows = [{name: 1.0 for name in row if name in known} for row in expected(fresh + seen)]
    for copy in encoder, restore_token_encoder(encoder.state()), pickle.loads(pickle.dumps(encoder)):
        assert named(copy, copy.encode(as_sentences(fresh + seen))) == rows


@pytest.mark.parametrize("n_tags", [1, 2, 5, 40])
@pytest.mark.parametrize("n_sentences", [0, 1, 900])
@pytest.mark.parametrize("columns", [False, True])
def test_scores_are_the_inputs_times_the_weights(n_tags, n_sentences, columns):
    random = np.random.default_rng(0)

    def draw(n):
        words = [[f"w{k:x}ing" for k in random.zipf(1.5, random.integers(12))] for _ in range(n)]
        return as_sentences([[(word, word[1]) if columns else word for word in each] for each in words])

    (encoder, _), fresh = fit_tokens(draw(50)), draw(n_sentences)
    weights = random.normal(size=(encoder.n_inputs, n_tags))
    weights *= random.random(weights.shape) < 0.5
    intercept = random.normal(size=n_tags)
    for coef in weights, scipy.sparse.csr_array(weights):
        scores = encoder.scores(fresh, Linear(coef, intercept))
        assert_allclose(scores, encoder.encode(fresh) @ weights + intercept, atol=1e-12)


def test_composed_and_decomposed_words_are_the_same():
    encoder, matrix = fitted([["caf\u00e9"]])
    assert named(encoder, encoder.encode(as_sentences([["cafe\u0301"]]))) == named(encoder, matrix)


def test_long_words_and_long_sentences():
    words = ["İ😀" * 50_000, "", "ab" * 100_000]
    assert named(*fitted([words])) == expected([words])
    encoder, matrix = fitted([["a", "b"] * 50_000])
    assert named(encoder, matrix[[50_000]]) == [built_in(list("ababa"), 2)]


def test_more_kinds_of_cue_than_a_byte_holds():
    sentences = [[tuple(f"{word}{k % 3}" for k in range(300)) for word in "ab"]]
    assert named(*fitted(sentences)) == expected(sentences)


def test_a_lone_surrogate_is_a_character_with_a_printable_name():
    for sentences in [["a\ud800"]], [[["a\ud800"]]]:
        encoder, matrix = fitted(sentences)
        assert (encoder.encode(as_sentences(sentences)) != matrix).nnz == 0
        assert all(encoder.name(i).encode() for i in range(encoder.n_inputs))


def test_a_string_is_characters_only_to_a_model_of_characters():
    encoder, matrix = fitted([list("我爱狗"), ["<num>"]])
    assert named(encoder, encoder.encode(as_sentences(["我爱狗"]))) == named(encoder, matrix)[:3]
    with pytest.raises(RowError, match=r"Sentence 1: it is a string.*trained on words"):
        fitted(DOG)[0].encode(as_sentences(["A", "dog"]))


@pytest.mark.parametrize(
    ("token", "features"),
    [
        (
            {"w": "the", "n": 2, "x": -0.5, "t": True, "f": False},
            {"w=the": 1, "n": 2, "x": -0.5, "t": 1, "f": 0},
        ),
        ({"x": np.float32(1e4), "t": np.True_, "w": np.str_("A")}, {"x": 1e4, "t": 1, "w=A": 1}),
        ({"a": {"b": "c", "d": {"e": 3}}}, {"a:b=c": 1, "a:d:e": 3}),
        ({"a": ["x", "x"], "b": {"y"}, "c": ("z",), "d": []}, {"a=x": 2, "b=y": 1, "c=z": 1}),
        ({"a": "b", "a=b": 2}, {"a=b": 3}),
        (["A", "a", "A", "", "e\u0301"], {"A": 2, "a": 1, "": 1, "e\u0301": 1}),
        ({"p", "q"}, {"p": 1, "q": 1}),
    ],
)
def test_own_features_are_used_as_given(token, features):
    sentences = [[token, type(token)()], [], [token]]
    encoder, matrix = fitted(sentences)
    assert named(encoder, matrix) == [features, {}, features]
    copy = restore_token_encoder(encoder.state())
    assert named(copy, copy.encode(as_sentences(sentences))) == [features, {}, features]
    assert named(copy, copy.encode(as_sentences([[["unseen"]]]))) == [{}]
    assert copy.encode(as_sentences([[]])).shape == (0, len(features))


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ({"a": 1}, {"a": np.nan}, '"a" = nan'),
        ({"a": 1}, {"a": {"b": -np.inf}}, '"a:b" = -inf'),
        ({"a": 1}, {"a": 10**400}, "finite"),
        ({"a": 1}, {"a:b": 1e308, "a": {"b": 1e308}}, "sum is infinite"),
        ({"a": 1}, {"a": None}, '"a" = None'),
        ({"a": 1}, {"a": 1j}, "must be a number"),
        ({"a": 1}, {"a": [0.5]}, "must be a string"),
        ({"a": 1}, {3: 1}, "must be a string"),
        ({"a": 1}, ["a"], "is a list of names, but the first token is a dict"),
        (["a"], ["a", 1], "must be a string"),
        (["a"], [["a"]], "must be a string"),
        ("a", ("a", "N"), "is a tuple, but the first token is a word"),
        ("a", None, "is None"),
        ("a", np.nan, "is nan"),
        ("a", b"a", "must be a string"),
        (("a", "N"), ("a",), "is a tuple of 1"),
        (("a", "N"), ("a", 3), "3 in column 1"),
        (("a", "N"), ([], "N"), "in column 0"),
    ],
)
def test_a_bad_token_is_named(good, bad, message):
    sentences = [[good], [], [good, bad]]
    with pytest.raises(RowError, match=f"Sentence 2: token 1 .*{message}"):
        fitted(sentences)
    with pytest.raises(RowError, match=f"Sentence 2: token 1 .*{message}"):
        fitted([[good]])[0].encode(as_sentences(sentences))


def test_another_form_than_training_had_is_refused():
    forms = {"a word": "a", "a tuple of 2": ("a", "N"), "a tuple of 3": ("a", "N", "x"), "a dict": {"a": 1}}
    for trained in forms:
        encoder, _ = fitted([[forms[trained]]])
        linear = Linear(np.zeros((encoder.n_inputs, 2)), np.zeros(2))
        for other in forms.keys() - {trained}:
            with pytest.raises(RowError, match=f"Sentence 1: token 0 is {other}.*training was {trained}"):
                encoder.scores(as_sentences([[], [forms[other]]]), linear)


@pytest.mark.parametrize("sentences", [[], [[]], [[{}]], [[[]]]])
def test_nothing_to_learn_from(sentences):
    with pytest.raises(ValueError, match="nothing to learn"):
        fitted(sentences)


@pytest.mark.parametrize(
    "convert",
    [
        lambda runs: (iter(run) for run in runs),
        lambda runs: tuple(map(tuple, runs)),
        lambda runs: [np.array(run) for run in runs],
        lambda runs: np.array(runs, object),
        lambda runs: pd.Series(runs, index=[5, 3, 1]),
        lambda runs: [pd.Series(run) for run in runs],
    ],
)
def test_any_container_of_sentences_or_tags(convert):
    sentences = as_sentences(convert(DOG))
    assert sentences.tokens == as_tags(convert(DOG), sentences) == ["The", "dog", "barks", "Dogs"]
    assert sentences.ends.tolist() == [0, 3, 3, 4]


@pytest.mark.parametrize("convert", [np.array, pd.DataFrame])
def test_a_sentence_that_is_a_table_has_a_token_in_each_row(convert):
    rows = [("The", "DT"), ("dog", "NN")]
    assert as_sentences([convert(rows)]).tokens == rows


@pytest.mark.parametrize(
    ("sentences", "tags", "message"),
    [
        ("The dog", [], "but got a str"),
        (pd.DataFrame({"ab": [1]}), [], "but got a DataFrame"),
        ([{"w": "a"}], ["N"], "Sentence 0: expected a list of tokens"),
        ([["a"], None], [], "Sentence 1: expected a list of tokens"),
        (["to", "be"], ["TO", "VB"], "Sentence 0: expected a list of tags"),
        ([["to", "be"]], ["TO", "VB"], "Sentence 0: expected a list of tags"),
        ([["a"]], None, "but got a NoneType"),
        ([["a"], ["b"]], [["N"]], "2 sentences, but tags for 1"),
        ([["a"], ["b", "c"]], [["N"], ["N"]], "Sentence 1: it has 2 tokens, but 1 tags"),
        ([["a"], ["b", "c"]], [["N"], ["N", None]], "Sentence 1: token 1 has the tag None"),
        ([["a"], ["b"]], [["N"], [1]], "Sentence 1: token 0 has the tag 1"),
    ],
)
def test_a_wrong_shape_is_refused(sentences, tags, message):
    with pytest.raises(ValueError, match=message):
        as_tags(tags, as_sentences(sentences))


def damaged_states(state):
    for key, value in state.items():
        yield state | {key: None}
        if isinstance(value, dict):
            yield from (state | {key: inner} for inner in damaged_states(value))
        elif isinstance(value, np.ndarray):
            yield state | {key: value.astype(float)}
            yield state | {key: np.full_like(value, 20)}
            yield state | {key: ~value}
        elif type(value) is int:
            yield from (state | {key: other} for other in (0, value - 1, 10**9))


def test_a_damaged_state_is_refused():
    for state in damaged_states(fitted([[("The", "DT"), ("dog", "NN")]])[0].state()):
        with pytest.raises(ValueError, match="damaged"):
            restore_token_encoder(state)
