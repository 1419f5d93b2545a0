"""Solving with a Hessian that may be singular: exactly, or by conjugate gradients."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas, lapack

from maxent.arrays import Floats

Operator = Callable[[Floats], Floats]


def add_multiple(target: Floats, factor: float, vector: Floats) -> None:
    """`target += factor * vector`, with no temporary array."""
    blas.daxpy(vector, target, a=factor)


def factorise(hessian: Floats) -> Operator:
    """A solver for `hessian @ x = b`, by pivoted Cholesky. Unknowns that depend on others are set to 0."""
    diagonal = hessian.diagonal()
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))  # makes the rank independent of units
    factor, pivots, rank, _ = lapack.dpstrf((hessian * scale * scale[:, None]).T, tol=1e-13, overwrite_a=True)
    kept = pivots[:rank] - 1
    factor, scale = np.asfortranarray(factor[:rank, :rank]), scale[kept]

    def solve(b: Floats) -> Floats:
        x = np.zeros(len(b))
        if rank:
            x[kept] = lapack.dpotrs(factor, b[kept] * scale)[0] * scale
        return x

    return solve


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
