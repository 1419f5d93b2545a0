"""An estimate of how a model will do on new rows, from fits that each leave some rows out."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxent.arrays import Array, NamedMatrix
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.classify.evaluation import evaluate
from maxent.classify.tuning import N_FOLDS, fold_numbers
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings

_ENOUGH_ROWS = 1000
_ROUGH_TOL = 1e-2


def take(rows: dict[str, list[str]] | NamedMatrix, chosen: Array) -> Any:
    if isinstance(rows, NamedMatrix):
        return NamedMatrix(rows.matrix[chosen], rows.names)
    return {name: [cells[row] for row in chosen.tolist()] for name, cells in rows.items()}


def folds_of(labels: Any, seed: int) -> Array:
    groups = np.unique([str(label) for label in labels], return_inverse=True)[1]
    return fold_numbers(Batch(None, groups, np.ones(len(labels))), seed)


def rough(settings: Settings) -> Settings:
    """The settings for a fit that is only to be scored."""
    free = settings.solver == "auto" and settings.max_iter is None
    return replace(settings, tol=max(settings.tol, _ROUGH_TOL)) if free else settings


def scores_on(model: Classifier, rows: Any, labels: Any) -> dict[str, float]:
    """The scores are empty if the rows have no label that the model knows."""
    try:
        found = evaluate(model, rows, labels, disagreements=0)
    except ValueError:
        return {}
    names = ("accuracy", "log_loss", *(["micro_f1"] if found.multilabel else []), "rows")
    return {name: getattr(found, name) for name in names}


def pooled(parts: list[dict[str, float]]) -> dict[str, float]:
    if not (parts := list(filter(None, parts))):
        return {}
    sizes = [part["rows"] for part in parts]
    means = {name: float(np.average([part[name] for part in parts], weights=sizes)) for name in parts[0]}
    return {**means, "rows": sum(sizes)}


def held_out_scores(
    settings: Settings,
    rows: dict[str, list[str]] | NamedMatrix,
    labels: list[Any],
    fit: Callable[[Any, list[Any], Settings], Classifier],
) -> dict[str, float]:
    """Train with `fit`, without a fifth of the rows at a time, until a thousand have been scored.

    The scores are empty if no part can be left out and still leave a model to train.
    """
    folds = folds_of(labels, settings.seed)

    def score(fold: int) -> dict[str, float]:
        kept, held = (np.flatnonzero((folds == fold) == side) for side in (False, True))
        try:
            fitted = fit(take(rows, kept), [labels[row] for row in kept.tolist()], rough(settings))
        except ValueError:  # the rest of the rows have one class
            return {}
        return scores_on(fitted, take(rows, held), [labels[row] for row in held.tolist()])

    n_folds = min(N_FOLDS, math.ceil(_ENOUGH_ROWS * N_FOLDS / len(labels)))
    return pooled(parallel_map(score, range(n_folds)))
