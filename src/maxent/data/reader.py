"""The way in: open a file in any format, and get its rows whole or in batches."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from maxent.data import binary, documents, records
from maxent.data.delimited import read_delimited
from maxent.data.formats import format_by_content, format_by_name
from maxent.data.options import SPARSE, Format, ReadOptions
from maxent.data.rows import SparseRows, Table
from maxent.data.source import FileName, Source
from maxent.errors import FileError

BATCH_SIZE = 1 << 21
"""Characters in a batch: enough to keep the threads busy, and little beside the model's own memory."""


def with_format(source: Source, options: ReadOptions, format: Format) -> ReadOptions:
    """`options` for a file whose format is settled. One that has no meaning there is refused."""
    if misfits := options.misfits(format):
        flag = "--" + misfits[0].replace("_", "-")
        raise FileError(source.name, f"{flag} does not apply to {format}. For another format, pass --format.")
    return replace(options, format=format)


def settle(source: Source, options: ReadOptions, names: Collection[str] = ()) -> ReadOptions:
    """`options` with the format that the user, the file's name or its content gives."""
    format = options.format or format_by_name(source) or format_by_content(source, options, names)
    return with_format(source, options, format)


def batches(
    source: Source,
    options: ReadOptions,
    names: Collection[str] = (),
    *,
    known_labels: Collection[str] = (),
    predicting: bool = False,
) -> Iterator[Table | SparseRows]:
    """The rows of a source whose format is settled. `names` are those a header is likely to hold.

    When `predicting`, labels are optional, and a blank line typed or piped in is a row.
    """
    keep_blank = predicting and source.is_stdin
    match options.format:
        case "csv" | "tsv":
            return read_delimited(source, options, names)
        case "jsonl":
            return records.read_json_lines(source)
        case "json":
            return records.read_json_array(source)
        case "parquet":
            return binary.read_parquet(source)
        case "xlsx":
            return binary.read_worksheet(source, options, names)
        case "folder":
            return documents.read_folder(source)
        case "fasttext":
            return documents.read_fasttext(source, keep_blank)
        case "lines":
            return documents.read_lines(source)
    from maxent.data.sparse import read_sparse  # tables need no compiled code

    return read_sparse(source, options, known_labels, predicting, keep_blank)


def read_tables(
    path: FileName,
    options: ReadOptions | None = None,
    names: Collection[str] = (),
    batch_size: int | None = BATCH_SIZE,
) -> Iterator[Table]:
    """A file's rows as tables of about `batch_size` characters each."""
    options = options or ReadOptions()
    with Source(path, options.encoding, batch_size) as source:
        yield from _tables(source, options, names)


def _tables(source: Source, options: ReadOptions, names: Collection[str]) -> Iterator[Table]:
    options = settle(source, options, names)
    if options.format in SPARSE:
        problem = f"this looks like {options.format}, not a table. If it is one, pass --format csv."
        raise FileError(source.name, problem)
    for table in batches(source, options, names):
        assert isinstance(table, Table)
        yield table


def read_table(path: FileName, options: ReadOptions | None = None, names: Collection[str] = ()) -> Table:
    """A whole file as one table, which has at least one row."""
    options = options or ReadOptions()
    with Source(path, options.encoding) as source:
        return whole_table(source, options, names)


def whole_table(source: Source, options: ReadOptions, names: Collection[str]) -> Table:
    """As `read_table`, for a source whose start has been looked at."""
    for table in _tables(source, options, names):
        if len(table):
            return table
    raise FileError(source.name, "there are no rows.")
