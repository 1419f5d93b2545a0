"""Predictions as CSV or JSON Lines."""

from collections.abc import Sequence
from typing import TextIO

import numpy as np

from maxent.arrays import Array, Floats
from maxent.cli.served import Served
from maxent.data.examples import Examples
from maxent.data.rows import Table, name_key
from maxent.data.writers import CsvWriter, inert, inert_column, json_text, passed_through
from maxent.runtime.blocks import even_slices

_CELLS_AT_ONCE = 1 << 20


class Answers:
    """Writes an answer for each row. A label below `floor` is withheld: empty in CSV, null in JSON."""

    def __init__(
        self, served: Served, stream: TextIO, top: int | None, floor: float, keep: bool, as_json: bool
    ) -> None:
        self.served, self.stream, self.floor, self.keep, self.as_json = served, stream, floor, keep, as_json
        labels = served.model.classes.tolist()
        self.top = top and min(top, len(labels))
        self.texts = list(map(str, labels))
        self.cells = np.array([*inert_column(self.texts), ""], object)
        self.values, self.keys = list(map(json_text, labels)), [json_text(text) + ": " for text in self.texts]
        self.csv = CsvWriter(stream)
        self.prefix: str | None = None

    def write(self, examples: Examples) -> None:
        model = self.served.model
        kept = examples.table if self.keep else None
        if self.prefix is None:
            self.prefix = self._free_prefix(list(kept.columns) if kept is not None else [])
        matrix = (
            model.encode(self.served.rows(examples))
            if len(examples)
            else np.empty((0, model.encoder.n_inputs))
        )
        for part in even_slices(len(examples), len(examples) * len(self.texts) // _CELLS_AT_ONCE):
            p = model.linear.probabilities(matrix[part])
            if self.served.multilabel:
                chosen = model.decide(model.linear.scores(matrix[part])) & (p >= self.floor)
            else:
                chosen = np.where(p.max(axis=1) >= self.floor, p.argmax(axis=1), -1)
            if self.as_json:
                self._write_json(p, chosen, kept, part)
            else:
                cells = {} if kept is None else passed_through(kept, part)
                self.csv.write(cells | self._answer_cells(p, chosen))

    def finish(self) -> None:
        """With no rows at all, CSV still gets its header."""
        if self.prefix is None and not self.as_json:
            self.csv.write({name: [] for name in self._names("")})

    def _names(self, prefix: str) -> list[str]:
        ranks = ["", *(f"_{rank}" for rank in range(2, (self.top or 1) + 1))]
        return [f"{prefix}{name}{rank}" for rank in ranks for name in ("label", "probability")]

    def _free_prefix(self, taken: list[str]) -> str:
        prefix = ""
        while set(self._names(prefix)) & set(map(name_key, taken)):
            prefix += "predicted_"
        return prefix

    def _ranking(self, p: Floats) -> Array:
        return np.argsort(-p, axis=1, kind="stable")[:, : self.top]

    def _answer_cells(self, p: Floats, chosen: Array) -> dict[str, Sequence[str]]:
        columns: list[Sequence[str]] = []
        if self.served.multilabel and not self.top:
            separator = self.served.layout.options.label_separator or "|"
            picks = [
                sorted(np.flatnonzero(row).tolist(), key=lambda k: -p[i, k]) for i, row in enumerate(chosen)
            ]
            columns.append([inert(separator.join(self.texts[k] for k in row)) for row in picks])
            columns.append([separator.join(f"{p[i, k]:.6g}" for k in row) for i, row in enumerate(picks)])
        else:
            for numbers in self._ranking(p).T if self.top else [p.argmax(axis=1)]:
                values = p[np.arange(len(p)), numbers]
                columns.append(self.cells[np.where(values >= self.floor, numbers, -1)].tolist())
                columns.append([f"{value:.6g}" for value in values.tolist()])
        return dict(zip(self._names(self.prefix or ""), columns, strict=True))

    def _write_json(self, p: Floats, chosen: Array, table: Table | None, part: slice) -> None:
        ranking, lines = self._ranking(p), []
        ranked = np.take_along_axis(p, ranking, axis=1).tolist()
        for row, (numbers, values) in enumerate(zip(ranking.tolist(), ranked, strict=True)):
            if self.served.multilabel:
                picks = sorted(np.flatnonzero(chosen[row]).tolist(), key=lambda k: -p[row, k])
                label = f"[{', '.join(self.values[k] for k in picks)}]"
            else:
                label = self.values[chosen[row]] if chosen[row] >= 0 else "null"
            pairs = ", ".join([self.keys[k] + repr(value) for k, value in zip(numbers, values, strict=True)])
            kept = ""
            if table is not None:
                cells = {name: column[part.start + row] for name, column in table.columns.items()}
                kept = f', "input": {json_text(cells)}'
            lines.append(f'{{"label": {label}, "probabilities": {{{pairs}}}{kept}}}\n')
        self.stream.write("".join(lines))
        self.stream.flush()
