"""From a user's rows and labels to a trained classifier."""

from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import IN_MEMORY, Batch, Origin
from maxent.classify.classifier import Classifier
from maxent.classify.dataset import Dataset
from maxent.classify.decision import Decision, best_rule, candidate_rules
from maxent.classify.fitting import Watcher, fit_linear, link_of
from maxent.classify.held_out import loss_of
from maxent.classify.selection import select, tuning_folds
from maxent.classify.tuning import score_once, solver_matters
from maxent.designs.linear import Link
from maxent.features import Recipe, Tokenizer, count_rows, draft_encoder, label_sets
from maxent.features import labels as labelling
from maxent.features.forms import settled
from maxent.runtime.blocks import Blocks
from maxent.runtime.memory import require_memory
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings

_ENOUGH_TO_SCORE = 1000
"""Held-out rows, where they give a score and choose nothing."""


def labelled(rows: Any, labels: Any, sample_weight: Any = None, origin: Origin = IN_MEMORY) -> Batch:
    """A user's X, y and weights, checked. Lists of labels, or an indicator matrix, make them multi-label."""
    with origin.naming_rows():
        rows, labels = settled(rows), label_sets.as_targets(labels)
        if (n_rows := count_rows(rows)) != len(labels):
            raise origin.refusal(f"X has {n_rows:,} rows, but y has {len(labels):,} labels.")
        return Batch(rows, labels, labelling.as_row_weights(sample_weight, n_rows), origin)


def train(
    batches: Blocks[Batch],
    settings: Settings,
    *,
    roles: Mapping[str, str] | None = None,
    tokenizer: Tokenizer | None = None,
    watch: Watcher | None = None,
    score: bool = False,
) -> Classifier:
    """Train on `labelled` rows. A fit that does not converge says so in its report, and does not warn.

    The model has held-out scores if anything was chosen. With `score` it has them if rows can be spared.
    """
    labels, row_weights = (batches.map(attrgetter(name), light=True) for name in ("targets", "weights"))
    # Workers take one pass at a time, so threads here would only hold more weights.
    with threads(settings.n_jobs if batches.in_memory else 1), serial_blas:
        forms = set(labels.gather(label_sets.form_of_targets))
        multilabel = bool(forms & {"lists", "indicator"})
        link: Link = "independent" if multilabel else link_of(settings)
        classes = labelling.sorted_classes(batches.gather(_labels_in, multilabel))
        numbers, totals, factors = (_label_sets if multilabel else _classes)(
            classes, labels, row_weights, settings
        )

        if watch:
            watch("encoding")
        draft = draft_encoder(
            batches,
            min_count=settings.min_count,
            roles=roles,
            tokenizer=tokenizer,
            expect_text=settings.features is not None,
        )
        dataset = Dataset(draft, classes, numbers.zip(batches).map(_numbered), factors, settings, multilabel)
        recipe, (variance, l1, number_variance), scores = select(dataset, link, totals, watch)
        dataset.number_variance = number_variance
        chosen = replace(settings, prior_variance=variance, l1=l1)
        if solver_matters(settings):  # the search scored optima
            scores = None
        encoder, examples, schema = dataset.whole(recipe)
        unscored = score and scores is None
        if not (multilabel or unscored):
            del dataset, draft  # the tokens and counts need not stay in memory beside the solver
        linear, report = fit_linear(examples, schema, chosen, link, watch)
        del examples

        decision: Decision | None = None
        if watch and (multilabel or unscored):
            watch("choosing the cutoffs" if multilabel else "scoring on held-out rows")
        if multilabel:
            decision, scores = _decision(dataset, recipe, chosen, totals, "indicator" in forms)
        elif unscored:
            folds = dataset.folds(recipe, dataset.dealt.enough_for(_ENOUGH_TO_SCORE))
            scored = score_once(folds, chosen, link)
            scores = loss_of(scored, dataset.criterion).scores if scored else {}
    choices: dict[str, str | float] = {}
    if encoder.recipe and settings.chooses_recipe:
        choices["features"] = str(recipe)
    if settings.tuned:
        choices["prior_variance"] = variance
    if number_variance:
        choices["number_variance"] = number_variance
    if settings.chooses_l1:
        choices["l1"] = l1
    report = replace(report, choices=choices)
    return Classifier(
        encoder, classes, linear, settings, variance, report, totals, scores or {}, decision=decision
    )


def _labels_in(batch: Batch, multilabel: bool) -> Array:
    with batch.origin.naming_rows():
        return (label_sets.labels_in if multilabel else labelling.distinct_labels)(batch.targets)


def _numbered(block: tuple[Array, Batch]) -> Batch:
    return replace(block[1], rows=None, targets=block[0])


def _classes(
    classes: Array, labels: Blocks[Array], row_weights: Blocks[Floats], settings: Settings
) -> tuple[Blocks[Array], Floats, Floats]:
    """Each row's class number; each class's weight, and the factor for its rows' weights."""
    if not len(classes):
        raise ValueError("There are no rows to train on.")
    numbers = labels.map(labelling.class_numbers, classes)
    totals = numbers.zip(row_weights).sum(_class_totals, len(classes))
    factors = labelling.class_factors(settings.class_weight, classes, totals)
    labelling.require_two_classes(classes, totals * factors)
    return numbers, totals, factors


def _label_sets(
    classes: Array, labels: Blocks[Array], row_weights: Blocks[Floats], settings: Settings
) -> tuple[Blocks[Array], Floats, Floats]:
    """As `_classes`, with rows × classes of booleans for the numbers."""
    if settings.class_weight is not None:
        raise ValueError("class_weight needs one label for each row, and these rows have lists of labels.")
    n_rows = max(labels.gather(len))  # each block has its own table, of which a few copies are made
    what = f"A table of {n_rows:,} rows × {len(classes):,} labels"
    require_memory(4 * n_rows * len(classes), what, "Use fewer labels, or smaller files or partitions.")
    members = labels.map(_members, classes)
    totals = members.zip(row_weights).sum(_class_totals, len(classes))
    if not totals.any():
        raise ValueError("There is nothing to learn: no row with a positive weight has a label.")
    return members, totals, np.ones(len(classes))


def _members(labels: Array, classes: Array) -> Array:
    return label_sets.memberships(labels, classes)[:, :-1]


def _class_totals(block: tuple[Array, Floats], n_classes: int) -> Floats:
    labels, row_weights = block
    if labels.ndim == 2:
        return np.asarray(np.einsum("i,ik->k", row_weights, labels))  # @ would copy the table as floats
    return np.asarray(np.bincount(labels, row_weights, n_classes), np.float64)


def _all_labelled(batch: Batch) -> bool:
    return bool(batch.targets[batch.weights > 0].any(axis=1).all())


def _decision(
    dataset: Dataset, recipe: Recipe, chosen: Settings, totals: Floats, indicator: bool
) -> tuple[Decision, dict[str, float]]:
    at_least_one = all(dataset.targets.gather(_all_labelled))
    folds = score_once(tuning_folds(dataset, recipe), chosen, "independent")
    return best_rule(candidate_rules(totals, at_least_one, indicator), folds)
