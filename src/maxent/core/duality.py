"""A proof of how far a fit can be from its optimum.

Any row distributions p whose class totals match the data's give a lower bound on the objective: their
entropy, less the prior's price for the mismatch in the other features (`Prior.lower_bound`).
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.core.design import Piece
from maxent.core.linalg import factorise
from maxent.core.problem import Point
from maxent.designs.labels import class_moments
from maxent.kernels.cells import centre, cross_entropy
from maxent.kernels.lanes import aligned_zeros
from maxent.runtime.blocks import Blocks

Distributions = Iterable[tuple[Piece, Floats]]

MOST_INTERCEPTS = 4096
"""Matching the class totals solves a system of this size."""


def lower_bound(point: Point, distributions: Blocks[Any] | None = None) -> float:
    """The bound from some blocks of `Distributions`, by default the point's own. It may be -inf."""
    problem = point.problem
    layout = problem.design.layout
    if distributions is None:
        if not layout.n_intercepts:
            return unbalanced_bound(point)
        distributions = point.fitted
    tilts = _balance(distributions, problem.observed[-layout.n_intercepts :]) if layout.n_intercepts else []
    if tilts is None:
        return -np.inf
    totals, entropy = distributions.sum(_sums, tilts, layout.table_size)
    surplus = layout.collect(totals)
    return problem.prior.lower_bound(entropy, np.subtract(problem.observed, surplus, out=surplus))


def unbalanced_bound(point: Point) -> float:
    """The bound that the point's own distributions would give if their class totals matched."""
    problem = point.problem
    entropy = point.entropy + point.log_base - problem.observed_log_base
    return problem.prior.lower_bound(entropy, problem.observed - point.expected)


def _balance(distributions: Blocks[Any], observed: Floats) -> list[Floats] | None:
    """Tilts that bring the class totals to `observed` exactly, or None if they are too far off.

    A tilt t turns p_k into p_k (1 + t_k - p·t). Totals are linear in t, and rows still sum to 1.
    """
    tilts: list[Floats] = []
    for _ in range(8):
        totals, hessian = distributions.sum(_tilted_moments, tilts, len(observed))
        tilt = factorise(hessian)(observed - totals)
        reach = np.ptp(tilt)
        if reach < 1:  # so no probability turns negative
            matched = np.abs(hessian @ tilt + totals - observed).max() <= 1e-11 * observed.sum()
            return [*tilts, tilt] if matched else None
        tilts.append(np.clip(tilt - np.median(tilt), -0.45, 0.45))
    return None


def _tilted(distributions: Distributions, tilts: list[Floats]) -> Iterator[tuple[Piece, Floats]]:
    for piece, p in distributions:
        for tilt in tilts:
            row = np.zeros(piece.ends[1])
            row[: len(tilt)] = tilt
            change = np.tile(row, len(piece.counts))
            centre(change, p, piece.ends)
            change += 1.0
            p = np.multiply(change, p, out=change)
        yield piece, p


def _tilted_moments(
    distributions: Distributions, tilts: list[Floats], n_classes: int
) -> tuple[Floats, Floats]:
    return class_moments(_tilted(distributions, tilts), n_classes)


def _sums(distributions: Distributions, tilts: list[Floats], table_size: int) -> tuple[Floats, float]:
    totals, entropy = aligned_zeros(table_size), 0.0
    for piece, p in _tilted(distributions, tilts):
        mass = piece.weigh(p)
        piece.add_totals(mass, totals)
        entropy += cross_entropy(mass, p)
    return totals, entropy
