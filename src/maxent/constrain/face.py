"""The rows that can have weight, with their features in one matrix."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self, cast

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.exact import precise_product, two_sum
from maxent.constrain.system import Mean, System
from maxent.constrain.uncopied import Differences, UncopiedPiece
from maxent.designs.sample import SamplePiece, chunks, row_blocks
from maxent.errors import RowError
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import parallel_map

EPSILON = float(np.finfo(np.float64).eps)
MOST_CELLS = 850
"""With more cells than this, no matrix of cells × cells is formed."""
SLACK = 1e-14
"""A target may be beyond what is possible by this much of its size, since it is often a long sum."""
_MOST_COPIED = 1 << 21
"""A sample with more values than this is read where it lies."""
_FINEST = 1e-24
"""With their remainders, a value and a target that differ by this much of their size are equal."""


@dataclass(frozen=True)
class Face:
    """Some of a system's rows. A numeric column is measured from its target, in units of `scales`."""

    system: System
    kept: Array
    numbers: Floats
    """Means × kept rows. For a large sample they are `Differences`."""
    remainders: Floats | None
    """What rounding took from `numbers`, if any mean knows."""
    cells: Array
    """Margins × kept rows."""
    scales: Floats
    """For each feature, a power of two that keeps its squares in range."""
    ends: Floats
    """The least and the greatest value of each numeric column."""
    signs: Floats
    """For each feature, the sign of its multiplier if that is infinite."""

    @classmethod
    def of(cls, system: System) -> Self:
        """Every row whose base is positive. A value that is not finite is an error, in any row."""
        means, n_rows = system.means, len(system.base)
        numbers: Any = Differences([m.values for m in means], system.targets[: len(means)], range(n_rows))
        precise = any(mean.remainders is not None for mean in means)
        with np.errstate(over="ignore"):
            if precise or len(means) * n_rows <= _MOST_COPIED:
                numbers = np.ascontiguousarray(numbers[:, :])
            ends = _ends(numbers)
        for feature in np.flatnonzero(~np.isfinite(ends).all(axis=0))[:1]:
            raise _not_finite(means[feature])

        exponents, scales = np.frexp(abs(ends).max(axis=0))[1], np.ones(len(system.targets))
        remainders = np.zeros_like(numbers) if precise else None
        for feature, mean in enumerate(means):
            if remainders is not None and mean.remainders is not None:
                lost = two_sum(mean.values, -mean.target)[1] + mean.remainders
                numbers[feature], remainders[feature] = two_sum(numbers[feature], lost)
                numbers[feature] *= np.abs(numbers[feature]) > _FINEST * abs(mean.target)
                ends[:, feature] = numbers[feature].min(), numbers[feature].max()
        for feature in np.flatnonzero(abs(exponents) > 100):
            numbers = np.ascontiguousarray(numbers[:, :])
            scales[feature] = 2.0 ** (int(exponents[feature]) - 1)
            for table in (numbers, ends.T, *([] if remainders is None else [remainders])):
                table[feature] /= scales[feature]

        cells = np.empty((len(system.margins), n_rows), np.intp)
        for number, margin in enumerate(system.margins):
            first = system.owners.searchsorted(len(means) + number) - len(means)
            np.add(margin.codes, first, out=cells[number])
        whole = cls(system, np.ones(n_rows, bool), numbers, remainders, cells, scales, ends, 0 * scales)
        return whole if system.base.all() else whole.narrowed(system.base > 0, whole.signs)

    def narrowed(self, staying: Array, signs: Floats) -> Self:
        """With only these of its rows, which the features that have `signs` leave."""
        kept, numbers = self.kept.copy(), cast(Any, self.numbers)
        kept[self.kept] = staying
        if isinstance(numbers, Differences):
            numbers = Differences(numbers.columns, numbers.targets, np.flatnonzero(kept))
        else:
            numbers = numbers.compress(staying, axis=1)
        return replace(
            self,
            kept=kept,
            numbers=numbers,
            remainders=None if self.remainders is None else self.remainders.compress(staying, axis=1),
            cells=self.cells.compress(staying, axis=1),
            ends=_ends(numbers),
            signs=np.where(self.signs, self.signs, signs),
        )

    def shifted(self, shifts: Floats) -> Self:
        """With the means' targets moved by so much."""
        return replace(self, numbers=self.numbers[:, :] - shifts[:, None], ends=self.ends - shifts)

    @cached_property
    def shares(self) -> Floats:
        """With few cells, those that overlapping margins repeat are left out of the fit. With many they stay
        in, so their shares must agree to the last digit."""
        shares = self.system.targets[len(self.numbers) :]
        return _reconciled(shares, self.cells) if len(shares) > MOST_CELLS else shares

    @cached_property
    def observed(self) -> Floats:
        """The targets of the piece's features."""
        return np.append(np.zeros(len(self.numbers)), self.shares)

    @cached_property
    def piece(self) -> SamplePiece:
        return self.beside_cells(self.numbers)

    def beside_cells(self, numbers: Floats, offsets: Floats | None = None) -> SamplePiece:
        kind = SamplePiece if isinstance(numbers, np.ndarray) else UncopiedPiece
        return kind(numbers, self.cells, len(self.shares), offsets)

    @cached_property
    def margins(self) -> SamplePiece:
        """The piece that has only the cells."""
        return self.beside_cells(np.empty((0, self.n_rows)))

    @cached_property
    def n_rows(self) -> int:
        return int(self.numbers.shape[1])

    @cached_property
    def log_base(self) -> Floats:
        """The log of a multiple of the base, whose greatest value is 1."""
        if (base := self.system.base).min() == base.max():
            return np.broadcast_to(0.0, self.n_rows)
        logs = np.log(base[self.kept])
        return np.asarray(logs - logs.max())

    @cached_property
    def fractions(self) -> Floats:
        """The fraction of the rows that is in each cell."""
        return np.bincount(self.cells.ravel(), minlength=len(self.shares)) / self.n_rows

    @cached_property
    def reach(self) -> Floats:
        """How far above its target each feature's least and greatest values are."""
        return np.hstack([self.ends, [np.floor(self.fractions), np.ceil(self.fractions)] - self.shares])

    @cached_property
    def spread(self) -> Floats:
        """Each feature's standard deviation over the rows."""
        variances = np.append(
            [column.var() for column in self.numbers], self.fractions * (1 - self.fractions)
        )
        return np.where(self.reach[0] < self.reach[1], np.sqrt(variances), 0.0)

    @cached_property
    def exact(self) -> Array:
        """Which features are means that come with their remainders."""
        known = [mean.remainders is not None for mean in self.system.means]
        return np.array(known + [False] * len(self.shares), bool)

    @cached_property
    def target_sizes(self) -> Floats:
        """What each target's rounding is relative to."""
        return np.where(self.exact, 0.0, np.abs(self.system.targets) / self.scales)

    def sizes(self, p: Floats) -> Floats:
        """What each feature's rounding is relative to, in the rows that have weight."""
        masses = self.margins.totals(p)
        return np.sqrt(np.append(self.piece.squares(p), masses)) + self.target_sizes

    def combined(self, mix: Floats) -> Floats:
        """Combinations × rows, where each column of `mix` combines the features less their targets."""
        n, columns = len(self.numbers), np.empty((mix.shape[1], self.n_rows))
        of_numbers, of_cells, level = mix[:n].T, mix[n:].T, (self.shares @ mix[n:])[:, None]

        def fill(rows: slice) -> None:
            for chunk in chunks(rows, max(mix.shape[1], n)):
                if self.remainders is None:
                    part = of_numbers @ self.numbers[:, chunk]
                else:
                    part = precise_product(of_numbers, self.numbers[:, chunk], self.remainders[:, chunk])
                columns[:, chunk] = part + (sum(of_cells[:, cells[chunk]] for cells in self.cells) - level)

        parallel_map(fill, self.piece.blocks.items)
        return columns

    def outside(self) -> Array:
        """The features whose targets are beyond their ranges."""
        return np.flatnonzero(np.maximum(self.reach[0], -self.reach[1]) > SLACK * self.target_sizes)


def _ends(numbers: Floats) -> Floats:
    def within(rows: slice) -> list[Floats]:
        parts = (numbers[:, chunk] for chunk in chunks(rows, len(numbers)))
        return [end for part in parts for end in (part.min(axis=1), part.max(axis=1))]

    ends = np.concatenate(row_blocks(numbers.shape[1], len(numbers)).gather(within))
    return np.array([ends.min(axis=0), ends.max(axis=0)])


def _reconciled(shares: Floats, cells: Array) -> Floats:
    """The shares, rescaled wherever two margins all but agree on the total of the same rows."""
    from scipy.sparse import coo_array, csgraph

    shares, overlaps = shares.copy(), []
    for one, other in combinations(cells, 2):
        graph = coo_array((np.ones(len(one), bool), (one, other)), (len(shares), len(shares)))
        sides = [np.bincount(each, minlength=len(shares)) > 0 for each in (one, other)]
        overlaps.append((csgraph.connected_components(graph, directed=False)[1], *sides))
    for groups, first, second in 20 * overlaps:
        wanted, found = (np.bincount(groups, shares * side)[groups] for side in (first, second))
        near = second & (np.abs(wanted - found) < 1e-9 * found)
        shares[near] *= wanted[near] / found[near]
    return shares


def _not_finite(mean: Mean) -> RowError:
    row = int(np.argmax(np.where(np.isnan(mean.values), np.inf, np.abs(mean.values))))
    return RowError(
        row, f"the value for {mean.name} is {mean.values[row]:g}, but it must be a finite number."
    )
