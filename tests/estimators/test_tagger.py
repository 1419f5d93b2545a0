"""SequenceTagger as its users meet it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from span_oracle import read, write

import maxent
from maxent.data import model_file

PEOPLE, PLACES = ["Ada Lovelace", "Turing", "Grace Hopper"], ["北京", "New York", "Oslo"]
PAIRS = [(who.split(), where.split()) for who in PEOPLE for where in PLACES]
WORDS = [[*who, "went", "to", *where] for who, where in PAIRS]
TAGS = [
    write([(0, len(who), "A-PER"), (len(who) + 2, len(words), "地名")], len(words), "IOB2")
    for (who, _), words in zip(PAIRS, WORDS, strict=True)
]
FORMS = {
    "words": WORDS,
    "columns": [[(word, str(word.istitle())) for word in words] for words in WORDS],
    "dicts": [[{"word": word, "length": len(word) / 5} for word in words] for words in WORDS],
    "names": [[[word, word[:1]] for word in words] for words in WORDS],
}


@pytest.fixture(scope="module")
def model():
    return maxent.SequenceTagger(10.0).fit(WORDS, TAGS)


@pytest.mark.parametrize("pairs", ["all", "observed"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_token_is_learnt_saved_and_pickled(form, pairs, tmp_path):
    X = FORMS[form]
    fitted = maxent.SequenceTagger(10.0, pairs=pairs).fit(X, TAGS)
    fitted.save(tmp_path / "model")
    for copy in (maxent.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert (type(copy), copy.get_params()) == (maxent.SequenceTagger, fitted.get_params())
        assert (copy.predict(X), copy.score(X, TAGS), copy.scheme_) == (TAGS, 1, "IOB2")
        assert copy.predict_spans(X) == fitted.predict_spans(X)
        assert copy.coef_.shape == (5, len(copy.get_feature_names_out()))
        assert copy.explain(X[0], 1) == fitted.explain(X[0], 1)
        assert list(copy.strongest_features(1)) == copy.classes_.tolist()


def test_weights_are_read_only(model):
    for weights in (model.coef_, model.transitions_):
        with pytest.raises(ValueError, match="read-only"):
            weights[0, 0] = 1


def test_scikit_learn_searches_over_ragged_lists():
    tagger = maxent.SequenceTagger()
    assert not is_classifier(tagger)
    assert clone(tagger).get_params() == tagger.get_params()
    assert cross_val_score(tagger, WORDS, TAGS, cv=3, error_score="raise").shape == (3,)
    search = GridSearchCV(tagger, {"prior_variance": [10], "l1": [1e3, 0]}, cv=3, error_score="raise")
    assert search.fit(WORDS * 3, TAGS * 3, sample_weight=np.ones(27)).best_params_["l1"] == 0
    assert search.predict(WORDS) == TAGS
    with pytest.raises(NotFittedError):
        tagger.predict(WORDS)


def test_no_sentences_empty_ones_and_one_token():
    fitted = maxent.SequenceTagger(10.0).fit([[], *WORDS, ["Oslo"], []], [[], *TAGS, ["B-地名"], []])
    assert fitted.predict([]) == fitted.predict_proba([]) == fitted.predict_spans([]) == []
    assert fitted.predict([[]]) == fitted.predict_spans([[]]) == [[]]
    assert fitted.predict([[], ["Oslo"], []]) == [[], ["B-地名"], []]
    assert [p.shape for p in fitted.predict_proba([[], ["Oslo"]])] == [(0, 5), (1, 5)]
    assert fitted.evaluate([[], ["Oslo"], []], [[], ["B-地名"], []]).micro_f1 == 1


def test_a_sentence_of_100_000_tokens(model):
    words, tags = WORDS[0] * 20_000, TAGS[0] * 20_000
    (found,), (p,), (spans,) = (f([words]) for f in (model.predict, model.predict_proba, model.predict_spans))
    assert found == tags
    assert [span[:3] for span in spans] == read(tags)
    assert_allclose(p.sum(axis=1), 1)
    assert_allclose(p[50_000:50_005], model.predict_proba([words[:205]])[0][100:105], atol=1e-9)
    assert np.isfinite(model.evaluate([words], [tags]).log_loss)


def test_training_on_a_feature_worth_ten_thousand():
    X = [[{**token, "big": 1e4 * (token["word"] == "to")} for token in run] for run in FORMS["dicts"]]
    fitted = maxent.SequenceTagger(10.0).fit(X, TAGS)
    assert fitted.predict(X) == TAGS
    assert_allclose(np.vstack(fitted.predict_proba(X)).sum(axis=1), 1)


@pytest.mark.parametrize("tag", ["O", "B-X", 7])
def test_one_tag_only(tag):
    fitted = maxent.SequenceTagger().fit(WORDS, [[tag] * len(words) for words in WORDS])
    assert fitted.predict([["a", "b"]]) == [[tag, tag]]
    assert_allclose(fitted.predict_proba([["a", "b"]]), [[[1], [1]]])
    assert fitted.evaluate([["a"]], [[tag]]).log_loss == pytest.approx(0, abs=1e-12)
    with pytest.raises(ValueError, match="only one tag"):
        fitted.explain(["a"], 0)


def test_strings_are_characters_and_integer_tags_stay_integers():
    fitted = maxent.SequenceTagger(10.0).fit(["我爱北京", "北京大"], [list("SSBE"), list("BES")])
    assert [span[:2] for span in fitted.predict_spans(["我爱北京"])[0]] == [(0, 1), (1, 2), (2, 4)]
    fitted = maxent.SequenceTagger(10.0).fit(["ab", "ba"], [[1, 2], [2, 1]])
    assert [(type(tag), tag) for tag in fitted.predict(["ab"])[0]] == [(int, 1), (int, 2)]
    with pytest.raises(ValueError, match="mark no spans"):
        fitted.predict_spans(["ab"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: clone(m).fit(WORDS, [*TAGS[:-1], ["O"]]), "Sentence 8: it has 5 tokens, but 1 tag"),
        (lambda m: clone(m).fit(WORDS[0], TAGS[0]), "Sentence 0: expected a list of tags"),
        (lambda m: m.predict(WORDS[0]), "Sentence 0: it is a string"),
        (lambda m: m.predict([[], *FORMS["dicts"]]), "Sentence 1: token 0 is a dict"),
        (lambda m: m.score(WORDS[:2], [TAGS[0], ["O"]]), "Sentence 1: it has 6 tokens"),
        (lambda m: m.score(WORDS[:2], TAGS[:2], [1, -1]), "Sentence 1: its weight"),
        (lambda m: m.score(WORDS[:2], TAGS[:2], [1]), "2 sentences, but sample_weight"),
        (lambda m: m.score([["a"]], [[1]]), "of the model's type"),
        (lambda m: m.evaluate([[]], [[]]), "no tokens"),
        (lambda m: m.explain(WORDS[0], 5), "position 5: the sentence has 5 tokens"),
        (lambda m: m.explain([], 0), "has 0 tokens"),
        (lambda m: m.explain(WORDS[0], 0, "B-ORG"), "no label 'B-ORG'"),
    ],
)
def test_errors_name_their_cause(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)


@pytest.mark.parametrize(
    "damage",
    [
        {"transitions": np.zeros((4, 5))},
        {"transitions": np.full((5, 5), np.nan)},
        {"classes": np.array(["O"] * 5)},
        {"classes": np.array(["B-X", "O"])},
        {"classes": np.array(list("vwxyz"))},
        {"scheme": {"starts": "sometimes", "stops": "free"}},
        {"encoder": {}},
        {"linear": None},
        {"held_out": 3},
    ],
)
def test_a_damaged_file_is_refused(model, damage, tmp_path, monkeypatch):
    state = {**model.model_.state(), **damage}
    monkeypatch.setattr(type(model.model_), "state", lambda _: state)
    model_file.save(model.model_, tmp_path / "model")
    with pytest.raises(ValueError, match="is damaged"):
        maxent.load(tmp_path / "model")


@pytest.mark.parametrize(("c1", "c2"), [(0, 1.0), (0.1, 0.1)])
def test_crfsuites_penalties_give_its_model(c1, c2, tmp_path):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    X, trainer, theirs = FORMS["dicts"], pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for sentence, tags in zip(X, TAGS, strict=True):
        trainer.append(sentence, tags)
    trainer.set_params(
        {"c1": c1, "c2": c2, "feature.possible_transitions": True, "epsilon": 1e-9, "delta": 1e-12}
    )
    trainer.train(str(tmp_path / "theirs"))
    theirs.open(str(tmp_path / "theirs"))
    ours = maxent.SequenceTagger(1 / (2 * c2), l1=c1, pairs="observed", tol=1e-10).fit(X, TAGS)
    assert ours.predict_single(X[1]) == theirs.tag(X[1])
    for position, marginals in enumerate(ours.predict_marginals_single(X[1])):
        assert marginals == pytest.approx(
            {t: theirs.marginal(t, position) for t in theirs.labels()}, abs=1e-4
        )
    assert ours.transition_features_ == pytest.approx(theirs.info().transitions, abs=1e-3)
    renamed = {(name.replace("=", ":"), tag): weight for (name, tag), weight in ours.state_features_.items()}
    assert renamed == pytest.approx(theirs.info().state_features, abs=1e-3)
