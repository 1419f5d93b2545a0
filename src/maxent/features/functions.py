"""The textbook's feature functions f(x, y), evaluated once for each input and each of its candidates."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, NamedMatrix
from maxent.errors import RowError
from maxent.features.named import as_named


class Candidates(NamedTuple):
    """Input i has the candidates `options[i]`, and the pairs `ends[i] : ends[i + 1]` of `xs` and `ys`."""

    options: list[list[Any]]
    xs: list[Any]
    ys: list[Any]
    ends: Array

    def error(self, pair: int, problem: str) -> RowError:
        row = int(self.ends.searchsorted(pair, "right")) - 1
        return RowError(row, f"with the candidate {self.ys[pair]!r:.40}, {problem}")


class FeatureFunctions:
    """`features` is a list or a dict of functions that give numbers, or one that gives named features."""

    def __init__(self, features: Any, candidates: Callable[[Any], Iterable[Any]] | None) -> None:
        self.candidates = candidates
        self.names: list[str] | None = None
        """The name of each function, unless there is only the one that names its own features."""
        if callable(features):
            self._functions = [features]
        elif isinstance(features, Mapping):
            self._functions, self.names = list(features.values()), list(map(str, features))
        elif isinstance(features, Sequence):
            self._functions, self.names = list(features), _names(features)
        else:
            self._functions = []
        if not self._functions or not all(map(callable, self._functions)):
            raise ValueError(
                "features must be a list or a dict of functions f(x, y), or one that returns a dict."
            )
        if candidates is not None and not callable(candidates):
            raise ValueError("candidates must be a function that takes x and returns its possible labels.")

    def pairs(self, xs: Sequence[Any], classes: list[Any]) -> Candidates:
        options = [classes] * len(xs)
        if self.candidates is not None:
            options = [list(dict.fromkeys(self.candidates(x))) for x in xs]
            if [] in options:
                raise RowError(options.index([]), "it has no candidates.")
        sizes = list(map(len, options))
        each_x = list(chain.from_iterable(map(repeat, xs, sizes)))
        return Candidates(options, each_x, list(chain.from_iterable(options)), np.cumsum([0, *sizes]))

    def evaluate(self, pairs: Candidates) -> NamedMatrix:
        """A row for each pair."""
        if self.names is None:
            rows = list(map(self._functions[0], pairs.xs, pairs.ys))
            try:
                named = as_named(rows)
            except RowError as error:
                raise pairs.error(error.row, error.problem) from None
            matrix = named.matrix
            for entry in np.flatnonzero(np.isnan(matrix.data)).tolist():
                pair, name = (
                    int(matrix.indptr.searchsorted(entry, "right")) - 1,
                    named.names[matrix.indices[entry]],
                )
                if rows[pair].get(name, "") is not None:
                    raise pairs.error(pair, f'"{name}" is NaN. Give it a finite value, or leave it out.')
                matrix.data[entry] = 0.0
            return named
        held, values = [], []
        for name, function in zip(self.names, self._functions, strict=True):
            column = _numbers(name, list(map(function, pairs.xs, pairs.ys)), pairs)
            held.append(np.flatnonzero(column).astype(np.int32))
            values.append(column[held[-1]])
        parts = np.concatenate(values), np.concatenate(held), np.cumsum([0, *map(len, held)])
        return NamedMatrix(
            scipy.sparse.csc_array(parts, shape=(len(pairs.xs), len(held))).tocsr(), self.names
        )


def _names(functions: Sequence[Any]) -> list[str]:
    """Each function's own name if that tells it from the others, and otherwise f0, f1, ..."""
    names = [getattr(function, "__name__", "") for function in functions]
    uses = Counter(names)
    names = [
        name if name.isidentifier() and uses[name] == 1 else f"f{place}" for place, name in enumerate(names)
    ]
    return names if len(set(names)) == len(names) else [f"f{place}" for place in range(len(names))]


def _numbers(name: str, results: list[Any], pairs: Candidates) -> Floats:
    if all(hasattr(kind, "__float__") and not hasattr(kind, "__len__") for kind in set(map(type, results))):
        column = np.array(results, np.float64)
        wrong: Iterable[int] = np.flatnonzero(~np.isfinite(column))
    else:
        wrong = (
            at
            for at, item in enumerate(results)
            if not hasattr(item, "__float__") or hasattr(item, "__len__")
        )
    for pair in wrong:
        remedy = " A function that names its features goes alone, not in a list." * isinstance(
            results[pair], dict
        )
        raise pairs.error(pair, f"{name} returned {results[pair]!r:.40}, not a finite number.{remedy}")
    return column
