"""Noticing that a model is blind to a column, or to whole rows, which changes its answers in silence."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from maxent.data.levels import trimmed
from maxent.data.table import Table
from maxent.errors import warn
from maxent.wording import listed, quoted


class Coverage:
    """Takes notes on any number of batches, and warns on leaving of what held in all of them."""

    def __init__(self, source: str = "") -> None:
        self._source = source
        self._present: dict[str, bool] = {}
        self._strangers: dict[str | None, str | None] = {}
        """For each column, or for whole rows: an unknown value, or None once some value is known."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error:
            return
        if absent := [name for name, present in self._present.items() if not present]:
            warn(self._source, f"no row has {listed(absent)}, which was read as missing.")
        for name, value in self._strangers.items():
            if value is not None and name is None:
                warn(self._source, "no row holds a word or feature that the model knows.")
            elif value is not None and name is not None:
                problem = (
                    f"the model knows none of the values in column {quoted(name)}, such as {quoted(value)}"
                )
                warn(self._source, f"{problem}, so the column counted for nothing.")

    def note_columns(self, table: Table, wanted: Iterable[str]) -> None:
        for name in wanted if len(table) else ():
            self._present[name] = self._present.get(name, False) or name in table.columns

    def note_values(self, table: Table, name: str, any_known: bool) -> None:
        column = table.columns[name]
        if any_known:
            self._strangers[name] = None
        elif name not in self._strangers and len(filled := np.flatnonzero(~column.is_blank())):
            self._strangers[name] = trimmed(column.value(filled[0]))

    def note_rows(self, any_known: bool) -> None:
        self._strangers[None] = None if any_known else self._strangers.get(None, "")
