"""Deal rows to folds by what they hold, so that the same rows get the same folds however they arrive.

Rows with the same inputs are either copies, which share a fold lest one give away the other's answer, or
repeats that new rows would bring too, which are dealt one by one. Such rows cannot be told apart, so each
takes the same share of every fold, and a row of weight 2 is dealt just as two rows are.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.runtime.blocks import Blocks
from maxent.validation.keys import mixed, times_seen
from maxent.validation.near_copies import families, likenesses_of

N_FOLDS = 5
_MOST_DEALT = 1 << 20
"""With more distinct rows than this, a row's key alone gives its fold."""
_CHANCE = 0.1
"""Repeats are chance if independent inputs would give at least this share of them."""
_FEW_PATTERNS, _FEW_SHORT_PATTERNS = 20, 200
_SHORT = -25.0
"""The log chance of about three uncommon words."""
_FEWEST_REPEATED = 0.1
"""A share of the distinct rows of its most varied classes."""
_LARGE, _LARGE_SHARE = 50, 0.01
"""A family past both is a chain of neighbours, such as reports on one template."""
_TEMPLATE_SHARE = 0.25


class Rows(NamedTuple):
    """What folds need to know of some rows: their `Identities`, and then more."""

    keys: Array
    sketches: Array
    log_chances: Floats
    sketched_chances: Floats
    wordings: Array
    """What else tells rows apart, such as the order of a text's words."""
    strata: Array
    """A key for each row's target. A stratum is spread evenly over the folds."""
    weights: Floats

    @property
    def kinds(self) -> Array:
        """Equal for rows with the same inputs and target."""
        return np.asarray(mixed(self.keys + self.wordings) + self.strata)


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

    def enough_for(self, n_held_out: int) -> range:
        """The first folds, as many as it takes to hold out so many rows."""
        return range(min(math.ceil(n_held_out * N_FOLDS / self.n_rows), N_FOLDS, self.n_rows))


@dataclass(frozen=True)
class _Census:
    """One row of each kind, in order of kind, weighted by how often it was seen. It stops once it is full."""

    rows: Rows
    written: Array
    """How many rows there are of each kind, whatever they weigh."""

    @classmethod
    def of(cls, rows: Rows, written: Array) -> "_Census":
        _, first, places = np.unique(rows.kinds, return_index=True, return_inverse=True)
        seen: Array = np.bincount(places, rows.weights, len(first))
        kept = np.flatnonzero(seen)[: _MOST_DEALT + 1]
        kinds = Rows(*(part[first[kept]] for part in rows))._replace(weights=seen[kept])
        return cls(kinds, np.bincount(places, written, len(first))[kept])

    @property
    def full(self) -> bool:
        return len(self.rows.keys) > _MOST_DEALT

    def __add__(self, other: "_Census") -> "_Census":
        if self.full:
            return self
        rows = Rows(*map(np.concatenate, zip(self.rows, other.rows, strict=True)))
        return self.of(rows, np.concatenate([self.written, other.written]))


def _census(rows: Rows) -> _Census:
    return _Census.of(rows._replace(weights=times_seen(rows.weights)), rows.weights > 0)


def deal(rows: Blocks[Rows], seed: int, *, multilabel: bool = False) -> Folds:
    """Some of the rows must have a positive weight."""
    census, salt = rows.sum(_census), np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    if census.full:
        return Folds(rows.map(_by_key, salt), _MOST_DEALT)
    dealt, n_rows = _dealt(census, salt, multilabel)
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


def _bulges(sizes: Array) -> bool:
    """Whether the groups favour one size more than draws could, as copies made a set number of times do.

    Draws come in Poisson numbers, so whatever the stock, k! times the count of size k is log-convex in k.
    """
    counts = Counter(sizes.tolist())
    k = np.array([size for size in counts if size > 1])
    below, at, above = (np.array([counts[size] for size in k + step]) for step in (-1, 0, 1))
    # Each count is given the benefit of two standard errors.
    room = (k + 1) * ((np.sqrt(below + 0.5) + 1) * (np.sqrt(above + 0.5) + 1)) ** 2
    return len(k) < 2 or bool((k * (np.sqrt(at) - 1) ** 4 > room).any())


def _drawn(census: _Census, groups: Array, limit: float = _SHORT) -> Array:
    """Which kinds share their group with other rows because the sample was drawn from a limited stock.

    Draws, such as the merchants on a bank statement, come in every class, and copies that balance the classes
    do not. Rows less likely than `limit` are copies, as retweets are, unless a typical row comes often.
    """
    sizes = np.bincount(groups, census.written).astype(np.intp)
    repeats = sizes[groups] > 1
    if np.average(np.log(sizes), weights=sizes) < math.log(N_FOLDS):
        repeats &= census.rows.log_chances > limit
    strata = np.unique(census.rows.strata, return_inverse=True)[1]
    variety = np.bincount(strata, 1 / np.bincount(groups)[groups])[strata]  # the groups of each kind's class
    repeated = repeats[variety >= np.quantile(variety, 0.9)].mean()
    throughout = repeated >= min(_FEWEST_REPEATED, repeats.mean() / 2) or variety.max() <= _FEW_PATTERNS
    return np.asarray(repeats & (throughout and not _bulges(sizes)))


def _templates(census: _Census, groups: Array) -> Array:
    """Which kinds are in a group whose distinct inputs are a large share of some class.

    Such a group is what the class looks like, and a fold that held it out could not learn the class.
    """
    strata = np.unique(census.rows.strata, return_inverse=True)[1]
    first = np.unique(mixed(census.rows.keys) + census.rows.strata, return_index=True)[1]
    groups_in, strata, n_strata = groups[first].astype(np.int64), strata[first], strata.max() + 1
    cells, sizes = np.unique(groups_in * n_strata + strata, return_counts=True)
    large = (sizes >= N_FOLDS) & (sizes >= _TEMPLATE_SHARE * np.bincount(strata)[cells % n_strata])
    return np.isin(groups, cells[large] // n_strata)


def _leaders(census: _Census, multilabel: bool) -> tuple[Array, Array]:
    """For each kind, the one whose fold it takes, and whether its own rows are dealt apart."""
    rows, likenesses = census.rows, likenesses_of(census.rows.sketches)
    _, first, inputs = np.unique(rows.keys, return_index=True, return_inverse=True)
    apart = _by_chance(np.bincount(inputs, rows.weights), rows.log_chances[first])[inputs]
    apart |= _drawn(census, inputs)

    def spread(groups: Array, limit: float) -> Array:
        drawn = _drawn(census, groups, limit)
        return drawn if multilabel else drawn | _templates(census, groups)

    cards = np.where(spread(np.unique(likenesses, return_inverse=True)[1], _SHORT), rows.keys, likenesses)
    if rows.wordings.any():  # other rows that share most of their values are neighbours, as new ones will be
        edits = families(rows.sketches, rows.sketched_chances)
        chained = np.bincount(edits)[edits] > max(_LARGE, _LARGE_SHARE * len(edits))
        cards = np.where(chained | spread(edits, -np.inf), cards, edits.astype(np.uint64))
    _, first, places = np.unique(np.where(apart, rows.kinds, cards), return_index=True, return_inverse=True)
    return first[places], apart


def _dealt(census: _Census, salt: np.uint64, multilabel: bool) -> tuple[Shares, int]:
    """Shuffle each stratum's cards and deal them in turn. Copies make one card, and other rows one each."""
    rows, kinds = census.rows, census.rows.kinds
    leaders, apart = _leaders(census, multilabel)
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
    return Shares(
        rows.kinds, np.eye(N_FOLDS)[mixed(likenesses_of(rows.sketches) + salt) % np.uint64(N_FOLDS)]
    )
