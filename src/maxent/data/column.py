"""A column of the typed table: an Arrow array, and what its cells hold."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from maxent.arrays import Array, Floats
from maxent.data.cells import MICROSECONDS_A_DAY, MISSING_WORDS, Kind, is_missing, read_cell
from maxent.data.levels import text_of
from maxent.runtime.cached import cached_property

_TWO_WAYS = r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"
_NO_NUMBER = [spell(word) for word in MISSING_WORDS for spell in (str, str.upper, str.title)]
_SEQUENCES = (list, tuple, np.ndarray)


class Cells(NamedTuple):
    """`read_cell` of every row. Row i's unit is `unit_names[units[i]]`, if any row has one."""

    kinds: Array
    first: Floats
    second: Floats
    units: Array | None = None
    unit_names: tuple[str, ...] = ("",)


def numbered(values: Iterable[Any], size: int) -> tuple[Array, list[Any]]:
    """The int32 number of each value, and the distinct values in order of first appearance."""
    numbers: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(numbers.__getitem__, values), np.int32, size), list(numbers)


def _from_python(values: list[Any]) -> Any:
    """An Arrow array if the values are of one type. Arrow would coerce a mixture, so that stays as it is."""
    kinds = set(map(type, values)) - {type(None)}
    with suppress(pa.ArrowException, UnicodeError, OverflowError):
        if str in kinds:
            return pa.array(values, pa.large_string(), from_pandas=len(kinds) > 1)
        if kinds <= {int, float} or kinds == {bool} or all(issubclass(kind, _SEQUENCES) for kind in kinds):
            return pa.array(values)
    return np.fromiter(values, object, len(values))


def _plain(array: Any) -> Any:
    """The array in one piece, and in the one Arrow type that is used here for its kind of value."""
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(array.storage)
    if types.is_timestamp(kind):
        return array.cast(pa.timestamp("us", kind.tz), safe=False)
    if types.is_duration(kind) or types.is_time(kind):
        return array.cast(pa.duration("us") if types.is_duration(kind) else pa.time64("us"), safe=False)
    if types.is_date(kind) or types.is_float16(kind):
        return array.cast(pa.timestamp("us") if types.is_date(kind) else pa.float32())
    if str(kind) in ("string_view", "binary", "large_binary", "binary_view"):
        with suppress(pa.ArrowInvalid):
            return array.cast(pa.large_string())
    return array


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        return tuple(map(_hashable, sorted(value, key=str) if isinstance(value, set | frozenset) else value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return None if is_missing(value) else value if value.__hash__ else str(value)


class Column:
    """`source` is an Arrow array, a NumPy array or a list, or a function that gives one when it is needed."""

    def __init__(self, source: Any | Callable[[], Any]) -> None:
        self._source = source

    def __reduce__(self) -> Any:
        return Column, (self.array,)

    @cached_property
    def array(self) -> Any:
        """An Arrow array. NumPy's own numbers stay where they lie, as do values of mixed types."""
        source = self._source = self._source() if callable(self._source) else self._source
        self._source = None
        if isinstance(source, np.ndarray):
            if np.ma.isMaskedArray(source):
                source = source.tolist()
            elif source.ndim == 2 and source.dtype.kind in "iuf" and source.shape[1]:
                return pa.FixedSizeListArray.from_arrays(source.ravel(), source.shape[1])
            elif source.ndim == 1 and source.dtype.kind in "biuf":
                return source
            elif source.dtype.kind in "Mm":
                source = pa.array(source.astype(f"{source.dtype.char}8[us]"))
            else:
                source = source.tolist()
        source = _from_python(source) if isinstance(source, list) else source
        return source if isinstance(source, np.ndarray) else _plain(source)

    def take(self, rows: Array) -> "Column":
        return Column(lambda: self.array.take(rows))

    def _is(self, *tests: Callable[[Any], bool]) -> bool:
        return isinstance(self.array, pa.Array) and any(test(self.array.type) for test in tests)

    @property
    def is_text(self) -> bool:
        return self._is(pa.types.is_string, pa.types.is_large_string)

    @property
    def is_categorical(self) -> bool:
        """Whether its type says that the values are categories."""
        return self._is(pa.types.is_dictionary)

    @property
    def is_ordered(self) -> bool:
        """Whether `distinct` lists the categories in an order that the user declared."""
        return self.is_categorical and bool(self.array.type.ordered)

    @property
    def is_vectors(self) -> bool:
        lists = self._is(pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
        return lists and (
            pa.types.is_floating(item := self.array.type.value_type) or pa.types.is_integer(item)
        )

    @cached_property
    def distinct(self) -> tuple[Array, list[Any]]:
        """Each row's place among the values, and those: work on cells is done once for each.

        A null is None, and a list is a tuple.
        """
        array = self.array
        if isinstance(array, np.ndarray) and array.dtype != object:
            array = _plain(
                pa.array(array.astype(array.dtype.newbyteorder("="), copy=False), from_pandas=True)
            )
        if isinstance(array, np.ndarray) or pa.types.is_nested(array.type) or pa.types.is_null(array.type):
            values = array.tolist()
            keys = zip(map(type, values), map(_hashable, values), strict=True)  # or True would be 1
            codes, typed = numbered(keys, len(values))
            return codes, [value for _, value in typed]
        coded = array if self.is_categorical else array.dictionary_encode()
        values = _plain(coded.dictionary)
        if pa.types.is_float32(values.type):  # the shortest decimal that gives each: 0.1, not 0.10000000149
            values = values.cast(pa.string()).cast(pa.float64())
        codes = coded.indices.cast(pa.int32())
        if not codes.null_count:
            return codes.to_numpy(), values.to_pylist()
        return codes.fill_null(len(values)).to_numpy(), [*values.to_pylist(), None]

    def mapped(self, function: Callable[[Any], Any]) -> Array:
        """The function of each row's value, in an array of objects."""
        codes, values = self.distinct
        return np.fromiter(map(function, values), object, len(values)).take(codes)

    def value(self, row: int) -> Any:
        return Column(self.array[row : row + 1]).mapped(lambda value: value)[0]

    def is_blank(self) -> Array:
        """Which cells are null, or hold only spaces."""
        if self.is_text:
            return ~_flags(pc.match_substring_regex(self.array, r"[^\s\p{Z}]"))
        return self.mapped(lambda value: not text_of(value).strip()).astype(bool)

    def is_missing(self) -> Array:
        """Which cells are blank, or say that there is no value, as `NA` does."""
        if self.is_text:
            return ~_flags(pc.is_valid(self._filled))
        missing: Array = self.cells.kinds == Kind.MISSING
        return missing

    @property
    def _filled(self) -> Any:
        """Text without its padding, and null in place of a word for a missing value."""
        texts = pc.ascii_trim_whitespace(self.array)
        return pc.if_else(pc.is_in(texts, pa.array(_NO_NUMBER, texts.type)), None, texts)

    def texts(self) -> list[str]:
        """Each cell as text, which is empty for a null."""
        texts: list[str] = (self.array.fill_null("") if self.is_text else self.mapped(text_of)).tolist()
        return texts

    @cached_property
    def cells(self) -> Cells:
        if (cells := self._typed() or self._plain_numbers()) is not None:
            return cells
        codes, values = self.distinct
        kinds, first, second, units = list(zip(*map(read_cell, values), strict=True)) or [()] * 4
        if np.isnan(first).all() and np.isnan(second).all():
            return _without_values(np.array(kinds, np.uint8).take(codes))
        readings = np.array([first, second], np.float64).take(codes, axis=1)
        numbers, names = numbered(["", *units], len(units) + 1)
        some = numbers[1:].take(codes) if len(names) > 1 else None
        return Cells(np.array(kinds, np.uint8).take(codes), readings[0], readings[1], some, tuple(names))

    def _typed(self) -> Cells | None:
        array, types = self.array, pa.types
        if isinstance(array, np.ndarray):
            if array.dtype == object:
                return None
            kind, values = (
                Kind.BOOLEAN if array.dtype == bool else Kind.NUMBER,
                array.astype(float, copy=False),
            )
        elif self.is_vectors:
            filled = pc.list_value_length(array).fill_null(0).to_numpy() > 0
            return _without_values(filled * np.uint8(Kind.VECTOR))
        elif self._is(types.is_temporal):
            kind = Kind.NUMBER if types.is_duration(array.type) else Kind.DATE
            values = _floats(array.cast(pa.int64())) / MICROSECONDS_A_DAY
        elif self._is(types.is_integer, types.is_floating, types.is_boolean):
            kind, values = Kind.BOOLEAN if types.is_boolean(array.type) else Kind.NUMBER, _floats(array)
        else:
            return None
        return Cells((values == values) * np.uint8(kind), values, values)

    def _plain_numbers(self) -> Cells | None:
        """What `read_cell` gives for cells like `-1.5e3`, `1,5` and `NA`, at the speed of Arrow's parser."""
        if not self.is_text or any(read_cell(text).kind > Kind.NUMBER for text in self.array[:2].tolist()):
            return None
        texts = self._filled
        marked, mark = _flags(pc.match_substring(texts, ".")), "."
        if not marked.any() and (commas := _flags(pc.match_substring(texts, ","))).any():
            texts, marked, mark = pc.replace_substring(texts, ",", "."), commas, ","
        try:
            values = other = _floats(texts)
        except pa.ArrowInvalid:
            return None
        if marked.any():
            grouped = _flags(pc.match_substring_regex(texts, _TWO_WAYS))
            other = np.where(marked, np.rint(np.where(grouped, values, np.nan) * 1e3), values)
        first, second = (values, other) if mark == "." else (other, values)
        return Cells((values == values) * np.uint8(Kind.NUMBER), first, second)

    def has_leading_zeros(self) -> bool:
        """Whether some cell is a code such as 02134. Call it after `cells`."""
        if "distinct" in vars(self) and (texts := [v for v in self.distinct[1] if isinstance(v, str)]):
            return Column(texts).has_leading_zeros()
        return self.is_text and bool(_flags(pc.match_substring_regex(self.array, r"^\s*0[0-9]+\s*$")).any())


def _without_values(kinds: Array) -> Cells:
    blank = np.broadcast_to(np.nan, len(kinds))
    return Cells(kinds, blank, blank)


def _floats(array: Any) -> Floats:
    """With NaN for null."""
    values: Floats = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values


def _flags(array: Any) -> Array:
    flags: Array = array.fill_null(False).to_numpy(zero_copy_only=False)
    return flags
