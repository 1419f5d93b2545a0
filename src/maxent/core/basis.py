"""A basis in which a design's columns are far from dependent, and the design as computed in it.

A Gram matrix squares the condition number, so it is trusted only to say which columns are nearly
combinations of the others. Each of those is replaced, in the rows themselves, by what is left of it, and the
rest is looked at again. That is Gram-Schmidt with reorthogonalisation, and sparse columns stay sparse.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.linalg import lapack

from maxent.arrays import Array, Floats, Sparse
from maxent.core.design import Design, Mixable, Moments, damped_inverse
from maxent.core.linalg import Operator
from maxent.core.problem import Problem
from maxent.runtime.cached import cached_property

_WEAK, _STILL_WEAK = 1e-4, 0.1
"""A column is replaced if the others leave less of its squared length than this: at first, and again."""
_NOISE = 1e-15
"""What is left of a column is rounding, if it is this small beside the terms that were subtracted."""
_ROUNDS, _FEW = 10, 100


@dataclass(frozen=True, eq=False)
class ColumnBasis:
    """The `design` has X @ `combinations` in place of some columns X, and X is that @ `loadings`."""

    design: Mixable
    observed: Floats
    columns: Array
    places: Array
    """Columns × classes: the number of the weight, or -1 where there is none."""
    magnitudes: Floats
    """The length of each column of X, as the user gave it."""
    combinations: Floats
    loadings: Floats
    lengths: Floats
    """Of the new columns. It is 0 for one that depended on the others, and so has vanished."""
    roundings: Floats
    """The length of the error in each new column."""
    anchors: Array | None = None
    """For each weight, the one that it is measured from, or -1. An anchor has no coordinate of its own."""

    def into(self) -> Sparse:
        """From the user's weights to those of `design`."""
        loadings = self.expanded(self.loadings)
        if self.anchors is None:
            return loadings
        measured = np.flatnonzero(self.anchors >= 0)
        parts = np.ones(len(measured)), (measured, self.anchors[measured])
        return loadings - loadings @ scipy.sparse.csr_array(parts, shape=loadings.shape)

    def expanded(self, matrix: Floats) -> Sparse:
        """A map among the columns, as one among all the weights."""
        size, (rows, columns) = self.design.size, np.nonzero(matrix)
        held = self.places[columns] >= 0
        others = np.setdiff1d(
            np.arange(size), np.append(self.places, [] if self.anchors is None else self.anchors)
        )
        values = np.r_[
            np.broadcast_to(matrix[rows, columns][:, None], held.shape)[held], np.ones(len(others))
        ]
        where = np.r_[self.places[rows][held], others], np.r_[self.places[columns][held], others]
        return scipy.sparse.csr_array((values, where), shape=(size, size))

    @cached_property
    def errors(self) -> Floats:
        """The `roundings`, for each weight of `design`."""
        errors, held = np.zeros(self.design.size), self.places >= 0
        errors[self.places[held]] = np.broadcast_to(self.roundings[:, None], held.shape)[held]
        return errors

    @cached_property
    def flat_directions(self) -> Floats:
        """For each vanished column, the combination of X that is zero, without its terms that are noise."""
        kept, directions = self.lengths > 0, self.combinations[:, self.lengths == 0]
        looseness = np.linalg.norm(self.combinations[:, kept] / self.lengths[kept], axis=1)
        noise = 100 * _NOISE * np.outer(looseness, self.magnitudes @ np.abs(directions))
        return np.where(np.abs(directions) > noise, directions, 0.0)

    def shortest(self, weights: Floats, n_counted: int) -> Floats:
        """Of the weights that give the same scores, those whose first `n_counted` have the least length."""
        weights, held = weights.copy(), self.places >= 0
        patterns, which = np.unique(held[self.lengths == 0], axis=1, return_inverse=True)
        counted = self.places.max(axis=1) < n_counted
        for number, pattern in enumerate(patterns.T):
            directions = self.flat_directions[:, pattern]
            directions = directions / np.linalg.norm(directions[counted], axis=0)
            places, exists = self.places[:, which == number], held[:, which == number]
            shares = np.linalg.lstsq(directions[counted], (weights[places] * exists)[counted])[0]
            weights[places[exists]] -= (directions @ shares)[exists]
        return weights


def resolution(magnitudes: Floats, places: Array, weights: Floats) -> float:
    """`Design.resolution`, for columns as in a `ColumnBasis`."""
    return float(np.square(1e-16 * (magnitudes @ (np.abs(weights[places]) * (places >= 0))).max()))


class _Scored(NamedTuple):
    fitted: Any
    gradient: Floats


class Rebased(Design):
    """A design that takes the user's weights, but makes every sum over the rows in a `ColumnBasis`.

    Its features are measured from the observed ones, so that `observed` is 0 and nothing large cancels.
    """

    def __init__(self, given: Design, basis: ColumnBasis) -> None:
        self.given, self.basis, self.inner = given, basis, basis.design
        self.size, self.work, self.n_intercepts = given.size, self.inner.work, given.n_intercepts
        self.into_axes: Sparse = basis.into()
        self._back = self.into_axes.T.tocsr()
        self.axes = basis.expanded(basis.combinations * (basis.lengths > 0))
        if basis.anchors is not None:
            self.references = np.unique(basis.anchors[basis.anchors >= 0])

    def moments(self, weights: Floats) -> Moments:
        basis, coordinates = self.basis, self.into_axes @ weights
        fitted, expected, log_partition, log_base, _ = self.inner.moments(coordinates)
        score, gradient = float(coordinates @ basis.observed), expected - basis.observed
        rounding = 1e-14 * (abs(log_partition) + abs(score)) + self.resolution(weights)
        return Moments(
            _Scored(fitted, gradient), self._back @ gradient, log_partition - score, log_base, rounding
        )

    def resolution(self, weights: Floats) -> float:
        return resolution(self.basis.magnitudes, self.basis.places, weights)

    def diagonal(self, fitted: _Scored) -> Floats:
        """As if the basis were quite orthogonal."""
        return np.asarray(self._back.power(2) @ self.inner.diagonal(fitted.fitted))

    def hessian_product(self, fitted: _Scored, direction: Floats) -> Floats:
        return np.asarray(self._back @ self.inner.hessian_product(fitted.fitted, self.into_axes @ direction))

    def hessian(self, fitted: _Scored) -> Floats:
        return self.inner.hessian(fitted.fitted)

    def slope_errors(self, observed: Floats) -> Floats:
        return self.inner.slope_errors(self.basis.observed)

    def orthogonal_axes(self, fitted: _Scored) -> tuple[Sparse, Floats]:
        return self.basis.expanded(self.basis.combinations), self.inner.diagonal(fitted.fitted)

    def hessian_cost(self) -> float:
        return self.inner.hessian_cost()

    def whitener(self, fitted: _Scored, precision: Floats) -> Operator:
        inner, axes, n_penalised = self.inner, self.axes, self.size - self.n_intercepts
        assert axes is not None
        precision = (np.broadcast_to(precision, n_penalised) @ axes[:n_penalised].power(2))[:n_penalised]
        if (solve := inner.whitener(fitted.fitted, precision)) is None:
            diagonal = inner.diagonal(fitted.fitted)
            diagonal[:n_penalised] += precision
            solve = damped_inverse(inner, diagonal, fitted.gradient, precision)
        transposed = axes.T.tocsr()
        return lambda vector: axes @ solve(transposed @ vector)

    def balanced(self, fitted: _Scored, totals: Floats, passes: int) -> tuple[Floats, float] | None:
        observed = self.basis.observed
        found = self.inner.balanced(fitted.fitted, observed[self.size - len(totals) :], passes)
        return found and (self._back @ (found[0] - observed), found[1])

    def steepest_fall(self, fitted: _Scored, direction: Floats) -> float:
        return self.inner.steepest_fall(fitted.fitted, self.into_axes @ direction)

    def shifts(self) -> Array | None:
        return self.given.shifts()

    def without_redundancy(self, direction: Floats) -> Floats:
        return self.given.without_redundancy(direction)

    def feature_total_range(self) -> tuple[float, float]:
        raise NotImplementedError("Iterative scaling works on the features as they were given.")

    def first_negative(self) -> tuple[int, int, float] | None:
        raise NotImplementedError("Iterative scaling works on the features as they were given.")


def rebased(problem: Problem, basis: ColumnBasis) -> Problem:
    """A problem whose Hessian was worth factorising keeps it, though the basis may have made it dearer."""
    design = Rebased(problem.design, basis)
    return replace(problem, design=design, observed=np.zeros(design.size), given=problem, hard=problem.small)


def basis_for(problem: Problem, among: Array | None = None) -> ColumnBasis | None:
    """A basis for the columns, or those `among` them, with every row in doubt. None if they need none."""
    origin = np.zeros(problem.design.size)
    return _orthogonalised(problem, *_as_given(problem, origin, among), origin, may_vanish=True)


def refined(
    problem: Problem, basis: ColumnBasis | None, weights: Floats, among: Array | None = None
) -> ColumnBasis | None:
    """A better basis for the rows that these weights leave in doubt, or None if there is none.

    Columns that differ only in rows which have become certain are dependent, as far as the Hessian can tell.
    """
    if basis is None:
        basis, gram = _as_given(problem, weights, among)
    else:
        gram, _ = basis.design.gram(basis.into() @ weights, basis.columns)
    found = _orthogonalised(problem, basis, gram, weights, may_vanish=False)
    if found is None or not np.abs(found.combinations).max() < 1e100:  # doubts may have underflowed
        return None
    # A column that has cancelled in every row, certain or not, is rounding. It would pass for a feature.
    squares = found.design.gram(np.zeros(len(weights)), found.columns)[0].diagonal()
    noise = _NOISE * found.magnitudes @ np.abs(found.combinations)
    return None if ((squares > 0) & (squares < noise**2)).any() else found


def by_weight(problem: Problem, weights: Floats, anyway: bool) -> ColumnBasis | None:
    """A basis that combines single weights, for rows in doubt between some classes and not others.

    Where none needs combining, it may help `anyway`: each row is measured from its label, so the huge scores
    of an outlying row do not cancel.
    """
    design = problem.design.mixable()
    if design is None or (listed := design.listed()) is None:
        return None
    anchors, shifts = np.full(len(weights), -1), problem.design.shifts()
    if shifts is not None:
        anchors[shifts] = shifts[:, [problem.observed[shifts[-1]].argmax()]]
    problem = replace(problem, design=listed[0], observed=listed[1])
    origin = np.zeros(len(weights))
    start, gram = _as_given(problem, origin, anchors != np.arange(len(weights)))
    start = replace(start, anchors=None if shifts is None else anchors)
    basis = _orthogonalised(problem, start, gram, origin, may_vanish=True)
    return refined(problem, basis or start, weights) or basis or (start if anyway else None)


def _as_given(problem: Problem, weights: Floats, among: Array | None) -> tuple[ColumnBasis, Floats]:
    design = problem.design.mixable()
    assert design is not None
    columns, places = design.suspects()
    if among is not None:
        columns, places = columns[among[columns]], places[among[columns]]
    if len(columns) > _FEW and not problem.prior.flat:
        loose = np.count_nonzero(_loosely_held(problem)[places] & (places >= 0), axis=1) > 0
        loose[-1] = True  # so that there is always one
        columns, places = columns[loose], places[loose]
    gram, magnitudes = design.gram(weights, columns)
    identity, lengths = np.eye(len(columns)), np.ones(len(columns))
    return ColumnBasis(
        design, problem.observed, columns, places, magnitudes, identity, identity, lengths, 0 * lengths
    ), gram


def _loosely_held(problem: Problem) -> Array:
    """The weights whose columns could be weak. What is left of a column includes its prior."""
    prior, diagonal = problem.prior, problem.evaluate(np.zeros(problem.design.size)).diagonal
    loose = np.ones(len(diagonal), bool)
    loose[: prior.size] = prior.precision <= 10 * _WEAK * diagonal[: prior.size]
    return loose


def _orthogonalised(
    problem: Problem, start: ColumnBasis, gram: Floats, weights: Floats, *, may_vanish: bool
) -> ColumnBasis | None:
    basis, prior, held = start, problem.prior, start.places >= 0
    weight = start.places.max(axis=1)
    constant = weight >= prior.size
    precision = np.append(np.broadcast_to(prior.precision, prior.size), 0.0)[np.minimum(weight, prior.size)]
    touched, before = np.zeros(len(weight), bool), np.full(len(weight), np.inf)
    for _ in range(_ROUNDS):
        noise = may_vanish * _NOISE * (basis.magnitudes @ np.abs(basis.combinations))
        in_rows = np.sqrt(np.maximum(gram.diagonal(), 0.0))
        silent = (in_rows > 0) & (in_rows <= noise)
        # The prior is one more row for each column, so what it holds firmly is left alone.
        pulls = np.sqrt(precision)[:, None] * basis.combinations
        gram += pulls.T @ pulls
        lengths, live = np.sqrt(np.maximum(gram.diagonal(), 0.0)), basis.lengths > 0
        vanishing = live & (lengths <= noise) & may_vanish
        if may_vanish:
            basis = replace(basis, lengths=np.where(live & ~vanishing, lengths, 0.0))
        live &= (lengths > 0) & ~vanishing
        fresh = live & ~constant & ~touched
        shrinking = (in_rows < 0.7 * before) & ~silent & (in_rows > 0)
        # The prior may hide that what is left in the rows is only the last round's error.
        hidden = touched & shrinking & (in_rows < 1e6 * noise)
        solid = _solid(gram, lengths, [live & constant, fresh, live & touched & ~hidden])
        weak = live & ~solid & shrinking
        if not (weak.any() or vanishing.any() or silent.any()):
            break
        shares = _shares(gram, lengths, solid, weak, held)
        step = np.diag(1.0 - (vanishing | silent)) - shares
        design, observed = basis.design.mixed(basis.columns, step)
        basis = replace(
            basis,
            design=design,
            observed=observed,
            combinations=basis.combinations - basis.combinations @ scipy.sparse.csc_array(shares),
            # A column is rounded when it is made, and that error outlasts whatever cancels later.
            roundings=(basis.roundings + 1e-16 * in_rows * touched + 1e-22 * in_rows * weak) @ np.abs(step),
            loadings=(basis.loadings + scipy.sparse.csr_array(shares) @ basis.loadings) * ~vanishing[:, None],
        )
        if not weak.any():
            break
        touched, before = touched | weak, np.where(weak, in_rows, before)
        gram, _ = design.gram(basis.into() @ weights, basis.columns)
    return None if basis.design is start.design else basis


def _solid(gram: Floats, lengths: Floats, stages: list[Array]) -> Array:
    """Columns that are well apart, by pivoted Cholesky: the constant, then untouched ones, then the rest."""
    scale = 1 / np.where(lengths > 0, lengths, np.inf)
    rest, solid = gram * scale * scale[:, None], np.zeros(len(gram), bool)
    for stage, least in zip(stages, (_WEAK, _WEAK, _STILL_WEAK), strict=True):
        members = np.flatnonzero(stage)
        if rest.diagonal()[members].max(initial=0.0) > least:
            factor, pivots, rank, _ = lapack.dpstrf(rest[np.ix_(members, members)], tol=least)
            solid[chosen := members[pivots[:rank] - 1]] = True
            explained = scipy.linalg.solve_triangular(factor[:rank, :rank], rest[chosen], trans="T")
            rest -= explained.T @ explained
    return solid


def _shares(gram: Floats, lengths: Floats, solid: Array, weak: Array, held: Array) -> Floats:
    """Each weak column's regression on the solid ones that have a weight for every class that it has."""
    shares, targets = np.zeros(gram.shape), np.flatnonzero(weak)
    patterns, which = np.unique(held[targets], axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        rows, columns = np.flatnonzero(solid & held[:, pattern].all(axis=1)), targets[which == number]
        unit = gram[rows] / lengths[rows, None]
        found = np.linalg.solve(unit[:, rows] / lengths[rows], unit[:, columns])
        found[np.abs(found) < 1e-10 * lengths[columns]] = 0.0  # keeps rows sparse; the next round sees it
        shares[np.ix_(rows, columns)] = found / lengths[rows, None]
    return shares
