"""64-bit keys for each row that follow from its inputs alone, whatever its place or their order."""

import zlib
from collections.abc import Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.kernels.jit import inline, kernel
from maxent.runtime.blocks import Blocks

_BITS = 36
"""Values count as equal if they agree to this many bits of their input's largest. A mean that stands in for
a missing number has later bits that depend on the order of the rows."""
_SPREAD_BITS = 24
"""Values that lie close together, far from zero, must also agree to this many bits of their spread."""
_N_SLOTS = 1 << 20
"""Values are counted in a table of slots, which a few of them share."""
_COMMON = 0.1
"""A value that more than this share of the rows hold does not tell one row from another."""
_FEWEST_TELLING = 3
"""A row with fewer is sketched by its key, and so is near no other."""
_N_HASHES = 64


class Identities(NamedTuple):
    keys: Array
    """Equal for rows with the same inputs."""
    sketches: Array
    """Rows × hashes: a byte of the MinHash of the values that are not common, and that another row holds.
    Two rows agree in about the share of those values that both hold."""
    log_chances: Floats
    """Of drawing each row's inputs independently of each other."""
    sketched_chances: Floats
    """The same for the values in the sketch."""


def mixed(words: Any) -> Any:
    """SplitMix64's scrambling of unsigned words."""
    words = (words ^ words >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ words >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return words ^ words >> np.uint64(31)


_mixed = inline(mixed)
_FACTORS = mixed(np.arange(1, _N_HASHES + 1, dtype=np.uint64)).astype(np.uint32) | 1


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
def _find_ends(entries: _Entries, weights: Floats, least: Floats, largest: Floats) -> None:
    for row in range(len(weights)):
        for entry in range(entries.ends[row], entries.ends[row + 1] if weights[row] else 0):
            j, size = _input(entries, row, entry), abs(entries.values[entry])
            least[j], largest[j] = min(least[j], size if size else np.inf), max(largest[j], size)


class _Coding(NamedTuple):
    """Each value of an input has a key, from the input's name and the value rounded, and so a slot."""

    names: Array
    scales: Floats
    telling: Array
    """Whether each slot's value counts towards a sketch."""


@kernel
def _scan(
    entries: _Entries, coding: _Coding, seen: Floats, table: Floats, found: Identities, least: Array
) -> None:
    """A row sums its values' keys and their slots of the table, and adds to those slots."""
    for row in range(len(seen)):
        key, n_telling, total, least[:] = np.uint64(0), 0, 0.0, 0xFFFFFFFF
        for entry in range(entries.ends[row], entries.ends[row + 1]):
            j = _input(entries, row, entry)
            value = np.int64(np.rint(entries.values[entry] * coding.scales[j]))
            if value != 0:
                word = _mixed(coding.names[j] + np.uint64(value))
                slot = word & np.uint64(len(table) - 1)
                key, total = key + word, total + table[slot]
                table[slot] += seen[row]
                if coding.telling[slot]:
                    n_telling += 1
                    found.sketched_chances[row] += table[slot]
                    for k in range(len(least)):
                        least[k] = min(least[k], np.uint32(np.uint32(word >> np.uint64(32)) * _FACTORS[k]))
        found.keys[row], found.log_chances[row] = key, total
        for k in range(len(least)):
            word = np.uint64(least[k]) if n_telling >= _FEWEST_TELLING else key + np.uint64(k)
            found.sketches[row, k] = _mixed(word)


def _ends(batch: Batch) -> tuple[Floats, Floats]:
    """The least and the largest size of each input's values that are not zero."""
    least, largest = np.full(batch.rows.shape[1], np.inf), np.zeros(batch.rows.shape[1])
    _find_ends(_Entries.of(batch.rows), batch.weights, least, largest)
    return least, largest


def _scales(least: Floats, largest: Floats) -> Floats:
    """The powers of 2 that make each input's values whole numbers, as far as they count."""
    spread = largest - least
    sizes = np.clip(spread * 2.0 ** (_BITS - _SPREAD_BITS), largest * 2.0 ** (_BITS - 53), largest)
    sizes = np.where(spread > 1e-14 * largest, sizes, largest)  # a constant may differ from its own mean
    return np.asarray(np.ldexp(1.0, _BITS - np.maximum(np.frexp(sizes)[1], -900)))


def _scanned(batch: Batch, coding: _Coding, seen: Floats, table: Floats) -> Identities:
    sketches = np.empty((len(batch), _N_HASHES), np.uint8)
    found = Identities(np.empty(len(batch), np.uint64), sketches, *np.zeros((2, len(batch))))
    _scan(_Entries.of(batch.rows), coding, seen, table, found, np.empty(_N_HASHES, np.uint32))
    return found


def _count_values(batch: Batch, coding: _Coding) -> tuple[Floats, float]:
    seen, counts = times_seen(batch.weights), np.zeros(len(coding.telling))
    _scanned(batch, coding, seen, counts)
    return counts, float(seen.sum())


def _identify(batch: Batch, coding: _Coding, log_shares: Floats) -> Identities:
    return _scanned(batch, coding, np.zeros(len(batch)), log_shares.copy())


def identify(examples: Blocks[Batch], names: Iterable[str]) -> Blocks[Identities]:
    """For encoded rows, whose inputs have these names."""
    lows, highs = zip(*examples.gather(_ends), strict=True)
    least, largest = reduce(np.minimum, lows), reduce(np.maximum, highs)
    coding = _Coding(name_keys(names), _scales(least, largest), np.zeros(_N_SLOTS, bool))
    counts, total = examples.sum(_count_values, coding)
    coding = coding._replace(telling=(counts > 1) & (counts <= _COMMON * total))
    return examples.map(_identify, coding, np.log(np.clip(counts / total, 1 / total, 1.0)))
