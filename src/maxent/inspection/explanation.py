"""The parts of one answer, and each label's strongest features: what they hold and how they are shown."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix
from maxent.data.levels import Levels
from maxent.wording import listed, shown, text_table


class Weight(NamedTuple):
    feature: str
    weight: float


class Contribution(NamedTuple):
    """A feature's share of the log-odds: its value times the difference of the two labels' weights."""

    feature: str
    value: float
    share: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """The log-odds of `label` against `runner_up`, which is `intercept` plus every contribution's share.

    In a multi-label model `runner_up` is `None`: the odds are those of the label against its absence.
    In a one-vs-rest model they are the ratio of the two labels' own odds.
    In a tempered model every share includes the row's factor.
    """

    label: Any
    probability: float
    runner_up: Any
    runner_up_probability: float
    log_odds: float
    intercept: float
    contributions: list[Contribution]
    """The input's known features, with the largest share, for or against, first."""

    has_intercept: ClassVar[bool] = True

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "contributions": [part._asdict() for part in self.contributions]}

    def remarks(self) -> list[str]:
        """What a reader needs to know besides the shares."""
        if self.contributions:
            return []
        return ["This input has no known features, so the answer rests on the intercepts alone."]

    def __repr__(self) -> str:
        return explanation_text(self)


def position_of(classes: Array, label: Any) -> int:
    labels = classes.tolist()
    if (position := labels.index(label) if label in labels else Levels(labels).find(label)) < 0:
        raise ValueError(f"The model has no label {label!r}. It has {listed(map(str, labels))}.")
    return int(position)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)


def largest_first(names: Sequence[str], values: Floats, shares: Floats) -> list[Contribution]:
    order = np.argsort(-np.abs(shares), kind="stable")
    return [Contribution(names[k], float(values[k]), float(shares[k])) for k in order if values[k]]


def strongest(
    coef: Matrix, classes: Array, name: Callable[[int], str], top: int, label: Any, signed: Array | bool
) -> dict[Any, list[Weight]]:
    """The inputs with the largest weights for each class, or for `label`. `signed` ones count either way."""
    if top < 1:
        raise ValueError(f"top must be 1 or more, not {top!r}.")
    coef = coef.tocsc() if scipy.sparse.issparse(coef) else coef
    found = {}
    for position in range(len(classes)) if label is None else [position_of(classes, label)]:
        weights = dense(coef[:, [position]])[:, 0]
        strength = np.where(signed, np.abs(weights), weights)
        inputs = np.flatnonzero(strength > 0)
        if len(inputs) > top:
            inputs = inputs[strength[inputs] >= np.partition(strength[inputs], -top)[-top]]
        inputs = inputs[np.argsort(-strength[inputs], kind="stable")[:top]]
        found[classes[[position]].tolist()[0]] = [Weight(name(int(j)), float(weights[j])) for j in inputs]
    return found


def explanation_text(explanation: Explanation, top: int = 10) -> str:
    e = explanation
    label = str(e.label)
    rival = f"not {label}" if e.runner_up is None else str(e.runner_up)

    def line(name: str, value: str, share: float) -> tuple[str, ...]:
        return name, value, f"{share:+.4f}", shown(label if share > 0 else rival if share < 0 else "")

    rows = [line(part.feature, f"{part.value:.4g}", part.share) for part in e.contributions[:top]]
    if rest := e.contributions[top:]:
        rows.append(line(f"({len(rest):,} more)", "", math.fsum(part.share for part in rest)))
    if e.has_intercept:
        rows.append(line("(intercept)", "", e.intercept))
    rows.append(("log-odds", "", f"{e.log_odds:+.4f}", ""))
    odds = f"{shown(label)} ({e.probability:.1%}) against {shown(rival)} ({e.runner_up_probability:.1%})"
    return "\n".join(
        [odds, *e.remarks(), text_table("<>><", [("feature", "value", "share", "favours"), *rows])]
    )


def strongest_text(strongest: Mapping[Any, list[Weight]]) -> str:
    return "\n\n".join(
        f"{shown(label)}\n"
        + (
            text_table("><", [(f"{w.weight:+#.4g}", w.feature) for w in weights])
            or "  (no feature favours it)"
        )
        for label, weights in strongest.items()
    )
