"""Dicts, token lists and named matrices, whose features are known by name."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, count, repeat
from numbers import Number
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Floats, NamedMatrix, Sparse
from maxent.errors import RowError
from maxent.features.encoder import Draft, Encoder, FinishedDraft, frequent
from maxent.features.forms import form_of, settled, wrong_form
from maxent.features.sparse import csr, holders, renumbered
from maxent.features.state import damaged, restore_spans, strings_state, vector
from maxent.features.tally import Tally
from maxent.kernels.strings import pack, unpack
from maxent.runtime.blocks import Blocks


def number_names(names: Iterable[Any], size: int) -> tuple[Array, list[Any]]:
    """The int32 number of each name, and the distinct names in order of first appearance."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, names), np.int32, size), list(numbers)


def _entries(rows: list[Any]) -> tuple[list[str], list[float], list[int]]:
    """The names and values of the rows' features, and where each row ends."""
    names: list[str] = []
    values: list[float] = []
    ends = [0]
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            for key, value in row.items():
                kind = type(value)
                if kind is float or kind is int or (isinstance(value, Number) and kind is not bool):
                    names.append(key if type(key) is str else str(key))
                    values.append(value)
                elif isinstance(value, str | bool | np.bool_):
                    names.append(f"{key}={value}")
                    values.append(1.0)
                elif isinstance(value, list | tuple | set) and all(isinstance(v, str) for v in value):
                    names.extend(f"{key}={item}" for item in value)
                    values.extend(repeat(1.0, len(value)))
                elif value is not None:
                    expected = "a number, a string, a bool or a list of strings"
                    raise RowError(number, f'"{key}" holds {value!r:.40}, but a value must be {expected}.')
        elif isinstance(row, Iterable) and not isinstance(row, str | bytes):
            for token in row:
                if not isinstance(token, str):
                    remedy = "To mix numbers with categories, pass dicts or a data frame."
                    raise RowError(number, f"the token {token!r:.40} is not a string. {remedy}")
                names.append(token)
                values.append(1.0)
        else:
            raise RowError(number, f"expected a dict or a list of tokens, but got {row!r:.40}.")
        ends.append(len(names))
    return names, values, ends


def _plain_tokens(rows: list[Any]) -> NamedMatrix | None:
    """Lists of strings, read without a Python statement for each token. None for any other rows."""
    if not set(map(type, rows)) <= {list, tuple}:
        return None
    ends = np.cumsum([0, *map(len, rows)])
    try:
        indices, names = number_names(chain.from_iterable(rows), ends[-1])
    except TypeError:
        return None
    if set(map(type, names)) - {str}:
        return None
    return NamedMatrix(csr(np.ones(len(indices)), indices, ends, len(names)), names)


def as_named(rows: Any) -> NamedMatrix:
    """The rows under their own names, finite, and with repeats added up."""
    if isinstance(rows, NamedMatrix):
        named = NamedMatrix(rows.matrix.copy(), rows.names)
    elif (tokens := _plain_tokens(rows)) is not None:
        named = tokens
    else:
        keys, values, ends = _entries(rows)
        indices, names = number_names(keys, len(keys))
        named = NamedMatrix(csr(np.array(values, np.float64), indices, np.array(ends), len(names)), names)
    matrix = named.matrix
    matrix.sum_duplicates()
    if not math.isfinite(np.abs(matrix.data).max(initial=0)):
        entry = int(np.argmin(np.isfinite(matrix.data)))
        row, name = int(matrix.indptr.searchsorted(entry, "right")) - 1, named.names[matrix.indices[entry]]
        value = "NaN" if np.isnan(matrix.data[entry]) else "infinite"
        raise RowError(row, f'"{name}" is {value}. Give it a finite value, or leave it out.')
    return named


class NamedEncoder(Encoder):
    """One input for each name seen in training. Other names are ignored."""

    kind = "named"

    def __init__(self, names: Sequence[str], numeric: Array) -> None:
        self._numbers = dict(zip(names, count()))
        self._numeric = numeric
        self.n_inputs = len(self._numbers)

    @property
    def numeric(self) -> Array:
        return self._numeric

    def names(self) -> list[str]:
        return list(self._numbers)

    def encode(self, rows: Any) -> Sparse:
        rows = settled(rows)
        if form_of(rows) not in ("named", None):
            raise wrong_form("dicts or token lists", rows)
        return self.arrange(as_named(rows))

    def arrange(self, named: NamedMatrix) -> Sparse:
        """Rows from `as_named`, with this encoder's columns."""
        numbers = np.fromiter(map(self._numbers.get, named.names, repeat(-1)), np.int32, len(named.names))
        return renumbered(named.matrix, numbers, self.n_inputs)

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": strings_state(*pack(self._numbers)), "numeric": self._numeric}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        names = unpack(*restore_spans(state, "names"))
        encoder = cls(names, vector(state, "numeric", np.bool_, len(names)))
        if encoder.n_inputs != len(names):
            raise damaged("names")
        return encoder


def _tally(block: tuple[NamedMatrix, Floats]) -> tuple[Tally, float]:
    """The weight of the rows that state each name, give it a value, and give it one other than 0 or 1."""
    named, row_weights = block
    matrix = named.matrix
    stated = holders(matrix, row_weights)
    if (matrix.data == 1).all():
        return Tally(named.names, np.array([stated, stated, 0 * stated])), row_weights.sum()
    held, measured = matrix.data != 0, (matrix.data != 0) & (matrix.data != 1)
    tallies = stated, holders(matrix, row_weights, held), holders(matrix, row_weights, measured)
    return Tally(named.names, np.array(tallies)), row_weights.sum()


def draft_named(
    rows: Blocks[NamedMatrix], row_weights: Blocks[Floats], min_count: float, sort: bool
) -> Draft:
    """`rows` are from `as_named`. The inputs are in order of name, or else of first appearance."""
    tally, total = rows.zip(row_weights).sum(_tally)
    names, (stated, held, measured) = tally.names(), tally.sums
    kept = frequent(held if min_count > 1 else stated, min_count)
    numeric = (measured > 0) & (stated > total / 2)
    order = list(compress(range(len(names)), kept.tolist()))
    if sort:
        order.sort(key=names.__getitem__)
    encoder = NamedEncoder([names[number] for number in order], numeric[order])
    return FinishedDraft(encoder, rows.map(encoder.arrange), min_count, held)
