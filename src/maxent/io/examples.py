"""A training file as inputs and labels, and the record of how it was read."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self, TypeAlias

from maxent.core.arrays import NamedMatrix
from maxent.io import documents
from maxent.io.errors import FileError, quoted
from maxent.io.labels import LABEL_NAMES, Label, distinct, label_column, parse_labels, report_lookalikes
from maxent.io.numbers import with_decimal_points
from maxent.io.options import ReadOptions
from maxent.io.reader import batches, settle
from maxent.io.rows import ListCell, Origin, SparseRows, Table
from maxent.io.source import FileName, Source

Inputs: TypeAlias = dict[str, list[str]] | NamedMatrix


@dataclass(frozen=True)
class Layout:
    """How a training file was read. It is saved with the model, so that new files are read the same way.

    `columns` are all of a table's, in order; `inputs` are those the model needs; and the cells of the
    `verbatim` ones are never numbers. All are empty for event and LIBSVM files.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    label: str | None = None
    columns: Sequence[str] = ()
    inputs: Sequence[str] = ()
    verbatim: Sequence[str] = ()
    has_header: bool = True

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "options": self.options.given()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        try:
            layout = cls(**{**saved, "options": ReadOptions(**saved["options"])})
            names = [layout.label or "", *layout.columns, *layout.inputs, *layout.verbatim]
            if all(isinstance(name, str) for name in names):
                return layout
        except (KeyError, TypeError):
            pass
        raise ValueError("The model's record of its training file is damaged.")


@dataclass(frozen=True)
class Examples:
    """Rows to train on, score or predict. `table` has their cells as typed, if they came from a table."""

    inputs: Inputs
    labels: list[Label | None]
    origin: Origin
    table: Table | None = None
    unlabelled: int = 0

    def __len__(self) -> int:
        return len(self.origin)

    def labelled(self) -> "Examples":
        """Without the rows that have no label, which are counted in `unlabelled`."""
        rows = [row for row, label in enumerate(self.labels) if label is not None]
        if len(rows) == len(self):
            return self
        inputs: Inputs
        if isinstance(self.inputs, NamedMatrix):
            inputs = NamedMatrix(self.inputs.matrix[rows], self.inputs.names)
        else:
            inputs = {name: [cells[row] for row in rows] for name, cells in self.inputs.items()}
        return Examples(
            inputs, [self.labels[row] for row in rows], self.origin.take(rows), None, len(self) - len(rows)
        )


def sparse_examples(rows: SparseRows, options: ReadOptions, multilabel: bool = False) -> Examples:
    labels = parse_labels(rows.labels, None)
    if options.format == "libsvm" and (multilabel or any(isinstance(label, list) for label in labels)):
        labels = [
            label or [] for label in labels
        ]  # in multi-label LIBSVM, that is how "none apply" is written
    return Examples(rows.features, labels, rows.origin)


def input_columns(table: Table, decimal: str | None, verbatim: Collection[str]) -> dict[str, list[str]]:
    """The table's cells as a model takes them: trimmed, and with decimal points."""
    columns = with_decimal_points(table, decimal, verbatim)
    return {name: list(map(str.strip, cells)) for name, cells in columns.items()}


def spread_vectors(table: Table, names: Collection[str]) -> Table:
    """Give each place in the lists of these columns a column of its own: `name[0]`, `name[1]`, ..."""
    columns = {}
    for name, cells in table.columns.items():
        if name not in names:
            columns[name] = cells
            continue
        vectors = [cell.items if isinstance(cell, ListCell) else [cell] if cell else [] for cell in cells]
        length = next((len(vector) for vector in vectors if vector), 0)
        for row, vector in enumerate(vectors):
            if len(vector) not in (0, length):
                problem = f"{quoted(name)} has {len(vector)} numbers here and {length} above."
                raise FileError(table.origin.place(row), f"{problem} If they are tokens, train with --text.")
        for index in range(length):
            columns[f"{name}[{index}]"] = [vector[index] if vector else "" for vector in vectors]
    return replace(table, columns=columns)


def read_examples(
    path: FileName,
    options: ReadOptions | None = None,
    label: str | None = None,
    verbatim: Collection[str] = (),
    ignore: Collection[str] = (),
) -> tuple[Examples, Layout]:
    """Read a whole training file, leaving out rows with no label.

    `verbatim` names the columns that the user declared to be text or categories.
    """
    options = options or ReadOptions()
    names = [*([label] if label else LABEL_NAMES), *verbatim, *ignore, documents.TEXT]
    with Source(path, options.encoding) as source:
        settled = settle(source, options, names)
        if settled.format == "events":
            from maxent.io.sparse import check_events

            check_events(source, options)
        rows = next(batches(source, settled, names), None)
    if not rows:
        raise FileError(source.name, "there are no rows.")
    if isinstance(rows, Table):
        examples, layout = _table_examples(rows, settled, label, verbatim, ignore)
    elif label or verbatim or ignore:
        problem = f"read as {settled.format}, it has no columns to name. If it is a table, pass --format csv."
        raise FileError(source.name, problem)
    else:
        examples, layout = sparse_examples(rows, settled), Layout(settled)
    examples = examples.labelled()
    if not examples:
        raise FileError(source.name, "no row has a label.")
    if any(isinstance(label, list) for label in examples.labels):
        examples = replace(examples, labels=[[y] if isinstance(y, str) else y for y in examples.labels])
    report_lookalikes(source.name, distinct(examples.labels))
    return examples, layout


def _table_examples(
    table: Table, options: ReadOptions, label: str | None, verbatim: Collection[str], ignore: Collection[str]
) -> tuple[Examples, Layout]:
    if options.format == "lines":
        raise FileError(table.origin.file, "plain lines have no labels to train on. Pass another --format.")
    verbatim = [table.require(name, "--text or --category") for name in verbatim]
    ignore = [table.require(name, "--ignore") for name in ignore]
    if options.format == "folder":
        ignore.append(documents.FILE)
    label = table.require(label, "--label") if label else label_column(table, [*verbatim, *ignore])
    if label in (*verbatim, *ignore):
        raise FileError(table.origin.file, f"{quoted(label)} is the label, so it can have no other role.")
    columns = {name: cells for name, cells in table.columns.items() if name != label and name not in ignore}
    if not columns:
        problem = f"there is no column beside the label. If its cells are not split by {options.format}'s"
        raise FileError(table.origin.file, f"{problem} usual separator, pass --separator.")
    firsts = {name: next(filter(None, cells), "") for name, cells in columns.items() if name not in verbatim}
    vectors = [name for name, cell in firsts.items() if isinstance(cell, ListCell) and cell.numeric]
    inputs = input_columns(
        spread_vectors(replace(table, columns=columns), vectors), options.decimal, verbatim
    )
    labels = parse_labels(table.columns[label], options.label_separator)
    layout = Layout(options, label, list(table.columns), list(inputs), verbatim, table.has_header)
    return Examples(inputs, labels, table.origin, table), layout
