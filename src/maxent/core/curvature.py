"""The whole Hessian, factorised: Newton's step, and whether rounding has left it worth trusting."""

from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.design import Design
from maxent.core.linalg import Factor
from maxent.core.prior import Prior


def centred(values: Floats, shifts: Array | None) -> Floats:
    """The values, less the mean of each row of `Design.shifts`."""
    if shifts is None:
        return values
    n_classes = shifts.shape[1]
    whole = shifts.size == len(values)  # then they are in order, and need no gathering
    rows = values.reshape(-1, n_classes) if whole else values[shifts]
    rows = rows - np.add.reduce(rows, 1, keepdims=True) / n_classes
    if whole:
        return np.asarray(rows.reshape(-1))
    values = values.copy()
    values[shifts] = rows
    return values


class Curvature:
    """The Hessian of the smooth terms. Called, it solves with them, among weights whose shifts are centred.

    One weight of each shift is left out of the factor, so what the factor drops is a real dependence.
    """

    def __init__(self, design: Design, fitted: Any, prior: Prior, free: Array | None = None) -> None:
        """Only the weights marked `free` take part."""
        self.design, self.prior, self.axes, self.shifts = design, prior, design.axes, design.shifts()
        hessian, shifts = design.hessian(fitted), self.shifts
        self.precision = np.zeros(design.size)
        self.precision[: prior.size] = prior.precision
        kept = np.ones(design.size, bool) if free is None else free.copy()
        if shifts is not None:  # the commonest class is the best reference
            commonest = shifts[:, hessian.diagonal()[shifts[-1]].argmax()]
            self.references = commonest if design.references is None else design.references
            kept[self.references] = False
        if not prior.flat:
            pulls = hessian if self.axes is None else np.zeros(hessian.shape)
            np.einsum("ii->i", pulls)[:] += self.precision
            if shifts is not None:
                pulls[shifts[:, :, None], shifts[:, None]] -= (
                    self.precision[shifts[:, :1, None]] / shifts.shape[1]
                )
            if self.axes is not None:
                hessian += self.axes.T @ (pulls @ self.axes)
        self.kept = kept.nonzero()[0]
        whole = len(self.kept) == len(kept)
        self.factor = Factor(hessian if whole else hessian.take(self.kept, 0).take(self.kept, 1))

    def _reduced(self, gradient: Floats) -> Floats:
        return np.asarray((gradient if self.axes is None else self.axes.T @ gradient)[self.kept])

    def __call__(self, vector: Floats) -> Floats:
        return self._solve(self._reduced(vector))

    def _solve(self, reduced: Floats) -> Floats:
        solution = np.zeros(self.design.size)
        solution[self.kept] = self.factor(reduced)
        return centred(solution if self.axes is None else self.axes @ solution, self.shifts)

    def shift_of(self, weights: Floats) -> Floats:
        """The part of the penalised weights that changes no probability, and only costs the prior."""
        return (weights - centred(weights, self.shifts)) * (self.precision > 0)

    def step(self, weights: Floats, gradient: Floats) -> Floats:
        """To the minimum of the local quadratic."""
        if self.shifts is None or self.prior.flat:
            return self(-gradient)
        shift = self.shift_of(weights)
        return self(shift * self.precision - gradient) - shift

    def least_squares(self, weights: Floats, gradient: Floats) -> tuple[Floats, Floats]:
        """A and b such that the local quadratic is |A d + b|² / 2, and a constant."""
        shifts, shift, size = self.shifts, self.shift_of(weights), len(weights)
        root = np.zeros((self.factor.rank, size))
        root[:, self.kept] = self.factor.root()
        target = self.factor.halfway(self._reduced(gradient - shift * self.precision))
        if self.design.into_axes is not None:
            root = root @ self.design.into_axes
        if shifts is None:
            return root, target
        root[:, self.references] = 0.0
        root[:, self.references] = -root[:, shifts].sum(axis=2)
        penalised = shifts[self.precision[shifts[:, 0]] > 0]
        means = np.zeros((len(penalised), size))
        np.put_along_axis(means, penalised, np.sqrt(self.precision[penalised] / shifts.shape[1]), axis=1)
        return np.vstack([root, means]), np.r_[target, means @ weights]

    def unexplained(self, weights: Floats, gradient: Floats) -> float:
        """The largest squared slope, in units of its curvature, along a direction that was dropped."""
        return self.factor.unexplained(self._reduced(gradient - self.shift_of(weights) * self.precision))

    def noise(self, errors: Floats) -> float:
        """The decrement that errors in the gradient could hide. They are as in `Design.slope_errors`."""
        return self.factor.reach(errors[self.kept])

    def stray(self, errors: Floats) -> Floats:
        """A step such as those errors could cause."""
        return self._solve(errors[self.kept])

    def variances(self) -> Floats:
        """The diagonal of the inverse, for a design without shifts."""
        rows = np.eye(self.design.size) if self.axes is None else self.axes.toarray()
        return np.asarray(np.square(self.factor.halfway(rows.T[self.kept])).sum(axis=0))
