"""Reading another file the way a model's training file was read, with columns matched by name."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from maxent.batch import Batch
from maxent.data import documents
from maxent.data.column import Column
from maxent.data.delimited import find_dialect
from maxent.data.formats import format_by_content, format_by_name, json_format
from maxent.data.grid import SumRow, names_over_numbers, row_naming
from maxent.data.labels import LABEL_NAMES, label_column, which_label
from maxent.data.options import DELIMITED, DOCUMENTS, GRIDS, SPARSE, ReadOptions
from maxent.data.patterns import folder_keys
from maxent.data.reader import settle, tables
from maxent.data.source import FileName, Source
from maxent.data.table import Table, name_key
from maxent.data.training_file import TrainingFile, as_batch
from maxent.errors import FileError, warn
from maxent.wording import counted, listed, quoted


@dataclass(frozen=True)
class Matcher:
    """Reads files like `training`. Unless `predicting`, they must have labels."""

    training: TrainingFile
    known_labels: Collection[str]
    options: ReadOptions
    label: str | None = None
    """The column of labels, if the user names one."""
    weight: str | None = None
    needs_weight: bool = True
    """Otherwise a file that lacks that column has rows of equal weight."""
    predicting: bool = False
    more_training: bool = False
    """Whether the rows are to be trained on, so that a column which the first file lacks matters."""

    def read(self, path: FileName, batch_size: int | None) -> Iterator[tuple[Batch, Table | None]]:
        """Batches that hold the training file's inputs, each with the table that it was cut from."""
        training, names = self.training, self._names()
        with Source(path, self.options, batch_size, training.options) as source:
            known = self.options.format or format_by_name(source)
            format = settle(source, names, known or self._format(source, names))
            if format in SPARSE and (training.inputs or self.label or self.weight):
                needs = listed(training.inputs or filter(None, [self.label, self.weight]))
                raise FileError(
                    source.name, f"the columns {needs} are needed, but this is {format}. See --format."
                )
            meanings = training.options.only("label_separator", "label_position", "real_values")
            source.options = source.options.over(meanings.suited_to(format))
            if format in SPARSE:
                from maxent.data.sparse import check_events, read_sparse  # tables need no compiled code

                if self.more_training and format == "events":
                    check_events(source, self.options)
                yield from (
                    (batch, None) for batch in read_sparse(source, self.known_labels, self.predicting)
                )
                return
            if self.more_training and not training.inputs:
                raise FileError(source.name, f"this is {format}, but the first file has no columns.")
            if format in DELIMITED and not training.has_header and not self._has_names(source, names):
                source.options = source.options.over(ReadOptions(header=False))
            needed = {*training.inputs, self.label or training.label, self.weight}
            source.keys = {k: v for k, v in folder_keys(source.path).items() if k in needed} | source.keys
            sums = SumRow()
            for table in tables(source, names, keep_blank=self.predicting and source.is_stdin):
                batch = self._matched(source, table)
                if format in GRIDS and not self.predicting:
                    sums.add(table, batch.targets)
                yield batch, table
            sums.refuse()

    def _names(self) -> list[str]:
        training = self.training
        names = [
            *filter(None, [self.label or training.label]),
            *(n.partition("[")[0] for n in training.inputs),
        ]
        plain = not (training.has_header and training.label) or training.options.format in DOCUMENTS
        return [*names, *LABEL_NAMES, documents.TEXT] if plain else names

    def _has_names(self, source: Source, names: list[str]) -> bool:
        """Whether a file starts with a header, though the training file had none."""
        rows = [row for _, row in find_dialect(source, names)[0].sample(source)]
        if not rows or any(cell.strip() in self.known_labels for cell in rows[0]):
            return False
        return row_naming(rows[:1], names) is not None or names_over_numbers(rows)

    def _format(self, source: Source, names: list[str]) -> str:
        """The format of a file whose name gives none: the training file's, unless it clearly is not."""
        trained = self.training.options.format
        if not self.training.inputs:
            if trained in SPARSE or not any(map(str.strip, source.head)):
                return trained or "events"
            return found if (found := format_by_content(source, names)) in ("libsvm", "jsonl") else "events"
        if self.predicting and len(self.training.inputs) == 1:
            return self._one_column_format(source, names)
        if trained == "fasttext":
            return trained
        return "csv" if (found := format_by_content(source, names)) in SPARSE else found

    def _one_column_format(self, source: Source, names: list[str]) -> str:
        """Plain lines, unless the start of the file names the model's column or holds its labels."""
        training, first = self.training, next((line for line in source.head if line.strip()), "")
        (wanted,) = training.inputs
        if (format := json_format(source)) == "json" and f'"{wanted}"' in "".join(source.head[:50]):
            return format
        with suppress(ValueError, RecursionError):
            outer = (
                {name_key(key.partition(".")[0]) for key in json.loads(first)} if format == "jsonl" else ()
            )
            if name_key(wanted.partition(".")[0]) in outer:
                return "jsonl"
        if training.options.format == "fasttext" or documents.FASTTEXT_LABEL.search(first):
            return "fasttext"
        dialect, share = find_dialect(source, names)
        rows, table = (
            [row for _, row in dialect.sample(source)],
            "tsv" if dialect.separator == "\t" else "csv",
        )
        top = row_naming(rows, [wanted] if training.has_header else names)
        if top == 0 and len(rows[0]) == 1:
            warn(
                source.name,
                f"the first line, {quoted(rows[0][0])}, is a header. If not, pass --format lines.",
            )
            return table
        if top is not None and len(rows[top]) > 1 and ((training.has_header and top == 0) or share >= 0.75):
            return table
        if not training.has_header and training.label in training.columns and share >= 0.75:
            place, width = training.columns.index(training.label), len(training.columns)
            if any(len(row) == width and row[place].strip() in self.known_labels for row in rows[:20]):
                return table
        return table if self.options.header is not None or self.options.skip is not None else "lines"

    def _matched(self, source: Source, table: Table) -> Batch:
        training, own = self.training, table
        if source.options.format in DOCUMENTS:
            if len(training.inputs) != 1:
                needs = (
                    f"the columns {listed(training.inputs)}" if training.inputs else "events or LIBSVM lines"
                )
                raise FileError(source.name, f"the model needs {needs}, not one text a row.")
            inputs = table.select({training.inputs[0]: documents.TEXT})
        else:
            if training.columns and not (table.has_header and training.has_header):
                table = self._by_position(table)
            inputs = table.matched(training.inputs or table.columns)
        missing = [name for name in training.inputs if name not in inputs.columns]
        if missing and not (table.of_records and (inputs.columns or not table.columns)):
            needs = "the first file has" if self.more_training else "the model needs"
            problem = f"{needs} {listed(missing)}, but the columns are {listed(own.columns)}."
            lone = self.predicting and len(training.inputs) == 1
            raise FileError(source.name, problem + " For one text a line, pass --format lines." * lone)
        if self.predicting:
            if len(inputs.columns) > 1 and len(empty := inputs.rows_where(Column.is_missing)):
                rows = f"{counted(len(empty), 'row')}, from {table.origin.where(empty[0])}"
                warn(source.name, f"there is no value at all in {rows}. Each row still gets an answer.")
            return as_batch(source, table, inputs, None, None)
        weighted = self.weight and (self.needs_weight or table.find(self.weight))
        weight = self._named(own, table, self.weight, "--weight") if self.weight and weighted else None
        label = (
            self._named(own, table, self.label, "--label")
            if self.label
            else self._label(table, source.options.format in DOCUMENTS)
        )
        if self.more_training and training.inputs:
            expected = set(map(name_key, [*training.columns, *table.unnamed, label or ""]))
            if (
                surplus := [name for name in table.columns if name_key(name) not in expected]
            ) and table.of_records:
                inputs = table.matched([*training.inputs, *surplus])
            elif surplus and source.options.format not in DOCUMENTS:
                warn(source.name, f"left out {listed(surplus)}, since the first file has no such column.")
        return as_batch(source, table, inputs, label, weight)

    def _named(self, own: Table, table: Table, name: str, flag: str) -> str:
        """The name in `table` of a column that the user named in the file's `own` terms, or training's."""
        if found := own.find(name):
            return next(name for name, column in table.columns.items() if column is own.columns[found])
        return table.require(name, flag)

    def _label(self, table: Table, documents_only: bool) -> str | None:
        """The training file's label column, or else the one that this file has in its place."""
        training = self.training
        if column := table.find(documents.LABEL if documents_only else training.label or "\0"):
            return column
        if self.more_training and table.of_records:
            return None
        known = set(map(name_key, [*training.columns, *training.inputs]))
        inputs = [name for name in table.columns if name_key(name) in known]
        if len(inputs) == len(table.columns):
            such = f", such as {quoted(training.label)}" if training.label else ""
            raise table.origin.refusal(f"there is no column of labels{such}.")
        if not (column := label_column(table, inputs, [*table.unnamed, self.weight or ""])):
            raise which_label(table)
        if training.label and name_key(column) not in LABEL_NAMES:
            warn(
                table.origin.name,
                f"there is no column {quoted(training.label)}, so {quoted(column)} is the label.",
            )
        return column

    def _by_position(self, table: Table) -> Table:
        """Where either file has no header, columns come in training's order, with or without the label."""
        training, own = self.training, list(table.columns)
        unlabelled = [name for name in training.columns if name != training.label]
        orders = [
            list(training.columns),
            unlabelled,
            [name for name in unlabelled if name != training.weight],
        ]
        if not training.label or self.label:
            labels = (
                [table.require(self.label, "--label")]
                if self.label
                else list(filter(None, map(table.find, LABEL_NAMES)))
            )
            if len(labels) == 1:
                place = own.index(labels[0])
                orders[0] = [*unlabelled[:place], "label", *unlabelled[place:]]
        for names in orders:
            if len(names) == len(own):
                if training.has_header:
                    warn(
                        table.origin.name,
                        f"there is no header, so the columns are taken to be {listed(names)}.",
                    )
                return table.select(dict(zip(names, own, strict=True)))
        problem = f"{counted(len(own), 'column')} cannot be matched by position to the training file's"
        raise table.origin.refusal(f"{problem} {len(training.columns)}. Give both files a header.")
