"""Telling a file's format from its name, and from its first lines where the name does not say."""

import re
from collections.abc import Collection

from maxent.data.delimited import find_dialect
from maxent.data.documents import FASTTEXT_LABEL
from maxent.data.options import Format, ReadOptions
from maxent.data.source import Source
from maxent.errors import FileError

_SUFFIXES: dict[str, Format] = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    ".events": "events",
}
_JSON_OBJECT = re.compile(r'\s*\{\s*("|\}|$)')
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\]?\s*$)")
_PAIR = re.compile(r"\S+:[-+]?\.?\d[-+.\deE]*")


def format_by_name(source: Source) -> Format | None:
    if not source.is_stdin and source.path.is_dir():
        return "folder"
    suffix = "." + source.path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix == ".json":
        return json_format(source) or "json"
    return _SUFFIXES.get(suffix) if "." in source.path.name else None


def json_format(source: Source) -> Format | None:
    """The kind of JSON that the first line opens, if any."""
    first = next((line for line in source.head if line.strip()), "")
    return "jsonl" if _JSON_OBJECT.match(first) else "json" if _JSON_ARRAY.match(first) else None


def format_by_content(source: Source, options: ReadOptions, names: Collection[str]) -> Format:
    lines = [line for line in source.head if line.strip()]
    if not lines:
        raise FileError(source.name, "there are no rows.")
    if format := json_format(source):
        return format
    if options.separator:
        return "csv"
    if 2 * sum(bool(FASTTEXT_LABEL.search(line)) for line in lines[:100]) > len(lines[:100]):
        return "fasttext"
    if options.label_position or options.real_values is not None:
        return "events"
    features = [line.split(" #")[0].split()[1:] for line in lines[:100] if not line.startswith("#")]
    pairs = [bool(_PAIR.fullmatch(token)) for tokens in features for token in tokens]
    if pairs and sum(pairs) >= 0.75 * len(pairs):  # the reader names the line of any token that is not a pair
        return "libsvm"
    dialect, share = find_dialect(source, options, names)
    if share >= 0.75 or (share and dialect.names_a_column(source, names)):
        return "tsv" if dialect.separator == "\t" else "csv"
    if sum(dialect.separator in line for line in lines) > 0.9 * len(lines) and dialect.separator != "\t":
        problem = "this could be a table with uneven rows, or events. Pass --format csv or --format events."
        raise FileError(source.name, problem)
    return "events"
