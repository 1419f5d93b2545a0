"""Labelled rows that have been read once, and can be encoded by any recipe: whole, or in folds."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent.core.arrays import Array, Floats, Matrix
from maxent.core.blocks import Blocks
from maxent.core.examples import Examples, check_matrix
from maxent.core.threads import parallel_map
from maxent.features import Draft, Encoder, Recipe
from maxent.models.classifier import InputNamer
from maxent.models.settings import Settings
from maxent.models.task import Schema
from maxent.models.tuning import N_FOLDS, Fold, fold_numbers

_ENOUGH_HELD_OUT = 4000
"""Folds beyond those that hold this many rows are not fitted."""


class Encoded(NamedTuple):
    encoder: Encoder
    examples: Blocks[Examples]
    schema: Schema


@dataclass
class Dataset:
    draft: Draft
    classes: Array
    labels: Blocks[Array]
    """Class numbers, or rows × classes of booleans."""
    row_weights: Blocks[Floats]
    class_factors: Floats
    settings: Settings

    @cached_property
    def _targets(self) -> Blocks[Examples]:
        """The examples without their inputs."""
        return self.labels.zip(self.row_weights).map(_without_inputs, self.class_factors)

    @cached_property
    def n_rows(self) -> int:
        return self._targets.sum(_n_rows)

    def whole(self, recipe: Recipe) -> Encoded:
        return self._encoded(*self.draft.fit(recipe, self.row_weights, self.labels))

    def folds(self, recipe: Recipe) -> list[Fold]:
        """Text is weighted afresh in each fold, so that neither a held-out word nor its label is known."""
        numbers = self._targets.map(fold_numbers, self.settings.seed)
        shared = None if self.draft.has_text else self.whole(recipe)
        self.draft.prepare(recipe)

        def fold(number: int) -> Fold:
            training_weights = numbers.zip(self.row_weights).map(_outside, number)
            _, examples, schema = shared or self._encoded(
                *self.draft.encode(recipe, training_weights, self.labels)
            )
            numbered = examples.zip(numbers)
            return Fold(numbered.map(_part, number, False), numbered.map(_part, number, True), schema)

        wanted = math.ceil(_ENOUGH_HELD_OUT * N_FOLDS / self.n_rows)
        return parallel_map(fold, range(min(max(wanted, 2), N_FOLDS, self.n_rows)))

    def _encoded(self, encoder: Encoder, matrices: Blocks[Matrix]) -> Encoded:
        name_input, standardized = InputNamer(encoder), _standardized(encoder, self.settings)
        schema = Schema(len(self.classes), standardized, name_input, _ClassNamer(self.classes))
        return Encoded(encoder, matrices.zip(self._targets).map(_with_inputs, name_input), schema)


def _without_inputs(block: tuple[Array, Floats], class_factors: Floats) -> Examples:
    labels, row_weights = block
    return Examples(None, labels, row_weights * class_factors[labels] if labels.ndim == 1 else row_weights)


def _with_inputs(block: tuple[Matrix, Examples], name_input: InputNamer) -> Examples:
    matrix, targets = block
    check_matrix(matrix, name_input)
    return targets._replace(matrix=matrix)


def _n_rows(examples: Examples) -> int:
    return int(np.count_nonzero(examples.counts))


def _outside(block: tuple[Array, Floats], fold: int) -> Floats:
    numbers, row_weights = block
    return np.where(numbers == fold, 0.0, row_weights)


def _part(block: tuple[Examples, Array], fold: int, held_out: bool) -> Examples:
    examples, numbers = block
    return examples.take(np.flatnonzero((numbers == fold) == held_out))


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
