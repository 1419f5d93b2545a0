"""Predictions as CSV or JSON Lines."""

from collections.abc import Sequence
from typing import TextIO

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.classify.classifier import Classifier
from maxent.classify.files import training_file
from maxent.data.beside import cell_json, passed_through
from maxent.data.table import Table, name_key
from maxent.data.writers import CsvWriter, inert, inert_column, json_text
from maxent.runtime.blocks import even_slices

_CELLS_AT_ONCE = 1 << 20


class Answers:
    """Writes an answer for each row. A label below `floor` is withheld: empty in CSV, null in JSON."""

    def __init__(
        self, model: Classifier, stream: TextIO, top: int | None, floor: float, as_json: bool
    ) -> None:
        self.model, self.stream, self.floor, self.as_json = model, stream, floor, as_json
        labels = model.classes.tolist()
        self.top = top and min(top, len(labels))
        self.texts = list(map(str, labels))
        self.cells = np.array([*inert_column(self.texts), ""], object)
        self.values, self.keys = list(map(json_text, labels)), [json_text(text) + ": " for text in self.texts]
        self.csv = CsvWriter(stream)
        self.prefix: str | None = None

    def write(self, matrix: Matrix, kept: Table | None) -> None:
        """Answer some encoded rows, beside the table that they came from if that is `kept`."""
        model, n_rows = self.model, matrix.shape[0]
        if self.prefix is None:
            self.prefix = self._free_prefix(list(kept.columns) if kept is not None else [])
        for part in even_slices(n_rows, n_rows * len(self.texts) // _CELLS_AT_ONCE):
            table = None if kept is None else kept.take(np.arange(part.start, part.stop))
            p = model.linear.probabilities(matrix[part])
            if self.model.decision:
                chosen = model.decide(model.linear.scores(matrix[part])) & (p >= self.floor)
            else:
                chosen = np.where(p.max(axis=1) >= self.floor, p.argmax(axis=1), -1)
            if self.as_json:
                self._write_json(p, chosen, table)
            else:
                cells = {} if table is None else passed_through(table)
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
        if self.model.decision and not self.top:
            separator = training_file(self.model).options.label_separator or "|"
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

    def _write_json(self, p: Floats, chosen: Array, table: Table | None) -> None:
        ranking, lines = self._ranking(p), []
        cells = {name: column.mapped(cell_json) for name, column in table.columns.items()} if table else {}
        ranked = np.take_along_axis(p, ranking, axis=1).tolist()
        for row, (numbers, values) in enumerate(zip(ranking.tolist(), ranked, strict=True)):
            if self.model.decision:
                picks = sorted(np.flatnonzero(chosen[row]).tolist(), key=lambda k: -p[row, k])
                label = f"[{', '.join(self.values[k] for k in picks)}]"
            else:
                label = self.values[chosen[row]] if chosen[row] >= 0 else "null"
            pairs = ", ".join([self.keys[k] + repr(value) for k, value in zip(numbers, values, strict=True)])
            kept = (
                ""
                if table is None
                else f', "input": {json_text({name: c[row] for name, c in cells.items()})}'
            )
            lines.append(f'{{"label": {label}, "probabilities": {{{pairs}}}{kept}}}\n')
        self.stream.write("".join(lines))
        self.stream.flush()
