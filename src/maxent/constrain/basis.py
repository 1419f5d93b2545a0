"""The constraints restated as combinations that are orthonormal, without those that the others imply.

x⁴ near 300 is almost a combination of the lower powers, and what is left over is the constraint. A Gram
matrix loses it to rounding, so it serves only to show that the columns are far from dependent. When it does
not show that, the columns themselves are factored. The cells of margins stay as they are, and the numeric
columns are made orthogonal to them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from maxent.arrays import Array, Floats
from maxent.constrain.face import EPSILON, MOST_CELLS, Face
from maxent.core.linalg import Factor, Operator, conjugate_gradients
from maxent.designs.sample import SamplePiece, chunks
from maxent.runtime.cached import cached_property

ROUNDING = 4 * EPSILON
"""The noise in a combination of features, relative to the size of its terms."""
_RIDGE = 1e-12


class Products:
    """Σ p (f - centre)(f - centre)ᵀ over a piece's `free` features. With many cells it is an operator."""

    def __init__(self, piece: SamplePiece, mass: Floats, centre: Floats | None, free: Array) -> None:
        """p is `mass` over its sum. A `centre` of None is the mean."""
        self.piece, self.free, total = piece, free, mass.sum()
        self.p, self.whole, n = mass / total, piece.size - piece.n_numbers <= MOST_CELLS, piece.n_numbers
        if self.whole:
            sums, products = piece.products(mass)
        else:
            sums, products = (
                piece.totals(mass),
                SamplePiece(piece.numbers, piece.cells[:0], 0).products(mass)[1],
            )
        self.means = sums / total
        self.squares = products.diagonal()[:n] / total
        # For whole masses the cells' covariances are exact, so that redundant margins show plainly.
        held = len(products)
        products *= total
        products -= sums[:held, None] * sums[:held]
        self.matrix = np.divide(products, total**2, out=products)
        self.centre = self.means if centre is None else centre

    @property
    def misses(self) -> Floats:
        return np.where(self.free, self.means - self.centre, 0.0)

    def _formed(self) -> tuple[Floats, Array]:
        """The part that is held as a matrix, and its features."""
        (chosen,) = self.free[: len(self.matrix)].nonzero()
        misses = (self.means - self.centre)[chosen]
        matrix = self.matrix.take(chosen, 0).take(chosen, 1)
        matrix += misses[:, None] * misses
        return matrix, chosen

    def independent_cells(self, least: float) -> Array:
        """Which features are free cells that, beside the others chosen, keep `least` of their variance."""
        matrix, chosen = self._formed()
        cells = (chosen >= self.piece.n_numbers) & (matrix.diagonal() > 0)
        found, scale = np.zeros(len(self.free), bool), matrix.diagonal()[cells] ** -0.5
        if cells.any():
            _, pivots, rank, _ = lapack.dpstrf(
                matrix[np.ix_(cells, cells)] * scale * scale[:, None], tol=least
            )
            found[chosen[cells][pivots[:rank] - 1]] = True
        return found

    def far_from_dependent(self, noise: Floats | None = None) -> bool:
        """Whether each combination with a numeric column stands well above rounding, and their `noise`."""
        matrix, chosen = self._formed()
        numeric = chosen[chosen < len(self.squares)]
        diagonal = matrix.reshape(-1)[:: len(chosen) + 1]
        diagonal[len(numeric) :] *= 1 + _RIDGE
        diagonal[: len(numeric)] -= 1e-8 * self.squares[numeric]
        if noise is not None:
            diagonal[: len(numeric)] -= (1e3 * noise[numeric]) ** 2
        return not len(numeric) or not lapack.dpotrf(matrix.T, overwrite_a=True)[1]

    def solver(self, forcing: float) -> Operator:
        if self.whole:
            matrix, chosen = self._formed()
            matrix.flat[:: len(chosen) + 1] *= 1 + _RIDGE
            solve = Factor(matrix)

            def among_free(vector: Floats) -> Floats:
                solution = np.zeros(len(vector))
                solution[chosen] = solve(vector[chosen])
                return solution

            return among_free

        masses = self.means[len(self.squares) :]
        diagonal = np.append(self.matrix.diagonal(), masses * (1 - masses)) + self.misses**2
        inverse = self.free / np.where(diagonal > 0, diagonal, np.inf)

        def product(direction: Floats) -> Floats:
            mass = self.p * (self.piece.scores(direction) - direction @ self.centre)
            image = self.piece.totals(mass) - mass.sum() * self.centre + _RIDGE * diagonal * direction
            return np.asarray(image * self.free)

        return lambda vector: conjugate_gradients(
            product, inverse.__mul__, vector * self.free, forcing=forcing, max_steps=2000
        )


class Combinations(NamedTuple):
    """Each column of `mix` combines the features, and has 1 for its `lead`. The first `rank` are orthogonal,
    and the others are no more than noise."""

    mix: Floats
    leads: Array
    lengths: Floats
    noise: Floats
    rank: int


def orthogonal(
    face: Face, mix: Floats, cells: Array, mass: Floats, *, centred: bool, coarse: Floats | float = 1.0
) -> Combinations:
    """Make the combinations in `mix` orthogonal to each other, and to the features marked as `cells`.

    Rows count by their `mass`. Columns are measured from their means if `centred`, or from their targets.
    Each feature's rounding is `coarse` times that of a float.
    """
    p, n, leads = mass / mass.sum(), len(face.numbers), np.abs(mix).argmax(axis=0)
    sizes, mix = (coarse * face.sizes(p))[:, None], mix.copy()
    margins = face.margins
    products = Products(margins, mass, None if centred else face.shares, cells[n:])
    regress = products.solver(1e-14)

    def noise() -> Floats:
        return np.asarray(ROUNDING * np.linalg.norm(mix * sizes, axis=0) + 1e-150)

    for _ in range(2):  # the second time removes the first one's own rounding
        for _ in range(2 if cells.any() else 0):
            for weights, column in zip(mix.T, face.combined(mix), strict=True):
                weights[n:] -= regress(margins.totals(p * column) - (p @ column) * products.centre)
        triangle, order = _triangle(face.combined(mix), p, centred), list[int]()
        waiting = np.ones(len(leads), bool)
        # Gram-Schmidt, on the triangle that stands for the columns. The clearest of its noise goes first.
        while (clarity := waiting * np.linalg.norm(triangle, axis=0) / noise()).max(initial=0.0) > 1:
            order.append(pivot := int(np.argmax(clarity > clarity.max() / 2)))
            waiting[pivot] = False
            shares = waiting * (triangle[:, pivot] @ triangle) / (triangle[:, pivot] @ triangle[:, pivot])
            triangle -= np.outer(triangle[:, pivot], shares)
            mix -= np.outer(mix[:, pivot], shares)
    places = np.array([*order, *np.flatnonzero(waiting)], np.intp)
    lengths = np.linalg.norm(triangle, axis=0)
    return Combinations(mix[:, places], leads[places], lengths[places], noise()[places], len(order))


def _triangle(columns: Floats, p: Floats, centred: bool) -> Floats:
    """R in the QR factorisation of the columns times √p, a chunk of rows at a time."""
    if centred:
        columns -= (columns @ p)[:, None]
    triangle = np.zeros((0, len(columns)))
    for chunk in chunks(slice(0, len(p)), len(columns)):
        stack = np.vstack([triangle, (columns[:, chunk] * np.sqrt(p[chunk])).T])
        triangle = np.asarray(np.linalg.qr(stack, "r"))
    return triangle


def each_alone(features: Array) -> Floats:
    """The combinations that each hold one of the marked features."""
    mix = np.zeros((len(features), np.count_nonzero(features)))
    mix[features, np.arange(mix.shape[1])] = 1.0
    return mix


@dataclass(frozen=True)
class Basis:
    """The features to solve for: numeric columns, or combinations in their place, and then the cells."""

    face: Face
    independent: Array
    """Which of the face's own features the rest follow from."""
    mix: Floats | None = None
    """A column for each combination. None keeps the face's own columns."""
    implied: Combinations | None = None
    """Those after its rank are the numeric columns that follow from others."""
    even: Products | None = None
    """The products when all rows have equal weight, if they are at hand."""

    @classmethod
    def of(cls, face: Face, among: Array | None = None) -> "Basis":
        """For all the features, or those marked `among`. Orthonormal over the rows, if need be."""
        n, system, ones = len(face.numbers), face.system, np.ones(face.n_rows)
        free = (face.reach[0] < face.reach[1]) & (True if among is None else among)
        even = Products(face.piece, ones, None, free)
        # A margin's largest cell follows from the others, and loses least by being left to.
        for owner in range(n, len(system.constraints)):
            own = free & (system.owners == owner)
            free[np.argmax(np.where(own, system.targets, -1.0))] &= not own.any()
        if even.whole:
            free[n:] = even.independent_cells(1e-10)[n:]
        if not free[:n].any() or (even.whole and even.far_from_dependent(ROUNDING * face.target_sizes)):
            even.centre = face.observed
            return cls(face, free, even=even)
        return cls(face, free).orthonormal()

    def orthonormal(self) -> "Basis":
        """The same constraints, centred and orthonormal when the rows have equal weights."""
        if self.mix is not None:
            return self
        # Spreadsheets and R write 15 digits, so what is left of a total beside its parts may be that coarse.
        face, free = self.face, self.independent.copy()
        whole = [np.all((m.values % 1 == 0) & (np.abs(m.values) < 2.0**53)) for m in face.system.means]
        coarse = np.where(face.exact | np.array(whole + [False] * len(face.shares)), 1.0, 16.0)
        found = orthogonal(face, *self._parts(), np.ones(face.n_rows), centred=True, coarse=coarse)
        free[found.leads[found.rank :]] = False
        return Basis(face, free, found.mix[:, : found.rank] / found.lengths[: found.rank], found)

    def under(self, p: Floats) -> "Basis":
        """The same constraints, orthonormal about their targets when the rows have these weights."""
        found = orthogonal(self.face, *self._parts(), p, centred=False)
        lengths = np.maximum(found.lengths, np.maximum(found.noise, 1e-100))
        return Basis(self.face, self.independent, found.mix / lengths, self.implied)

    def _parts(self) -> tuple[Floats, Array]:
        """The independent numeric columns, as combinations, and the independent cells."""
        is_cell = np.arange(len(self.independent)) >= len(self.face.numbers)
        return each_alone(self.independent & ~is_cell), self.independent & is_cell

    def piece(self) -> SamplePiece:
        return self.face.piece if self.mix is None else self.face.beside_cells(self.face.combined(self.mix))

    @cached_property
    def free(self) -> Array:
        """Which of the piece's features are solved for."""
        if self.mix is None:
            return self.independent
        return np.append(np.ones(self.mix.shape[1], bool), self.independent[len(self.face.numbers) :])

    @cached_property
    def observed(self) -> Floats:
        return np.append(np.zeros(len(self.free) - len(self.face.shares)), self.face.shares)

    def multipliers(self, weights: Floats) -> Floats:
        """The weights of the face's own features that score the rows as these of the piece's do."""
        if self.mix is None:
            return weights
        n = self.mix.shape[1]
        return self.mix @ weights[:n] + np.append(np.zeros(len(self.face.numbers)), weights[n:])
