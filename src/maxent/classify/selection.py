"""Choose whatever is "auto", the text recipe and the prior variance, from the training rows alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.dataset import Dataset
from maxent.classify.fitting import Watcher
from maxent.classify.held_out import Loss, best_tempering
from maxent.classify.linear import Link, Tempering
from maxent.classify.tuning import Fold, Validation, best_of, refined
from maxent.features import Recipe

_FEWEST_ROWS = 50
"""With fewer, a comparison of recipes is mostly noise, and the plainest is used."""
_LONG_TEXT = 300
"""Mean characters, past which the opening differs from the whole, and character n-grams cost too much."""
_WORTHWHILE = 0.01
"""The share of the held-out loss that a change of recipe must save."""
_MOST_WEIGHTS = 50_000_000
"""No richer recipe is tried past this size, so that the choice does not exhaust the memory."""
_SAMPLED_LABELS = 8
_FEWEST_TO_TEMPER = 2000
_FEW_CLASSES = 8
"""With more, plain TF-IDF is not worth a trial: it beats entropy weights on sentiment, not on topics."""


class Selection(NamedTuple):
    recipe: Recipe
    variance: float
    loss: Loss | None = None
    tempering: Tempering | None = None


def select(dataset: Dataset, link: Link, class_totals: Floats, watch: Watcher | None) -> Selection:
    """Start from a plain recipe at its best variance, and keep each change to it that lowers the loss."""
    settings = dataset.settings
    recipe, changes = _plan(dataset)
    if not settings.tuned and not changes:
        return Selection(recipe, float(settings.prior_variance))

    def validate(recipe: Recipe) -> Validation:
        def show(text: str) -> None:
            assert watch is not None
            watch(f"cross-validating {f'{recipe}, ' if dataset.draft.has_text else ''}{text}")

        folds = dataset.folds(recipe)
        if link == "independent":
            folds = [_with_labels(fold, _sample_labels(class_totals)) for fold in folds]
        return Validation(folds, settings, link, show if watch else None)

    def loss(validation: Validation) -> float:
        found = validation.score(variance).loss
        return found.attainable if settings.tuned else found.log_loss

    chosen = validate(recipe)
    variance = chosen.first_variance() if settings.tuned else float(settings.prior_variance)
    if settings.tuned and changes:  # where the plain recipe learns nothing, a richer one still may
        variance = max(variance, best_of(chosen.search(variance, dataset.n_rows)).variance)
    for change in changes:
        candidate = recipe.changed(change)
        if (
            settings.pairs == "all"
            and dataset.draft.count_terms(candidate) * len(class_totals) > _MOST_WEIGHTS
        ):
            continue
        rival = validate(candidate)
        if loss(rival) < (1 - _WORTHWHILE) * loss(chosen):
            recipe, chosen = candidate, rival
        del rival
    if not settings.tuned:
        return Selection(recipe, *chosen.score(variance))
    scores = chosen.search(variance, dataset.n_rows)
    if dataset.draft.has_text and link == "softmax" and dataset.n_rows >= _FEWEST_TO_TEMPER:
        best = best_of(scores)
        if tempered := best_tempering(chosen.best_rows, best.loss):
            return Selection(recipe, float(f"{best.variance:.3g}"), tempered[1], tempered[0])
    return Selection(recipe, *refined(scores))


def _plan(dataset: Dataset) -> tuple[Recipe, list[str]]:
    """The first recipe, and the families and weightings to try in turn."""
    if not dataset.settings.chooses_recipe:
        return Recipe.parse(dataset.settings.features or "words"), []
    if not dataset.draft.has_text or dataset.n_rows < _FEWEST_ROWS:
        return Recipe(), []
    weightings = ["tfidf"] if len(dataset.classes) <= _FEW_CLASSES else []
    if dataset.draft.text_length > _LONG_TEXT:
        return Recipe.parse("words+opening:entropy"), ["stems", "bigrams", *weightings]
    return Recipe.parse("words:entropy"), ["bigrams", "stems", *weightings, "characters"]


def _sample_labels(class_totals: Floats) -> Array:
    """A few labels to stand for all, since each is a fit of its own. Common ones hold most of the loss."""
    if len(class_totals) <= _SAMPLED_LABELS:
        return np.arange(len(class_totals))
    order = np.argsort(-class_totals, kind="stable")
    mass = np.cumsum(np.sqrt(class_totals[order]))
    return np.unique(
        order[mass.searchsorted((np.arange(_SAMPLED_LABELS) + 0.5) / _SAMPLED_LABELS * mass[-1])]
    )


def _with_labels(fold: Fold, labels: Array) -> Fold:
    training, held_out = (part.map(_only, labels, light=True) for part in (fold.training, fold.held_out))
    return Fold(training, held_out, replace(fold.schema, n_classes=len(labels)))


def _only(examples: Batch, labels: Array) -> Batch:
    return replace(examples, targets=examples.targets[:, labels])
