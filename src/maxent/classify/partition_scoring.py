"""What `maxent train` says of a model beyond its fit, for rows in partitions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.classify import holdout
from maxent.classify.classifier import Classifier
from maxent.classify.counts import feature_counts
from maxent.classify.partitions import train_on
from maxent.features.labels import class_numbers
from maxent.runtime.blocks import Blocks

Batch = Mapping[str, Any]


def _side(batch: Batch, seed: int, held: bool) -> dict[str, Any]:
    chosen = np.flatnonzero((holdout.folds_of(batch["labels"], seed) == 0) == held)
    rows = holdout.take(batch["rows"], chosen)
    return {"rows": rows, "labels": batch["labels"][chosen], "weights": batch["weights"][chosen]}


def _score(batch: Batch, model: Classifier) -> dict[str, float]:
    held = _side(batch, model.settings.seed, True)
    return holdout.scores_on(model, held["rows"], held["labels"])


def held_out_scores(batches: Blocks[Any], model: Classifier) -> dict[str, float]:
    """As `holdout.held_out_scores`. There are rows enough for one fifth to serve."""
    roles = {column.name: column.role for column in model.encoder.describe()}
    kept = batches.map(_side, model.settings.seed, False)
    try:
        refitted = train_on(kept, holdout.rough(model.settings), roles=roles)
    except ValueError:  # the rest of the rows have one class
        return {}
    return holdout.pooled(batches.gather(_score, refitted))


def _counts(batch: Batch, model: Classifier, factors: Floats) -> tuple[Array, Array]:
    labels = batch["labels"]
    table = feature_counts(model, batch["rows"], labels, factors[class_numbers(labels, model.classes)])
    return table["observed"].astype(np.float64), table["expected"]


def total_counts(batches: Blocks[Any], model: Classifier, factors: Floats) -> dict[str, Array]:
    """The columns "observed" and "expected" of `feature_counts`, with each class's rows times its factor."""
    return dict(zip(("observed", "expected"), batches.sum(_counts, model, factors), strict=True))
