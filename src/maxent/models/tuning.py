"""Choose the prior variance by cross-validation, along a warm-started path."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.core.arrays import Array, Floats
from maxent.core.blocks import Blocks
from maxent.core.examples import Examples
from maxent.core.threads import parallel_map, serial_blas
from maxent.models.fitting import Watcher, contribution, joined, parts_of, task_for
from maxent.models.linear import Linear, Link
from maxent.models.settings import Settings
from maxent.models.task import Schema
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach

N_FOLDS = 5
_ENOUGH_HELD_OUT = 4000
"""Folds beyond those that hold this many rows are not fitted."""
_STEP = 4.0
_MOST_STEPS = 12
_SEARCH_TOL = 3e-3


class Fold(NamedTuple):
    training: Blocks[Examples]
    held_out: Blocks[Examples]


class Score(NamedTuple):
    """Means over the held-out rows."""

    variance: float
    log_loss: float
    accuracy: float


def fold_numbers(examples: Examples, seed: int) -> Array:
    """Deal each class's rows to the folds in turn, in random order. Rows of weight 0 are in no fold."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(examples.counts))
    if examples.labels.ndim == 1:
        rows = rows[np.argsort(examples.labels[rows], kind="stable")]
    numbers = np.full(len(examples.labels), -1)
    numbers[rows] = np.arange(len(rows)) % N_FOLDS
    return numbers


def _part(examples: Examples, seed: int, fold: int, held_out: bool) -> Examples:
    return examples.take(np.flatnonzero((fold_numbers(examples, seed) == fold) == held_out))


def _n_rows(examples: Examples) -> int:
    return int(np.count_nonzero(examples.counts))


def make_folds(examples: Blocks[Examples], seed: int) -> list[Fold]:
    wanted = math.ceil(_ENOUGH_HELD_OUT * N_FOLDS / examples.sum(_n_rows))
    return [
        Fold(examples.map(_part, seed, fold, False), examples.map(_part, seed, fold, True))
        for fold in range(min(max(wanted, 2), N_FOLDS))
    ]


class _Path:
    """One fold's fits. Each starts from the one before."""

    def __init__(self, fold: Fold, schema: Schema, settings: Settings, link: Link) -> None:
        self.held_out, self.settings, self.link = fold.held_out, settings, link
        self.tasks = [
            task_for(part, fold.training, schema, settings, link) for part in parts_of(schema, link)
        ]
        self.latest: list[Iterate | None] = [None] * len(self.tasks)

    def _fit(self, part: int, variance: float) -> Linear:
        task, weights = self.tasks[part], None
        if task.solvable:
            iterate = approach(
                task.problem(variance), self.latest[part], tol=_SEARCH_TOL, seed=self.settings.seed
            )
            self.latest[part], weights = iterate, iterate.weights
        return contribution(task.linear(weights), self.link)

    def sums(self, variance: float) -> Floats:
        fits = parallel_map(self._fit, range(len(self.tasks)), variance)
        return self.held_out.sum(_held_out_sums, joined(fits, self.link, self.settings))


def _held_out_sums(examples: Examples, linear: Linear) -> Floats:
    """Weight, loss and hits. A class that the fold never saw says nothing about the variance."""
    matrix, labels, counts = examples
    known = np.isfinite(linear.intercept)
    if linear.link == "independent":
        margins = np.where(labels, 1.0, -1.0)[:, known] * linear.scores(matrix)[:, known]
        losses, hits = np.logaddexp(0.0, -margins).sum(axis=1), (margins > 0).all(axis=1)
        return np.array([counts.sum(), counts @ losses, counts.sum(), counts @ hits])
    log_p, scored = linear.log_probabilities(matrix), counts * known[labels] * (known.sum() > 1)
    losses = np.where(scored > 0, -log_p[np.arange(len(labels)), labels], 0.0)
    return np.array([scored.sum(), scored @ losses, counts.sum(), counts @ (log_p.argmax(axis=1) == labels)])


def search(
    folds: Sequence[Fold], schema: Schema, settings: Settings, link: Link, watch: Watcher | None = None
) -> Score:
    """The variance with the least held-out log loss. The path widens while the best is at its edge."""
    settings = replace(settings, solver="auto")
    with serial_blas:
        paths = parallel_map(_Path, folds, schema, settings, link)

        def score(variance: float) -> Score:
            if watch:
                watch(f"cross-validating prior variance {variance:.3g}")
            scored, loss, total, hits = np.sum(parallel_map(_Path.sums, paths, variance), axis=0).tolist()
            return Score(variance, loss / scored if scored else math.nan, hits / total if total else math.nan)

        scores = [score(_STEP * paths[0].tasks[0].natural_variance())]
        if math.isnan(scores[0].log_loss):  # too few rows to hold any out
            return scores[0]
        negligible = 1e-3 * scores[0].log_loss + 1e-5
        for factor in (_STEP, 1 / _STEP):
            for _ in range(_MOST_STEPS):
                if min(scores, key=_loss) is not scores[-1]:
                    break
                scores.append(score(scores[-1].variance * factor))
                if scores[-2].log_loss - scores[-1].log_loss < negligible:
                    break
            scores.reverse()
    return _between(scores)


def _loss(score: Score) -> float:
    return score.log_loss


def _between(scores: list[Score]) -> Score:
    """The best score, with its variance moved to the vertex of a parabola through its neighbours."""
    at = scores.index(best := min(scores, key=_loss))
    if not 0 < at < len(scores) - 1:
        return best
    before, after = scores[at - 1].log_loss - best.log_loss, scores[at + 1].log_loss - best.log_loss
    offset = (before - after) / (2 * (before + after)) if before + after else 0.0
    return best._replace(variance=float(f"{best.variance * _STEP**offset:.3g}"))
