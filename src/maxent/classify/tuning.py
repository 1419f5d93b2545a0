"""A classifier's fits to its folds: along a warm-started path of priors, or once for a score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent.classify.dataset import Fold
from maxent.classify.fitting import Watcher, contribution, fit_linear, joined, parts_of, regression_for
from maxent.classify.held_out import Criterion, Trial, loss_of
from maxent.classify.regression import Regression
from maxent.designs.linear import Linear, Link
from maxent.runtime.blocks import Blocks
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach
from maxent.solvers.plan import plan
from maxent.validation.scores import Loss
from maxent.validation.search import Penalty

_SEARCH_TOL = 3e-3
_ROUGH_TOL = 3e-2
"""Enough for the dual solver, whose held-out loss settles long before its gap closes."""
_FEW_ROWS, _CLOSE_TOL = 1000, 1e-6
"""Small fits are cheap, and their held-out loss moves by several percent with where a rough one stops."""


def _approach(
    regression: Regression, penalty: Penalty, previous: Iterate | None, link: Link
) -> tuple[Linear, Iterate | None]:
    if not regression.solvable:
        return contribution(regression.linear(None), link), None
    problem = regression.problem(*penalty)
    tol = _ROUGH_TOL if plan(problem, "auto")[0] == "dual" else _SEARCH_TOL
    if regression.design.n_rows <= _FEW_ROWS:
        tol = _CLOSE_TOL
    iterate = approach(problem, previous, tol=tol, seed=regression.settings.seed)
    return contribution(regression.linear(iterate.weights), link), iterate


def _largest_l1(regression: Regression) -> float:
    problem = regression.problem(np.inf, 1.0)
    slopes = problem.evaluate(problem.guess()).gradient[: problem.prior.size]
    return float(np.max(np.abs(slopes) / problem.prior.l1, initial=0.0))


def solver_matters(settings: Settings) -> bool:
    """Whether the model is where its solver stops, which need not be an optimum that all solvers share."""
    unbounded = settings.prior_variance == np.inf and not settings.l1
    return settings.max_iter is not None or (unbounded and settings.solver != "auto")


def score_once(folds: Sequence[Fold], settings: Settings, link: Link) -> list[Blocks[Trial]]:
    """The held-out rows as scored under a given prior, by fits that hold one label's problem at a time."""

    def fit(part: int, fold: Fold) -> Linear:
        regression = regression_for(part, fold.training, fold.schema, replace(settings, solver="auto"), link)
        return _approach(regression, Penalty(float(settings.prior_variance), float(settings.l1)), None, link)[
            0
        ]

    def score(fold: Fold) -> Blocks[Trial] | None:
        if not solver_matters(settings):
            linear = joined(parallel_map(fit, parts_of(fold.schema, link), fold), link, settings)
        else:
            try:
                linear = fit_linear(fold.training, fold.schema, settings, link)[0]
            except ValueError:  # the other rows have one class, or lack a pair that the solver needs
                return None
        return fold.held_out.map(Trial, linear, light=True)

    return [rows for rows in parallel_map(score, folds) if rows is not None]


class _Path:
    """One fold's fits. Each starts from the one before."""

    def __init__(self, fold: Fold, settings: Settings, link: Link) -> None:
        self.held_out, self.settings, self.link = fold.held_out, replace(settings, solver="auto"), link
        self.regressions = [
            regression_for(part, fold.training, fold.schema, self.settings, link)
            for part in parts_of(fold.schema, link)
        ]
        self.latest: list[Iterate | None] = [None] * len(self.regressions)

    def _fit(self, part: int, penalty: Penalty) -> Linear:
        linear, self.latest[part] = _approach(self.regressions[part], penalty, self.latest[part], self.link)
        return linear

    def scored(self, penalty: Penalty) -> Blocks[Trial]:
        fits = parallel_map(self._fit, range(len(self.regressions)), penalty)
        return self.held_out.map(Trial, joined(fits, self.link, self.settings), light=True)


class Validation:
    """Held-out losses of one encoding of the rows, under any prior."""

    def __init__(
        self,
        folds: Sequence[Fold],
        settings: Settings,
        link: Link,
        criterion: Criterion,
        watch: Watcher | None,
    ) -> None:
        self.paths, self.criterion, self.watch = (
            parallel_map(_Path, folds, settings, link),
            criterion,
            watch,
        )
        self.folds = folds
        self._losses: dict[Penalty, Loss] = {}

    def natural_variance(self) -> float:
        return self.paths[0].regressions[0].natural_variance()

    def largest_l1(self) -> float:
        """The least L1 penalty that leaves no weight in the first fold, or 1 if none is needed for that."""
        solvable = [regression for regression in self.paths[0].regressions if regression.solvable]
        return max(parallel_map(_largest_l1, solvable), default=0.0) or 1.0

    def loss(self, penalty: Penalty) -> Loss:
        if penalty not in self._losses:
            if self.watch:
                self.watch(str(penalty))
            rows = parallel_map(_Path.scored, self.paths, penalty)
            self._losses[penalty] = loss_of(rows, self.criterion)
        return self._losses[penalty]
