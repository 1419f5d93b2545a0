"""Why constraints cannot be met: the one that is out of range, or a set of which none can be spared.

Targets are possible when they lie in the convex hull of the rows' features. Otherwise some direction d has
d · (f_i - targets) < 0 for every row i (Farkas's lemma), and a linear program finds it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Floats
from maxent.constrain.basis import Basis, each_alone
from maxent.constrain.boundary import TIGHT
from maxent.constrain.face import MOST_CELLS, Face
from maxent.constrain.system import Margin, System, numeral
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


def out_of_range(face: Face, feature: int) -> InfeasibleError:
    system = face.system
    constraint = system.constraints[system.owners[feature]]
    if isinstance(constraint, Margin):
        low, high = np.rint(face.reach[:, feature] + system.targets[feature])
        limits = _range(system, feature, low, high) if high else "no row is in that category"
    else:
        values = constraint.values[face.kept]
        limits = _range(system, feature, float(values.min()), float(values.max()))
    remark = "" if system.base.all() else ", leaving out those with a base of 0"
    message = f"{system.subject} has {system.stated(feature)}: {limits}{remark}."
    return InfeasibleError(message, [constraint.name])


class _Hull:
    """Linear programs on some of the constraints, with an inequality for each row that proves to matter."""

    def __init__(self, face: Face, owners: Sequence[int]) -> None:
        n, among = len(face.numbers), np.isin(face.system.owners, owners) & (face.spread > 0)
        self.face, self.basis = face, Basis.of(face, among)
        if (found := self.basis.implied) and self.basis.mix is not None:
            # What is left of an implied column is its target's disagreement, which counts beyond rounding.
            units = face.spread[found.leads] + found.noise / _VISIBLE
            self.mix = np.hstack([self.basis.mix, (found.mix / units)[:, found.rank :]])
        else:
            numeric = among & (np.arange(len(among)) < n)
            self.mix = each_alone(numeric) / face.spread[numeric]
        self.numbers = face.combined(self.mix)
        self.cell_factors = among[n:] / np.where(among, face.spread, 1.0)[n:]
        self.rows = np.arange(0, face.n_rows, face.n_rows // 200 + 1)

    def lowest_ceiling(self, radius: float, fixed: Floats | None = None) -> tuple[float, Floats]:
        """The least max_i (fixed_i + d · (f_i - targets)), and its d, whose L1 norm is at most `radius`."""
        from scipy.optimize import linprog

        piece = self.face.beside_cells(self.numbers)
        factors = np.append(np.ones(len(self.numbers)), self.cell_factors)
        free, fixed = np.flatnonzero(factors), np.zeros(piece.n_rows) if fixed is None else fixed
        observed, n = np.append(np.zeros(len(self.numbers)), self.face.shares), len(free)
        costs, direction = (observed * factors)[free], np.zeros(piece.size)
        while True:
            checkpoint()
            # The unknowns are d's positive and negative parts, and the greatest d · f_i.
            rows = piece.rows(self.rows)[:, free] * factors[free]
            table = [[rows, -rows, -np.ones((len(self.rows), 1))]]
            table.append([np.ones((1, n)), np.ones((1, n)), np.zeros((1, 1))])
            best: Any = linprog(
                np.concatenate([-costs, costs, [1.0]]),
                scipy.sparse.block_array([list(map(scipy.sparse.csr_array, row)) for row in table]),
                np.append(-fixed[self.rows], radius),
                bounds=[(0, None)] * (2 * n) + [(None, None)],
                options=TIGHT,
            )
            if not best.success:
                return np.nan, direction
            direction[free] = (best.x[:n] - best.x[n:-1]) * factors[free]
            scores = piece.scores(direction) + fixed
            ceiling = float(scores.max() - direction @ observed)
            scores[self.rows] = -np.inf
            above = np.flatnonzero(scores > best.x[-1] + 1e-11)
            if not len(above):
                return ceiling, direction
            _, firsts = np.unique(-scores[above], return_index=True)  # rows that tie are mostly repeats
            spaced = firsts[:: len(firsts) // (20 + n) + 1]
            self.rows = np.union1d(self.rows, above[np.union1d(firsts[: 20 + n], spaced)])

    def separating(self) -> Floats | None:
        """A direction that proves the targets impossible, in units of spread. The L1 ball makes it sparse."""
        ceiling, direction = self.lowest_ceiling(1.0)
        if not ceiling < -_VISIBLE:
            return None
        return replace(self.basis, mix=self.mix).multipliers(direction) * self.face.spread

    def reach(self, feature: int) -> tuple[Floats, float]:
        """How far below and above its target another feature's mean can be, and how surely that is known."""
        mix = each_alone(np.arange(len(self.mix)) == feature)
        # Less any combination of the constraints, it has the same mean. The least such is the clearest.
        clear = len(self.numbers) if self.basis.mix is None else self.basis.mix.shape[1]
        centred = self.numbers[:clear].T - self.numbers[:clear].mean(axis=1)
        for _ in range(2):
            mix -= self.mix[:, :clear] @ np.linalg.lstsq(centred, self.face.combined(mix).T)[0]
        (column,) = self.face.combined(mix)
        unit = np.abs(column).mean() or 1.0
        ends = [sign * self.lowest_ceiling(1e6, sign * column / unit)[0] for sign in (-1, 1)]
        return np.array(ends) * unit, _VISIBLE * unit


def find_conflict(face: Face) -> InfeasibleError | None:
    """The error for targets that are each in range, if they are provably impossible together."""
    system = face.system

    def strongest_first(direction: Floats) -> list[int]:
        strength = np.bincount(system.owners, np.abs(direction))
        return [int(owner) for owner in np.argsort(-strength, kind="stable") if strength[owner] > 0]

    if len(face.shares) > MOST_CELLS:  # the programs would take minutes
        return None
    if (direction := _Hull(face, range(len(system.constraints))).separating()) is None:
        return None
    # Take the shortest run of the strongest that conflicts, and then drop each one that can be spared.
    order = strongest_first(direction)
    for count in range(2, len(order)):
        if (shorter := _Hull(face, order[:count]).separating()) is not None:
            order, direction = order[:count], shorter
            break
    for owner in order[::-1] if len(order) > 2 else []:
        others = [other for other in order if other != owner]
        if (shorter := _Hull(face, others).separating()) is not None:
            order, direction = others, shorter
    return conflict_among(face, order, direction)


def conflict_among(face: Face, owners: Sequence[int], direction: Floats) -> InfeasibleError:
    """The error for constraints that are impossible together, with the range that they leave the last one."""
    system, (*given, last) = face.system, sorted(owners)
    constraints = [system.constraints[owner] for owner in (*given, last)]
    phrases = [
        f"the margin {constraint.name}" if isinstance(constraint, Margin) else system.stated(owner)
        for owner, constraint in zip((*given, last), constraints, strict=True)
    ]
    message = f"{system.subject} has {joined(phrases)} together."
    names = [constraint.name for constraint in constraints]
    if len(face.shares) > MOST_CELLS:
        return InfeasibleError(message, names)
    hull, suspects = _Hull(face, given), np.flatnonzero(system.owners == last)
    for feature in suspects[np.argsort(-direction[suspects], kind="stable")[:4]]:  # those too high go first
        reach, doubt = hull.reach(feature)
        if reach[0] > doubt or reach[1] < -doubt:
            target, scale = system.targets[feature], face.scales[feature]
            low, high = (0.0 if abs(end) < doubt * scale else end for end in target + reach * scale)
            digits = int(np.clip(3 + np.log10(abs(target) / (abs(reach).min() * scale) + 1), 8, 17))
            others_met = phrases[0] if len(given) == 1 else "the others"
            message += f" With {others_met}, {_range(system, feature, low, high, digits)}."
            break
    return InfeasibleError(message, names)
