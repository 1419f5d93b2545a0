"""Constraints on a distribution over rows, and their place in the one problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.designs.sample import SampleDesign, SamplePiece, row_blocks
from maxent.designs.strided import StridedMatrix, readable
from maxent.errors import RowError
from maxent.kernels.cells import EXCLUDED
from maxent.runtime.cached import cached_property


class Mean(NamedTuple):
    """Σ p · values = target. Times `unit`, a mean is as the user gave it."""

    name: str
    values: Array
    target: float
    unit: float = 1.0


class Margin(NamedTuple):
    """The rows whose code is k hold `shares[k]` of the weight. Every row has a code."""

    name: str
    codes: Array
    cell_names: list[str]
    shares: Floats
    unit: float = 1.0


class Extent(NamedTuple):
    """Each feature's least and greatest value, and its standard deviation, over some rows."""

    low: Floats
    high: Floats
    spread: Floats


@dataclass(frozen=True)
class System:
    """The features are the means, and then each margin's cells. A row with a base of 0 gets no weight."""

    means: Sequence[Mean]
    margins: Sequence[Margin]
    base: Floats
    subject: str
    """What cannot be done, as in "No weighting of the sample"."""

    @cached_property
    def targets(self) -> Floats:
        return np.concatenate([[mean.target for mean in self.means], *(m.shares for m in self.margins)])

    @cached_property
    def names(self) -> list[str]:
        return [mean.name for mean in self.means] + [name for m in self.margins for name in m.cell_names]

    @cached_property
    def constraints(self) -> list[Mean | Margin]:
        return [*self.means, *self.margins]

    @cached_property
    def owners(self) -> Array:
        """For each feature, the place in `constraints` of the mean or margin that it belongs to."""
        sizes = [1] * len(self.means) + [len(margin.shares) for margin in self.margins]
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def units(self) -> Floats:
        return np.array([constraint.unit for constraint in self.constraints])[self.owners]

    @cached_property
    def _cells(self) -> Array:
        cells = np.empty((len(self.margins), len(self.base)), np.intp)
        for number, margin in enumerate(self.margins):
            np.add(margin.codes, self.owners.searchsorted(len(self.means) + number), out=cells[number])
        return cells

    @cached_property
    def log_base(self) -> Floats:
        """The log of a multiple of the base. It is 1 or more, so the objective's rounding is relative."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.base)
        logs += 1 - logs.min(where=self.base > 0, initial=np.inf)
        return logs

    def _numbers(self, origins: Floats, factors: Floats) -> StridedMatrix:
        n = len(self.means)
        return StridedMatrix(
            [readable(mean.values) for mean in self.means], len(self.base), origins[:n], factors[:n]
        )

    def extent(self, kept: Array) -> Extent:
        """Over the rows marked `kept`. A value that is not finite is an error."""
        n, count, first = len(self.means), np.count_nonzero(kept), int(kept.argmax())
        shares = np.zeros(len(self.targets))
        for cells in self._cells:
            shares += np.bincount(cells[kept], minlength=len(shares)) / count
        low, high, spread = np.floor(shares), np.ceil(shares), np.sqrt(shares * (1 - shares))
        if not n:
            return Extent(low, high, spread)
        numbers = self._numbers(np.zeros(n), np.ones(n))
        parts = row_blocks(len(kept), n).gather(numbers.survey, kept, numbers.take(np.array([first])).ravel())
        lows, highs, sums, squares = np.swapaxes(parts, 0, 1)
        with np.errstate(all="ignore"):
            low[:n], high[:n] = lows.min(axis=0), highs.max(axis=0)
            deviation = np.sqrt(squares.sum(axis=0) / count - (sums.sum(axis=0) / count) ** 2)
            width = high[:n] - low[:n]
        for feature in np.flatnonzero(~np.isfinite(width) | np.isnan(sums).any(axis=0))[:1]:
            name, values, *_ = self.means[feature]
            row = int(np.argmax(np.where(np.isnan(values), np.inf, np.abs(values))))
            raise RowError(row, f"the value for {name} is {values[row]:g}, but it must be a finite number.")
        spread[:n] = np.where((deviation > 0) & (deviation < width), deviation, width / 2)  # squares overflow
        return Extent(low, high, spread)

    def origins(self, extent: Extent, non_negative: bool = False) -> Floats:
        """Where each feature is measured from: its target, or its least value. An indicator's is 0."""
        numeric = np.arange(len(self.targets)) < len(self.means)
        return np.where(numeric, extent.low if non_negative else self.targets, 0.0)

    def problem(self, kept: Array, extent: Extent, non_negative: bool = False) -> Problem:
        """The problem on the `kept` rows, with each feature in units of its spread, and a constant one 0."""
        origins, factors = self.origins(extent, non_negative), scale_factors(extent)
        offsets = np.where(kept, self.log_base, EXCLUDED)
        design = SampleDesign(SamplePiece(self._numbers(origins, factors), self._cells, factors, offsets))
        return Problem(
            design,
            (self.targets - origins) * factors,
            Prior(design.size),
            spread=np.ones(design.size),
            name_column=self.names.__getitem__,
        )

    def stated(self, feature: int) -> str:
        return f"{self.names[feature]} = {numeral(self.targets[feature] * self.units[feature])}"


def scale_factors(extent: Extent) -> Floats:
    return 1 / np.where(extent.spread > 0, extent.spread, np.inf)


def piece_of(problem: Problem) -> SamplePiece:
    assert isinstance(problem.design, SampleDesign)
    return problem.design.piece


def numeral(value: float, digits: int = 12) -> str:
    return f"{value + 0.0:.{digits}g}"


def checked_base(base: object, n_rows: int, what: str = "base") -> Floats:
    """Weights for the rows, which are equal if `base` is None."""
    if base is None:
        return np.ones(n_rows)
    weights = np.asarray(base, np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"{what} must hold {n_rows:,} numbers, but its shape is {weights.shape}.")
    for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
        raise RowError(int(row), f"its {what} is {weights[row]:g}, but must be finite and not negative.")
    if not weights.any():
        raise ValueError(f"Every {what} is zero: at least one must be positive.")
    return weights


def checked_target(name: str, target: object) -> float:
    value = np.asarray(target)
    if value.ndim or value.dtype.kind in "USc" or target is None or not np.isfinite(value.astype(np.float64)):
        raise ValueError(f"The target for {name} must be a finite number, not {target!r:.40}.")
    return float(value)
