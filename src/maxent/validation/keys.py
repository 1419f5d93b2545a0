"""A 64-bit key for each row that follows from its inputs alone, whatever its place or their order."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.kernels.jit import inline, kernel
from maxent.runtime.blocks import Blocks

_BITS = 36
"""Values count as equal if they agree to this many bits of their input's largest. A mean that stands in for
a missing number has later bits that depend on the order of the rows."""
_SLOTS = 1 << 17


def mixed(words: Any) -> Any:
    """SplitMix64's scrambling of unsigned words."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


_mixed = inline(mixed)


def name_keys(names: Iterable[str]) -> Array:
    digests = (zlib.crc32(name.encode(errors="surrogatepass")) + 1 for name in names)
    return np.asarray(mixed(np.fromiter(digests, np.uint64)))


def times_seen(weights: Floats) -> Floats:
    """A whole weight says how often a row was seen. Any other says only how much it matters."""
    return np.where(weights == np.floor(weights), np.minimum(weights, 2.0**32), 1.0)


class _Entries(NamedTuple):
    """A matrix by rows. A dense one has no `inputs`."""

    values: Floats
    inputs: Array
    ends: Array

    @classmethod
    def of(cls, matrix: Matrix) -> "_Entries":
        if isinstance(matrix, np.ndarray):
            return cls(matrix.ravel(), np.zeros(0, np.int32), np.arange(len(matrix) + 1) * matrix.shape[1])
        inputs = np.ascontiguousarray(matrix.indices, np.int32)
        return cls(np.ascontiguousarray(matrix.data), inputs, matrix.indptr.astype(np.int64))


@inline
def _input(entries: _Entries, row: int, entry: int) -> Any:
    return np.uint64(entries.inputs[entry] if len(entries.inputs) else entry - entries.ends[row])


@kernel
def _find_largest(entries: _Entries, weights: Floats, largest: Floats) -> None:
    for row in range(len(weights)):
        for entry in range(entries.ends[row], entries.ends[row + 1] if weights[row] else 0):
            j = _input(entries, row, entry)
            largest[j] = max(largest[j], abs(entries.values[entry]))


@kernel
def _scan(
    entries: _Entries, names: Array, scales: Floats, seen: Floats, table: Floats, keys: Array, sums: Floats
) -> None:
    """Each value of an input has a key and a slot. A row sums its keys and its slots, and adds to those."""
    for row in range(len(keys)):
        key, total = np.uint64(0), 0.0
        for entry in range(entries.ends[row], entries.ends[row + 1]):
            j = _input(entries, row, entry)
            value = np.int64(np.rint(entries.values[entry] * scales[j]))
            if value != 0:
                word = _mixed(names[j] + np.uint64(value))
                slot = word & np.uint64(_SLOTS - 1)
                key, total = key + word, total + table[slot]
                table[slot] += seen[row]
        keys[row], sums[row] = key, total


def _largest(batch: Batch) -> Floats:
    largest = np.zeros(batch.rows.shape[1])
    _find_largest(_Entries.of(batch.rows), batch.weights, largest)
    return largest


def _scanned(batch: Batch, names: Array, scales: Floats, seen: Floats, table: Floats) -> tuple[Array, Floats]:
    keys, sums = np.empty(len(batch), np.uint64), np.empty(len(batch))
    _scan(_Entries.of(batch.rows), names, scales, seen, table, keys, sums)
    return keys, sums


def _count_values(batch: Batch, names: Array, scales: Floats) -> tuple[Floats, float]:
    seen, counts = times_seen(batch.weights), np.zeros(_SLOTS)
    _scanned(batch, names, scales, seen, counts)
    return counts, float(seen.sum())


def _identify(batch: Batch, names: Array, scales: Floats, log_shares: Floats) -> tuple[Array, Floats]:
    return _scanned(batch, names, scales, np.zeros(len(batch)), log_shares.copy())


def identify(examples: Blocks[Batch], names: Iterable[str]) -> Blocks[tuple[Array, Floats]]:
    """Each encoded row's key, and the log of its chance if the named inputs were drawn independently."""
    exponents = np.frexp(np.maximum.reduce(examples.gather(_largest)))[1]
    coding = name_keys(names), np.ldexp(1.0, _BITS - np.maximum(exponents, -900))
    counts, total = examples.sum(_count_values, *coding)
    return examples.map(_identify, *coding, np.log(np.clip(counts / total, 1 / total, 1.0)))
