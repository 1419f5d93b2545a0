"""Tokens that are the user's own features: lists of names, or dicts as sklearn-crfsuite reads them."""

import math
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate, chain
from numbers import Real
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Sparse
from maxent.data.column import numbered
from maxent.features.sentences import Sentences, TokenEncoder
from maxent.features.sparse import common_first, csr, renumbered
from maxent.features.state import restore_table, strings_state
from maxent.kernels.strings import StringTable, pack


class _Unreadable(Exception):
    """What is wrong with a token, in words that go on from "token 3"."""


def _name(name: Any) -> str:
    if not isinstance(name, str):
        raise _Unreadable(f"has the feature {name!r:.40}, but a feature's name must be a string.")
    return name


def _feature(key: Any, value: Any) -> tuple[str, float]:
    """A string is the indicator `key=value`. A number is a magnitude, and so is a bool."""
    if isinstance(value, str):
        return _name(key) + "=" + value, 1.0
    if isinstance(value, float | int | Real | np.bool_ | Decimal):
        with suppress(OverflowError):
            if math.isfinite(value):
                return _name(key), float(value)
        raise _Unreadable(f'has "{key}" = {value!s:.40}. Give it a finite value, or leave it out.')
    expected = "a number, a string, a bool, a dict or a list of strings"
    raise _Unreadable(f'has "{key}" = {value!r:.40}, but a value must be {expected}.')


def _features(token: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The name and value of each feature. A nested dict, list or set prefixes its key."""
    if not isinstance(token, Mapping):
        names = [prefix + _name(name) for name in token]
        yield from ((name, 1.0) for name in (sorted(names) if isinstance(token, Set) else names))
        return
    for key, value in token.items():
        if isinstance(value, str | float | int) or not isinstance(value, Mapping | list | tuple | Set):
            yield _feature(prefix + _name(key), value)
        else:
            yield from _features(value, prefix + _name(key) + (":" if isinstance(value, Mapping) else "="))


def _numbered(rows: list[Any], entries: Iterable[Any]) -> tuple[Array, Array, list[Any]]:
    """Where each row ends, the number of each entry, and the distinct entries."""
    ends = np.fromiter(accumulate(map(len, rows), initial=0), np.int64, len(rows) + 1)
    return ends, *numbered(chain.from_iterable(entries), ends[-1])


def _distinct_features(sentences: Sentences) -> tuple[Array, Array, list[tuple[str, float]]]:
    """As `_numbered`. Flat dicts and lists take no Python statement for an entry that has come before."""
    tokens = sentences.tokens
    with suppress(TypeError, _Unreadable):
        if tokens and isinstance(tokens[0], list):
            ends, entries, names = _numbered(tokens, map(list.__iter__, tokens))
            return ends, entries, [(_name(name), 1.0) for name in names]
        ends, entries, items = _numbered(tokens, map(dict.items, tokens))
        return ends, entries, [_feature(key, value) for key, value in items]
    rows: list[Any] = []
    try:
        for token in tokens:
            rows.append(list(_features(token)))
    except _Unreadable as problem:
        raise sentences.error(len(rows), str(problem)) from None
    return _numbered(rows, rows)


def _read(sentences: Sentences) -> tuple[Sparse, list[str]]:
    """Tokens × names, with repeats added up. A 0 is stored, since CRFsuite counts its pair as observed."""
    ends, entries, features = _distinct_features(sentences)
    columns, names = numbered([name for name, _ in features], len(features))
    values = np.array([value for _, value in features], np.float64)
    matrix = csr(values.take(entries), columns.take(entries), ends, len(names))
    matrix.sum_duplicates()
    for entry in np.flatnonzero(np.isinf(matrix.data))[:1]:
        token, name = int(matrix.indptr.searchsorted(entry, "right")) - 1, names[matrix.indices[entry]]
        raise sentences.error(token, f'has values of "{name}" whose sum is infinite. Scale them down.')
    return matrix, names


class OwnFeatureEncoder(TokenEncoder):
    """One input for each name seen in training."""

    kind = "own_features"
    n_columns = 0

    def __init__(self, names: StringTable) -> None:
        self._names, self.n_inputs = names, len(names)

    @classmethod
    def fit(cls, sentences: Sentences) -> tuple[Self, Sparse]:
        matrix, names = _read(sentences)
        if not names:
            raise ValueError("There is nothing to learn from: no training token has a feature.")
        order, numbers = common_first(matrix.indices, len(names))
        buffer, starts, ends = pack(names)
        encoder = cls(StringTable.of(buffer, starts[order], ends[order]))
        return encoder, renumbered(matrix, numbers, len(names))

    def encode(self, sentences: Sentences) -> Sparse:
        self.check(sentences)
        matrix, names = _read(sentences)
        return renumbered(matrix, self._names.find(*pack(names)), self.n_inputs)

    def name(self, number: int) -> str:
        return self._names.bytes_of(number).decode("utf-8", "replace")

    def state(self) -> dict[str, Any]:
        return {"kind": self.kind, "names": strings_state(*self._names.spans())}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        return cls(restore_table(state, "names"))
