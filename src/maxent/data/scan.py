"""The compiled scan of event and LIBSVM lines: where each label and name stands, and each value."""

from dataclasses import dataclass

import numpy as np

from maxent.arrays import Array, Floats
from maxent.kernels.jit import inline, kernel

_LF, _CR, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _COLON, _LOWER_E = b"\n\r #+-.0:e"
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])
_NOT_A_NUMBER, _EXACT, _NEEDS_ROUNDING = range(3)
NO_LABEL, LABEL_FIRST, LABEL_LAST = range(3)


@inline
def _is_space(byte: int) -> bool:
    return byte == _SPACE or 9 <= byte <= _CR


@inline
def _parse_number(text: Array, position: int, end: int, powers: Floats) -> tuple[int, float]:
    """Parse a decimal number, where one exact multiplication or division does it (Clinger 1990)."""
    negative = text[position] == _MINUS
    position += negative or text[position] == _PLUS
    mantissa, digits, scale, pointed = 0.0, 0, 0, False
    while position < end:
        if _ZERO <= text[position] <= _ZERO + 9:
            mantissa = mantissa * 10 + (text[position] - _ZERO)
            digits += 1
            scale -= pointed
        elif text[position] == _POINT and not pointed:
            pointed = True
        else:
            break
        position += 1
    if digits and position + 1 < end and text[position] | 32 == _LOWER_E:
        down = text[position + 1] == _MINUS
        position += 1 + (down or text[position + 1] == _PLUS)
        exponent, digits = 0, 0
        while position < end and _ZERO <= text[position] <= _ZERO + 9:
            exponent = min(exponent * 10 + (text[position] - _ZERO), 1 << 40)
            digits += 1
            position += 1
        scale += -exponent if down else exponent
    if not digits or position < end:
        return _NOT_A_NUMBER, 1.0
    if mantissa >= 2.0**53 or abs(scale) >= powers.size:
        return _NEEDS_ROUNDING, np.nan
    mantissa = mantissa * powers[scale] if scale >= 0 else mantissa / powers[-scale]
    return _EXACT, -mantissa if negative else mantissa


@kernel
def _scan(
    text: Array,
    mark: int,
    label_at: int,
    keep_blank: bool,
    powers: Floats,
    starts: Array,
    ends: Array,
    values: Floats,
    rows: Array,
    spill: Array,
) -> tuple[int, int, int]:
    """Split `text`, which ends with a line feed. A value follows the last `mark` in its token.

    A row of `rows` is its line, its label's span and the count of features so far. A value that needs
    rounding is NaN, and its text goes to `spill`. Returns the counts of rows and of spilled bytes, and
    where a token that is not LIBSVM starts, or -1.
    """
    libsvm = mark == _COLON
    position = count = n_rows = spilled = line = 0
    while position < text.size:
        first, label_start, label_end, n_tokens, comment = count, 0, 0, 0, False
        while True:
            while _is_space(text[position]) and text[position] != _LF:
                position += 1
            if text[position] == _LF:
                break
            start, split = position, -1
            status, value = _NOT_A_NUMBER, 1.0
            while not _is_space(text[position]):
                glued = libsvm and text[position] == _HASH and split > start and not comment  # as in 2:1#note
                if glued and _parse_number(text, split + 1, position, powers)[0] != _NOT_A_NUMBER:
                    break
                split = position if text[position] == mark else split
                position += 1
            if comment:
                continue
            if split > start:
                status, value = _parse_number(text, split + 1, position, powers)
            after_name = count > first and not _ZERO <= text[starts[count - 1]] <= _ZERO + 9
            if libsvm and text[start] == _HASH and (status == _NOT_A_NUMBER or not after_name):
                comment = True  # but among named features, #tag:1 is one
                continue
            n_tokens += 1
            is_label = label_at == LABEL_FIRST and n_tokens == 1 and not (libsvm and status != _NOT_A_NUMBER)
            if label_at == LABEL_LAST:
                after = position
                while _is_space(text[after]) and text[after] != _LF:
                    after += 1
                is_label = text[after] == _LF
            if is_label:
                label_start, label_end = start, position
            elif libsvm and status == _NOT_A_NUMBER:
                return line, spilled, start
            elif not (libsvm and count == first and split == start + 3 and _is_query(text, start)):
                starts[count], values[count] = start, value
                ends[count] = position if status == _NOT_A_NUMBER else split
                count += 1
                if status == _NEEDS_ROUNDING:
                    for index in range(split + 1, position + 1):
                        spill[spilled] = text[index] if index < position else _SPACE
                        spilled += 1
        if n_tokens or (keep_blank and not comment):
            rows[n_rows, 0], rows[n_rows, 1], rows[n_rows, 2] = line, label_start, label_end
            rows[n_rows, 3] = count
            n_rows += 1
        position += 1
        line += 1
    return n_rows, spilled, -1


@inline
def _is_query(text: Array, start: int) -> bool:
    """Whether `qid` starts here."""
    return bool(text[start] == 113 and text[start + 1] == 105 and text[start + 2] == 100)


class BadToken(Exception):
    """A token, on a line counted from 0, is not `name:number`."""

    def __init__(self, line: int, token: str) -> None:
        self.line, self.token = line, token


@dataclass(frozen=True)
class Scan:
    """A block of lines, as spans of `text`. Row `i` has the features up to `row_ends[i]`."""

    text: Array
    lines: Array
    label_starts: Array
    label_ends: Array
    row_ends: Array
    starts: Array
    ends: Array
    values: Floats


def scan(block: str, mark: str | None, label_at: int, keep_blank: bool) -> Scan:
    """Scan whole lines. `mark` is `":"` for LIBSVM, `"="` for real-valued events, or `None`."""
    data = block.encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data and not data.endswith(b"\n"):
        data += b"\n"
    text, most = np.frombuffer(data, np.uint8), len(data) // 2
    starts, ends, values = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    rows, spill = np.empty((np.count_nonzero(text == _LF), 4), np.int64), np.empty(len(data), np.uint8)
    n_rows, spilled, fault = _scan(
        text,
        ord(mark) if mark else -1,
        label_at,
        keep_blank,
        _POWERS_OF_TEN,
        starts,
        ends,
        values,
        rows,
        spill,
    )
    if fault >= 0:
        raise BadToken(n_rows, data[fault:].split(maxsplit=1)[0].decode())
    lines, label_starts, label_ends, row_ends = np.ascontiguousarray(rows[:n_rows].T)
    count = row_ends[-1] if n_rows else 0
    values = values[:count].copy()
    if spilled:
        values[np.isnan(values)] = list(map(float, spill[:spilled].tobytes().split()))
    return Scan(text, lines, label_starts, label_ends, row_ends, starts[:count], ends[:count], values)
