"""Row distributions, adjusted until their class totals match the data's, as a duality bound needs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.core.linalg import factorise
from maxent.designs.cells import Piece
from maxent.kernels.cells import centre, cross_entropy
from maxent.kernels.lanes import aligned_zeros
from maxent.runtime.blocks import Blocks

Distributions = Iterable[tuple[Piece, Floats]]


def matching_tilts(distributions: Blocks[Any], observed: Floats) -> list[Floats] | None:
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


def tilted_sums(distributions: Distributions, tilts: list[Floats], table_size: int) -> tuple[Floats, float]:
    totals, entropy = aligned_zeros(table_size), 0.0
    for piece, p in _tilted(distributions, tilts):
        mass = piece.weigh(p)
        piece.add_totals(mass, totals)
        entropy += cross_entropy(mass, p)
    return totals, entropy


def class_moments(distributions: Distributions, n_classes: int) -> tuple[Floats, Floats]:
    """Σ_i c_i p_i and Σ_i c_i (diag p_i - p_i p_iᵀ): the intercepts' expected counts and Hessian."""
    totals, products = np.zeros(n_classes), np.zeros((n_classes, n_classes))
    for piece, cells in distributions:
        p = cells.reshape(len(piece.counts), -1)[:, :n_classes]
        totals += piece.counts @ p
        weighted = p if piece.unweighted else p * np.sqrt(piece.counts)[:, None]
        products += weighted.T @ weighted
    np.fill_diagonal(products, 0.0)
    return totals, np.diag(products.sum(axis=1)) - products
