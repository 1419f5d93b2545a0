"""A trained tagger: an encoder of tokens, weights, transitions and tags."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, ClassVar, TypeVar

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.report import Report
from maxent.designs.lattice import Lattice, best_paths
from maxent.designs.linear import Linear
from maxent.designs.survey import LARGEST_INPUT
from maxent.errors import RowError
from maxent.features.labels import as_row_weights
from maxent.features.sentences import Sentences, TokenEncoder, as_sentences, sentence_error
from maxent.features.token_encoders import restore_token_encoder
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.tag.schemes import Scheme, edges
from maxent.tag.spans import Span, span_probabilities

T = TypeVar("T")

_TOKENS_AT_ONCE = 1 << 15
_CELLS_AT_ONCE = 1 << 20


def sentence_weights(sample_weight: Any, sentences: Sentences) -> Floats:
    n_sentences, shape = len(sentences.ends) - 1, np.shape(sample_weight)
    if shape not in ((), (n_sentences,)):
        raise ValueError(f"There are {n_sentences:,} sentences, but sample_weight has the shape {shape}.")
    try:
        return as_row_weights(sample_weight, n_sentences)
    except RowError as error:
        raise sentence_error(error.row, error.problem) from None


def decode(scores: Floats, transitions: Floats, ends: Array, scheme: Scheme | None) -> Array:
    """Each token's tag on the best path that the scheme allows."""
    if scheme is None:
        return best_paths(scores, transitions, ends)[0]
    (first, between, last), (firsts, lasts) = scheme.penalties, edges(ends)
    scores = np.array(scores, order="C")
    scores[firsts] += first
    unbound = scores[lasts]
    scores[lasts] += last
    tags, totals = best_paths(scores, transitions + between, ends)
    # B and E alone cannot fill an odd number of tokens. There, the sentence's end closes the last span.
    if (stuck := np.isneginf(totals[ends[1:] > ends[:-1]])).any():
        scores[lasts[stuck]] = unbound[stuck]
        tags, _ = best_paths(scores, transitions + between, ends)
    return tags


@dataclass(eq=False)
class Tagger:
    kind: ClassVar[str] = "tagger"

    encoder: TokenEncoder
    classes: Array
    linear: Linear
    transitions: Floats
    """From × to."""
    scheme: Scheme | None
    """None where the tags mark no spans."""
    settings: Settings
    prior_variance: float
    """The variance of the final fit, whether given or chosen."""
    report: Report
    held_out: dict[str, float] = field(default_factory=dict)
    """The held-out "accuracy", "log_loss" and, for spans, "micro_f1", if any sentences were held out."""
    source: dict[str, Any] = field(default_factory=dict)
    """How the training file was read, if there was one."""

    def scores(self, sentences: Sentences) -> Floats:
        """Tokens × tags, small enough to be summed along any sentence."""
        scores = self.encoder.scores(sentences, self.linear)
        if not self.encoder.n_columns:  # the built-in features are all worth 1
            for token in np.flatnonzero(~(np.abs(scores) < LARGEST_INPUT**2))[:1] // len(self.classes):
                raise sentences.error(int(token), "has features too large to be summed. Rescale them.")
        return scores

    def map_runs(self, answer: Callable[[Sentences, Floats, int], T], sentences: Sentences) -> list[T]:
        """`answer(run, its scores, its first token's number)` for runs of whole sentences, on threads."""
        self.encoder.check(sentences)
        tokens, ends = sentences.tokens, sentences.ends
        size = max(1, min(_TOKENS_AT_ONCE, _CELLS_AT_ONCE // len(self.classes)))
        cuts = np.searchsorted(ends, np.arange(size, len(tokens), size)).tolist()

        def answer_run(bounds: tuple[int, int]) -> T:
            first, stop = bounds
            offset = int(ends[first])
            run = Sentences(tokens[offset : ends[stop]], ends[first : stop + 1] - offset)
            try:
                scores = self.scores(run)
            except RowError as error:
                raise sentence_error(first + error.row, error.problem) from None
            return answer(run, scores, offset)

        return parallel_map(answer_run, list(pairwise(sorted({0, *cuts, len(ends) - 1}))))

    def best_tags(self, scores: Floats, ends: Array) -> Array:
        return decode(scores, self.transitions, ends, self.scheme)

    def _for_each(self, answer: Callable[[Sentences, Floats, int], list[T]], sentences: Any) -> list[T]:
        return list(chain.from_iterable(self.map_runs(answer, as_sentences(sentences))))

    def predict(self, sentences: Any) -> list[list[Any]]:
        """A list of tags for each sentence."""
        names = self.classes.astype(object)

        def tags(run: Sentences, scores: Floats, _: int) -> list[list[Any]]:
            return run.split(names.take(self.best_tags(scores, run.ends)).tolist())

        return self._for_each(tags, sentences)

    def probabilities(self, sentences: Any) -> list[Floats]:
        """Tokens × classes for each sentence: the model's marginals, with no scheme applied."""

        def marginals(run: Sentences, scores: Floats, _: int) -> list[Floats]:
            return run.split(Lattice(scores, self.transitions, run.ends).marginals)

        return self._for_each(marginals, sentences)

    def spans(self, sentences: Any) -> list[list[Span]]:
        """The spans of each sentence's best path."""
        if self.scheme is None:
            raise ValueError(
                "This model's tags mark no spans, as B-PER, I-PER and O would. Ask for its tags instead."
            )
        reader = self.scheme.reader

        def found(run: Sentences, scores: Floats, _: int) -> list[list[Span]]:
            spans = reader.read(self.best_tags(scores, run.ends), run.ends)
            p = span_probabilities(reader, spans, scores, self.transitions, run.ends)
            cuts = np.searchsorted(spans.starts, run.ends)
            offsets = np.repeat(run.ends[:-1], np.diff(cuts))
            types = np.array(reader.names, object)[spans.types]
            columns = (part.tolist() for part in (spans.starts - offsets, spans.stops - offsets, types, p))
            listed = list(map(Span, *columns))
            return [listed[start:stop] for start, stop in pairwise(cuts.tolist())]

        return self._for_each(found, sentences)

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state() for name in ("encoder", "linear", "settings", "report")}
        return {**vars(self), **parts, "scheme": self.scheme and self.scheme.state()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Tagger":
        encoder, classes = restore_token_encoder(state["encoder"]), state["classes"]
        if not isinstance(classes, np.ndarray) or classes.ndim != 1 or not len(classes):
            raise ValueError("its tags are not a list")
        if len(set(classes.tolist())) < len(classes):
            raise ValueError("it has a tag twice")
        linear = Linear.restore(state["linear"], encoder.n_inputs, len(classes))
        if linear.link != "softmax" or linear.tempering or linear.intercept.any():
            raise ValueError("its weights are not a tagger's")
        transitions = np.array(state["transitions"], np.float64)
        if transitions.shape != (len(classes),) * 2 or not np.isfinite(transitions).all():
            raise ValueError("its transitions are not a finite weight for each pair of tags")
        parts: dict[str, Any] = {
            "scheme": None if state["scheme"] is None else Scheme.restore(state["scheme"], classes),
            "settings": Settings(**state["settings"]),
            "prior_variance": float(state["prior_variance"]),
            "report": Report.restore(state["report"]),
            "held_out": {name: float(value) for name, value in state["held_out"].items()},
            "source": dict(state["source"]),
        }
        return cls(**{**state, **parts, "encoder": encoder, "linear": linear, "transitions": transitions})
