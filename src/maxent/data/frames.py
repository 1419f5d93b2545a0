"""Python's own tables as the typed table: frames, dicts of columns and lists of records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from maxent.batch import IN_MEMORY, Origin
from maxent.data.cells import is_missing
from maxent.data.column import Column
from maxent.data.levels import level_of
from maxent.data.table import NO_NAME, Table, name_key
from maxent.wording import listed

Named = Iterator[tuple[str, Column]]


def is_table(rows: Any) -> bool:
    return isinstance(rows, Mapping | Table) or hasattr(type(rows), "columns")


def as_table(rows: Any, origin: Origin = IN_MEMORY) -> Table:
    """A pandas, Polars or Arrow table, or a dict of columns. A column is converted when it is first used."""
    if isinstance(rows, Table):
        return rows
    if isinstance(rows, Mapping):
        sources = {name: _sized(name, values) for name, values in rows.items()}
        lengths = {len(values): name for name, values in sources.items()}
        if len(lengths) > 1:
            (one, first), (other, second), *_ = lengths.items()
            raise ValueError(f'Column "{first}" has {one} values, but column "{second}" has {other}.')
        pairs, n_rows = sources.items(), next(iter(lengths), 0)
    elif hasattr(rows, "iloc"):
        pairs, n_rows = rows.items(), len(rows)
    else:
        arrow = rows.collect() if hasattr(type(rows), "collect") else rows  # a Polars LazyFrame
        arrow = arrow.to_arrow() if hasattr(arrow, "to_arrow") else pa.table(arrow)
        columns = map(_declared, arrow.columns) if arrow.schema.pandas_metadata else arrow.columns
        pairs, n_rows = zip(arrow.column_names, columns, strict=True), arrow.num_rows  # type: ignore[assignment]
    return _assembled(
        [each for name, values in pairs for each in _columns(str(name), values)], n_rows, origin
    )


def from_records(records: Sequence[Mapping[Any, Any]], origin: Origin = IN_MEMORY) -> Table:
    """A key that a record lacks is a null."""
    return _assembled(list(_fields("", records)), len(records), origin, of_records=True)


def _assembled(
    columns: list[tuple[str, Column]], n_rows: int, origin: Origin, of_records: bool = False
) -> Table:
    if len(named := dict(columns)) < len(columns):
        repeated = [name for name, uses in Counter(name for name, _ in columns).items() if uses > 1]
        raise origin.refusal(f"more than one column is named {listed(repeated)}. Rename them.")
    unnamed = frozenset(filter(NO_NAME.fullmatch, named))
    return Table(named, n_rows, origin, unnamed=unnamed, of_records=of_records)


def _declared(column: Any) -> Any:
    """Categories that came from pandas are in the order that was declared there."""
    if not pa.types.is_dictionary(column.type):
        return column
    whole = column.combine_chunks()
    return pa.DictionaryArray.from_arrays(whole.indices, whole.dictionary, ordered=True)


def _sized(name: object, values: Any) -> Any:
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise ValueError(
            f'A dict is read as columns, but "{name}" holds one value. Put one row in a list: [row].'
        )
    return values if hasattr(values, "__array__") or isinstance(values, list) else list(values)


def _fields(prefix: str, records: Sequence[Mapping[Any, Any]]) -> Named:
    spellings = defaultdict(list)
    for key in dict.fromkeys(chain.from_iterable(records)):
        spellings[name_key(str(key))].append(key)
    for keys in spellings.values():
        if keys[1:] and all(sum(key in record for key in keys) < 2 for record in records):  # "Age" and "age"
            values = [next((record[key] for key in keys if key in record), None) for record in records]
            yield from _columns(prefix + min(map(str, keys)).strip(), values)
            continue
        for key in keys:
            yield from _columns(prefix + str(key).strip(), [record.get(key) for record in records])


def _columns(name: str, values: Any) -> Named:
    """One column; or, for nested records, the columns `outer.inner`."""
    if hasattr(values, "to_arrow"):
        values = values.to_arrow()
    elif hasattr(values, "iloc"):
        if values.dtype != object:
            yield name, Column(partial(_from_pandas, values))
            return
        values = values.to_numpy()
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if pa.types.is_struct(values.type):
            for inner, field in zip(values.type, values.flatten(), strict=True):
                yield from _columns(f"{name}.{inner.name}", field)
            return
    elif hasattr(values, "dtype") and not isinstance(values, np.ndarray):  # a pandas array or index
        values = partial(_from_pandas, values)
    elif (isinstance(values, list) or values.dtype == object) and any(
        issubclass(kind, Mapping) for kind in set(map(type, values))
    ):
        yield from _fields(f"{name}.", [value if isinstance(value, Mapping) else {} for value in values])
        values = [None if isinstance(value, Mapping) else value for value in values]
        if all(map(is_missing, values)):
            return
    yield name, Column(values)


def _from_pandas(values: Any) -> Any:
    if isinstance(values.dtype, np.dtype):
        return np.asarray(values)
    if values.dtype.name == "category":
        coded = getattr(values, "array", values)
        levels = Column(partial(_from_pandas, coded.categories)).array
        levels = (
            pa.array(list(map(level_of, levels)), pa.string()) if isinstance(levels, np.ndarray) else levels
        )
        return pa.DictionaryArray.from_arrays(
            pa.array(coded.codes, mask=coded.codes < 0), levels, ordered=True
        )
    if values.dtype.kind == "O" and not hasattr(values.dtype, "storage"):  # periods and intervals
        return list(values)
    return pa.array(values) if not hasattr(values.dtype, "subtype") else np.asarray(values)
