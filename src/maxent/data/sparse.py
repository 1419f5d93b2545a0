"""Event files and LIBSVM files, read into a matrix whose columns are known by name."""

import re
from collections.abc import Collection, Iterator

import numpy as np
import scipy.sparse

from maxent.arrays import Array, NamedMatrix
from maxent.batch import Batch, Origin
from maxent.data.levels import trimmed
from maxent.data.options import ReadOptions
from maxent.data.scan import LABEL_FIRST, LABEL_LAST, NO_LABEL, BadToken, Scan, scan
from maxent.data.source import Source, split_lines
from maxent.errors import FileError, warn
from maxent.kernels.strings import StringTable
from maxent.wording import listed, quoted

_UNKNOWN = "?"
_PADDING = re.compile("(?<![^ \t\r\n])\xa0+|\xa0+(?![^ \t\r\n\xa0])")
"""No-break spaces at either end of a token."""
_POSITIONS = {"none": NO_LABEL, "first": LABEL_FIRST, "last": LABEL_LAST}


class _Scanned:
    """Scanned blocks, with their names and labels numbered."""

    def __init__(self) -> None:
        self.names, self.labels = StringTable(), StringTable()
        self.parts: list[tuple[Array, ...]] = []

    def add(self, first_line: int, block: Scan) -> None:
        columns = self.names.add(block.text, block.starts, block.ends)
        labels = self.labels.add(block.text, block.label_starts, block.label_ends)
        lengths = np.diff(block.row_ends, prepend=0)
        self.parts.append((block.values, columns, lengths, labels, block.lines + first_line))

    def rows(self, file: str, libsvm: bool) -> Batch:
        values, columns, lengths, labels, lines = map(np.concatenate, zip(*self.parts, strict=True))
        pointers = np.zeros(len(lengths) + 1, np.int32 if len(values) < 2**31 else np.int64)
        np.cumsum(lengths, out=pointers[1:])
        matrix = scipy.sparse.csr_array((values, columns, pointers), shape=(len(lengths), len(self.names)))
        matrix.sum_duplicates()
        names, origin = self.names.strings(), Origin(file, lines, "line")
        if (bad := np.flatnonzero(~np.isfinite(matrix.data))).size:
            row = int(np.searchsorted(matrix.indptr, bad[0], "right")) - 1
            name = names[matrix.indices[bad[0]]]
            raise origin.error(row, f"the value of {quoted(name)} is too large for a number.")
        tokens = self.labels.strings()
        targets = np.fromiter((_label(token, libsvm) for token in tokens), object, len(tokens)).take(labels)
        return Batch(NamedMatrix(matrix, names), targets, np.ones(len(targets)), origin)


def _label(token: str, libsvm: bool) -> str | list[str] | None:
    """In LIBSVM, commas join labels."""
    if libsvm and "," in token:
        return list(dict.fromkeys(filter(None, map(trimmed, token.split(",")))))
    return None if token in (_UNKNOWN, "") else trimmed(token)


def _plainly_spaced(line: str) -> str:
    """No-break spaces part the tokens of a line that has no other spaces."""
    return _PADDING.sub(" ", line) if re.search("[ \t]", line.strip()) else line.replace("\xa0", " ")


def _with_label_slot(block: str, position: str, known: Collection[str]) -> str:
    """Put `?` for the label on each line that has no known label in that place."""
    first = position == "first"
    lines = []
    for line in split_lines(block):
        line = line.rstrip("\r\n")
        token = line.split(maxsplit=1)[:1] if first else line.rsplit(maxsplit=1)[-1:]
        if token and token[0] != _UNKNOWN and token[0] not in known:
            line = f"{_UNKNOWN} {line}" if first else f"{line} {_UNKNOWN}"
        lines.append(line + "\n")
    return "".join(lines)


def read_sparse(
    source: Source, known: Collection[str] = (), labels_optional: bool = False
) -> Iterator[Batch]:
    """With `labels_optional`, an event's token is its label only if it is `?` or one of the `known`."""
    options, keep_blank = source.options, labels_optional and source.is_stdin
    libsvm = options.format == "libsvm"
    mark = ":" if libsvm else "=" if options.real_values else None
    position = options.label_position or "first"
    batch, known = _Scanned(), set(known)
    for line, block in source.blocks():
        block = "".join(map(_plainly_spaced, split_lines(block))) if "\xa0" in block else block
        if labels_optional and not libsvm and position != "none":
            block = _with_label_slot(block, position, known)
        try:
            batch.add(line, scan(block, mark, _POSITIONS[position], keep_blank))
        except BadToken as bad:
            problem = f"{quoted(bad.token)} is not index:number. For plain names, pass --format events."
            raise FileError(source.name, problem, line + bad.line) from None
        if source.spent:
            yield batch.rows(source.name, libsvm)
            batch = _Scanned()
    if batch.parts:
        yield batch.rows(source.name, libsvm)


def check_events(source: Source, options: ReadOptions) -> None:
    """An event file says neither where its label is nor what `name=1.5` means: speak up when in doubt."""
    events = [tokens for line in source.head if (tokens := line.split())]
    if options.real_values is None:
        valued = (token for tokens in events for token in tokens if re.search(r".=-?\d*\.\d+$", token))
        if example := next(valued, None):
            warn(source.name, f"{quoted(example)} was read as one name. For a value, pass --real-values.")
    if options.label_position is not None:
        return
    first, last = _label_set(events), _label_set([tokens[::-1] for tokens in events])
    if last and (not first or len(last) < len(first)) and options.format is None:
        problem = f"the label may be the last word of each line ({listed(sorted(last), 5)}), not the first."
        raise FileError(source.name, f"{problem} Pass --label-position first or --label-position last.")
    if last:
        warn(
            source.name,
            "the first word of each line is the label. If it is the last, pass --label-position last.",
        )


def _label_set(events: list[list[str]]) -> set[str]:
    """The first tokens, if they could be labels: they repeat, and stand nowhere else."""
    labels = {tokens[0] for tokens in events}
    plausible = 1 < len(labels) <= len(events) / 2 and not any("=" in label for label in labels)
    return labels if plausible and labels.isdisjoint(t for tokens in events for t in tokens[1:]) else set()
