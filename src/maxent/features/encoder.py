"""What every encoder offers, and the draft from which one is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.features.coverage import Coverage
from maxent.features.recipes import Recipe
from maxent.options import spelled
from maxent.runtime.blocks import Blocks


class ColumnSummary(NamedTuple):
    """What a column became."""

    name: str
    role: str
    inputs: int
    missing: int
    """Cells with no value, in the training rows."""


class Encoder(ABC):
    """Turns rows into a matrix with one column for each input."""

    kind: ClassVar[str]
    n_inputs: int
    recipe: Recipe | None = None
    """How text is encoded, if there is any."""
    stated: Mapping[str, str] = MappingProxyType({})
    """The roles that the user gave to a table's columns."""

    @abstractmethod
    def names(self) -> list[str]:
        """The name of each input."""

    @abstractmethod
    def encode(self, rows: Any) -> Matrix:
        """Rows × inputs. A sparse row names each input at most once, in any order."""

    def cover(self, rows: Any, coverage: Coverage) -> Matrix:
        """As `encode`, for one of several batches, with notes on what the model does not know."""
        matrix = self.encode(rows)
        if matrix.shape[0]:
            coverage.note_rows(self.kind == "array" or matrix.nnz > 0)
        return matrix

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """JSON values and NumPy arrays, from which `restore_encoder` makes the same encoder."""

    @property
    def numeric(self) -> Array:
        """Which inputs are dense measurements, in units of the user's choosing."""
        return np.zeros(self.n_inputs, bool)

    @property
    def takes_text(self) -> bool:
        """Whether a row may be given as one string."""
        return False

    def describe(self) -> list[ColumnSummary]:
        """What each column of a table became. Other rows have no columns."""
        return []


@dataclass(frozen=True)
class InputNamer:
    """Names an input in a message. The names are listed only if one is needed."""

    encoder: Encoder

    def __call__(self, column: int) -> str:
        return f"column {column}" if self.encoder.kind == "array" else f'"{self.encoder.names()[column]}"'


class Draft(ABC):
    """Rows that have been read and counted once, and can now be encoded by any recipe."""

    has_text = False
    text_length = 0.0
    """The mean characters in a row's text, in the column where that is greatest."""
    min_count: float
    largest_count: float
    """The most rows that hold any one input, among those counted so far."""

    def prepare(self, recipe: Recipe) -> None:  # noqa: B027
        """Count what the recipe needs, after which threads may `encode` by it at the same time."""

    def count_terms(self, recipe: Recipe) -> int:
        """The number of inputs that the text would have under the recipe."""
        return 0

    @abstractmethod
    def encode(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        """An encoder, and every row encoded by it.

        Text is weighted by statistics of the numbered `targets` and their weights, so a fold is held
        out by giving it weight 0.
        """

    def fit(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        """As `encode`, but an encoder that keeps nothing is an error."""
        encoder, matrices = self.encode(recipe, targets)
        if self.min_count > max(1, self.largest_count) and self.largest_count:
            raise ValueError(
                f"{spelled('min_count', self.min_count)} removes every feature: the most common one is in "
                f"{self.largest_count:g} rows. Lower {spelled('min_count')}."
            )
        if not encoder.n_inputs and self.largest_count and encoder.recipe:
            raise ValueError(
                f'{spelled("features", str(recipe))} finds no term that is in two rows. Add "words" to it.'
            )
        if not encoder.n_inputs:
            raise ValueError("There is nothing to learn from: no training row has a feature.")
        return encoder, matrices


class FinishedDraft(Draft):
    """Rows with no text, which leave nothing to choose."""

    def __init__(self, encoder: Encoder, matrices: Blocks[Matrix], min_count: float, counts: Floats) -> None:
        self.encoder, self.matrices = encoder, matrices
        self.min_count, self.largest_count = min_count, float(counts.max(initial=0))

    def encode(self, recipe: Recipe, targets: Blocks[Batch]) -> tuple[Encoder, Blocks[Matrix]]:
        return self.encoder, self.matrices


def frequent(counts: Floats, min_count: float) -> Array:
    """Which inputs pass the cutoff. A cutoff of 1 keeps all that occur, however light their rows."""
    return counts >= min_count if min_count > 1 else counts > 0
