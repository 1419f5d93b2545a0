"""Tagged sentences as a problem, under any prior."""

from collections.abc import Callable

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.designs.chain import ChainDesign, Tagged, layout_for
from maxent.designs.linear import Linear
from maxent.options import spelled
from maxent.runtime.memory import require_memory
from maxent.settings import Settings
from maxent.validation.search import Penalty
from maxent.wording import quoted

_VECTORS = 8
"""Of the weights' size, that a fit holds at the least."""


class Chain:
    def __init__(
        self, tagged: Tagged, classes: Array, name: Callable[[int], str], settings: Settings
    ) -> None:
        """`name` gives an input's."""
        self.classes, self._name, self.settings = classes, name, settings
        n_inputs, n_tags = tagged.matrix.shape[1], len(classes)
        what = f"A weight for each of {n_tags:,} × {n_tags:,} transitions"
        require_memory(8 * _VECTORS * n_tags**2, what, "Is every tag what it should be?")
        if settings.pairs == "all":
            what = f"A weight for each of {n_inputs:,} inputs × {n_tags:,} tags"
            require_memory(8 * _VECTORS * n_inputs * n_tags, what, f"Use {spelled('pairs', 'observed')}.")
        self.design = ChainDesign(tagged, layout_for(tagged, n_tags, settings.pairs))
        self.observed = self.design.observed()

    def reweighted(self, counts: Floats) -> "Chain":
        return Chain(self.design.tagged._replace(counts=counts), self.classes, self._name, self.settings)

    def problem(self, penalty: Penalty) -> Problem:
        prior = Prior(self.design.size, penalty.variance, l1=penalty.l1)
        return Problem(self.design, self.observed, prior, name_column=self._name_input, name_class=self._tag)

    def _tag(self, number: int) -> str:
        return quoted(str(self.classes[number]))

    def _name_input(self, column: int) -> str:
        before = column - self.design.layout.n_inputs
        return quoted(self._name(column)) if before < 0 else f"the step from {self._tag(before)}"

    def model(self, weights: Floats) -> tuple[Linear, Floats]:
        """The inputs' weights, and the transitions."""
        pairs, transitions = self.design.split(weights)
        return Linear(self.design.layout.as_matrix(pairs), np.zeros(len(transitions))), transitions.copy()
