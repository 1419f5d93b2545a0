"""Telling a file's format from its name, and from its first lines where the name does not say."""

import re
from collections.abc import Collection

from maxent.data.delimited import find_dialect
from maxent.data.documents import FASTTEXT_LABEL, visible_files
from maxent.data.source import Source
from maxent.errors import FileError, NoRows
from maxent.options import number_or_word

_SUFFIXES: dict[str, str] = {
    ".csv": "csv",
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    ".events": "events",
    ".arff": "arff",
}
_JSON_OBJECT = re.compile(r'\s*\{\s*("|\}|$)')
_JSON_ARRAY = re.compile(r"\s*\[\s*(\{|\]?\s*$)")
_WRAPPER = re.compile(r'":\s*\[\s*\{|^\s*\{\s*"[^"]*":\s*(\[|\{\s*"[0-9]+")')
"""An object that may hold the rows: as an array of objects, or as columns."""
_EVENT = re.compile(r'\s*[^\s,;|"]++(?: +[^\s,;|"=]++)*? +[^\s=]+=')
"""A label, any plain names, and then `name=value`. The values may hold any separator."""


def format_by_name(source: Source) -> str | None:
    if not source.is_stdin and source.path.is_dir():
        first = next((file for file in visible_files(source.path) if file.name[0] != "_"), source.path)
        return "parquet" if _SUFFIXES.get(first.suffix.lower()) == "parquet" else "folder"
    suffix = "." + source.path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix == ".json":
        return json_format(source) or "json"
    return _SUFFIXES.get(suffix) if "." in source.path.name else None


def json_format(source: Source) -> str | None:
    """The kind of JSON that the first line opens, if any."""
    first = next((line for line in source.head if line.strip()), "")
    if _JSON_OBJECT.match(first):
        alone = not source.is_stdin and sum(not line.isspace() for line in source.head) == 1
        wraps = alone and _WRAPPER.search(first)
        return "jsonl" if first.rstrip().endswith("}") and not wraps else "json"
    return "json" if _JSON_ARRAY.match(first) else None


def _is_pair(token: str) -> bool:
    name, _, value = token.rpartition(":")
    return bool(name) and not isinstance(number_or_word(value), str)


def format_by_content(source: Source, names: Collection[str]) -> str:
    options = source.options
    lines = [line for line in source.head if line.strip()]
    if not lines:
        raise NoRows(source.name)
    if format := json_format(source):
        return format
    if next((line for line in lines if line[0] != "%"), "").lower().startswith("@relation"):
        return "arff"
    if options.separator:
        return "csv"
    if 2 * sum(bool(FASTTEXT_LABEL.search(line)) for line in lines[:100]) > len(lines[:100]):
        return "fasttext"
    if options.label_position or options.real_values is not None:
        return "events"
    features = [line.partition("#")[0].split()[1:] for line in lines[:100] if not line.startswith("#")]
    pairs = [_is_pair(token) for tokens in features for token in tokens]
    if pairs and sum(pairs) >= 0.75 * len(pairs):  # the reader names the line of any token that is not a pair
        return "libsvm"
    dialect, share = find_dialect(source, names)
    featured = sum(bool(_EVENT.match(line)) for line in lines) > 0.9 * len(lines)
    if featured and dialect.separator != "\t" and not dialect.names_a_column(source, names):
        return "events"
    if share >= 0.75 or (share and dialect.names_a_column(source, names)):
        return "tsv" if dialect.separator == "\t" else "csv"
    if sum(dialect.separator in line for line in lines) > 0.9 * len(lines) and dialect.separator != "\t":
        problem = "this could be a table with uneven rows, or events. Pass --format csv or --format events."
        raise FileError(source.name, problem)
    return "events"
