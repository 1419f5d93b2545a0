"""Schemes are learnt from tags, and spans are read and scored as seqeval does it."""

import numpy as np
import pytest
from span_oracle import SCHEMES, corpus, numbered, random_sentences, random_tagger, read, write

from maxent.tag.evaluation import evaluate, span_f1
from maxent.tag.schemes import Scheme, SpanTags


def scheme_of(tags):
    return Scheme.of(*numbered(tags))


@pytest.mark.parametrize("types", [[""], ["地名", "A-LOC", "A"]])
@pytest.mark.parametrize("name", SCHEMES)
def test_each_scheme_is_recognised_and_read(name, types):
    tags = corpus(name, types)
    _, numbers, ends = numbered(tags)
    scheme = scheme_of(tags)
    starts, stops, kinds = scheme.reader.read(numbers, ends)
    assert scheme.name == name
    assert list(zip(starts, stops, np.take(scheme.reader.names, kinds), strict=True)) == [
        (start + end, stop + end, kind)
        for run, end in zip(tags, ends[:-1], strict=True)
        for start, stop, kind in read(run)
    ]


@pytest.mark.parametrize(
    "run",
    [
        ["NOUN", "VERB"],
        ["IN", "-LRB-", "O"],
        [0, 1, 2],
        ["B", "I", "N", "V"],
        ["B-NP", "I-NP", "NOUN"],
        ["S", "M", "L"],
        ["B", "M"],
        ["B", "S"],
        ["O"],
        ["I"],
    ],
)
def test_other_tags_mark_no_spans(run):
    assert scheme_of([run]) is None


def test_strays_do_not_change_the_scheme():
    assert scheme_of([*corpus("IOB2", ["X", "Y"]), *[["O", "I-X"], ["I-Y", "I-Y"]] * 3]).name == "IOB2"
    assert scheme_of([*corpus("IOB1", ["X", "Y"]), *[["O", "B-X"]] * 3]).name == "IOB1"


def test_a_sentence_counts_by_its_weight():
    tags = [["O", "B-X"], ["O", "I-X"]]
    assert Scheme.of(*numbered(tags), np.array([9.0, 1.0])) == scheme_of([tags[0]] * 9 + [tags[1]])


def test_a_corpus_that_follows_no_rule_is_given_none():
    scheme = scheme_of(corpus("IOB2", ["X"]) + corpus("IOB1", ["X"]))
    assert scheme.name == "IOB"
    assert not any(part.any() for part in scheme.penalties)


@pytest.mark.parametrize(
    "tags",
    [
        [*corpus("IOB2", ["X"]), ["O", "I-Y"]],
        [*[["B-X", "I-X", "E-X", "O"]] * 9, ["B-X", "O"]],
        [["B", "I", "S", "S", "B", "I", "I"]],
    ],
)
def test_a_convention_of_the_corpus_is_not_forbidden(tags):
    (first, between, last), (classes, _, _) = scheme_of(tags).penalties, numbered(tags)
    path = np.searchsorted(classes, tags[-1])
    assert first[path[0]] + between[path[:-1], path[1:]].sum() + last[path[-1]] == 0


def test_a_length_that_the_tags_cannot_fill_still_gets_a_path():
    model = random_tagger([["B", "E", "B", "E"]])
    assert model.predict(random_sentences([1, 2, 0, 3, 4])) == [list("BEBE")[:n] for n in [1, 2, 0, 3, 4]]


@pytest.mark.parametrize("name", ["IOB1", "IOB2", "IOE2", "BIOES"])
def test_span_scores_are_seqevals_on_illegal_sequences_and_unseen_tags(name):
    metrics = pytest.importorskip("seqeval.metrics")
    g, model = np.random.default_rng(1), random_tagger(corpus(name, ["地名", "A-LOC"]))
    sentences = random_sentences(g.integers(0, 9, 300))
    found = model.predict(sentences)
    choices = [*model.classes.tolist(), "B-NEW", "I-NEW", "E-地名", "S-A-LOC", "B-A", "B-a-loc"]
    true = [[tag if g.random() < 0.7 else str(g.choice(choices)) for tag in run] for run in found]
    ours, theirs = (
        evaluate(model, sentences, true),
        metrics.classification_report(true, found, output_dict=True, zero_division=0),
    )
    assert (ours.precision, ours.recall, ours.micro_f1) == pytest.approx([*theirs["micro avg"].values()][:3])
    assert ours.macro_f1 == pytest.approx(theirs["macro avg"]["f1-score"])
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(true, found))
    assert len(ours.labels) == len(theirs) - 3
    for score in ours.labels:
        assert score[1:5] == pytest.approx([*theirs[score.label].values()])


@pytest.mark.parametrize("choices", ["B I O E S", "B-X I-X E-X S-X B-Y I-Y O B I"])
def test_span_f1_of_any_two_sequences_is_seqevals_with_weights_as_repeats(choices):
    metrics = pytest.importorskip("seqeval.metrics")
    g, classes = np.random.default_rng(2), np.array(choices.split())
    ends, weights = np.cumsum([0, *g.integers(0, 7, 200)]), g.integers(0, 3, 200)
    both = g.integers(0, len(classes), (2, ends[-1]))
    runs = (np.split(classes[tags], ends[1:-1]) for tags in both)
    repeated = (
        [run.tolist() for run, n in zip(each, weights, strict=True) for _ in range(n)] for each in runs
    )
    assert span_f1(classes, *both, ends, weights * 1.0) == pytest.approx(metrics.f1_score(*repeated))


@pytest.mark.parametrize("name", ["BILOU", "BMES"])
def test_touching_spans_stay_apart_in_schemes_that_seqevals_default_lacks(name):
    classes, numbers, ends = numbered([write([(0, 1, "X"), (1, 2, "X"), (2, 5, "X"), (5, 7, "X")], 7, name)])
    assert SpanTags(classes.tolist()).read(numbers, ends).stops.tolist() == [1, 2, 5, 7]
