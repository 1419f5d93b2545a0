"""Fit one weight vector to choices among candidates."""

from collections.abc import Callable

import numpy as np

from maxent.arrays import Floats, Matrix
from maxent.choose.sets import ChoiceSets
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.designs.candidates import CandidateDesign, without_shared_part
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
    origins = None
    if settings.solver not in SCALING:  # their steps depend on where features are measured from
        features, origins = without_shared_part(features, sets.ends)
    with serial_blas:
        design = CandidateDesign(features, sets.ends, counts, offsets, origins)
        problem = Problem(
            design, counts @ features, prior, log_base, name_column=name_feature, origins=origins
        )
        return solve(
            problem, settings.solver, tol=settings.tol, max_iter=settings.max_iter, seed=settings.seed
        )
