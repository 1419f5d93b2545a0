"""Choose whatever is "auto", the text recipe and the prior, from the training rows alone."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.dataset import Dataset, Fold
from maxent.classify.fitting import Watcher
from maxent.classify.tuning import Validation
from maxent.designs.linear import Link
from maxent.features import Recipe
from maxent.validation.scales import has_slight_direction
from maxent.validation.search import Choice, Name, Penalty, Search, rounded

_ENOUGH_HELD_OUT = 3500
"""Folds beyond those that hold this many rows are not fitted."""
_FEWEST_ROWS = 50
"""With fewer, a comparison of recipes is mostly noise, and the plainest is used."""
_LONG_TEXT = 300
"""Mean characters, past which the opening differs from the whole, and character n-grams cost too much."""
_WORTHWHILE = 0.01
"""The share of the held-out loss that a change of recipe must save."""
_MOST_WEIGHTS = 50_000_000
"""No richer recipe is tried past this size, so that the choice does not exhaust the memory."""
_MOST_VARIANCE = 20_000
"""Times the natural variance. Past it a fit to sparse rows gains little, and is far slower."""
_FIRST_L1 = 1 / 9
"""Of the penalty that leaves no weight."""
_ROOM_FOR_L1 = 64
"""The variance that is best alone holds the weights so tight that an L1 term would seem of no use."""
_SAMPLED_LABELS = 8
_FEW_CLASSES = 8
"""With more, plain TF-IDF is not worth a trial: it beats entropy weights on sentiment, not on topics."""


class Selection(NamedTuple):
    recipe: Recipe
    penalty: Penalty
    scores: dict[str, float] | None = None
    """On held-out rows, if anything was chosen."""


def tuning_folds(dataset: Dataset, recipe: Recipe) -> list[Fold]:
    return dataset.folds(recipe, dataset.dealt.enough_for(_ENOUGH_HELD_OUT))


def select(dataset: Dataset, link: Link, class_totals: Floats, watch: Watcher | None) -> Selection:
    """Start from a plain recipe at its best prior, and keep each change to it that lowers the loss."""
    settings = dataset.settings
    recipe, changes = _plan(dataset)
    variance = 1.0 if settings.tuned else float(settings.prior_variance)
    penalty = Penalty(variance, 0.0 if settings.chooses_l1 else float(settings.l1))
    if not (settings.tuned or settings.chooses_l1 or changes):
        return Selection(recipe, penalty)

    def validate(recipe: Recipe) -> Validation:
        def show(text: str) -> None:
            assert watch is not None
            watch(f"cross-validating {f'{recipe}, ' if dataset.draft.has_text else ''}{text}")

        folds = tuning_folds(dataset, recipe)
        if link == "independent":
            folds = [_with_labels(fold, _sample_labels(class_totals, dataset.class_keys)) for fold in folds]
        return Validation(folds, settings, link, dataset.criterion, show if watch else None)

    def loss(validation: Validation) -> float:
        found = validation.loss(penalty)
        return found.attainable if free else found.value

    def vary(start: Penalty, names: list[Name]) -> Choice:
        return search.vary(lambda tried: chosen.loss(tried).value, start, names)

    def first_l1() -> float:
        return rounded(_FIRST_L1 * chosen.largest_l1())

    chosen = validate(recipe)
    search = _search(dataset, chosen)
    free: list[Name] = []
    if settings.tuned:
        penalty, free = penalty._replace(variance=search.first_variance), ["variance"]
        if search.plateaus and _slight_numbers_among_others(chosen.folds[0]):
            penalty = search.free_numbers(lambda tried: chosen.loss(tried).value, penalty)
            search = replace(search, plateaus=not (penalty.number_variance or dataset.draft.has_text))
    elif settings.chooses_l1:
        penalty, free = penalty._replace(l1=first_l1()), ["l1"]
    if changes:
        # Where the plain recipe learns nothing a richer one still may, so the prior gets no stronger.
        best = vary(penalty, free).tried
        penalty = penalty._replace(variance=max(penalty.variance, best.variance), l1=min(penalty.l1, best.l1))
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
    choice = vary(penalty, free)
    if settings.tuned and settings.chooses_l1:
        weak = rounded(min(_ROOM_FOR_L1 * choice.tried.variance, search.most_variance))
        sparse = vary(penalty._replace(variance=weak, l1=first_l1()), ["l1", "variance", "l1"])
        choice = min(sparse, choice, key=lambda each: chosen.loss(each.tried).value)
    return Selection(recipe, choice.refined, chosen.loss(choice.tried).scores)


def _search(dataset: Dataset, validation: Validation) -> Search:
    n_rows, has_text = dataset.dealt.n_rows, dataset.draft.has_text
    training, _, schema = validation.folds[0]
    # Rows that weigh ten times as much need a tenth of the variance for the same fit.
    natural = validation.natural_variance() * n_rows / dataset.total_weight
    plateaus = any(training.gather(has_slight_direction, schema.standardized, has_text))
    sparse = has_text or schema.standardized is None or not len(schema.standardized)
    return Search(n_rows, natural, plateaus, _MOST_VARIANCE * natural if sparse and not plateaus else np.inf)


def _slight_numbers_among_others(fold: Fold) -> bool:
    numbers = fold.schema.standardized
    if numbers is None or not 0 < len(numbers) < fold.training.gather(_width)[0]:
        return False
    return any(fold.training.gather(has_slight_direction, numbers, True))


def _width(batch: Batch) -> int:
    return int(batch.rows.shape[1])


def _plan(dataset: Dataset) -> tuple[Recipe, list[str]]:
    """The first recipe, and the families and weightings to try in turn."""
    if not dataset.settings.chooses_recipe:
        return Recipe.parse(dataset.settings.features or "words"), []
    if not dataset.draft.has_text or dataset.dealt.n_rows < _FEWEST_ROWS:
        return Recipe(), []
    weightings = ["tfidf"] if len(dataset.classes) <= _FEW_CLASSES else []
    if dataset.draft.text_length > _LONG_TEXT:
        return Recipe.parse("words+opening:entropy"), ["stems", "bigrams", *weightings]
    return Recipe.parse("words:entropy"), ["bigrams", "stems", *weightings, "characters"]


def _sample_labels(class_totals: Floats, class_keys: Array) -> Array:
    """A few labels to stand for all, since each is a fit of its own. Common ones hold most of the loss."""
    if len(class_totals) <= _SAMPLED_LABELS:
        return np.arange(len(class_totals))
    order = np.lexsort([class_keys, -class_totals])
    mass = np.cumsum(np.sqrt(class_totals[order]))
    return np.unique(
        order[mass.searchsorted((np.arange(_SAMPLED_LABELS) + 0.5) / _SAMPLED_LABELS * mass[-1])]
    )


def _with_labels(fold: Fold, labels: Array) -> Fold:
    training, held_out = (part.map(_only, labels, light=True) for part in (fold.training, fold.held_out))
    return Fold(training, held_out, replace(fold.schema, n_classes=len(labels)))


def _only(examples: Batch, labels: Array) -> Batch:
    return replace(examples, targets=examples.targets[:, labels])
