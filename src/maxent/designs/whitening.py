"""A preconditioner for correlated inputs in any units.

If every row had the same class probabilities, the Hessian would be (inputs' second moments) ⊗ (classes'
covariance) + prior. Two small eigenproblems invert that.
"""

from typing import Any, cast

import numpy as np
import scipy.linalg

from maxent.arrays import Floats
from maxent.core.linalg import Operator
from maxent.designs.cells import Piece
from maxent.designs.label_pieces import LabelPiece
from maxent.runtime.blocks import Blocks


def _gram(pieces: list[Piece]) -> Any:
    return sum(piece.gram() for piece in cast("list[LabelPiece]", pieces))


class InputBasis:
    """A basis in which the second moments, and every multiple of one prior's precision, are diagonal."""

    def __init__(self, blocks: Blocks[list[Piece]], precision: Floats) -> None:
        gram = blocks.sum(_gram)
        self.precision = precision
        ridge = 1e-11 * gram.diagonal()
        ridge[: len(precision)] += precision
        ridge[ridge == 0] = 1.0
        moments, self.vectors = scipy.linalg.eigh(gram, gram + np.diag(ridge), check_finite=False)
        self.moments, self.priors = np.maximum(moments, 0.0), ridge @ self.vectors**2

    def inverse(self, covariance: Floats, precision: Floats) -> Operator:
        """`covariance` is the mean, over the rows, of diag p - p pᵀ."""
        spreads, class_basis = np.linalg.eigh(covariance)
        multiple = precision.sum() / self.precision.sum() if self.precision.any() else 1.0
        curvature = np.outer(self.moments, np.maximum(spreads, 0.0)) + multiple * self.priors[:, None]
        inverse, vectors = 1 / (curvature + 1e-12 * curvature.max()), self.vectors
        inverse[:, 0] = 0.0  # the direction in which all classes move together

        def whiten(vector: Floats) -> Floats:
            coordinates = vectors.T @ vector.reshape(len(vectors), -1) @ class_basis
            return np.ravel(vectors @ (coordinates * inverse) @ class_basis.T)

        return whiten
