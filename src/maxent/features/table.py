"""Tables, whose columns are matched by name and each encoded according to its role."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from maxent.arrays import Array, Floats, Matrix, NamedMatrix
from maxent.features.columns import Column, columns_of, find_column
from maxent.features.encoder import ColumnSummary, Encoder
from maxent.features.forms import form_of, settled, wrong_form
from maxent.features.named import NamedEncoder, number_names
from maxent.features.roles import LEFT_OUT
from maxent.features.sparse import csr, renumbered, side_by_side
from maxent.features.state import damaged, field
from maxent.features.text import TextEncoder
from maxent.features.tokens import Tokenizer


class NumberEncoder(Encoder):
    """A column of numbers. A missing one becomes the mean, and is `flagged` if training saw any."""

    kind = "number"

    def __init__(self, mean: float, flagged: bool, dropped: bool) -> None:
        self.mean, self.flagged, self.dropped = mean, flagged, dropped
        self.n_inputs = 1 + flagged

    @property
    def numeric(self) -> Array:
        return np.array([True, False][: self.n_inputs])

    def names(self) -> list[str]:
        return ["", "=missing"][: self.n_inputs]

    def encode(self, rows: Floats) -> Floats:
        missing = np.isnan(rows)
        values = np.zeros(len(rows)) if self.dropped else np.where(missing, self.mean, rows)
        return np.column_stack([values, missing]) if self.flagged else values[:, None]

    def state(self) -> dict[str, Any]:
        return {"mean": self.mean, "flagged": self.flagged, "dropped": self.dropped}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        if not math.isfinite(mean := field(state, "mean", float)):
            raise damaged("mean")
        return cls(mean, field(state, "flagged", bool), field(state, "dropped", bool))


def _categories(column: Column) -> NamedMatrix:
    """One indicator a row, or none for an empty cell."""
    codes, levels = column.levels
    stripped, names = number_names(map(str.strip, levels), len(levels))
    matrix = csr(np.ones(len(codes)), stripped.take(codes), np.arange(len(codes) + 1), len(names))
    if "" in names:
        numbers = np.arange(len(names), dtype=np.int32)
        numbers[names.index("")] = -1
        matrix = renumbered(matrix, numbers, len(names))
    return NamedMatrix(matrix, names)


def read_as(column: Column, role: str) -> Any:
    """The column in the form that its role's encoder takes."""
    if role == "number":
        return column.numbers()
    return _categories(column) if role == "category" else column.cells()


class Part(NamedTuple):
    name: str
    role: str
    missing: int
    encoder: Encoder | None


def joined(matrices: list[Matrix], dense: bool) -> Matrix:
    if not dense:
        return side_by_side(matrices)
    columns = [matrix if isinstance(matrix, np.ndarray) else matrix.toarray() for matrix in matrices]
    return np.ascontiguousarray(np.vstack([matrix.T for matrix in columns]).T)


class TableEncoder(Encoder):
    kind = "table"

    def __init__(self, parts: list[Part]) -> None:
        self.parts = parts
        self._used = [(name, role, encoder) for name, role, _, encoder in parts if encoder]
        self.n_inputs = sum(encoder.n_inputs for *_, encoder in self._used)
        self.recipe = next((encoder.recipe for *_, encoder in self._used if encoder.recipe), None)
        self.dense = not self.recipe and self.n_inputs <= 4 * len(self._used)

    @property
    def numeric(self) -> Array:
        return np.concatenate([encoder.numeric for *_, encoder in self._used])

    @property
    def takes_text(self) -> bool:
        return len(self._used) == 1 and self._used[0][1] != "number"

    def names(self) -> list[str]:
        names = []
        for name, role, encoder in self._used:
            prefix = {"number": name, "category": f"{name}=", "text": "" if self.takes_text else f"{name}:"}[
                role
            ]
            names += [prefix + suffix for suffix in encoder.names()]
        return names

    def describe(self) -> list[ColumnSummary]:
        return [
            ColumnSummary(name, role, encoder.n_inputs if encoder else 0, missing)
            for name, role, missing, encoder in self.parts
        ]

    def encode(self, rows: Any) -> Matrix:
        rows = settled(rows)
        if self.recipe and self.takes_text and form_of(rows) in ("text", None):
            return self._used[0][2].encode(rows)
        columns = columns_of(self._as_table(rows))
        matrices = []
        for name, role, encoder in self._used:
            column = columns[name if name in columns else find_column(name, columns)]()
            matrices.append(encoder.encode(read_as(column, role)))
        return joined(matrices, self.dense)

    def _as_table(self, rows: Any) -> Any:
        form, names = form_of(rows), [part.name for part in self.parts]
        if form == "table":
            return rows
        if form == "text" and self.takes_text:
            return {self._used[0][0]: rows}
        if isinstance(rows, list) and all(isinstance(row, Mapping) for row in rows):
            keys = dict.fromkeys(key for row in rows for key in row) or dict.fromkeys(names)
            return {key: [row.get(key) for row in rows] for key in keys}
        if form != "text" and not isinstance(rows, NamedMatrix):
            array = (
                rows.toarray()
                if hasattr(rows, "toarray")
                else np.asarray(rows, getattr(rows, "dtype", object))
            )
            if array.ndim == 2 and array.shape[1] == len(names):
                return dict(zip(names, array.T, strict=True))
        raise wrong_form(f"a table with the {len(names)} columns {', '.join(names):.200}", rows)

    def state(self) -> dict[str, Any]:
        columns = [
            {"name": name, "role": role, "missing": missing, "encoder": encoder.state() if encoder else None}
            for name, role, missing, encoder in self.parts
        ]
        return {"kind": self.kind, "columns": columns}

    @classmethod
    def restore(cls, state: dict[str, Any], tokenizer: Tokenizer | None) -> Self:
        parts = []
        for saved in field(state, "columns", list):
            role = field(saved, "role", str)
            encoder: Encoder | None = None
            if role == "text":
                encoder = TextEncoder.restore(field(saved, "encoder", dict), tokenizer)
            elif role == "category":
                encoder = NamedEncoder.restore(field(saved, "encoder", dict))
            elif role == "number":
                encoder = NumberEncoder.restore(field(saved, "encoder", dict))
            elif role not in LEFT_OUT:
                raise damaged("role")
            parts.append(Part(field(saved, "name", str), role, field(saved, "missing", int), encoder))
        if not any(part.encoder for part in parts):
            raise damaged("columns")
        return cls(parts)
