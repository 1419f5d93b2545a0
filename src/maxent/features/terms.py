"""Counting a family's terms in each text."""

import numpy as np

from maxent.arrays import Array, Sparse
from maxent.features.recipes import Family
from maxent.features.sparse import csr
from maxent.features.tokens import Tokens
from maxent.kernels.jit import kernel
from maxent.kernels.strings import StringTable


@kernel
def _runs(
    starts: Array,
    ends: Array,
    rows: Array,
    shortest: int,
    longest: int,
    reach: int,
    run_starts: Array,
    run_ends: Array,
    run_rows: Array,
) -> int:
    """The span of every run of `shortest` to `longest` units among the first `reach` of a row."""
    count = 0
    for row in range(len(rows) - 1):
        stop = rows[row] + min(reach, rows[row + 1] - rows[row])
        for first in range(rows[row], stop):
            for last in range(first + shortest - 1, min(first + longest, stop)):
                run_starts[np.uint64(count)] = starts[np.uint64(first)]
                run_ends[np.uint64(count)] = ends[np.uint64(last)]
                count += 1
        run_rows[row + 1] = count
    return count


@kernel
def _cut(buffer: Array, starts: Array, ends: Array, length: int, cut_ends: Array) -> None:
    """Where the first `length` characters of each span end."""
    for span in range(len(starts)):
        at = starts[span]
        for _ in range(length):
            lead = buffer[np.uint64(at)]
            at = min(at + 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0), ends[span])
        cut_ends[span] = at


@kernel
def _tally(numbers: Array, rows: Array, places: Array, terms: Array, counts: Array, ends: Array) -> int:
    """Each row's distinct terms, with their counts. `places` is a hash table of positions in `terms`.

    It starts as zeros and is never cleared: a position from an earlier row marks a slot as free.
    """
    used = 0
    for row in range(len(rows) - 1):
        first, size = used, 16
        while size < 4 * (rows[row + 1] - rows[row]) and size < len(places):
            size *= 2
        mask = np.uint64(size - 1)
        for entry in range(rows[row], rows[row + 1]):
            term = numbers[np.uint64(entry)]
            if term < 0:
                continue
            slot = np.uint64(term * 0x9E3779B1 >> 12) & mask
            while places[slot] > first and terms[np.uint64(places[slot] - 1)] != term:
                slot = slot + np.uint64(1) & mask
            if places[slot] > first:
                counts[np.uint64(places[slot] - 1)] += 1
            else:
                terms[np.uint64(used)], counts[np.uint64(used)] = term, 1
                used += 1
                places[slot] = used
        ends[row + 1] = used
    return used


def _spans(tokens: Tokens, family: Family) -> tuple[Array, Array, Array]:
    """Where each term starts and ends in the tokens' buffer, and where each row's terms do."""
    starts, ends, rows = tokens.starts, tokens.ends, tokens.rows
    if family.prefix:
        ends = np.empty_like(ends)
        _cut(tokens.buffer, starts, tokens.ends, family.prefix, ends)
    if family.characters:
        bounds = np.append(np.flatnonzero(tokens.buffer & 0xC0 != 0x80), len(tokens.buffer))
        starts, ends, rows = bounds[:-1], bounds[1:], bounds.searchsorted(tokens.edges)
    elif family.longest == 1 and family.reach >= len(starts):
        return starts, ends, rows
    size = len(starts) * (family.longest - family.shortest + 1)
    runs = np.empty(size, np.int64), np.empty(size, np.int64), np.zeros(len(rows), np.int64)
    count = _runs(starts, ends, rows, family.shortest, family.longest, family.reach, *runs)
    return runs[0][:count], runs[1][:count], runs[2]


def count_terms(tokens: Tokens, family: Family, table: StringTable, *, grow: bool) -> Sparse:
    """Texts × the table's terms. New terms are added to the table if it may `grow`, and otherwise ignored."""
    starts, ends, rows = _spans(tokens, family)
    numbers = (table.add if grow else table.find)(tokens.buffer, starts, ends)
    size = len(numbers)
    places = np.zeros(16 << (min(size, len(table)) // 8).bit_length(), np.int32)
    terms, counts, row_ends = np.empty(size, np.int32), np.empty(size), np.zeros(len(rows), np.int32)
    used = _tally(numbers, rows, places, terms, counts, row_ends)
    return csr(counts[:used], terms[:used], row_ends, len(table))
