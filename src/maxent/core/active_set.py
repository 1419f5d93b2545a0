"""Least squares with an L1 term and bounds, solved exactly by an active set.

Each unknown either rests at a corner, which is 0 or a bound, or is free on a segment between two corners.
The free columns are kept independent, in a QR factorisation, so the condition number is never squared.
"""

import numpy as np
import scipy.linalg

from maxent.arrays import Array, Floats
from maxent.runtime.threads import checkpoint

MOST_KINKED = 1500
"""The most weights for which a step under L1 or bounds is found exactly, from the whole Hessian."""
_NOISE = 1e-14


def kinked_step(
    matrix: Floats, target: Floats, weights: Floats, l1: Floats, low: Floats, high: Floats
) -> tuple[Floats, bool]:
    """The d that minimises |matrix d + target|² / 2 + l1 · |weights + d| within bounds; and if it does."""
    search = _Search(matrix, target, weights, l1, low, high)
    for _ in range(100 + 10 * len(weights)):
        checkpoint()
        if search.descend() and not search.release():
            return search.step, True
    return search.step, False


class _Search:
    def __init__(
        self, matrix: Floats, target: Floats, weights: Floats, l1: Floats, low: Floats, high: Floats
    ) -> None:
        lengths = np.linalg.norm(matrix, axis=0)
        self.lengths = np.where(lengths > 0, lengths, 1.0)
        self.matrix, self.residual, self.l1 = matrix / self.lengths, target.copy(), l1 / self.lengths
        self.noise = _NOISE * np.linalg.norm(target)
        self.low, self.high, self.zero = low - weights, high - weights, -weights  # the corners, as steps
        self.step, self.signs = np.zeros(len(weights)), np.sign(weights)
        self.open = low < high
        loose = np.flatnonzero((low < weights) & (weights < high) & ((weights != 0) | (l1 == 0)))
        self.q, r, order = scipy.linalg.qr(self.matrix[:, loose], pivoting=True, check_finite=False)
        rank = np.count_nonzero(np.abs(r.diagonal()) > 10 * _NOISE)
        self.free, self.r = loose[order[:rank]], r[:, :rank]

    def _solve(self, vector: Floats, transposed: bool = False) -> Floats:
        square = self.r[: len(self.free)]
        return np.asarray(scipy.linalg.solve_triangular(square, vector, int(transposed), check_finite=False))

    def _advance(self, movers: Array, move: Floats, most: float) -> tuple[float, int | None]:
        """Go `most` times `move`, or until one of the movers meets a corner. Return how far, and which."""
        move, rising = move / self.lengths[movers], move > 0
        ends = np.where(rising, self.high[movers], self.low[movers])
        zero, towards_zero = self.zero[movers], (self.l1[movers] > 0) & (self.signs[movers] * move < 0)
        ends = np.where(towards_zero, np.where(rising, np.minimum(ends, zero), np.maximum(ends, zero)), ends)
        room = np.divide(ends - self.step[movers], move, out=np.full(len(move), np.inf), where=move != 0)
        length = max(min(float(room.min(initial=np.inf)), most), 0.0)
        if length < np.inf:
            self.step[movers] += length * move
        if length == most:
            return length, None
        first = int(room.argmin())
        self.step[movers[first]] = ends[first]
        return length, first

    def _rest(self, position: int) -> None:
        self.q, self.r = scipy.linalg.qr_delete(self.q, self.r, position, which="col", check_finite=False)
        self.free = np.delete(self.free, position)

    def descend(self) -> bool:
        """Move the free unknowns towards their minimum. Return whether they got there."""
        free, span = self.free, self.q[:, : len(self.free)]
        change = -(self.residual @ span + self._solve(self.l1[free] * self.signs[free], True))
        length, blocked = self._advance(free, self._solve(change), 1.0)
        self.residual += span @ (length * change)
        if blocked is not None:
            self._rest(blocked)
        return blocked is None

    def release(self) -> bool:
        """Free the resting unknown that pulls hardest. Return whether there was one."""
        slopes, step = self.residual @ self.matrix, self.step
        above, below = np.where(step >= self.zero, 1.0, -1.0), np.where(step > self.zero, 1.0, -1.0)
        up = np.where(step < self.high, -slopes - self.l1 * above, 0.0)
        down = np.where(step > self.low, slopes + self.l1 * below, 0.0)
        noise = self.noise + _NOISE * np.linalg.norm(self.residual) + 1e-10 * self.l1
        pulls = np.where(self.open, np.maximum(up, down) - noise, 0.0)
        pulls[self.free] = 0.0
        if not pulls[chosen := int(pulls.argmax())] > 0:
            return False
        way, self.signs[chosen] = (1.0, above[chosen]) if up[chosen] > down[chosen] else (-1.0, below[chosen])
        column = self.matrix[:, chosen]
        while True:
            inside, outside = np.split(column @ self.q, [len(self.free)])
            shares = self._solve(inside)
            if np.linalg.norm(outside) > _NOISE * (1 + np.abs(shares).sum()):
                self.q, self.r = scipy.linalg.qr_insert(
                    self.q, self.r, column, len(self.free), "col", check_finite=False
                )
                self.free = np.append(self.free, chosen)
                return True
            # The free columns can stand in for this one, so it takes over from one of them at no cost.
            shares[np.abs(shares) < _NOISE * np.abs(shares).max(initial=0.0)] = 0.0
            movers, move = np.append(self.free, chosen), way * np.append(-shares, 1.0)
            prices = self.l1[movers] * self.signs[movers] * move
            if not prices.sum() < -1e-12 * np.abs(prices).sum():
                self.open[chosen] = False  # its pull was rounding
                return True
            _, blocked = self._advance(movers, move, np.inf)
            if blocked is None or blocked == len(self.free):
                return True
            self._rest(blocked)
