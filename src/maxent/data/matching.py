"""Reading a new file the way a model's training file was read, with columns matched by name."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from maxent.data import documents
from maxent.data.delimited import find_dialect
from maxent.data.examples import Examples, Layout, input_columns, sparse_examples, spread_vectors
from maxent.data.formats import format_by_content, format_by_name, json_format
from maxent.data.header import names_over_numbers, row_naming
from maxent.data.labels import LABEL_NAMES, distinct, label_column, parse_labels, report_lookalikes
from maxent.data.options import DELIMITED, DOCUMENTS, RECORDS, SPARSE, Format, ReadOptions
from maxent.data.reader import BATCH_SIZE, batches, with_format
from maxent.data.rows import SparseRows, Table, name_key
from maxent.data.source import FileName, Source
from maxent.errors import FileError, warn
from maxent.wording import counted, listed, quoted


def read_like(
    path: FileName,
    layout: Layout,
    known_labels: Collection[str],
    options: ReadOptions | None = None,
    *,
    label: str | None = None,
    predicting: bool = False,
    multilabel: bool = False,
    batch_size: int | None = BATCH_SIZE,
) -> Iterator[Examples]:
    """Batches of a file's rows, with the inputs that `layout` names. `options` overrule the layout's.

    Unless `predicting`, the file must have labels: in the column `label`, or else where training had them.
    """
    options = options or ReadOptions()
    # A title, a sheet's name and a header belong to one file; the rest are habits of whoever wrote it.
    habits = replace(layout.options, format=None, skip=None, sheet=None, header=None)
    names = [*filter(None, [label or layout.label]), *(name.partition("[")[0] for name in layout.inputs)]
    names += (
        [*LABEL_NAMES, documents.TEXT] if not layout.has_header or layout.options.format in DOCUMENTS else []
    )
    with Source(path, options.encoding or habits.encoding, batch_size) as source:
        format = options.format or format_by_name(source)
        if format is None:
            format = _format_like(source, layout, options.over(habits), names, known_labels, predicting)
        if (format in SPARSE) != (not layout.inputs):
            needs = f"the columns {listed(layout.inputs)}" if layout.inputs else "events or LIBSVM lines"
            raise FileError(source.name, f"the model needs {needs}, but this is {format}. See --format.")
        if format != layout.options.format and format_by_name(source):
            habits = replace(habits, separator=None, quotes=None)
        options = with_format(source, options, format).over(habits.suited_to(format))
        if options.header is None and not layout.has_header and format in DELIMITED:
            options = replace(options, header=_has_names(source, options, names, known_labels) and None)
        for index, rows in enumerate(
            batches(source, options, names, known_labels=known_labels, predicting=predicting)
        ):
            if isinstance(rows, SparseRows):
                if label:
                    raise FileError(source.name, f"--label names a column, and {format} has none.")
                yield sparse_examples(rows, options, multilabel)
            else:
                yield _matched(rows, layout, options, label, predicting, first=index == 0)


def read_labelled(
    path: FileName,
    layout: Layout,
    known: Collection[str],
    options: ReadOptions,
    label: str | None,
    multilabel: bool,
) -> Examples:
    """A whole file to score a model on, without the rows that have no label."""
    name = Source(path).name
    whole = list(read_like(path, layout, known, options, label=label, multilabel=multilabel, batch_size=None))
    if not whole or not whole[0]:
        raise FileError(name, "there are no rows.")
    if not (examples := whole[0].labelled()):
        raise FileError(name, "no row has a label.")
    found = distinct(examples.labels)
    if found and found.isdisjoint(known):
        theirs, ours = (listed(sorted(labels), 5) for labels in (found, known))
        raise FileError(name, f"none of its labels ({theirs}) is one of the model's ({ours}).")
    if new := {text.casefold() for text in found.difference(known)}:
        report_lookalikes(name, {text for text in found.union(known) if text.casefold() in new})
    return examples


def _has_names(source: Source, options: ReadOptions, names: list[str], known_labels: Collection[str]) -> bool:
    """Whether a file starts with a header, though the training file had none."""
    rows = [row for _, row in find_dialect(source, options, names)[0].sample(source)]
    if not rows or any(cell.strip() in known_labels for cell in rows[0]):
        return False
    return row_naming(rows[:1], names) is not None or names_over_numbers(rows)


def _format_like(
    source: Source,
    layout: Layout,
    options: ReadOptions,
    names: list[str],
    known: Collection[str],
    predicting: bool,
) -> Format:
    """The format of a file whose name does not give one: the training file's, unless it clearly is not."""
    trained = layout.options.format
    if not layout.inputs:
        if trained in SPARSE or not any(map(str.strip, source.head)):
            return trained or "events"
        return "libsvm" if format_by_content(source, options, names) == "libsvm" else "events"
    if predicting and len(layout.inputs) == 1:
        return _one_column_format(source, layout, options, names, known)
    if trained == "fasttext":
        return trained
    format = format_by_content(source, options, names)
    return "csv" if format in SPARSE else format


def _one_column_format(
    source: Source, layout: Layout, options: ReadOptions, names: list[str], known: Collection[str]
) -> Format:
    """Plain lines, unless the start of the file names the model's column or holds its labels."""
    first = next((line for line in source.head if line.strip()), "")
    (wanted,) = layout.inputs
    if format := json_format(source):
        with suppress(ValueError, RecursionError):
            keys = json.loads(first) if format == "jsonl" else None
            if keys is None or name_key(wanted.partition(".")[0]) in {
                name_key(key.partition(".")[0]) for key in keys
            }:
                return format if keys or f'"{wanted}"' in "".join(source.head[:50]) else "lines"
    if layout.options.format == "fasttext" or documents.FASTTEXT_LABEL.search(first):
        return "fasttext"
    dialect, share = find_dialect(source, options, names)
    rows = [row for _, row in dialect.sample(source)]
    table: Format = "tsv" if dialect.separator == "\t" else "csv"
    top = row_naming(rows, [wanted] if layout.has_header else names)
    if top == 0 and len(rows[0]) == 1:
        warn(source.name, f"the first line, {quoted(rows[0][0])}, is a header. If not, pass --format lines.")
        return table
    if top is not None and len(rows[top]) > 1 and ((layout.has_header and top == 0) or share >= 0.75):
        return table
    if not layout.has_header and layout.label in layout.columns and share >= 0.75:
        position = layout.columns.index(layout.label)
        if any(len(row) == len(layout.columns) and row[position].strip() in known for row in rows[:20]):
            return table
    return table if options.header is not None or options.skip is not None else "lines"


def _matched(
    table: Table, layout: Layout, options: ReadOptions, label: str | None, predicting: bool, first: bool
) -> Examples:
    file, named = table.origin.file, table
    vectors = {name.removesuffix("[0]") for name in layout.inputs if name.endswith("[0]")}
    if options.format in DOCUMENTS:
        if len(layout.inputs) > 1:
            raise FileError(file, f"the model needs the columns {listed(layout.inputs)}, not one text a row.")
        found = {layout.inputs[0]: documents.TEXT}
        label = documents.LABEL
    else:
        if layout.columns and not (table.has_header and layout.has_header):
            named = _by_position(table, layout, label)
        named = spread_vectors(named, [column for name in vectors if (column := named.find(name))])
        found = {name: column for name in layout.inputs if (column := named.find(name))}
    missing = [name for name in layout.inputs if name not in found]
    if missing and not (found and options.format in RECORDS):
        problem = f"the model needs {listed(missing)}, but the columns are {listed(table.columns)}."
        hint = " For one text a line, pass --format lines." if predicting and len(layout.inputs) == 1 else ""
        raise FileError(file, problem + hint)
    if missing and first:
        warn(file, f"the first rows have no {listed(missing)}, which was read as empty.")
    columns = {
        name: named.columns[found[name]] if name in found else [""] * len(table) for name in layout.inputs
    }
    inputs = input_columns(replace(table, columns=columns), options.decimal, layout.roles)
    if predicting:
        return Examples(inputs, [None] * len(table), table.origin, table)
    if label:
        cells = table.columns[table.require(label, "--label")]
    else:
        column = layout.label and named.find(layout.label)
        cells = named.columns[column or _other_label(named, layout, found.values())]
    return Examples(inputs, parse_labels(cells, options.label_separator), table.origin, table)


def _other_label(table: Table, layout: Layout, taken: Collection[str]) -> str:
    """The label column of a file that does not use the training file's name for it."""
    others = {name_key(name) for name in layout.columns}
    taken = [name for name in table.columns if name in taken or name_key(name) in others]
    if len(taken) == len(table.columns):
        problem = (
            f"there is no column of labels{f', such as {quoted(layout.label)}' if layout.label else ''}."
        )
        raise FileError(table.origin.file, problem)
    column = label_column(table, taken)
    if layout.label and name_key(column) not in LABEL_NAMES:
        warn(
            table.origin.file, f"there is no column {quoted(layout.label)}, so {quoted(column)} is the label."
        )
    return column


def _by_position(table: Table, layout: Layout, label: str | None) -> Table:
    """Where either file has no header, columns come in the training file's order, with or without labels."""
    if not layout.label or label:
        labels = (
            [table.require(label, "--label")] if label else list(filter(None, map(table.find, LABEL_NAMES)))
        )
        inputs = [name for name in layout.columns if name != layout.label]
        if len(labels) == 1 and len(inputs) == len(table.columns) - 1:
            inputs.insert(list(table.columns).index(labels[0]), "label")
            layout = replace(layout, columns=inputs)
    for names in (layout.columns, [name for name in layout.columns if name != layout.label]):
        if len(names) == len(table.columns):
            if layout.has_header:
                warn(
                    table.origin.file, f"there is no header, so the columns are taken to be {listed(names)}."
                )
            return replace(table, columns=dict(zip(names, table.columns.values(), strict=True)))
    problem = f"{counted(len(table.columns), 'column')} cannot be matched by position to the training file's"
    raise FileError(table.origin.file, f"{problem} {len(layout.columns)}. Give both files a header.")
