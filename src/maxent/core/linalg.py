"""Solving with a Hessian that may be singular: exactly, or by conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack, solve_triangular

from maxent.arrays import Floats

Operator = Callable[[Floats], Floats]


def add_multiple(target: Floats, factor: float, vector: Floats) -> None:
    """`target += factor * vector`, with no temporary array."""
    blas.daxpy(vector, target, a=factor)


class Factor:
    """A pivoted Cholesky factor. Called, it solves `hessian @ x = b`, with 0 for unknowns that it dropped."""

    def __init__(self, hessian: Floats) -> None:
        diagonal = hessian.diagonal()
        self._scale = scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))  # so units do not matter
        factor, pivots, rank, _ = lapack.dpstrf(
            (hessian * scale * scale[:, None]).T, tol=1e-13, overwrite_a=True
        )
        self.rank: int = rank
        self._kept, self._dropped = pivots[:rank] - 1, pivots[rank:] - 1
        self._triangle, self._rest = np.asfortranarray(factor[:rank, :rank]), factor[:rank, rank:]
        self.least_pivot = float(factor[rank - 1, rank - 1] ** 2) if rank else 1.0
        """As a share of its diagonal entry. It is 0 if an unknown that has some curvature was dropped."""
        self._least_kept = self.least_pivot
        if rank < np.count_nonzero(scale):
            self.least_pivot = 0.0

    def __call__(self, b: Floats) -> Floats:
        x, scale = np.zeros(len(b)), self._scale[self._kept]
        if self.rank:
            x[self._kept] = lapack.dpotrs(self._triangle, b[self._kept] * scale)[0] * scale
        return x

    def root(self) -> Floats:
        """A, whose AᵀA is the Hessian."""
        root = np.empty((self.rank, len(self._scale)))
        root[:, self._kept], root[:, self._dropped] = np.triu(self._triangle), self._rest
        return np.divide(root, self._scale, out=np.zeros(root.shape), where=self._scale > 0)

    def halfway(self, b: Floats) -> Floats:
        """The y for which Aᵀy = b, in the unknowns that were kept."""
        scaled = (b.T * self._scale).T[self._kept]
        return np.asarray(solve_triangular(self._triangle, scaled, trans="T", check_finite=False))

    def reach(self, errors: Floats) -> float:
        """About the most that b · x could be, for a right-hand side b that is made of such errors."""
        return float(np.square((errors * self._scale)[self._kept]).sum()) / self._least_kept

    def unexplained(self, b: Floats) -> float:
        """The most by which the solution misses an equation, squared and over its diagonal entry."""
        if not len(dropped := self._dropped):
            return 0.0
        return float(np.square((b * self._scale)[dropped] - self.halfway(b) @ self._rest).max())


def conjugate_gradients(
    product: Operator, precondition: Operator, b: Floats, *, forcing: float, max_steps: int
) -> Floats:
    """Approach the solution of `product(x) = b`, which maximises the gain b·x - x·Hx / 2.

    It stops once a step adds less than `forcing` times the mean gain of the steps so far (Nash and Sofer
    1990), and the residual has shrunk too.
    """
    x, residual = np.zeros(len(b)), b.copy()
    direction = precondition(residual)
    first = size = float(residual @ direction)
    gain = 0.0
    for step in range(1, max_steps + 1):
        if not size > 1e-24 * first:
            break
        image = product(direction)
        curvature = float(direction @ image)
        if not curvature > 0:
            break
        length = size / curvature
        add_multiple(x, length, direction)
        add_multiple(residual, -length, image)
        gain += length * size
        preconditioned = precondition(residual)
        previous, size = size, float(residual @ preconditioned)
        if step * length * previous < forcing * gain and size < forcing * first:
            break
        add_multiple(preconditioned, size / previous, direction)
        direction = preconditioned
    return x
