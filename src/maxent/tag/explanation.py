"""Why a tagger answers as it does: each tag's strongest features, and the parts of one token's decision."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from maxent.arrays import Array, Sparse
from maxent.features.sentences import as_sentences
from maxent.inspection.explanation import Explanation, Weight, dense, largest_first, position_of, strongest
from maxent.inspection.explanation import explanation_text as explanation_text
from maxent.inspection.explanation import strongest_text as strongest_text
from maxent.options import is_whole
from maxent.tag.tagger import Tagger
from maxent.wording import counted, shown


@dataclass(frozen=True, repr=False)
class TagExplanation(Explanation):
    """The odds of two tags for one token, given that its neighbours have their tags on the best path.

    Both probabilities are on that condition. The neighbours' tags are among the contributions.
    """

    position: int
    forbidden: list[Any]
    """Those of the two tags that the scheme does not allow between these neighbours."""

    has_intercept: ClassVar[bool] = False

    def remarks(self) -> list[str]:
        bare = [] if self.contributions else ["This token has no known features and no neighbours."]
        return bare + [f"The scheme does not allow {shown(tag)} here." for tag in self.forbidden]


def strongest_features(model: Tagger, top: int = 10, tag: Any = None) -> dict[Any, list[Weight]]:
    """For each tag, or just for `tag`, the features with the largest weights in its favour."""
    return strongest(model.linear.coef, model.classes, model.encoder.name, top, tag, signed=False)


def explain(model: Tagger, sentence: Any, position: int, tag: Any = None) -> TagExplanation:
    """The odds of a token's tag on the best path, or of `tag`, against the best of the others."""
    return next(explain_tokens(model, sentence, [position], tag))


def explain_tokens(
    model: Tagger, sentence: Any, positions: Iterable[int], tag: Any = None
) -> Iterator[TagExplanation]:
    """`explain` at each position, from one encoding of the sentence and one best path."""
    sentences, names = as_sentences([sentence]), model.classes.tolist()
    length = len(sentences.tokens)
    if len(names) == 1:
        raise ValueError(f"The model has only one tag, {names[0]!r}, so there is no decision to explain.")
    encoded = None
    for position in positions:
        if not is_whole(position) or not -length <= position < length:
            raise ValueError(
                f"There is no token at position {position!r}: "
                f"the sentence has {counted(length, 'token')}, counted from 0."
            )
        if encoded is None:
            path = model.best_tags(model.scores(sentences), sentences.ends)
            encoded = model.encoder.encode(sentences)
        at = int(position) % length
        yield _decision(model, encoded[[at]], path, at, tag)


def _decision(model: Tagger, inputs: Sparse, path: Array, position: int, tag: Any) -> TagExplanation:
    names, length = model.classes.tolist(), len(path)
    features = [model.encoder.name(number) for number in inputs.indices.tolist()]
    weights = list(dense(model.linear.coef[inputs.indices]))
    if position > 0:
        features.append(f"(previous tag {names[path[position - 1]]})")
        weights.append(model.transitions[path[position - 1]])
    if position < length - 1:
        features.append(f"(next tag {names[path[position + 1]]})")
        weights.append(model.transitions[:, path[position + 1]])
    values = np.append(inputs.data, np.ones(len(features) - inputs.nnz))
    parts = values[:, None] * np.reshape(weights, (-1, len(names)))
    scores = parts.sum(axis=0)
    p = np.exp(scores - np.logaddexp.reduce(scores))

    first = int(path[position]) if tag is None else position_of(model.classes, tag)
    second = next(other for other in np.argsort(-scores, kind="stable").tolist() if other != first)
    shares = parts[:, first] - parts[:, second]
    penalties = np.zeros(len(names))
    if model.scheme:
        opening, between, closing = model.scheme.penalties
        penalties += between[path[position - 1]] if position > 0 else opening
        penalties += between[:, path[position + 1]] if position < length - 1 else closing
    return TagExplanation(
        label=names[first],
        probability=float(p[first]),
        runner_up=names[second],
        runner_up_probability=float(p[second]),
        log_odds=math.fsum(shares),
        intercept=0.0,
        contributions=largest_first(features, values, shares),
        position=position,
        forbidden=[names[each] for each in (first, second) if penalties[each]],
    )
