"""When a fit moves to a better basis, or to the whole Hessian. An ordinary fit never pays for either."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from maxent.arrays import Floats
from maxent.core.active_set import MOST_KINKED
from maxent.core.basis import ColumnBasis, basis_for, by_weight, rebased, refined, resolution
from maxent.core.problem import Point, Problem
from maxent.solvers.base import Iterate
from maxent.solvers.newton import factorises

DOUBTFUL = 1e-9
"""A Hessian whose least pivot is smaller, beside its diagonal, keeps too few digits."""
_MOST_CHANGES, _MOST_PASSES = 8, 200
_MOST_WORK = 3e9
"""A fit that is stuck may spend about a second on each Hessian, however quick its passes are."""


class Conditioning:
    """`problem` is the `given` one, computed in the best basis so far. Both take the same weights."""

    def __init__(self, given: Problem, tol: float) -> None:
        self.given = self.problem = given
        self.tol = tol
        self.basis: ColumnBasis | None = None
        self.of_columns: ColumnBasis | None = None
        """The first basis, which knows the directions in which no row varies."""
        self.examined = given.design.mixable() is None
        self._by_weight = False
        self._least_pivot, self._changes_left = DOUBTFUL, 0 if self.examined else _MOST_CHANGES

    def point(self, iterate: Iterate) -> Point:
        current = isinstance(iterate, Point) and iterate.problem is self.problem
        return iterate if isinstance(iterate, Point) and current else self.problem.evaluate(iterate.weights)

    def _adopt(self, basis: ColumnBasis | None) -> bool:
        if basis is not None:
            self.basis, self.problem = basis, rebased(self.given, basis)
            self._changes_left = max(self._changes_left - 1, 0)
        return basis is not None

    def examine(self) -> bool:
        """Look at the columns, once. Return whether the basis changed."""
        examined, self.examined = self.examined, True
        if not examined:
            self.of_columns = basis_for(self.given)
        return not examined and self._adopt(self.of_columns)

    def factorise(self, *, stuck: bool = False) -> bool:
        """Take to the whole Hessian, unless it costs too much. Return whether that is a change."""
        given = self.given
        affordable = stuck and given.passes_per_hessian * given.design.work <= _MOST_WORK
        if given.small or given.spread is not None:
            return False
        if not (affordable or given.passes_per_hessian <= _MOST_PASSES):
            return False
        if given.prior.kinked and given.design.size > MOST_KINKED:
            return False
        self.given = self.problem = replace(given, hard=True)
        if self.basis is not None:
            self.problem = rebased(self.given, self.basis)
        return True

    def improve(self, weights: Floats, *, stuck: bool = False) -> bool:
        """For a fit that is in trouble at these weights. Return whether `problem` changed.

        Only one that is `stuck`, with no solver to turn to, takes a basis that makes every pass much slower.
        """
        if self.examine() | (not self.given.prior.sparse and self.factorise(stuck=stuck)):
            return True
        if not self._changes_left:
            return False
        attempts = [partial(refined, self.given, self.basis, weights)]
        if not self._by_weight and (stuck or (factorises(self.given) and self.given.design.labelled)):
            # Combining single weights costs more, so it goes first only once columns have been tried twice.
            place = 0 if self._changes_left < _MOST_CHANGES - 1 else 1
            attempts.insert(place, partial(self._listed, weights, stuck))
        return any(self._adopt(attempt()) for attempt in attempts)

    def _listed(self, weights: Floats, anyway: bool) -> ColumnBasis | None:
        basis = by_weight(self.given, weights, anyway)
        self._by_weight = basis is not None
        return basis

    def refine_if(self, weights: Floats, helps: Callable[[ColumnBasis], bool]) -> bool:
        """Whether the best basis for these weights `helps`. If so, it is taken."""
        basis = refined(self.given, self.basis, weights) if self._changes_left else None
        if (best := basis or self.basis) is None or not helps(best):
            return False
        self._adopt(basis)
        return True

    def with_sound_curvature(self, point: Point) -> Point:
        """The point, in a basis where its Hessian can be trusted, if there is one."""
        if not self.examined and self._blurred(point):
            self.examine()
            point = self.point(point)
        while self._changes_left and (pivot := point.curvature.factor.least_pivot) < self._least_pivot:
            if not self.improve(point.weights):
                self._least_pivot = pivot / 1000
            point = self.point(point)
        return point

    def blur(self, point: Point) -> float:
        """What rounding the point's weights may add to the objective. Rows that are certain add nothing."""
        most, design = point.problem.design.resolution(point.weights), self.given.design.mixable()
        if self.basis is None or design is None or most <= 1e-12 * abs(point.objective):
            return most
        columns, places = design.suspects()
        gram, lengths = design.gram(point.weights, columns)
        if not design.labelled:  # one weight serves all the candidates, so what they share cancels exactly
            lengths = np.sqrt(np.abs(gram.diagonal()))
        return min(most, resolution(lengths, places, point.weights))

    def _blurred(self, point: Point) -> bool:
        """Whether the weights lean on digits that the columns had lost before they were centred."""
        origins = self.given.origins
        return (
            origins is not None
            and float(1e-16 * np.abs(origins) @ np.abs(point.weights)) ** 2 > 1e-3 * self.tol
        )
