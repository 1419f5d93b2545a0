"""Why a classifier answers as it does: each label's strongest features, and the parts of one answer."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Floats, Matrix
from maxent.classify.classifier import Classifier
from maxent.data.frames import is_table
from maxent.data.levels import Levels
from maxent.features import count_rows
from maxent.features.forms import settled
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

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "contributions": [part._asdict() for part in self.contributions]}

    def __repr__(self) -> str:
        return explanation_text(self)


def _position(model: Classifier, label: Any) -> int:
    labels = model.classes.tolist()
    if (position := labels.index(label) if label in labels else Levels(labels).find(label)) < 0:
        raise ValueError(f"The model has no label {label!r}. It has {listed(map(str, labels))}.")
    return int(position)


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)


def strongest_features(model: Classifier, top: int = 10, label: Any = None) -> dict[Any, list[Weight]]:
    """For each label, or just for `label`, the features with the largest weights in its favour.

    A measurement speaks for a label by being high or by being low, so its weight counts with either sign.
    """
    if top < 1:
        raise ValueError(f"top must be 1 or more, not {top!r}.")
    names, signed, coef = model.encoder.names(), model.encoder.numeric, model.linear.coef
    coef = coef.tocsc() if scipy.sparse.issparse(coef) else coef
    strongest = {}
    for position in range(len(model.classes)) if label is None else [_position(model, label)]:
        weights = _dense(coef[:, [position]])[:, 0]
        strength = np.where(signed, np.abs(weights), weights)
        inputs = np.flatnonzero(strength > 0)
        if len(inputs) > top:
            inputs = inputs[strength[inputs] >= np.partition(strength[inputs], -top)[-top]]
        inputs = inputs[np.argsort(-strength[inputs], kind="stable")[:top]]
        strongest[model.classes[[position]].tolist()[0]] = [
            Weight(names[j], float(weights[j])) for j in inputs
        ]
    return strongest


def explain_rows(model: Classifier, matrix: Matrix, label: Any = None) -> Iterator[Explanation]:
    """For each encoded row, the odds of its top label, or of `label`, against the best of the others."""
    linear, names, labels = model.linear, model.encoder.names(), model.classes.tolist()
    wanted = None if label is None else _position(model, label)
    matrix = scipy.sparse.csr_array(matrix)
    for row in range(matrix.shape[0]):
        inputs = matrix[[row]]
        scores, p = linear.scores(inputs)[0], linear.probabilities(inputs)[0]
        ranking = np.argsort(-scores, kind="stable").tolist()
        first = ranking[0] if wanted is None else wanted
        weights = _dense(linear.coef[inputs.indices])
        if linear.link == "independent":
            rival, differences, intercept = (None, 1 - p[first]), weights[:, first], linear.intercept[first]
        else:
            second = ranking[ranking[0] == first]
            rival, differences = (labels[second], p[second]), weights[:, first] - weights[:, second]
            intercept = linear.intercept[first] - linear.intercept[second]
        shares = linear.factors(inputs) * inputs.data * differences
        contributions = [
            Contribution(names[inputs.indices[k]], float(inputs.data[k]), float(shares[k]))
            for k in np.argsort(-np.abs(shares), kind="stable")
            if inputs.data[k]
        ]
        log_odds = math.fsum([intercept, *shares])
        yield Explanation(
            labels[first],
            float(p[first]),
            rival[0],
            float(rival[1]),
            log_odds,
            float(intercept),
            contributions,
        )


def explain(model: Classifier, row: Any, label: Any = None) -> Explanation:
    """Explain one input: a text, a dict, a list of tokens or numbers, or a table or matrix of one row."""
    if getattr(row, "ndim", 1) == 2 or (is_table(row) and not isinstance(row, Mapping)):
        rows = row
    elif scipy.sparse.issparse(row):
        rows = row.reshape(1, -1)
    else:
        rows = [row.to_dict() if model.encoder.kind != "array" and hasattr(row, "to_dict") else row]
    if count_rows(rows := settled(rows)) != 1:
        raise ValueError(f"explain takes one row, but got {count_rows(rows):,}.")
    return next(explain_rows(model, model.encode(rows), label))


def explanation_text(explanation: Explanation, top: int = 10) -> str:
    e = explanation
    label = str(e.label)
    rival = f"not {label}" if e.runner_up is None else str(e.runner_up)

    def line(name: str, value: str, share: float) -> tuple[str, ...]:
        return name, value, f"{share:+.4f}", shown(label if share > 0 else rival if share < 0 else "")

    rows = [line(part.feature, f"{part.value:.4g}", part.share) for part in e.contributions[:top]]
    if rest := e.contributions[top:]:
        rows.append(line(f"({len(rest):,} more)", "", math.fsum(part.share for part in rest)))
    rows += [line("(intercept)", "", e.intercept), ("log-odds", "", f"{e.log_odds:+.4f}", "")]
    lines = [f"{shown(label)} ({e.probability:.1%}) against {shown(rival)} ({e.runner_up_probability:.1%})"]
    if not e.contributions:
        lines.append("This input has no known features, so the answer rests on the intercepts alone.")
    return "\n".join([*lines, text_table("<>><", [("feature", "value", "share", "favours"), *rows])])


def strongest_text(strongest: Mapping[Any, list[Weight]]) -> str:
    return "\n\n".join(
        f"{shown(label)}\n"
        + (
            text_table("><", [(f"{w.weight:+#.4g}", w.feature) for w in weights])
            or "  (no feature favours it)"
        )
        for label, weights in strongest.items()
    )
