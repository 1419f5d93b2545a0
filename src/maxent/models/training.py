"""From a user's rows and labels to a trained classifier."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from maxent.core.arrays import Array, Floats, Matrix
from maxent.core.blocks import Blocks, LocalBlocks
from maxent.core.examples import Examples, check_matrix
from maxent.core.threads import threads
from maxent.features import Encoder, count_rows, fit_encoder
from maxent.features.forms import settled
from maxent.models import labels as labelling
from maxent.models.classifier import Classifier, InputNamer
from maxent.models.fitting import Watcher, fit_linear, link_of
from maxent.models.settings import Settings
from maxent.models.task import Schema
from maxent.models.tuning import make_folds, search


def train(
    rows: Any,
    labels: Any,
    sample_weight: Any = None,
    settings: Settings | None = None,
    *,
    roles: Mapping[str, str] | None = None,
    watch: Watcher | None = None,
) -> Classifier:
    """Train on rows in memory. A fit that does not converge says so in its report, and does not warn."""
    rows, labels = settled(rows), labelling.as_labels(labels)
    n_rows = count_rows(rows)
    if n_rows != len(labels):
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(labels):,} labels.")
    blocks = (LocalBlocks([part]) for part in (rows, labels, labelling.as_row_weights(sample_weight, n_rows)))
    return train_blocks(*blocks, settings=settings or Settings(), roles=roles, watch=watch)


def train_blocks(
    rows: Blocks[Any],
    labels: Blocks[Array],
    row_weights: Blocks[Floats],
    *,
    settings: Settings,
    roles: Mapping[str, str] | None = None,
    watch: Watcher | None = None,
) -> Classifier:
    """Train on rows in blocks, whose labels and weights have passed `as_labels` and `as_row_weights`."""
    with threads(settings.n_jobs):
        classes = labelling.sorted_classes(labels.gather(labelling.distinct_labels))
        if not len(classes):
            raise ValueError("There are no rows to train on.")
        numbers = labels.map(labelling.class_numbers, classes)
        totals = numbers.zip(row_weights).sum(_class_totals, len(classes))
        factors = labelling.class_factors(settings.class_weight, classes, totals)
        labelling.require_two_classes(classes, totals * factors)

        if watch:
            watch("encoding")
        encoder, matrices = fit_encoder(rows, row_weights, min_count=settings.min_count, roles=roles)
        name_input = InputNamer(encoder)
        examples = matrices.zip(numbers.zip(row_weights)).map(_examples, factors, name_input)
        schema = Schema(len(classes), _standardized(encoder, settings), name_input, _ClassNamer(classes))

        link, held_out = link_of(settings), {}
        choices: dict[str, str | float] = {}
        variance = settings.prior_variance
        if settings.tuned:
            variance, loss, accuracy = search(
                make_folds(examples, settings.seed), schema, settings, link, watch
            )
            choices["prior_variance"] = variance
            held_out = {} if np.isnan(loss) else {"log_loss": loss, "accuracy": accuracy}
        linear, report = fit_linear(examples, schema, replace(settings, prior_variance=variance), link, watch)
    report = replace(report, choices=choices)
    return Classifier(encoder, classes, linear, settings, float(variance), report, totals, held_out)


def _class_totals(block: tuple[Array, Floats], n_classes: int) -> Floats:
    return np.bincount(*block, n_classes).astype(np.float64)


def _examples(
    block: tuple[Matrix, tuple[Array, Floats]], factors: Floats, name_input: InputNamer
) -> Examples:
    matrix, (numbers, row_weights) = block
    check_matrix(matrix, name_input)
    return Examples(matrix, numbers, row_weights * factors[numbers])


def _standardized(encoder: Encoder, settings: Settings) -> Array | None:
    """The inputs whose prior is in units of their spread. Asked for outright, it is all if none is dense."""
    automatic = isinstance(settings.standardize, str)
    if not (settings.tuned if automatic else settings.standardize):
        return None
    numeric = np.flatnonzero(encoder.numeric)
    return numeric if automatic or len(numeric) else np.arange(encoder.n_inputs)


class _ClassNamer:
    def __init__(self, classes: Array) -> None:
        self.classes = classes

    def __call__(self, number: int) -> str:
        return f'"{self.classes[number]}"'
