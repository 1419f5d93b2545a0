"""Deal rows to folds by what they hold, so that the same rows get the same folds however they arrive.

Rows with the same inputs are either copies, which share a fold lest one give away the other's answer, or
repeats that new rows would bring too, which are dealt one by one. Such rows cannot be told apart, so each
takes the same share of every fold, and a row of weight 2 is dealt just as two rows are.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.runtime.blocks import Blocks
from maxent.validation.keys import mixed, times_seen

N_FOLDS = 5
_MOST_DEALT = 1 << 20
"""With more distinct rows than this, a row's key alone gives its fold."""
_CHANCE = 0.1
"""Repeats are chance if independent inputs would give at least this share of them."""
_FEW_PATTERNS, _FEW_SHORT_PATTERNS = 20, 200


class Rows(NamedTuple):
    """What folds need to know of some rows: a classifier's, or a tagger's sentences."""

    keys: Array
    """Equal for rows with the same inputs."""
    log_chances: Floats
    """Of drawing each row's inputs independently of each other."""
    strata: Array
    """A key for each row's target. A stratum is spread evenly over the folds."""
    weights: Floats

    @property
    def kinds(self) -> Array:
        """Equal for rows with the same inputs and target."""
        return np.asarray(mixed(self.keys) + self.strata)


class Shares(NamedTuple):
    """The folds of a block's rows."""

    kinds: Array
    held: Floats
    """Rows × folds: the share of the row's weight that the fold holds out."""

    def side(self, fold: int, held_out: bool) -> Floats:
        return self.held[:, fold] if held_out else 1 - self.held[:, fold]


@dataclass(frozen=True)
class Folds:
    shares: Blocks[Shares]
    n_rows: int
    """The rows that were dealt, with copies counted once."""

    def enough_for(self, n_held_out: int, at_least: int = 1) -> range:
        """The first folds, as many as it takes to hold out so many rows."""
        wanted = max(math.ceil(n_held_out * N_FOLDS / self.n_rows), at_least)
        return range(min(wanted, N_FOLDS, self.n_rows))


@dataclass(frozen=True)
class _Census:
    """One row of each kind, in order of kind, weighted by how often it was seen. It stops once it is full."""

    rows: Rows

    @classmethod
    def of(cls, rows: Rows) -> "_Census":
        _, first, places = np.unique(rows.kinds, return_index=True, return_inverse=True)
        seen: Array = np.bincount(places, rows.weights, len(first))
        kept = np.flatnonzero(seen)[: _MOST_DEALT + 1]
        return cls(Rows(*(part[first[kept]] for part in rows))._replace(weights=seen[kept]))

    @property
    def full(self) -> bool:
        return len(self.rows.keys) > _MOST_DEALT

    def __add__(self, other: "_Census") -> "_Census":
        if self.full:
            return self
        return self.of(Rows(*map(np.concatenate, zip(self.rows, other.rows, strict=True))))


def _census(rows: Rows) -> _Census:
    return _Census.of(rows._replace(weights=times_seen(rows.weights)))


def deal(rows: Blocks[Rows], seed: int) -> Folds:
    """Some of the rows must have a positive weight."""
    census, salt = rows.sum(_census), np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    if census.full:
        return Folds(rows.map(_by_key, salt), _MOST_DEALT)
    dealt, n_rows = _dealt(census.rows, salt)
    return Folds(rows.map(_look_up, dealt), n_rows)


def _by_chance(seen: Array, log_chances: Floats) -> Array:
    """Which of the distinct inputs were seen more than once because they are common."""
    chances = np.exp(log_chances)
    expected = seen.sum() * chances
    # Inputs that go together, such as a town and its country, repeat far more than independent ones would.
    # That shows as a few patterns, each seen often, and short enough that a pair might coincide anyway.
    short = chances * min(seen.sum(), 100 * len(seen)) ** 2 >= 1
    few = len(seen) <= np.where(short, _FEW_SHORT_PATTERNS, _FEW_PATTERNS)
    return np.asarray((seen > 1) & (expected >= _CHANCE * (seen - 1)) | few & (seen >= N_FOLDS))


def _dealt(rows: Rows, salt: np.uint64) -> tuple[Shares, int]:
    """Shuffle each stratum's cards and deal them in turn. Copies make one card, and other rows one each."""
    kinds = rows.kinds
    _, first, inputs = np.unique(rows.keys, return_index=True, return_inverse=True)
    apart = _by_chance(np.bincount(inputs, rows.weights), rows.log_chances[first])[inputs]
    leaders = np.where(apart, np.arange(len(kinds)), first[inputs])
    thinned = np.ceil(rows.weights * min(1.0, _MOST_DEALT / max(float(rows.weights @ apart), 1.0)))
    n_cards = np.where(apart, thinned, leaders == np.arange(len(kinds))).astype(np.intp)

    owners = np.repeat(np.arange(len(kinds)), n_cards)
    serials = (np.arange(len(owners)) - (np.cumsum(n_cards) - n_cards)[owners]).astype(np.uint64)
    order = np.lexsort([mixed(mixed(kinds[owners] + salt) + serials), mixed(rows.strata[owners] + salt)])
    places = owners[order] * N_FOLDS + np.arange(len(order)) % N_FOLDS
    cards = np.bincount(places, minlength=len(kinds) * N_FOLDS).reshape(-1, N_FOLDS)
    return Shares(kinds, cards[leaders] / n_cards[leaders, None]), len(owners)


def _look_up(rows: Rows, dealt: Shares) -> Shares:
    """A row of weight 0 may get any fold."""
    kinds = rows.kinds
    return Shares(kinds, dealt.held.take(dealt.kinds.searchsorted(kinds), axis=0, mode="clip"))


def _by_key(rows: Rows, salt: np.uint64) -> Shares:
    return Shares(rows.kinds, np.eye(N_FOLDS)[mixed(rows.keys + salt) % np.uint64(N_FOLDS)])
