"""The optimum of an awkward problem, in extended precision, sharing no code with maxent.

Every model is written as groups of candidates, each with a row of features. The columns are orthogonalised
in exact rational arithmetic, so their rank is exact, and Newton's method then runs in `np.longdouble`.
An L1 term or a bound is smoothed by a barrier, whose weight falls to nothing.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property  # noqa: TID251

import numpy as np

LONG = np.longdouble


def exactly(values):
    """Floats as Python integers, and the power of two by which they were multiplied."""
    ratios = [float(value).as_integer_ratio() for value in np.ravel(values)]
    unit = max(below for _, below in ratios)
    return np.array([above * (unit // below) for above, below in ratios], object).reshape(
        np.shape(values)
    ), unit


def _rounded(fraction):
    head = float(fraction)
    return LONG(head) + LONG(float(fraction - Fraction(head)))


rounded = np.vectorize(_rounded, otypes=[LONG])


def product(integers, unit, fractions):
    """`integers / unit @ fractions`, rounded only at the end."""
    shift = 1 << 400
    sums = integers @ np.array([int(value * shift) for value in fractions], object)
    heads = [total / (shift * unit) for total in sums]
    tails = [
        (total - int(Fraction(head) * shift * unit)) / (shift * unit)
        for total, head in zip(sums, heads, strict=True)
    ]
    return np.array(heads, LONG) + np.array(tails, LONG)


def orthogonalise(gram):
    """Exact Gram-Schmidt: each column's combination of the given ones, and its squared length."""
    size = len(gram)
    rest = np.array([[Fraction(value) for value in row] for row in gram], object)
    combinations = np.array([[Fraction(int(i == j)) for j in range(size)] for i in range(size)], object)
    for j in range(size):
        if rest[j, j]:
            for k in range(j + 1, size):
                if share := rest[j, k] / rest[j, j]:
                    combinations[:, k] -= share * combinations[:, j]
                    rest[k, k:] -= share * rest[j, k:]
    return combinations, rest.diagonal()


def least_squares_root(matrix):
    """The triangle of a Householder QR factorisation."""
    matrix = matrix.copy()
    for j in range(matrix.shape[1]):
        mirror = matrix[j:, j].copy()
        mirror[0] += np.copysign(np.sqrt(mirror @ mirror), mirror[0])
        if mirror.any():
            matrix[j:, j:] -= np.outer(mirror, 2 * (mirror @ matrix[j:, j:]) / (mirror @ mirror))
    return np.triu(matrix[: matrix.shape[1]])


def inverse_of(triangle):
    inverse = np.eye(len(triangle), dtype=LONG)
    for j in reversed(range(len(triangle))):
        inverse[j] = (inverse[j] - triangle[j, j + 1 :] @ inverse[j + 1 :]) / triangle[j, j]
    return inverse


@dataclass
class Oracle:
    """`features` is groups × candidates × weights, and `counts` groups × candidates."""

    features: np.ndarray
    counts: np.ndarray
    precision: np.ndarray
    l1: np.ndarray
    non_negative: bool = False

    @cached_property
    def _integers(self):
        """Each candidate's features less those of its group's first."""
        integers, unit = exactly(self.features)
        return (integers - integers[:, :1])[:, 1:].reshape(-1, integers.shape[2]), unit

    def _by_group(self, values):
        values = values.reshape(len(self.counts), -1, *values.shape[1:])
        return np.concatenate([np.zeros_like(values[:, :1]), values], axis=1)

    @cached_property
    def _basis(self):
        """Combinations of the weights that are orthonormal, given the rows and whatever holds the weights."""
        integers, unit = self._integers
        gram = integers.T @ integers
        for j, held in enumerate((self.precision > 0) | (self.l1 > 0) | self.non_negative):
            gram[j, j] += int(held) * max(1, int(gram[j, j]) >> 120)
        combinations, squares = orthogonalise(gram)
        kept = np.flatnonzero(squares != 0)
        scales = [Fraction(float(squares[j] / unit**2) ** -0.5) for j in kept]
        return combinations[:, kept] * scales, (combinations[:, squares == 0] != 0).any(axis=1)

    @cached_property
    def _columns(self):
        return self._by_group(np.stack([product(*self._integers, axis) for axis in self._basis[0].T], axis=1))

    @property
    def rank(self):
        return self._basis[0].shape[1]

    def _loss(self, scores):
        scores = scores - scores.max(axis=1, keepdims=True)
        log_p = scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
        return -(self.counts * log_p).sum(), np.exp(log_p)

    def _scores(self, weights):
        return self._by_group(product(*self._integers, [Fraction(*w.as_integer_ratio()) for w in weights]))

    def objective(self, weights):
        """Of the weights exactly as they are."""
        w = np.asarray(weights, LONG)
        return float(self._loss(self._scores(w))[0] + self.precision @ w**2 / 2 + self.l1 @ np.abs(w))

    @cached_property
    def _reach(self):
        """A slope that keeps the barrier from pushing a weight for ever, where nothing else holds it."""
        return 1e-11 / np.maximum(np.abs(self.features).max(axis=(0, 1)), 1e-30)

    def _penalty(self, w, softness):
        """Its value, slopes and curvatures, with each corner rounded off by a logarithmic barrier."""
        value, slopes, curvatures = self.precision @ w**2 / 2, self.precision * w, self.precision + 0 * w
        if self.non_negative:
            if w.min() <= 0:
                return np.inf, None, None
            barrier = softness * (self._reach @ w - np.log(w).sum())
            return value + barrier, slopes + softness * (self._reach - 1 / w), curvatures + softness / w**2
        if self.l1.any():
            root = np.hypot(softness, self.l1 * w)
            value += (root - softness - softness * np.log((root + softness) / (2 * softness))).sum()
            slopes += self.l1**2 * w / (softness + root)
            curvatures += self.l1**2 * softness / (root * (softness + root))
        return value, slopes, curvatures

    @cached_property
    def _solution(self):
        columns, axes, totals = self._columns, rounded(self._basis[0]), self.counts.sum(axis=1, keepdims=True)
        w, scores = np.zeros(len(axes), LONG), np.zeros(self.counts.shape, LONG)
        if self.non_negative:
            start = 1e8 * self._reach
            w, scores = start.astype(LONG), self._scores(start)
        kinked = self.non_negative or self.l1.any()
        softness = LONG(1e-2) * self.counts.sum() / len(w)
        earlier, spare = w, 5
        for _ in range(1500):
            (loss, p), (penalty, slopes, curvatures) = self._loss(scores), self._penalty(w, softness)
            deviations = columns - np.einsum("gc,gcj->gj", p, columns)[:, None]
            rows = (np.sqrt(totals * p)[:, :, None] * deviations).reshape(-1, self.rank)
            pulls = np.sqrt(curvatures)[:, None] * axes
            inverse = inverse_of(least_squares_root(np.vstack([pulls, rows])))
            gradient = slopes @ axes - np.einsum("gc,gcj->j", self.counts, deviations)
            step = -inverse @ (gradient @ inverse)
            gain, length, change = -gradient @ step, LONG(1), deviations @ step
            size = loss + self.precision @ w**2 / 2 + self.l1 @ np.abs(w)
            if kinked and softness > 1e-12 * size / len(w) and gain < 0.1 * softness:
                # Weights and scores drift apart by rounding, and a steep slope at a bound would profit by it.
                softness, earlier, scores = softness / 30, w, self._scores(w)
                continue
            if (
                gain < (1e-14 * size if kinked else 1e-17 * self.counts.sum())
                or size < 1e-15 * self.counts.sum()
            ):
                fall, spare = -change.min(where=p > 1e-300, initial=0.0), spare - 1
                if not (spare and 1e-3 < fall < 0.5 and not kinked):  # more steps settle the Hessian
                    return float(size), axes @ inverse, fall, w > 0.2 * earlier
            while length > 1e-30:
                value = (
                    self._loss(scores + length * change)[0]
                    + self._penalty(w + length * axes @ step, softness)[0]
                )
                if value <= (loss + penalty) * (1 + 1e-16) + 1e-17 * self.counts.sum() - 1e-4 * length * gain:
                    break
                length /= 2
            w, scores = w + length * axes @ step, scores + length * change
        raise ArithmeticError("The oracle did not converge.")

    @property
    def optimum(self):
        return self._solution[0]

    @property
    def separable(self):
        """Whether Newton's steps never stop emptying some probability, so that no optimum is finite."""
        if self.precision.any() or self.l1.any() or not self.rank:
            return False
        chosen = self.features[np.arange(len(self.counts)), self.counts.argmax(axis=1)]
        leads, trails = ((way * (chosen[:, None] - self.features) > 0).any(axis=(0, 1)) for way in (1, -1))
        if (leads & ~trails).any() or ((trails & ~leads).any() and not self.non_negative):
            return True  # by one feature alone
        optimum, _, fall, inside = self._solution
        if optimum < np.log(2) * self.counts.min(where=self.counts > 0, initial=np.inf):
            return True  # every choice is the likeliest, so longer weights are better still
        if self.non_negative and inside.any():
            return Oracle(
                self.features[:, :, inside], self.counts, self.precision[inside], self.l1[inside]
            ).separable
        return fall > 0.5 and not self.non_negative

    @property
    def settled(self):
        """Whether the Hessian had stopped changing when the objective could no longer tell steps apart."""
        return self._solution[2] < 0.5

    @property
    def standard_errors(self):
        """NaN for a weight that the data do not determine."""
        return np.where(self._basis[1], np.nan, np.sqrt((self._solution[1] ** 2).sum(axis=1)).astype(float))
