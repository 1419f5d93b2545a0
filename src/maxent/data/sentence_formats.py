"""Telling a file of tagged sentences from the rows that train a classifier."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent.data import conll, token_records
from maxent.data.formats import format_by_name, json_format
from maxent.data.labels import LABEL_NAMES
from maxent.data.options import SENTENCES
from maxent.data.passage import look_like_spans
from maxent.data.source import Source
from maxent.data.table import Table, name_key
from maxent.errors import FileError
from maxent.wording import quoted

_WORD = re.compile(r"(?!__label__|.+[=,;|].|.+:[-+.\d]).*[^\W\d_]")
"""It has a letter, and is no feature such as `w=the` or `age:3`, nor a row of cells."""
_WORD_COLUMN = re.compile(r"(?i)(word|token|form|char)s?")
_SENTENCE_NUMBER = re.compile(r"(?i)sent(ence)?[ _]?(#|id|idx|index|no|num|number)")
_SENTENCE_MARKS = frozenset(".,!。，।")
_SAMPLE, _FEW_COLUMNS = 500, 4
"""With more columns beside the label, a token's row has features that were made for a classifier."""
_LONG_RUN, _FEW_WORDS = 50, 20
"""Runs that are longer on average are no sentences, and fewer different words are a column's levels."""


def sentences_by_name(source: Source) -> str | None:
    name = source.path.name.lower().removesuffix(".gz")
    if name.endswith(".conll"):
        return "conllu" if conll.is_conllu(source) else "conll"
    return "conllu" if name.endswith(".conllu") else None


def tagged_format(source: Source, label: str | None) -> str | None:
    """The format of a training file that holds sentences, or None if it holds rows."""
    stated = source.options.format
    if stated == "conll" and not label and conll.is_conllu(source):
        problem = "these are CoNLL-U's columns, whose last is no tag. Pass --format conllu, or --label."
        raise FileError(source.name, problem)
    if stated in SENTENCES:
        return stated
    if not stated and (named := sentences_by_name(source)):
        return named
    known = stated or format_by_name(source)
    known = known or json_format(source)
    if known == "jsonl" or known == format_by_name(source) == "parquet":
        return "tokens" if _are_tagged(source, token_records.first_records(source), label, known) else None
    if stated or known not in (None, "tsv") or source.options.misfits("conll"):
        return None
    if not any(line.isspace() or line.startswith(("#", conll.DOCSTART)) for line in source.head):
        return None
    return "conllu" if conll.is_conllu(source) else "conll" if _has_tagged_columns(source, label) else None


def refuse_sentences(source: Source, table: Table, label: str, inputs: Sequence[str]) -> None:
    """Refuse a table that holds tagged sentences in a form that no tagger reads."""
    format, first = source.options.format, np.arange(min(len(table), _SAMPLE))

    def cells(name: str) -> list[Any]:
        codes, values = table.columns[name].take(first).distinct
        return [list(value) if isinstance(value := values[code], tuple) else value for code in codes]

    remedy = f"To classify each row, pass --format {format}."
    tags = cells(label)
    if any(isinstance(tag, list) for tag in tags):
        names = [label, *inputs]
        rows = zip(*map(cells, names), strict=True) if format == "json" else ()
        if _are_tagged(source, [dict(zip(names, row, strict=True)) for row in rows], label, None):
            raise FileError(source.name, f"{token_records.AS_LINES} {remedy}")
        return
    if len(inputs) > _FEW_COLUMNS:
        return
    numbered = any(_SENTENCE_NUMBER.fullmatch(name) for name in table.columns)
    spans = look_like_spans(filter(None, tags))
    for name in inputs:
        named = _WORD_COLUMN.fullmatch(name)
        if not (named or spans or not table.has_header):
            continue
        words = [word for word in cells(name) if word and isinstance(word, str)]
        marks = sum(word in _SENTENCE_MARKS for word in words)
        running = len(set(words)) >= _FEW_WORDS and marks > max(1, len(words) / 50)
        if words and _are_words(words) and (running or (named and (numbered or spans))):
            problem = f"each row seems to be one token of a sentence, in {quoted(name)}. A tagger needs"
            needs = "a .conll file: a word, a tab and a tag a line, and an empty line after each sentence."
            raise FileError(source.name, f"{problem} {needs} {remedy}")


def _has_tagged_columns(source: Source, label: str | None) -> bool:
    """Runs of lines, each a word and its tag, are sentences if they mark spans or end in punctuation."""
    layout = conll.LineForm.of(source.head)
    runs = conll.first_sentences(source, layout)
    n_lines = sum(map(len, runs))
    runs = [kept for run in runs if (kept := [row for row in run if len(row) == layout.width])]
    rows = [row for run in runs for row in run]
    if layout.width < 2 or len(rows) < 0.75 * n_lines or len(rows) <= 1.5 * len(runs):
        return False
    if any(line.startswith(conll.DOCSTART) for line in source.head):
        return True
    if not any(map(str.isspace, source.head)):
        return False
    columns = list(zip(*rows, strict=True))
    if look_like_spans(columns[0]):  # with more columns, they are events
        return layout.width == 2 and _are_words(columns[1])
    if any(map(look_like_spans, columns[1:])):
        return any(map(_are_words, columns[:2]))
    words, tags = columns[0], columns[-1]
    has_header = (label and not label.isdigit()) or any(name_key(cell) in LABEL_NAMES for cell in rows[0])
    if has_header or not _are_words(words) or len(set(words)) <= len(set(tags)) or "=" in tags[0]:
        return False
    if len(runs) < 2 or 2 * sum(len({row[-1] for row in run}) > 1 for run in runs) <= len(runs):
        return False
    if 2 * sum(not any(map(str.isalnum, run[-1][0])) for run in runs) > len(runs):
        return True
    if len(runs) < 3 or len(rows) > _LONG_RUN * len(runs) or len(set(words)) < min(_FEW_WORDS, len(rows) / 3):
        return False
    other = "tsv" if layout.tabs else "events"
    problem = "the empty lines may end sentences to tag, or may only part rows to classify."
    raise FileError(source.name, f"{problem} Pass --format conll or --format {other}.")


def _are_words(cells: Sequence[str]) -> bool:
    words = sum(bool(_WORD.match(cell)) and " " not in cell for cell in cells)
    return 2 * words >= len(cells)


def _are_tagged(
    source: Source, records: Sequence[token_records.Record], label: str | None, rows: str | None
) -> bool:
    """Tags are as many as the tokens. Unlike a row's several labels, they repeat or mark spans.

    Records that could be either are refused, if there is a format of `rows` to offer.
    """
    keys = list(dict.fromkeys(key for record in records for key in record))
    named = [key for key in keys if name_key(key) in ([name_key(label)] if label else LABEL_NAMES)]
    named = [key for key in named if name_key(key) in LABEL_NAMES[:2]] or named
    tokens = token_records.token_key(records, named)
    if not tokens or (label and not named):
        return False
    for key in named or token_records.tag_keys(records, [tokens]):
        lists = [(record.get(tokens), record.get(key)) for record in records]
        pairs = [(a, b) for a, b in lists if isinstance(a, list) and isinstance(b, list) and (a or b)]
        equal = [tags for words, tags in pairs if len(words) == len(tags)]
        if look_like_spans(tag for _, tags in pairs for tag in tags):
            return True
        if 2 * len(equal) < len(pairs) or not any(tags[1:] for tags in equal):
            continue
        if not all(type(tag) in (str, int) for tags in equal for tag in tags):
            continue
        only_tags = name_key(key) == "tags" or name_key(key) not in LABEL_NAMES
        if any(len(set(tags)) < len(tags) for tags in equal) or (only_tags and len(equal) == len(pairs)):
            return True
        if rows and not source.options.format and len(pairs) - len(equal) <= max(1, len(pairs) // 10):
            problem = f"{quoted(key)} may hold a tag for each of {quoted(tokens)}, or a row's several labels."
            raise FileError(source.name, f"{problem} Pass --format tokens or --format {rows}.")
    return False
