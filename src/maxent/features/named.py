"""Dicts, token lists and named matrices, whose features are known by name."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, count, filterfalse, repeat
from numbers import Number
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Floats, Matrix, NamedMatrix, Sparse
from maxent.data.cells import Kind, is_missing, read_cell
from maxent.data.column import numbered
from maxent.data.levels import level_of, text_of
from maxent.data.table import Table, name_key
from maxent.errors import RowError
from maxent.features.columns import CategoryEncoder
from maxent.features.coverage import Coverage
from maxent.features.encoder import Draft, Encoder, FinishedDraft, frequent
from maxent.features.forms import are_dicts, form_of, settled, wrong_form
from maxent.features.sparse import csr, holders, renumbered, side_by_side
from maxent.features.state import damaged, restore_spans, strings_state, vector
from maxent.features.tally import Tally
from maxent.kernels.strings import pack, unpack
from maxent.runtime.blocks import Blocks
from maxent.wording import listed

_BOOLEANS = {"true": True, "false": False}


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
                elif is_missing(value):
                    names.append(str(key))
                    values.append(math.nan)
                else:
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
        indices, names = numbered(chain.from_iterable(rows), ends[-1])
    except TypeError:
        return None
    if set(map(type, names)) - {str}:
        return None
    return NamedMatrix(csr(np.ones(len(indices)), indices, ends, len(names)), names)


def as_named(rows: Any) -> NamedMatrix:
    """The rows under their own names, with repeats added up, and with NaN for a missing value."""
    if isinstance(rows, NamedMatrix):
        named = NamedMatrix(rows.matrix.copy(), rows.names)
    elif (tokens := _plain_tokens(rows)) is not None:
        named = tokens
    else:
        keys, values, ends = _entries(rows)
        indices, names = numbered(keys, len(keys))
        named = NamedMatrix(csr(np.array(values, np.float64), indices, np.array(ends), len(names)), names)
    matrix = named.matrix
    matrix.sum_duplicates()
    for entry in np.flatnonzero(np.isinf(matrix.data))[:1]:
        row, name = int(matrix.indptr.searchsorted(entry, "right")) - 1, named.names[matrix.indices[entry]]
        raise RowError(row, f'"{name}" is infinite. Give it a finite value, or leave it out.')
    return named


def _listed(cell: Any) -> list[str]:
    return list(filter(None, map(text_of, cell if isinstance(cell, tuple) else [cell])))


class NamedEncoder(Encoder):
    """One input for each name seen in training. Other names are ignored.

    A missing value becomes its name's entry in `means`, which is 0 unless every training row stated the name.
    """

    kind = "named"

    def __init__(
        self, names: Sequence[str], numeric: Array | None = None, means: Floats | None = None
    ) -> None:
        self._numbers = dict(zip(names, count()))
        self.n_inputs = len(self._numbers)
        self._numeric = np.zeros(self.n_inputs, bool) if numeric is None else numeric
        self._means = np.zeros(self.n_inputs) if means is None else means

    @property
    def numeric(self) -> Array:
        return self._numeric

    def names(self) -> list[str]:
        return list(self._numbers)

    def encode(self, rows: Any) -> Sparse:
        if isinstance(rows := settled(rows), Table):
            with Coverage() as coverage:
                return self.cover(rows, coverage)
        if form_of(rows) not in ("named", None):
            raise wrong_form("dicts or token lists", rows)
        named = as_named(rows)
        unknown = filterfalse(self._numbers.__contains__, named.names)
        if are_dicts(rows) and any(map(self._may_be_known, unknown)):
            named = as_named([{key: self._as_trained(str(key), row[key]) for key in row} for row in rows])
        return self.arrange(named)

    def _may_be_known(self, name: str) -> bool:
        key, equals, value = name.partition("=")
        return not equals or key in self._numbers or level_of(value) != value or value in _BOOLEANS

    def _as_trained(self, key: str, value: Any) -> Any:
        """A dict's value in the type that training gave its key: "0.9" may be 0.9, and 3 may be "3"."""
        indicates = isinstance(value, str | bool | np.bool_)
        known = (f"{key}={value}" if indicates else key) in self._numbers
        if known or isinstance(value, list | tuple | set) or is_missing(value):
            return value
        if key not in self._numbers:
            level = level_of(value)
            return level if f"{key}={level}" in self._numbers else _BOOLEANS.get(level, level)
        kind, number, *_ = read_cell(value)
        return value if kind > Kind.BOOLEAN or (kind and math.isnan(number)) else number

    def cover(self, rows: Any, coverage: Coverage) -> Sparse:
        """A table's column `c` gives the input `c` its number, and the inputs `c=level` their indicators."""
        if not isinstance(table := settled(rows), Table):
            return super().cover(table, coverage)
        inputs = defaultdict(list)
        for name in self._numbers:
            inputs[name if name in table.columns else name.partition("=")[0]].append(name)
        keys = set(map(name_key, table.columns))
        found = table.matched(name for name in inputs if name_key(name) in keys)
        if not found.columns:
            problem = f"the model needs events or LIBSVM lines, or columns such as {listed(inputs, 5)}"
            raise table.origin.refusal(f"{problem}, but the columns are {listed(table.columns)}.")
        coverage.note_columns(found, inputs)
        matrices, names = list[Matrix](), []
        for column in found.columns:
            if column in self._numbers:
                matrices.append(found.numbers(column)[:, None])
                names.append(column)
            elif tuple in map(type, found.columns[column].distinct[1]):
                named = as_named([{column: cell} for cell in found.columns[column].mapped(_listed)])
                matrices.append(named.matrix)
                names += named.names
            elif levels := [name[len(column) + 1 :] for name in inputs[column]]:
                matrices.append(CategoryEncoder(levels).encode(found, column))
                coverage.note_values(found, column, matrices[-1].nnz > 0)
                names += inputs[column]
        return self.arrange(NamedMatrix(side_by_side(matrices), names))

    def arrange(self, named: NamedMatrix) -> Sparse:
        """Rows from `as_named`, with this encoder's columns."""
        numbers = np.fromiter(map(self._numbers.get, named.names, repeat(-1)), np.int32, len(named.names))
        matrix = renumbered(named.matrix, numbers, self.n_inputs)
        if (missing := np.isnan(matrix.data)).any():
            matrix.data = np.where(missing, self._means[matrix.indices], matrix.data)
        return matrix

    def state(self) -> dict[str, Any]:
        names = strings_state(*pack(self._numbers))
        return {"kind": self.kind, "names": names, "numeric": self._numeric, "means": self._means}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        names = unpack(*restore_spans(state, "names"))
        numeric, means = (
            vector(state, "numeric", np.bool_, len(names)),
            vector(state, "means", np.float64, len(names)),
        )
        if (encoder := cls(names, numeric, means)).n_inputs != len(names):
            raise damaged("names")
        return encoder


def _tally(block: tuple[NamedMatrix, Floats]) -> tuple[Tally, float]:
    """For each name: the weight of the rows that state it, give it a value, and give it one other than 0 or
    1; and the values' weighted sum."""
    named, row_weights = block
    matrix, values = named.matrix, named.matrix.data
    if (values == 1).all():
        stated = holders(matrix, row_weights)
        return Tally(named.names, np.array([stated, stated, 0 * stated, stated])), row_weights.sum()
    known, values = values == values, np.nan_to_num(values)
    marks = known, values != 0, (values != 0) & (values != 1), values
    return Tally(
        named.names, np.array([holders(matrix, row_weights, each) for each in marks])
    ), row_weights.sum()


def draft_named(
    rows: Blocks[NamedMatrix], row_weights: Blocks[Floats], min_count: float, sort: bool
) -> Draft:
    """`rows` are from `as_named`. The inputs are in order of name, or else of first appearance."""
    tally, total = rows.zip(row_weights).sum(_tally)
    names, (stated, held, measured, sums) = tally.names(), tally.sums
    kept = frequent(held if min_count > 1 else stated, min_count)
    numeric = (measured > 0) & (stated > total / 2)
    means = np.where(stated > (1 - 1e-12) * total, sums / (total or 1.0), 0.0)
    order = list(compress(range(len(names)), kept.tolist()))
    if sort:
        order.sort(key=names.__getitem__)
    encoder = NamedEncoder([names[number] for number in order], numeric[order], means[order])
    return FinishedDraft(encoder, rows.map(encoder.arrange), min_count, held)
