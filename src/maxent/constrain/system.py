"""Constraints on a distribution over rows, as the user states them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.errors import RowError
from maxent.runtime.cached import cached_property


class Mean(NamedTuple):
    """Σ p · values = target. Times `unit`, a mean is as the user gave it."""

    name: str
    values: Array
    target: float
    unit: float = 1.0
    remainders: Floats | None = None
    """What rounding took from `values - target`, if that is known."""


class Margin(NamedTuple):
    """The rows whose code is k hold `shares[k]` of the weight. Every row has a code."""

    name: str
    codes: Array
    cell_names: list[str]
    shares: Floats
    unit: float = 1.0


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

    def only(self, owners: Sequence[int]) -> "System":
        """With only the constraints at these places."""
        chosen = [self.constraints[owner] for owner in owners]
        means = [each for each in chosen if isinstance(each, Mean)]
        return replace(self, means=means, margins=[each for each in chosen if isinstance(each, Margin)])

    def stated(self, feature: int) -> str:
        return f"{self.names[feature]} = {numeral(self.targets[feature] * self.units[feature])}"


def numeral(value: float, digits: int = 12) -> str:
    return f"{value + 0.0:.{digits}g}"


def checked_base(base: object, n_rows: int, what: str = "base") -> Floats:
    """Weights for the rows, which are equal if `base` is None."""
    if base is None:
        return np.broadcast_to(1.0, n_rows)
    weights = np.asarray(base, np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"{what} must hold {n_rows:,} numbers, but its shape is {weights.shape}.")
    for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
        raise RowError(int(row), f"its {what} is {weights[row]:g}, but must be finite and not negative.")
    if not weights.any():
        raise ValueError(f"Every {what} is zero: at least one must be positive.")
    return weights


def checked_target(name: str, target: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(target, str | bytes | complex) and math.isfinite(target):
            return float(target)
    raise ValueError(f"The target for {name} must be a finite number, not {target!r:.40}.")
