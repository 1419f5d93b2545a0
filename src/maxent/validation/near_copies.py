"""Families of rows that hold mostly the same telling values, found by sorting bands of their sketches."""

import math

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components

from maxent.arrays import Array, Floats

_ALIKE = 1 / 3
"""The share of their values that two rows have in common if half of each is the same."""


def likenesses_of(sketches: Array) -> Array:
    """Equal for rows with the same sketch."""
    return np.asarray(sketches.view("<u8").sum(axis=1))


def families(sketches: Array, log_chances: Floats) -> Array:
    """A number for each row's family."""
    _, first, places = np.unique(likenesses_of(sketches), return_index=True, return_inverse=True)
    n_rows, ends = len(first), np.hstack(_links(sketches[first], log_chances[first]))
    graph = scipy.sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (n_rows, n_rows))
    return np.asarray(connected_components(graph, directed=False)[1][places])


def _links(sketches: Array, log_chances: Floats) -> list[Array]:
    """For each band, 2 × pairs: the rows that sort side by side, and share more than luck would give them."""
    luck = -math.log(len(sketches))  # one of n rows is bound to hold what has a chance of 1 / n
    rare, links = np.flatnonzero(log_chances < luck), []
    for band in sketches.view("<u4")[rare].T:
        order = np.sort(band.astype(np.int64) << 31 | rare) & (1 << 31) - 1
        ordered, chances = sketches.take(order, axis=0), log_chances[order]
        shared = (ordered[1:] == ordered[:-1]).sum(axis=1, dtype=np.uint8) / sketches.shape[1]
        near = np.flatnonzero((shared >= _ALIKE) & (shared * np.maximum(chances[1:], chances[:-1]) < luck))
        links.append(order[[near, near + 1]])
    return links
