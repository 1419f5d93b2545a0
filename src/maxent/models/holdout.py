"""An estimate of how a model will do on new rows, from fits that each leave some rows out."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxent.core.arrays import Array, NamedMatrix
from maxent.core.examples import Examples
from maxent.core.threads import parallel_map
from maxent.models.classifier import Classifier
from maxent.models.evaluation import Evaluation, evaluate
from maxent.models.settings import Settings
from maxent.models.tuning import N_FOLDS, fold_numbers

_ENOUGH_ROWS = 1000
_ROUGH_TOL = 1e-2


def _take(rows: dict[str, list[str]] | NamedMatrix, chosen: Array) -> Any:
    if isinstance(rows, NamedMatrix):
        return NamedMatrix(rows.matrix[chosen], rows.names)
    return {name: [cells[row] for row in chosen.tolist()] for name, cells in rows.items()}


def held_out_scores(
    settings: Settings,
    rows: dict[str, list[str]] | NamedMatrix,
    labels: list[Any],
    fit: Callable[[Any, list[Any], Settings], Classifier],
) -> dict[str, float]:
    """Train with `fit`, without a fifth of the rows at a time, until a thousand have been scored.

    The scores are empty if no part can be left out and still leave a model to train.
    """
    if settings.solver == "auto" and settings.max_iter is None:
        settings = replace(settings, tol=max(settings.tol, _ROUGH_TOL))
    groups = np.unique([str(label) for label in labels], return_inverse=True)[1]
    folds = fold_numbers(Examples(None, groups, np.ones(len(labels))), settings.seed)

    def score(fold: int) -> Evaluation | None:
        kept, held = (np.flatnonzero((folds == fold) == side) for side in (False, True))
        try:
            fitted = fit(_take(rows, kept), [labels[row] for row in kept.tolist()], settings)
            return evaluate(
                fitted, _take(rows, held), [labels[row] for row in held.tolist()], disagreements=0
            )
        except ValueError:  # the rest of the rows have one class, or these have only unseen ones
            return None

    n_folds = min(N_FOLDS, math.ceil(_ENOUGH_ROWS * N_FOLDS / len(labels)))
    if not (parts := list(filter(None, parallel_map(score, range(n_folds))))):
        return {}
    sizes = [part.rows for part in parts]
    names = ("accuracy", "log_loss", *(["micro_f1"] if parts[0].multilabel else []))
    means = {
        name: float(np.average([getattr(part, name) for part in parts], weights=sizes)) for name in names
    }
    return {**means, "rows": sum(sizes)}
