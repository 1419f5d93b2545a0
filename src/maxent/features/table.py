"""Tables, whose columns are matched by name and each encoded according to its role."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from maxent.arrays import Array, Matrix, NamedMatrix
from maxent.data.column import Column
from maxent.data.frames import as_table, from_records
from maxent.data.migrations import spelled_in_1
from maxent.data.table import Table
from maxent.designs.survey import check_matrix
from maxent.features.columns import CategoryEncoder, NumberEncoder
from maxent.features.coverage import Coverage
from maxent.features.encoder import ColumnSummary, Encoder
from maxent.features.forms import are_dicts, form_of, settled, wrong_form
from maxent.features.roles import LEFT_OUT, MAGNITUDES, ROLES
from maxent.features.sparse import side_by_side
from maxent.features.state import damaged, field
from maxent.features.text import TextEncoder
from maxent.features.tokens import Tokenizer


class Part(NamedTuple):
    """One column of the training table."""

    name: str
    role: str
    missing: int = 0
    encoder: Any = None
    """A `NumberEncoder`, a `CategoryEncoder` or a `TextEncoder`, unless the column is left out."""
    of_format_1: bool = False
    """Whether it was first saved in format 1, which spelled typed values its own way."""

    def encode(self, table: Table) -> Matrix:
        if self.of_format_1 and not (column := table.columns[self.name]).is_text:
            spelled = column.mapped(spelled_in_1)
            table = replace(table, columns={**table.columns, self.name: Column(spelled)})
        if self.role == "text":
            return self.encoder.encode(table.columns[self.name].texts())
        return self.encoder.encode(table, self.name)


def joined(matrices: Sequence[Matrix], dense: bool) -> Matrix:
    if not dense:
        return side_by_side(matrices)
    return np.concatenate(
        [each if isinstance(each, np.ndarray) else each.toarray() for each in matrices], axis=1
    )


class TableEncoder(Encoder):
    kind = "table"

    def __init__(self, parts: list[Part], stated: dict[str, str]) -> None:
        self.parts, self.stated = parts, stated
        self.used = [part for part in parts if part.encoder]
        self.n_inputs = sum(part.encoder.n_inputs for part in self.used)
        self.recipe = next((part.encoder.recipe for part in self.used if part.role == "text"), None)
        held = sum(part.encoder.n_inputs if part.role == "vector" else 1 for part in self.used)
        self.dense = not self.recipe and self.n_inputs <= 4 * held

    @property
    def numeric(self) -> Array:
        return np.concatenate([part.encoder.numeric for part in self.used])

    @property
    def takes_text(self) -> bool:
        return len(self.used) == 1 and self.used[0].role not in MAGNITUDES

    def names(self) -> list[str]:
        names = []
        for name, role, _, encoder, _ in self.used:
            prefix = name if role != "text" else "" if self.takes_text else f"{name}:"
            names += [prefix + suffix for suffix in encoder.names()]
        return names

    def describe(self) -> list[ColumnSummary]:
        return [
            ColumnSummary(name, role, encoder.n_inputs if encoder else 0, missing)
            for name, role, missing, encoder, _ in self.parts
        ]

    def encode(self, rows: Any) -> Matrix:
        if self.recipe and self.takes_text and form_of(rows := settled(rows)) in ("text", None):
            return self.used[0].encoder.encode(rows)
        with Coverage() as coverage:
            return self.cover(rows, coverage)

    def cover(self, rows: Any, coverage: Coverage) -> Matrix:
        given, names = self._as_table(settled(rows)), [part.name for part in self.used]
        table = given.matched(names)
        if given.columns and not table.columns:
            given.require(names[0])
        coverage.note_columns(table, names)
        table = (table if len(table.columns) == len(names) else given).matched(names, complete=True)
        table = replace(table, worded=frozenset(p.name for p in self.used if p.role not in MAGNITUDES))
        matrices = [part.encode(table) for part in self.used]
        for part, matrix in zip(self.used, matrices, strict=True):
            if part.role not in MAGNITUDES:
                coverage.note_values(table, part.name, matrix.nnz > 0)
        return joined(matrices, self.dense)

    def _as_table(self, rows: Any) -> Table:
        form, names = form_of(rows), [part.name for part in self.parts]
        if isinstance(rows, Table):
            return rows
        if are_dicts(rows):
            return from_records(rows)
        if form == "text" and self.takes_text:
            return as_table({self.used[0].name: rows})
        if form != "text" and not isinstance(rows, NamedMatrix):
            array = (
                rows.toarray()
                if hasattr(rows, "toarray")
                else np.asarray(rows, getattr(rows, "dtype", object))
            )
            if array.ndim == 2 and array.shape[1] == len(names):
                if array.dtype.kind == "f":
                    check_matrix(array, lambda column: f'"{names[column]}"')
                return as_table(dict(zip(names, array.T, strict=True)))
        raise wrong_form(f"a table with the {len(names)} columns {', '.join(names):.200}", rows)

    def state(self) -> dict[str, Any]:
        columns = [
            {**part._asdict(), "encoder": part.encoder and part.encoder.state()} for part in self.parts
        ]
        for column in columns:
            if not column["of_format_1"]:
                del column["of_format_1"]
        return {"kind": self.kind, "columns": columns, "stated": self.stated}

    @classmethod
    def restore(cls, state: dict[str, Any], tokenizer: Tokenizer | None) -> Self:
        parts = []
        for saved in field(state, "columns", list):
            role = field(saved, "role", str)
            encoder: Any = None if role in LEFT_OUT else field(saved, "encoder", dict)
            if role in MAGNITUDES:
                encoder = NumberEncoder.restore(encoder, MAGNITUDES[role])
            elif role == "category":
                encoder = CategoryEncoder.restore(encoder)
            elif role == "text":
                encoder = TextEncoder.restore(encoder, tokenizer)
            elif role not in ROLES:
                raise damaged("role")
            old = "of_format_1" in saved
            parts.append(Part(field(saved, "name", str), role, field(saved, "missing", int), encoder, old))
        if not any(part.encoder for part in parts):
            raise damaged("columns")
        return cls(parts, field(state, "stated", dict))
