"""Row distributions, adjusted until their class totals match the data's, as a duality bound needs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Floats
from maxent.core.linalg import Factor, conjugate_gradients
from maxent.designs.cells import Piece
from maxent.kernels.cells import centre, cross_entropy
from maxent.kernels.lanes import aligned_zeros
from maxent.runtime.blocks import Blocks

Distributions = Iterable[tuple[Piece, Floats]]

_FEW_CLASSES = 256
"""With more, the Hessian of the intercepts costs many passes."""


class Balance(NamedTuple):
    tilts: list[Floats]
    """A tilt t turns p_k into p_k (1 + t_k - p·t). Totals are linear in t, and rows still sum to 1."""
    transfer: tuple[Floats, Floats] | None = None
    """Then: the share of its own that each class gives up, and the share of the pool that it gets."""


def balance(distributions: Blocks[Any], observed: Floats, passes: int) -> Balance:
    """What brings the class totals to `observed` exactly, in about so many passes.

    A tilt costs the bound little, but may fall short. A transfer always finishes the job.
    """
    tilts: list[Floats] = []
    n_classes = len(observed)
    for _ in range(min(passes, 8) if n_classes <= _FEW_CLASSES else 0):
        totals, hessian = distributions.sum(_tilted_moments, tilts, n_classes)
        tilt = Factor(hessian)(observed - totals)
        if np.ptp(tilt) >= 1:  # a probability might turn negative
            tilts.append(_tamed(tilt))
        elif np.abs(hessian @ tilt + totals - observed).max() <= 1e-11 * observed.sum():
            return Balance([*tilts, tilt])
        else:
            break
    totals, spreads = distributions.sum(_totals, tilts, n_classes)
    if n_classes > _FEW_CLASSES and passes > 3:
        product, inverse = partial(distributions.sum, _product), 1 / np.where(spreads > 0, spreads, np.inf)
        tilt = conjugate_gradients(
            product, inverse.__mul__, observed - totals, forcing=1e-6, max_steps=min(passes - 3, 20)
        )
        tilts.append(_tamed(tilt))
        totals, _ = distributions.sum(_totals, tilts, n_classes)
    excess, lack = np.maximum(totals - observed, 0.0), np.maximum(observed - totals, 0.0)
    return Balance(tilts, (excess / np.maximum(totals, observed), lack / lack.sum()) if lack.any() else None)


def _tamed(tilt: Floats) -> Floats:
    return np.asarray(np.clip(tilt - np.median(tilt), -0.45, 0.45))


def _relative(piece: Piece, p: Floats, tilt: Floats) -> Floats:
    """t_k - p·t for each cell."""
    row = np.zeros(piece.ends[1])
    row[: len(tilt)] = tilt
    change = np.tile(row, len(piece.counts))
    centre(change, p, piece.ends)
    return change


def _by_row(piece: Piece, cells: Floats, n_classes: int) -> Floats:
    return cells.reshape(len(piece.counts), -1)[:, :n_classes]


def _adjusted(distributions: Distributions, balance: Balance) -> Iterator[tuple[Piece, Floats]]:
    for piece, p in distributions:
        for tilt in balance.tilts:
            change = _relative(piece, p, tilt)
            change += 1.0
            p = np.multiply(change, p, out=change)
        if balance.transfer:
            given, received = balance.transfer
            rows = _by_row(piece, p := p.copy(), len(given))
            moved = rows @ given
            rows *= 1 - given
            rows += np.outer(moved, received)
        yield piece, p


def _tilted_moments(
    distributions: Distributions, tilts: list[Floats], n_classes: int
) -> tuple[Floats, Floats]:
    return class_moments(_adjusted(distributions, Balance(tilts)), n_classes)


def _totals(distributions: Distributions, tilts: list[Floats], n_classes: int) -> tuple[Floats, Floats]:
    """Σ c p and Σ c p (1 - p)."""
    totals, squares = np.zeros((2, n_classes))
    for piece, cells in _adjusted(distributions, Balance(tilts)):
        p = _by_row(piece, cells, n_classes)
        totals += piece.counts @ p
        squares += piece.counts @ (p * p)
    return totals, totals - squares


def _product(distributions: Distributions, tilt: Floats) -> Floats:
    """What a tilt adds to the class totals."""
    totals = np.zeros(len(tilt))
    for piece, p in distributions:
        totals += piece.counts @ _by_row(piece, p * _relative(piece, p, tilt), len(tilt))
    return totals


def balanced_sums(distributions: Distributions, balance: Balance, table_size: int) -> tuple[Floats, float]:
    """The table of `expected`, and the entropy."""
    totals, entropy = aligned_zeros(table_size), 0.0
    for piece, p in _adjusted(distributions, balance):
        mass = piece.weigh(p)
        piece.add_totals(mass, totals)
        entropy += cross_entropy(mass, p)
    return totals, entropy


def class_moments(distributions: Distributions, n_classes: int) -> tuple[Floats, Floats]:
    """Σ_i c_i p_i and Σ_i c_i (diag p_i - p_i p_iᵀ): the intercepts' expected counts and Hessian."""
    totals, products = np.zeros(n_classes), np.zeros((n_classes, n_classes))
    for piece, cells in distributions:
        p = _by_row(piece, cells, n_classes)
        totals += piece.counts @ p
        weighted = p if piece.unweighted else p * np.sqrt(piece.counts)[:, None]
        products += weighted.T @ weighted
    np.fill_diagonal(products, 0.0)
    return totals, np.diag(products.sum(axis=1)) - products
