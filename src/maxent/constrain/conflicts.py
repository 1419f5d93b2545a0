"""Why constraints cannot be met: the one that is out of range, or a set of which none can be spared.

Targets are possible when they lie in the convex hull of the rows' features. Otherwise some direction d has
d · (f_i - targets) < 0 for every row i (Farkas's lemma), and a linear program finds it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.constrain.system import Extent, Margin, System, numeral, piece_of, scale_factors
from maxent.errors import InfeasibleError
from maxent.runtime.threads import checkpoint

_VISIBLE = 1e-9
"""The least distance from the hull, in units of spread, that the linear program can vouch for."""


def joined(phrases: Sequence[str], limit: int = 12) -> str:
    """`a, b and c`."""
    if len(phrases) > limit:
        phrases = [*phrases[:limit], f"{len(phrases) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _range(system: System, feature: int, low: float, high: float, digits: int = 12) -> str:
    ends = [numeral(end * system.units[feature], digits) for end in (low, high)]
    name = system.names[feature]
    return (
        f"{name} can only be {ends[0]}" if ends[0] == ends[1] else f"{name} must lie in [{', '.join(ends)}]"
    )


def out_of_range(system: System, extent: Extent, feature: int) -> InfeasibleError:
    limits = _range(system, feature, extent.low[feature], extent.high[feature])
    if isinstance(system.constraints[system.owners[feature]], Margin) and not extent.high[feature]:
        limits = "no row is in that category"
    remark = "" if system.base.all() else ", leaving out those with a base of 0"
    message = f"{system.subject} has {system.stated(feature)}: {limits}{remark}."
    return InfeasibleError(message, [system.constraints[system.owners[feature]].name])


class _Hull:
    """Linear programs with a constraint for each row. Only the rows that prove to matter are added."""

    def __init__(self, system: System, extent: Extent) -> None:
        self.kept = system.base > 0
        self.problem = system.problem(self.kept, extent)
        self.piece = piece_of(self.problem)
        self.rows = np.flatnonzero(self.kept)[:200]

    def lowest_ceiling(self, free: Array, radius: float, fixed: Floats) -> tuple[float, Floats]:
        """The least max_i d · (f_i - targets), and its d: `fixed`, plus at most `radius` over `free` ones."""
        from scipy.optimize import linprog

        observed, n = self.problem.observed, len(free)
        tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        while True:
            checkpoint()
            # The unknowns are d's positive and negative parts, and the greatest d · f_i.
            rows = self.piece.rows(self.rows)
            table = [[rows[:, free], -rows[:, free], -np.ones((len(self.rows), 1))]]
            table.append([np.ones((1, n)), np.ones((1, n)), np.zeros((1, 1))])
            best: Any = linprog(
                np.concatenate([-observed[free], observed[free], [1.0]]),
                scipy.sparse.block_array([list(map(scipy.sparse.csr_array, row)) for row in table]),
                np.append(-(rows @ fixed), radius),
                bounds=[(0, None)] * (2 * n) + [(None, None)],
                options=tight,
            )
            if not best.success:
                return np.nan, fixed
            direction = fixed.copy()
            direction[free] += best.x[:n] - best.x[n:-1]
            scores = np.where(self.kept, self.piece.scores(direction), -np.inf)
            ceiling = float(scores.max() - direction @ observed)
            scores[self.rows] = -np.inf
            above = np.flatnonzero(scores > best.x[-1] + 1e-11)
            if not len(above):
                return ceiling, direction
            _, firsts = np.unique(-scores[above], return_index=True)  # rows that tie are mostly repeats
            spaced = firsts[:: len(firsts) // (20 + n) + 1]
            self.rows = np.union1d(self.rows, above[np.union1d(firsts[: 20 + n], spaced)])

    def separating(self, features: Array) -> Floats | None:
        """A direction that proves these features' targets impossible. The L1 ball makes it sparse."""
        ceiling, direction = self.lowest_ceiling(features, 1.0, np.zeros(self.problem.design.size))
        return direction if ceiling < -_VISIBLE else None

    def reach(self, feature: int, given: Array) -> Floats:
        """How far below and above its target a feature's mean can be while the `given` ones are met."""
        axis = (np.arange(self.problem.design.size) == feature).astype(np.float64)
        return np.array([sign * self.lowest_ceiling(given, 1e6, sign * axis)[0] for sign in (-1, 1)])


def find_conflict(system: System, extent: Extent) -> InfeasibleError | None:
    """The error for targets that are each in range, if they are provably impossible together."""
    hull = _Hull(system, extent)

    def features_of(owners: Sequence[int]) -> Array:
        return np.flatnonzero(np.isin(system.owners, owners))

    def strongest_first(direction: Floats) -> list[int]:
        strength = np.bincount(system.owners, np.abs(direction))
        return [int(owner) for owner in np.argsort(-strength, kind="stable") if strength[owner] > 0]

    if (direction := hull.separating(np.flatnonzero(scale_factors(extent)))) is None:
        return None
    # Take the shortest run of the strongest that conflicts, and then drop each one that can be spared.
    order = strongest_first(direction)
    for count in range(2, len(order)):
        if (shorter := hull.separating(features_of(order[:count]))) is not None:
            order, direction = order[:count], shorter
            break
    for owner in order[::-1] if len(order) > 2 else []:
        others = [other for other in order if other != owner]
        if (shorter := hull.separating(features_of(others))) is not None:
            order, direction = others, shorter

    *given, last = sorted(order)
    constraints = [system.constraints[owner] for owner in (*given, last)]
    phrases = [
        f"the margin {constraint.name}" if isinstance(constraint, Margin) else system.stated(owner)
        for owner, constraint in zip((*given, last), constraints, strict=True)
    ]
    message = f"{system.subject} has {joined(phrases)} together."
    suspects = features_of([last])
    too_high_first = np.argsort(-(direction * scale_factors(extent))[suspects], kind="stable")
    for feature in suspects[too_high_first[:4]]:
        reach = hull.reach(feature, features_of(given))
        if reach[0] > _VISIBLE or reach[1] < -_VISIBLE:
            low, high = system.targets[feature] + reach * extent.spread[feature]
            low, high = (0.0 if abs(end) < _VISIBLE * extent.spread[feature] else end for end in (low, high))
            others_met = phrases[0] if len(given) == 1 else "the others"
            message += f" With {others_met}, {_range(system, feature, low, high, 8)}."
            break
    return InfeasibleError(message, [constraint.name for constraint in constraints])
