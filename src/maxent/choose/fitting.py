"""Fit one weight vector to choices among candidates."""

from collections.abc import Callable

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix
from maxent.choose.sets import ChoiceSets
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.designs.candidates import candidate_design
from maxent.errors import RowError
from maxent.options import spelled
from maxent.runtime.threads import serial_blas
from maxent.settings import Settings
from maxent.solvers import Fit, solve
from maxent.solvers.plan import SCALING


def fit_choices(
    features: Matrix,
    sets: ChoiceSets,
    counts: Floats,
    offsets: Floats | None,
    prior: Prior,
    settings: Settings,
    name_feature: Callable[[int], str],
) -> Fit:
    """`counts` says how often each row's candidate was chosen. `features` have passed `check_matrix`."""
    for row in np.flatnonzero(~((counts >= 0) & (counts < np.inf)))[:1]:
        raise RowError(int(row), f"its count is {counts[row]:g}, but counts must be finite and not negative.")
    log_base = 0.0
    if offsets is not None:
        for row in np.flatnonzero((counts > 0) & np.isinf(offsets))[:1]:
            raise RowError(int(row), "it was chosen, but its offset of -inf makes that impossible.")
        log_base, offsets = float(counts[counts > 0] @ offsets[counts > 0]), sets.gathered(offsets)
    if not counts.any():
        raise ValueError("No candidate was ever chosen: every count is 0.")
    if settings.solver in SCALING and features.min() < 0:  # here the rows are still in the user's order
        row, column = np.unravel_index(features.argmin(), features.shape)
        found = f"{name_feature(int(column))} is {features[row, column]:g}"
        raise RowError(
            int(row),
            f"{found}, but iterative scaling needs non-negative features. Use {spelled('solver', 'auto')}.",
        )
    features, counts = sets.gathered(features), sets.gathered(counts)
    if not isinstance(features, np.ndarray) and 5 * features.nnz > features.shape[0] * features.shape[1]:
        features = features.toarray()
    if settings.solver not in SCALING:  # their steps depend on where features are measured from
        features = _without_shared_part(features, sets.ends)
    totals = np.add.reduceat(counts, sets.ends[:-1])
    with serial_blas:
        design = candidate_design(features, sets.ends, totals, offsets)
        problem = Problem(design, counts @ features, prior, log_base, name_column=name_feature)
        return solve(
            problem, settings.solver, tol=settings.tol, max_iter=settings.max_iter, seed=settings.seed
        )


def _without_shared_part(features: Matrix, ends: Array) -> Matrix:
    """Measure features from each group's first candidate, where what the group shares would swamp the rest.

    That changes no probability. It keeps timestamps accurate, and makes a feature that is constant within
    groups exactly 0, where it would otherwise leave rounding error in the Hessian.
    """
    sizes, n_rows = np.diff(ends), features.shape[0]
    if isinstance(features, np.ndarray):
        rows = np.arange(0, n_rows, n_rows // 2000 + 1)
        firsts = features[ends[ends.searchsorted(rows, "right") - 1]]
        if (np.abs(firsts).max(axis=0) <= 1e3 * np.abs(features[rows] - firsts).max(axis=0)).all():
            return features
        shared = np.repeat(features[ends[:-1]], sizes, axis=0)
        return np.subtract(features, shared, out=shared)
    members = scipy.sparse.csr_array((np.ones(n_rows), np.arange(n_rows), ends), shape=(len(sizes), n_rows))
    holders = members @ (features != 0).astype(np.float64)
    holders.data = holders.data == np.repeat(sizes, np.diff(holders.indptr))
    if not holders.data.any():
        return features
    return scipy.sparse.csr_array(features - members.T @ features[ends[:-1]].multiply(holders))
