"""How well a tagger does on tagged sentences."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.designs.lattice import path_losses
from maxent.features.labels import class_numbers, distinct_labels, known_numbers
from maxent.features.sentences import Sentences, as_sentences, as_tags
from maxent.tag.schemes import SpanTags, edges
from maxent.tag.tagger import Tagger, sentence_weights
from maxent.wording import counted, listed, paragraph, text_table

_PAIRS_SHOWN = 10


class Score(NamedTuple):
    """For a tag or a type of span. `support` is how many there are, and `predicted` how many were found."""

    label: Any
    precision: float
    recall: float
    f1: float
    support: float
    predicted: float


class TagConfusion(NamedTuple):
    label: Any
    predicted: Any
    tokens: float


@dataclass(frozen=True, repr=False)
class TagEvaluation:
    """Print it for a report. Tokens and spans count by their sentence's weight."""

    sentences: int
    tokens: int
    accuracy: float
    sentence_accuracy: float
    """The share of sentences, empty ones aside, in which every tag is right."""
    log_loss: float | None
    """Σ -log p(tags | sentence) for each token, in nats, over the sentences whose tags the model has."""
    scheme: str | None
    """The scheme's name. It and the next three, which are over spans, are None where tags mark no spans."""
    precision: float | None
    recall: float | None
    micro_f1: float | None
    macro_f1: float
    """The mean over `labels`."""
    labels: list[Score]
    """For each type of span or, without spans, for each tag."""
    confusions: list[TagConfusion]
    """Every pair of a missed tag and a wrong one, commonest first."""
    unseen: dict[Any, float]
    """Tags that the model does not have, and their tokens. They count as errors."""

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain dicts and lists."""
        tables = {name: [row._asdict() for row in getattr(self, name)] for name in ("labels", "confusions")}
        return {**vars(self), **tables}

    def __repr__(self) -> str:
        rows = [
            ("Accuracy", f"{self.accuracy:.2%}", f"{self.sentence_accuracy:.2%} of sentences are all right")
        ]
        if self.scheme:
            parts = f"precision {self.precision:.2%}, recall {self.recall:.2%}"
            rows.append(("Span F1", f"{self.micro_f1:.2%}", parts))
        rows.append(("Macro F1", f"{self.macro_f1:.2%}", ""))
        if self.log_loss is not None:
            without = ", without the sentences that have unseen tags" if self.unseen else ""
            rows.append(("Log loss", f"{self.log_loss:.4f}", f"a token{without}"))
        size = f"{counted(self.tokens, 'token')} in {counted(self.sentences, 'sentence')}"
        sections = [f"Scores on {size}\n{text_table('<><', rows)}"]
        if self.unseen:
            errors = counted(round(sum(self.unseen.values())), "error")
            sections.append(paragraph(f"Unseen tags count as {errors}: {listed(map(str, self.unseen))}."))
        title, name, unit = (
            (f"{self.scheme} spans", "type", "spans") if self.scheme else ("Tags", "tag", "tokens")
        )
        scores = [
            (
                "(span)" if s.label == "" else s.label,
                f"{s.precision:.1%}" if s.predicted else "-",
                f"{s.recall:.1%}" if s.support else "-",
                f"{s.f1:.1%}",
                f"{s.support:,.10g}",
            )
            for s in sorted(self.labels, key=lambda score: (-score.f1, -score.support))
        ]
        if scores:
            table = text_table("<>>>>", [(name, "precision", "recall", "F1", unit), *scores])
            sections.append(f"{title}, best first\n{table}")
        if pairs := [(*pair[:2], f"{pair.tokens:,.10g}") for pair in self.confusions[:_PAIRS_SHOWN]]:
            sections.append("Most confused\n" + text_table("<<>", [("tag", "predicted", "tokens"), *pairs]))
        return "\n\n".join(sections)


def _span_counts(reader: SpanTags, true: Array, found: Array, ends: Array, each: Floats) -> list[Array]:
    """For each type, the weight of the spans that are there, that were found, and both."""
    held, given = reader.read(true, ends), reader.read(found, ends)
    keys = np.full(len(true), -1)
    keys[held.starts] = held.stops * len(reader.names) + held.types
    right = keys[given.starts] == given.stops * len(reader.names) + given.types
    parts = (held, each[held.starts]), (given, each[given.starts]), (given, each[given.starts] * right)
    return [np.bincount(spans.types, mass, len(reader.names)) for spans, mass in parts]


def _score(label: Any, held: float, given: float, hits: float) -> Score:
    return Score(label, hits / (given or 1), hits / (held or 1), 2 * hits / (held + given or 1), held, given)


def span_f1(classes: Array, true: Array, found: Array, ends: Array, weights: Floats) -> float:
    """Over the spans of every type. Tags are positions in `classes`, and each sentence has a weight."""
    counts = _span_counts(SpanTags(classes.tolist()), true, found, ends, np.repeat(weights, np.diff(ends)))
    return _score(None, *np.sum(counts, axis=1).tolist()).f1


class _Truth(NamedTuple):
    sentences: Sentences
    tags: Array
    """Positions in `names`, where unseen tags come after the model's own."""
    names: list[Any]
    weights: Floats
    """One for each token."""


def _truth(model: Tagger, sentences: Any, tags: Any, sample_weight: Any) -> _Truth:
    sentences = as_sentences(sentences)
    labels, ends = np.array(as_tags(tags, sentences), object), sentences.ends
    weights = np.repeat(sentence_weights(sample_weight, sentences), np.diff(ends))
    if not weights.any():
        raise ValueError("There are no tokens to evaluate.")
    names = model.classes.tolist()
    # A file gives "1" for the tag 1. Otherwise a tag has one spelling, so B-Loc is not B-LOC.
    alike = isinstance(labels[0], str) == isinstance(names[0], str)
    numbers = (class_numbers if alike else known_numbers)(labels, model.classes)
    if len(strange := np.flatnonzero(numbers < 0)):
        new = distinct_labels(labels[strange])
        numbers[strange] = len(names) + class_numbers(labels[strange], new)
        if len(strange) == len(labels) and not alike:
            raise ValueError(f"The tags must be of the model's type, such as {names[0]!r}.")
        names += new.tolist()
    return _Truth(sentences, numbers, names, weights)


def accuracy(model: Tagger, sentences: Any, tags: Any, sample_weight: Any = None) -> float:
    """The share of tokens that get the right tag."""
    truth = _truth(model, sentences, tags, sample_weight)
    found = model.map_runs(lambda run, scores, _: model.best_tags(scores, run.ends), truth.sentences)
    return float(np.average(np.concatenate(found) == truth.tags, weights=truth.weights))


def _confusions(truth: _Truth, found: Array) -> list[TagConfusion]:
    names, wrong = truth.names, (found != truth.tags) & (truth.weights > 0)
    pairs, places = np.unique(truth.tags[wrong] * len(names) + found[wrong], return_inverse=True)
    totals = np.bincount(places, truth.weights[wrong], len(pairs))
    return [
        TagConfusion(names[pairs[k] // len(names)], names[pairs[k] % len(names)], float(totals[k]))
        for k in np.argsort(-totals, kind="stable")
    ]


def evaluate(model: Tagger, sentences: Any, tags: Any, sample_weight: Any = None) -> TagEvaluation:
    truth, n_classes = _truth(model, sentences, tags, sample_weight), len(model.classes)
    true, names, weights, ends = truth.tags, truth.names, truth.weights, truth.sentences.ends

    def answer(run: Sentences, scores: Floats, offset: int) -> tuple[Array, Floats]:
        known = np.minimum(true[offset : offset + len(scores)], n_classes - 1)
        losses = path_losses(scores, model.transitions, np.unique(run.ends), known)
        return model.best_tags(scores, run.ends), losses

    found, losses = map(np.concatenate, zip(*model.map_runs(answer, truth.sentences), strict=True))
    right, (firsts, lasts) = found == true, edges(ends)
    scored = weights[firsts] * (np.maximum.reduceat(true, firsts) < n_classes)
    sizes = lasts + 1 - firsts
    held = np.bincount(true, weights, len(names))
    if model.scheme:
        reader = SpanTags(names)
        labels, counts = reader.names, _span_counts(reader, true, found, ends, weights)
    else:
        given, hits = (np.bincount(found, mass, len(names)) for mass in (weights, weights * right))
        labels, counts = names, [held, given, hits]
    rows = zip(labels, np.transpose(counts).tolist(), strict=True)
    scores = [_score(label, *row) for label, row in rows if any(row)]
    spans = _score(None, *np.sum(counts, axis=1).tolist()) if model.scheme else None
    return TagEvaluation(
        sentences=len(ends) - 1,
        tokens=len(true),
        accuracy=float(np.average(right, weights=weights)),
        sentence_accuracy=float(np.average(np.logical_and.reduceat(right, firsts), weights=weights[firsts])),
        log_loss=float(scored @ losses / (scored @ sizes)) if scored.any() else None,
        scheme=model.scheme.name if model.scheme else None,
        precision=spans.precision if spans else None,
        recall=spans.recall if spans else None,
        micro_f1=spans.f1 if spans else None,
        macro_f1=sum(score.f1 for score in scores) / max(1, len(scores)),
        labels=scores,
        confusions=_confusions(truth, found),
        unseen={names[k]: float(held[k]) for k in range(n_classes, len(names)) if held[k]},
    )
