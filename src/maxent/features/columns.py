"""The encoders of one column, as magnitudes or as categories, and the sums that they are fitted from."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Floats, Sparse
from maxent.data.cells import PARTS, Kind, read_cell
from maxent.data.levels import Levels
from maxent.data.spelling import EITHER_MARK, FIRST, SECOND
from maxent.data.table import Scale, Table
from maxent.features.encoder import frequent
from maxent.features.sparse import csr
from maxent.features.state import damaged, field, restore_spans, strings_state, vector
from maxent.kernels.strings import pack, unpack
from maxent.options import in_command


def magnitudes(table: Table, name: str, scale: Scale, width: int | None = None) -> Floats:
    """Rows × the numbers in a cell, with NaN where there is none. Training has no `width` yet."""
    if scale.kind == Kind.VECTOR:
        return table.vectors(name, width)
    if width:
        return table.numbers(name, scale)[:, None]
    how = "with --category or --ignore" if in_command() else 'in roles, such as "category"'
    advice = f"Correct it, empty it, or give the column another role {how}."
    return table.numbers(name, scale, advice=advice)[:, None]


class NumberEncoder:
    """Numbers, booleans, dates or vectors. A missing one is the mean, `flagged` if training had any."""

    def __init__(self, scale: Scale, means: Floats, dropped: Array, flagged: bool, size: float) -> None:
        """`size` is the mean absolute value in training, for percentages; otherwise 0."""
        self.size = size
        self.scale, self.means, self.dropped, self.flagged = scale, means, dropped, flagged
        self.n_inputs = len(means) + flagged
        self.numeric = np.arange(self.n_inputs) < len(means)

    def names(self) -> list[str]:
        places = (
            [f"[{place}]" for place in range(len(self.means))] if self.scale.kind == Kind.VECTOR else [""]
        )
        return places + ["=missing"] * self.flagged

    def encode(self, table: Table, name: str) -> Floats:
        values = magnitudes(table, name, self.scale, len(self.means))
        if self.size and table.columns[name].cells.units is None:
            self._refuse_fractions(table, name, np.nan_to_num(abs(values[:, 0])))
        missing = np.isnan(values)
        values = np.where(missing, self.means, values) if missing.any() else values
        values = np.where(self.dropped, 0.0, values) if self.dropped.any() else values
        return np.column_stack([values, missing.any(axis=1)]) if self.flagged else values

    def _refuse_fractions(self, table: Table, name: str, sizes: Floats) -> None:
        """A spreadsheet shows 12.5%, and exports that as text, but it stores 0.125."""
        if 0 < sizes.max(initial=0) < min(2, self.size / 5):
            advice = f"If it is no fraction of 1, write it with {self.scale.unit}. If it is, multiply it."
            raise table.misfit(name, int(sizes.argmax()), f"amounts in {self.scale.unit}", advice)

    def state(self) -> dict[str, Any]:
        _, unit, habit = self.scale
        return {
            "means": self.means,
            "dropped": self.dropped,
            "flagged": self.flagged,
            "unit": unit,
            "habit": habit,
            **({"size": self.size} if self.size else {}),
        }

    @classmethod
    def restore(cls, state: dict[str, Any], kind: Kind) -> Self:
        means = vector(state, "means", np.float64, None if kind == Kind.VECTOR else 1)
        if state.get("habit", "") not in (None, FIRST, SECOND, EITHER_MARK) or not len(means):
            raise damaged("habit")
        scale = Scale(kind, field(state, "unit", str), state["habit"])
        dropped = vector(state, "dropped", np.bool_, len(means))
        size = field(state, "size", float) if "size" in state else 0.0
        return cls(scale, means, dropped, field(state, "flagged", bool), size)


class CategoryEncoder:
    """One indicator for each level. An empty cell, and a level that training never saw, have none."""

    def __init__(self, levels: list[str], reference: int = 0) -> None:
        self.levels, self.n_inputs = Levels(levels), len(levels)
        self.numeric = np.zeros(self.n_inputs, bool)
        self.reference = reference
        """The first level in the order that the column declared, if it did."""

    def names(self) -> list[str]:
        return [f"={level}" for level in self.levels.known]

    def encode(self, table: Table, name: str) -> Sparse:
        codes, values = table.columns[name].distinct
        places = np.fromiter(map(self.levels.find, values), np.int32, len(values))
        _refuse_faults(table, name, np.flatnonzero(places < 0).tolist())
        indices = places.take(codes)
        if places.min(initial=0) >= 0:
            return csr(np.ones(len(codes)), indices, np.arange(len(codes) + 1, dtype=np.int32), self.n_inputs)
        ends = np.concatenate([[0], np.cumsum(known := indices >= 0)])
        return csr(np.ones(ends[-1]), indices[known], ends, self.n_inputs)

    def state(self) -> dict[str, Any]:
        return {"levels": strings_state(*pack(self.levels.known))}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        levels = unpack(*restore_spans(state, "levels"))
        if len(set(levels)) < len(levels):
            raise damaged("levels")
        return cls(levels)


def _refuse_faults(table: Table, name: str, suspects: Any) -> None:
    codes, values = table.columns[name].distinct
    for code in suspects:
        may_be = not isinstance(value := values[code], str) or "#" in value
        if may_be and read_cell(value).kind == Kind.FAULT and code in codes:
            raise table.misfit(name, int(np.argmax(codes == code)), "categories")


@dataclass
class NumberSums:
    """For each place in a cell: the weight of the rows with a value, its sum, the weight where it is not 0,
    and the sum of a percentage's size."""

    sums: Floats
    missing: int

    @classmethod
    def of(cls, table: Table, name: str, weights: Floats, scale: Scale) -> Self:
        values = magnitudes(table, name, scale)
        known = values == values
        values = values if known.all() else np.where(known, values, 0.0)
        sizes = weights @ abs(values) if scale.unit in PARTS else np.zeros(values.shape[1])
        sums = np.array([weights @ known, weights @ values, weights @ (values != 0), sizes])
        whole = known.all(axis=1) & bool(values.shape[1])
        return cls(sums, int(np.count_nonzero(weights[~whole])))

    def __add__(self, other: "NumberSums") -> "NumberSums":
        if self.sums.shape == other.sums.shape:
            return NumberSums(self.sums + other.sums, self.missing + other.missing)
        # A block with no vectors has no width. One with another width is refused when it is encoded.
        return NumberSums(self.sums if self.sums.size else other.sums, self.missing + other.missing)

    @property
    def largest_count(self) -> float:
        return float(self.sums[2].max(initial=0))

    def encoder(self, scale: Scale, min_count: float) -> NumberEncoder:
        weight, total, held, sizes = self.sums
        means, sizes = np.array([total, sizes]) / np.where(weight > 0, weight, 1.0)
        return NumberEncoder(scale, means, min_count > np.maximum(1, held), self.missing > 0, float(sizes[0]))


@dataclass
class LevelSums:
    """The weight of the rows with each level, in the declared order if there is one."""

    weights: Counter[str]
    missing: int
    ordered: bool

    @classmethod
    def of(cls, table: Table, name: str, weights: Floats, stated: bool) -> Self:
        """Unless the user `stated` that the column holds categories, a spreadsheet's error is refused."""
        codes, values = (column := table.columns[name]).distinct
        _refuse_faults(table, name, () if stated else range(len(values)))
        levels, totals = list(map(table.level_of, values)), Counter[str]()
        for level, weight in zip(levels, np.bincount(codes, weights, len(values)).tolist(), strict=True):
            totals[level] += weight
        empty = np.array([not level for level in levels], bool)
        missing = int(np.count_nonzero(weights[empty[codes]])) if totals.pop("", 0) else 0
        return cls(totals, missing, column.is_ordered)

    def __iadd__(self, other: "LevelSums") -> Self:
        self.weights.update(other.weights)
        self.missing += other.missing
        return self

    @property
    def largest_count(self) -> float:
        return max(self.weights.values(), default=0.0)

    def encoder(self, scale: Scale, min_count: float) -> CategoryEncoder:
        passed = frequent(np.array(list(self.weights.values())), min_count).tolist()
        kept = [level for level, keep in zip(self.weights, passed, strict=True) if keep]
        levels = sorted(kept)
        return CategoryEncoder(levels, levels.index(kept[0]) if self.ordered and kept else 0)
