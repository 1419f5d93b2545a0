"""Best paths, marginals, spans, losses and explanations, against enumeration of every path."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from span_oracle import SCHEMES, corpus, every_path, random_sentences, random_tagger, read, write

from maxent.runtime.threads import threads
from maxent.tag import tagger
from maxent.tag.evaluation import evaluate
from maxent.tag.explanation import explain, strongest_features

PLAIN = [["DET", "NOUN", "VERB"]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("types", [[""], ["地名", "A-LOC"]])
@pytest.mark.parametrize("name", SCHEMES)
def test_paths_marginals_and_spans(name, types, seed):
    model, sentences = random_tagger(corpus(name, types), seed), random_sentences([0, 1, 4, 0, 2, 3, 0], seed)
    answers = model.predict(sentences), model.probabilities(sentences), model.spans(sentences)
    for sentence, tags, marginals, spans in zip(sentences, *answers, strict=True):
        paths, totals, p = every_path(model, sentence)
        held = list(map(read, paths))
        legal = [write(each, len(path), name) == path for each, path in zip(held, paths, strict=True)]
        assert tags == paths[np.where(legal, totals, -np.inf).argmax()]
        assert_allclose(marginals, np.tensordot(p, np.array(paths, str)[..., None] == model.classes, 1))
        assert [span[:3] for span in spans] == read(tags)
        for span in spans:
            assert span.probability == pytest.approx(p @ [span[:3] in each for each in held], abs=1e-12)


def test_a_feature_worth_ten_thousand():
    model, (sentence,) = random_tagger(corpus("IOB2", ["X", "Y"])), random_sentences([5])
    sentence[1]["a"], sentence[3]["b"] = 1e4, -1e4
    paths, _, p = every_path(model, sentence)
    expected = np.tensordot(p, np.array(paths)[..., None] == model.classes, 1)
    assert_allclose(model.probabilities([sentence])[0], expected, atol=1e-10)
    (spans,) = model.spans([sentence])
    assert spans
    assert_allclose(
        [s.probability for s in spans], [p @ [s[:3] in read(t) for t in paths] for s in spans], 0, 1e-10
    )


def test_scores_that_would_overflow_are_refused():
    with pytest.raises(ValueError, match="Sentence 1: token 1 "):
        random_tagger(PLAIN).probabilities([[{"a": 1.0}], [{"a": 1.0}, dict.fromkeys("abc", 1e308)]])


def test_runs_and_threads_change_nothing(monkeypatch):
    model = random_tagger(corpus("BIOES", ["X", "Y"]))
    sentences = random_sentences([0, *np.random.default_rng(0).integers(0, 12, 50), 0, 0])
    tags = model.predict(sentences[::-1])[::-1]
    true = [run[::-1] for run in tags]
    spans, scores = model.spans(sentences), evaluate(model, sentences, true).to_dict()
    monkeypatch.setattr(tagger, "_TOKENS_AT_ONCE", 7)
    with threads(3):
        assert (model.predict(sentences), model.spans(sentences)) == (tags, spans)
        assert evaluate(model, sentences, true).to_dict() == scores
        with pytest.raises(ValueError, match=f"Sentence {len(sentences)}: token 1"):
            model.predict([*sentences, [{"a": 1.0}, {"a": float("nan")}]])


def test_an_evaluation_without_spans():
    from sklearn import metrics

    g, model, sentences = np.random.default_rng(0), random_tagger(PLAIN), random_sentences([3, 0, 4, 1, 5, 2])
    true, weights = [g.choice(PLAIN[0], len(each)).tolist() for each in sentences], [1, 5, 2, 0, 0.5, 3]
    true[-1][0] = "NEW"
    scores = evaluate(model, sentences, true, weights)
    flat = np.concatenate(true), np.concatenate(model.predict(sentences))
    each = np.repeat(weights, list(map(len, true)))
    assert (scores.micro_f1, scores.scheme, scores.unseen) == (None, None, {"NEW": 3})
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(*flat, sample_weight=each))
    expected = metrics.precision_recall_fscore_support(
        *flat, labels=[*PLAIN[0], "NEW"], sample_weight=each, zero_division=0
    )
    assert_allclose([score[1:5] for score in scores.labels], np.transpose(expected))
    assert sum(pair.tokens for pair in scores.confusions) == each @ (flat[0] != flat[1])
    losses = []
    for sentence, tags in zip(sentences[:-1], true, strict=False):
        paths, _, p = every_path(model, sentence)
        losses.append(-np.log(p[paths.index(tags)]))
    assert scores.log_loss == pytest.approx(np.dot(losses, weights[:-1]) / each[:-2].sum())
    assert json.loads(json.dumps(scores.to_dict()))["labels"][0]["label"] == "DET"
    assert 'Unseen tags count as 3 errors: "NEW"' in str(scores)


@pytest.mark.parametrize("tags", [PLAIN, corpus("BIOES", ["X"])])
@pytest.mark.parametrize("length", [1, 4])
def test_shares_add_up_to_the_odds_of_two_paths(tags, length):
    model, (sentence,) = random_tagger(tags), random_sentences([length])
    (best,), (paths, _, p) = model.predict([sentence]), every_path(model, sentence)
    for position in range(length):
        odds = {
            tag: p[paths.index([*best[:position], tag, *best[position + 1 :]])]
            for tag in model.classes.tolist()
        }
        for wanted in (None, *odds):
            found = explain(model, sentence, position - length, wanted)
            label = wanted or best[position]
            rival = max(set(odds) - {label}, key=odds.get)
            assert (found.label, found.runner_up, found.position) == (label, rival, position)
            assert found.probability == pytest.approx(odds[label] / sum(odds.values()))
            assert found.log_odds == pytest.approx(np.log(odds[label] / odds[rival]))
            assert sum(part.share for part in found.contributions) == pytest.approx(found.log_odds)
            assert len(found.contributions) == 3 + (position > 0) + (position < length - 1)
            if model.scheme and not wanted:
                other = [*best[:position], rival, *best[position + 1 :]]
                assert found.forbidden == [rival] * (write(read(other), length, "BIOES") != other)


def test_strongest_features_are_the_largest_weights():
    model = random_tagger(PLAIN)
    for weights, column in zip(strongest_features(model, 2).values(), model.linear.coef.T, strict=True):
        assert [w.weight for w in weights] == sorted(column[column > 0], reverse=True)[:2]
