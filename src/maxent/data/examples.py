"""A training file as inputs and labels, and the record of how it was read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self, TypeAlias

from maxent.arrays import NamedMatrix
from maxent.data import documents
from maxent.data.cells import ListCell
from maxent.data.labels import LABEL_NAMES, Label, distinct, label_column, parse_labels, report_lookalikes
from maxent.data.numbers import holds_numbers, with_decimal_points
from maxent.data.options import DOCUMENTS, ReadOptions
from maxent.data.reader import batches, settle
from maxent.data.rows import Origin, SparseRows, Table
from maxent.data.source import FileName, Source
from maxent.errors import FileError
from maxent.wording import quoted

Inputs: TypeAlias = dict[str, list[str]] | NamedMatrix


@dataclass(frozen=True)
class Layout:
    """How a training file was read. It is saved with the model, so that new files are read the same way.

    `columns` are all of a table's, in order, and `inputs` are those that the model needs. `roles` has what
    is known of them: "number", "category" or "text". All are empty for event and LIBSVM files.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    label: str | None = None
    columns: Sequence[str] = ()
    inputs: Sequence[str] = ()
    roles: dict[str, str] = field(default_factory=dict)
    has_header: bool = True

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "options": self.options.given()}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        try:
            layout = cls(**{**saved, "options": ReadOptions(**saved["options"])})
            names = [layout.label or "", *layout.columns, *layout.inputs, *layout.roles.values()]
            if all(isinstance(name, str) for name in names):
                return layout
        except (KeyError, TypeError, AttributeError):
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

    def describe(self, row: int) -> str:
        """One row's inputs, for a person to recognise it by."""
        if isinstance(self.inputs, NamedMatrix):
            cells, names = self.inputs.matrix[[row]], self.inputs.names
            pairs = zip(cells.indices.tolist(), cells.data.tolist(), strict=True)
            return " ".join(names[j] if value == 1 else f"{names[j]}:{value:g}" for j, value in pairs)
        if len(self.inputs) == 1:
            return next(iter(self.inputs.values()))[row]
        return ", ".join(f"{name}={cells[row]}" for name, cells in self.inputs.items())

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


def input_columns(table: Table, decimal: str | None, roles: Mapping[str, str]) -> dict[str, list[str]]:
    """The table's cells as a model takes them: trimmed, and with decimal points in its numbers."""
    numbers = [
        name
        for name, cells in table.columns.items()
        if (roles[name] == "number" if name in roles else holds_numbers(cells))
    ]
    columns = with_decimal_points(table, numbers, decimal)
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
    roles: Mapping[str, str] | None = None,
    batch_size: int | None = None,
) -> tuple[Examples, Layout]:
    """Read a whole training file, or only its first batch, leaving out rows with no label.

    `roles` has what the user said of some columns: "number", "category", "text" or "ignore".
    """
    options, roles = options or ReadOptions(), roles or {}
    names = [*([label] if label else LABEL_NAMES), *roles, documents.TEXT]
    with Source(path, options.encoding, batch_size) as source:
        settled = settle(source, options, names)
        if settled.format == "events":
            from maxent.data.sparse import check_events

            check_events(source, options)
        rows = next(batches(source, settled, names), None)
    if not rows:
        raise FileError(source.name, "there are no rows.")
    if isinstance(rows, Table):
        examples, layout = _table_examples(rows, settled, label, roles)
    elif label or roles:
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
    table: Table, options: ReadOptions, label: str | None, stated: Mapping[str, str]
) -> tuple[Examples, Layout]:
    file = table.origin.file
    if options.format == "lines":
        raise FileError(file, "plain lines have no labels to train on. Pass another --format.")
    roles = {documents.TEXT: "text"} if options.format in DOCUMENTS else {}
    roles |= {documents.FILE: "ignore"} if options.format == "folder" else {}
    roles |= {table.require(name, f"--{role}"): role for name, role in stated.items()}
    columns = {name: cells for name, cells in table.columns.items() if roles.get(name) != "ignore"}
    inputs_named = [name for name in columns if name in roles]
    label = (
        table.require(label, "--label")
        if label
        else label_column(replace(table, columns=columns), inputs_named)
    )
    if label in roles:
        raise FileError(file, f"{quoted(label)} is the label, so it cannot be given to --{roles[label]}.")
    del columns[label]
    if not columns:
        raise FileError(file, "there is no column beside the label to learn from.")
    firsts = {name: next(filter(None, cells), "") for name, cells in columns.items() if name not in roles}
    vectors = [name for name, cell in firsts.items() if isinstance(cell, ListCell) and cell.numeric]
    inputs = input_columns(spread_vectors(replace(table, columns=columns), vectors), options.decimal, roles)
    labels = parse_labels(table.columns[label], options.label_separator)
    roles = {name: role for name, role in roles.items() if name in inputs}
    layout = Layout(options, label, list(table.columns), list(inputs), roles, table.has_header)
    return Examples(inputs, labels, table.origin, table), layout
