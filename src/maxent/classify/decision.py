"""Which labels a multi-label model gives: those whose log-odds pass a cutoff chosen on held-out rows.

The prior holds back a rare label's scores more than a common one's, so one cutoff for all finds few rare
labels, while a free cutoff for each has too few rows to learn from. Two numbers serve them all:

    cutoff_k = level + slope · log(rows with label k / rows with the commonest label)
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.classify.held_out import Scored, Trial
from maxent.runtime.blocks import Blocks
from maxent.validation.scores import pooled

_GRID = sorted(
    ((level / 4, slope / 5) for level in range(-10, 9) for slope in range(5)),
    key=lambda pair: abs(pair[0]) + pair[1],
)
"""Levels and slopes. Of those that tie, the first wins, which is the nearest to a probability of one half."""


@dataclass(frozen=True)
class Decision:
    cutoffs: Floats
    at_least_one: bool
    """Whether a row that passes no cutoff gets the label that comes nearest."""
    indicator: bool
    """Whether answers are a matrix of 0 and 1, as the training labels were, and not lists."""

    def __call__(self, scores: Floats) -> Array:
        """Rows × labels of booleans."""
        margins = scores - self.cutoffs
        given = margins > 0
        if self.at_least_one:
            given[np.arange(len(given)), margins.argmax(axis=1)] = True
        return given

    @classmethod
    def restore(cls, state: dict[str, Any], n_classes: int) -> "Decision":
        cutoffs = state["cutoffs"].astype(np.float64)
        if cutoffs.shape != (n_classes,) or not np.isfinite(cutoffs).all():
            raise ValueError("its cutoffs do not match its labels")
        return cls(cutoffs, bool(state["at_least_one"]), bool(state["indicator"]))


def _outcomes(block: Scored, rules: list[Decision]) -> tuple[Floats, Floats, Floats, Floats]:
    """For each rule, the weight of each label's hits and answers, and of the rows that are all right.

    Then the weight of each label's rows, of all the rows, and of their log loss.
    """
    evidence, intercept, truth, counts = block
    scores, known = evidence + intercept, np.isfinite(intercept)
    hits, answers, exact = np.zeros((len(rules), truth.shape[1])), np.zeros((len(rules), truth.shape[1])), []
    for number, rule in enumerate(rules):
        rows, labels = np.divmod(np.flatnonzero(rule(scores)), truth.shape[1])
        right = truth[rows, labels]
        hits[number] = np.bincount(labels, counts[rows] * right, truth.shape[1])
        answers[number] = np.bincount(labels, counts[rows], truth.shape[1])
        exact.append(counts @ (np.bincount(rows, 2.0 * right - 1, len(counts)) == truth.sum(axis=1)))
    losses = np.logaddexp(0.0, np.where(truth, -scores, scores)[:, known]).sum(axis=1)
    return hits, answers, np.array(exact), np.array([*(counts @ truth), counts.sum(), counts @ losses])


def candidate_rules(class_totals: Floats, at_least_one: bool, indicator: bool) -> list[Decision]:
    seen = class_totals > 0
    rarity = np.log(np.where(seen, class_totals / class_totals.max(), 1.0))
    return [Decision(level + slope * rarity, at_least_one, indicator) for level, slope in _GRID]


def best_rule(rules: list[Decision], folds: list[Blocks[Trial]]) -> tuple[Decision, dict[str, float]]:
    """The rule with the best mean of micro and macro F1 on the held-out rows, and its scores."""
    if not folds:
        return rules[0], {}
    hits, answers, exact, totals = pooled(folds, Trial.sum, _outcomes, rules)
    members, (weight, loss) = totals[:-2], totals[-2:]
    if not members.any():
        return rules[0], {}
    micro = 2 * hits.sum(axis=1) / (answers.sum(axis=1) + members.sum())
    macro = (2 * hits[:, members > 0] / (answers + members)[:, members > 0]).mean(axis=1)
    best = int(np.argmax(micro + macro))
    scores = {
        "log_loss": loss / weight,
        "accuracy": exact[best] / weight,
        "micro_f1": micro[best],
        "macro_f1": macro[best],
    }
    return rules[best], {name: float(value) for name, value in scores.items()}
