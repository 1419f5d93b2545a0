"""Cross-validation along a warm-started path of prior variances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.core.arrays import Array, Floats
from maxent.core.blocks import Blocks
from maxent.core.examples import Examples
from maxent.core.threads import parallel_map
from maxent.models.fitting import Watcher, contribution, joined, parts_of, task_for
from maxent.models.linear import Linear, Link
from maxent.models.settings import Settings
from maxent.models.task import Schema, Task
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach

N_FOLDS = 5
_STEP = 4.0
_MOST_STEPS = 12
_SEARCH_TOL = 3e-3


class Fold(NamedTuple):
    training: Blocks[Examples]
    held_out: Blocks[Examples]
    schema: Schema


class Score(NamedTuple):
    """Means over the held-out rows. They are NaN if there are too few rows to hold any out."""

    variance: float
    log_loss: float
    accuracy: float
    attainable_loss: float
    """The log loss with all scores scaled by the best factor: about what the best variance would give."""


def fold_numbers(examples: Examples, seed: int) -> Array:
    """Deal each class's rows to the folds in turn, in random order. Rows of weight 0 are in no fold."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(examples.counts))
    if examples.labels.ndim == 1:
        rows = rows[np.argsort(examples.labels[rows], kind="stable")]
    numbers = np.full(len(examples.labels), -1)
    numbers[rows] = np.arange(len(rows)) % N_FOLDS
    return numbers


def _approach(
    task: Task, variance: float, previous: Iterate | None, link: Link
) -> tuple[Linear, Iterate | None]:
    if not task.solvable:
        return contribution(task.linear(None), link), None
    iterate = approach(task.problem(variance), previous, tol=_SEARCH_TOL, seed=task.settings.seed)
    return contribution(task.linear(iterate.weights), link), iterate


def rough_fit(fold: Fold, settings: Settings, link: Link, variance: float) -> Linear:
    """One fit to a fold, which holds only one label's problem at a time."""

    def fit(part: int) -> Linear:
        task = task_for(part, fold.training, fold.schema, replace(settings, solver="auto"), link)
        return _approach(task, variance, None, link)[0]

    return joined(parallel_map(fit, parts_of(fold.schema, link)), link, settings)


class _Path:
    """One fold's fits. Each starts from the one before."""

    def __init__(self, fold: Fold, settings: Settings, link: Link) -> None:
        self.held_out, self.settings, self.link = fold.held_out, replace(settings, solver="auto"), link
        self.tasks = [
            task_for(part, fold.training, fold.schema, self.settings, link)
            for part in parts_of(fold.schema, link)
        ]
        self.latest: list[Iterate | None] = [None] * len(self.tasks)

    def _fit(self, part: int, variance: float) -> Linear:
        linear, self.latest[part] = _approach(self.tasks[part], variance, self.latest[part], self.link)
        return linear

    def sums(self, variance: float) -> Floats:
        fits = parallel_map(self._fit, range(len(self.tasks)), variance)
        return self.held_out.sum(_held_out_sums, joined(fits, self.link, self.settings))


def _held_out_sums(examples: Examples, linear: Linear) -> Floats:
    """The weight scored; the loss, with its two derivatives by a factor on the scores; all weight; hits.

    A class that the fold never saw says nothing about the variance, and is not scored.
    """
    matrix, labels, counts = examples
    known = np.isfinite(linear.intercept)
    if linear.link == "independent":
        margins = (np.where(labels, 1.0, -1.0) * linear.scores(matrix))[:, known]
        losses = np.logaddexp(0.0, -margins)
        right = np.exp(-losses)
        terms = losses, (right - 1) * margins, right * (1 - right) * margins**2
        scored, hits, parts = counts * known.any(), (margins > 0).all(axis=1), np.sum(terms, axis=2)
    else:
        log_p = linear.log_probabilities(matrix)
        scored, hits = counts * known[labels] * (known.sum() > 1), log_p.argmax(axis=1) == labels
        log_p[:, ~known] = 0.0
        weighted, own = np.exp(log_p) * log_p, log_p[np.arange(len(labels)), labels]
        mean = weighted.sum(axis=1)
        parts = np.array([-own, mean - own, np.einsum("ik,ik->i", weighted, log_p) - mean**2])
    return np.array([scored.sum(), *(parts @ scored), counts.sum(), counts @ hits])


class Validation:
    """Held-out scores of one encoding of the rows, at any variance."""

    def __init__(self, folds: Sequence[Fold], settings: Settings, link: Link, watch: Watcher | None) -> None:
        self.paths, self.watch = parallel_map(_Path, folds, settings, link), watch
        self._scores: dict[float, Score] = {}

    def first_variance(self) -> float:
        return _STEP * self.paths[0].tasks[0].natural_variance()

    def score(self, variance: float) -> Score:
        if variance not in self._scores:
            if self.watch:
                self.watch(f"prior variance {variance:.3g}")
            sums = np.sum(parallel_map(_Path.sums, self.paths, variance), axis=0).tolist()
            scored, loss, slope, curvature, total, hits = sums
            # One Newton step on the factor, which is trusted only so far.
            step = min(max(-slope / curvature, -0.5), 1.0) if curvature > 0 else 0.0
            attainable = loss + step * slope + step**2 * curvature / 2
            scored, total = scored or math.nan, total or math.nan
            self._scores[variance] = Score(variance, loss / scored, hits / total, attainable / scored)
        return self._scores[variance]

    def search(self, start: float) -> list[Score]:
        """Scores by falling variance, on a path that widens while the least log loss is at its edge."""
        scores = [self.score(start)]
        if math.isnan(scores[0].log_loss):
            return scores
        negligible = 1e-3 * scores[0].log_loss + 1e-5
        for factor in (_STEP, 1 / _STEP):
            scores.reverse()
            for _ in range(_MOST_STEPS):
                if best_of(scores) is not scores[-1]:
                    break
                scores.append(self.score(scores[-1].variance * factor))
                if scores[-2].log_loss - scores[-1].log_loss < negligible:
                    break
        return scores


def best_of(scores: list[Score]) -> Score:
    return min(scores, key=lambda score: score.log_loss)


def refined(scores: list[Score]) -> Score:
    """The best score of a search, with its variance at the vertex of a parabola through its neighbours."""
    at = scores.index(best := best_of(scores))
    if not 0 < at < len(scores) - 1:
        return best
    above, below = scores[at - 1].log_loss - best.log_loss, scores[at + 1].log_loss - best.log_loss
    offset = (below - above) / (2 * (above + below)) if above + below else 0.0
    return best._replace(variance=float(f"{best.variance * _STEP**offset:.3g}"))
