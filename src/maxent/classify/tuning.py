"""Cross-validation along a warm-started path of prior variances."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array
from maxent.batch import Batch
from maxent.classify.fitting import Watcher, contribution, joined, parts_of, regression_for
from maxent.classify.held_out import Loss, Scored, loss_of, scored
from maxent.classify.linear import Linear, Link
from maxent.classify.regression import Regression, Schema
from maxent.runtime.blocks import Blocks
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach
from maxent.solvers.plan import plan

N_FOLDS = 5
_STEP = 4.0
_MOST_STEPS = 12
_SEARCH_TOL = 3e-3
_ROUGH_TOL = 3e-2
"""Enough for the dual solver, whose held-out loss settles long before its gap closes."""


class Fold(NamedTuple):
    training: Blocks[Batch]
    held_out: Blocks[Batch]
    schema: Schema


class Score(NamedTuple):
    variance: float
    loss: Loss


def fold_numbers(examples: Batch, seed: int) -> Array:
    """Deal each class's rows to the folds in turn, in random order. Rows of weight 0 are in no fold."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(examples.weights))
    if examples.targets.ndim == 1:
        rows = rows[np.argsort(examples.targets[rows], kind="stable")]
    numbers = np.full(len(examples.targets), -1)
    numbers[rows] = np.arange(len(rows)) % N_FOLDS
    return numbers


def _approach(
    regression: Regression, variance: float, previous: Iterate | None, link: Link
) -> tuple[Linear, Iterate | None]:
    if not regression.solvable:
        return contribution(regression.linear(None), link), None
    problem = regression.problem(variance)
    tol = _ROUGH_TOL if plan(problem, "auto")[0] == "dual" else _SEARCH_TOL
    iterate = approach(problem, previous, tol=tol, seed=regression.settings.seed)
    return contribution(regression.linear(iterate.weights), link), iterate


def score_once(fold: Fold, settings: Settings, link: Link, variance: float) -> Blocks[Scored]:
    """The held-out rows as scored by one fit, which holds only one label's problem at a time."""

    def fit(part: int) -> Linear:
        regression = regression_for(part, fold.training, fold.schema, replace(settings, solver="auto"), link)
        return _approach(regression, variance, None, link)[0]

    return fold.held_out.map(scored, joined(parallel_map(fit, parts_of(fold.schema, link)), link, settings))


class _Path:
    """One fold's fits. Each starts from the one before."""

    def __init__(self, fold: Fold, settings: Settings, link: Link) -> None:
        self.held_out, self.settings, self.link = fold.held_out, replace(settings, solver="auto"), link
        self.regressions = [
            regression_for(part, fold.training, fold.schema, self.settings, link)
            for part in parts_of(fold.schema, link)
        ]
        self.latest: list[Iterate | None] = [None] * len(self.regressions)

    def _fit(self, part: int, variance: float) -> Linear:
        linear, self.latest[part] = _approach(self.regressions[part], variance, self.latest[part], self.link)
        return linear

    def scored(self, variance: float) -> Blocks[Scored]:
        fits = parallel_map(self._fit, range(len(self.regressions)), variance)
        return self.held_out.map(scored, joined(fits, self.link, self.settings))


class Validation:
    """Held-out scores of one encoding of the rows, at any variance."""

    best_rows: list[Blocks[Scored]]
    """Each fold's held-out rows, as scored at the variance with the least loss so far."""

    def __init__(self, folds: Sequence[Fold], settings: Settings, link: Link, watch: Watcher | None) -> None:
        self.paths, self.watch = parallel_map(_Path, folds, settings, link), watch
        self._scores: dict[float, Score] = {}

    def first_variance(self) -> float:
        return _STEP * self.paths[0].regressions[0].natural_variance()

    def score(self, variance: float) -> Score:
        if variance not in self._scores:
            if self.watch:
                self.watch(f"prior variance {variance:.3g}")
            rows = parallel_map(_Path.scored, self.paths, variance)
            self._scores[variance] = Score(variance, loss_of(rows))
            if best_of(self._scores.values()).variance == variance:
                self.best_rows = rows
        return self._scores[variance]

    def search(self, start: float, n_rows: int) -> list[Score]:
        """Scores by falling variance, on a path that widens while the least log loss is at its edge."""
        scores = [self.score(start)]
        if math.isnan(scores[0].loss.log_loss):
            return scores
        noise = 0.2 / math.sqrt(n_rows)  # with few rows, a small gain may well be chance
        for factor in (_STEP, 1 / _STEP):
            scores.reverse()
            for _ in range(_MOST_STEPS):
                if best_of(scores) is not scores[-1]:
                    break
                scores.append(self.score(scores[-1].variance * factor))
                before, after = (score.loss.log_loss for score in scores[-2:])
                if before - after < noise * before + 1e-3 * scores[0].loss.log_loss + 1e-5:
                    break
        return scores


def best_of(scores: Iterable[Score]) -> Score:
    return min(scores, key=lambda score: score.loss.log_loss)


def refined(scores: list[Score]) -> Score:
    """The best score of a search, with its variance at the vertex of a parabola through its neighbours."""
    at = scores.index(best := best_of(scores))
    offset = 0.0
    if 0 < at < len(scores) - 1:
        above, below = (scores[at + side].loss.log_loss - best.loss.log_loss for side in (-1, 1))
        offset = (below - above) / (2 * (above + below)) if above + below else 0.0
    return best._replace(variance=float(f"{best.variance * _STEP**offset:.3g}"))
