"""A classifier whose features are functions f(x, y) of any objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from maxent.arrays import Array, Floats
from maxent.choose.fitting import fit_choices
from maxent.choose.sets import ChoiceSets
from maxent.core.prior import Prior
from maxent.core.report import Report
from maxent.errors import RowError
from maxent.features import labels as labelling
from maxent.features.functions import Candidates, FeatureFunctions
from maxent.features.named import NamedEncoder
from maxent.features.state import vector
from maxent.runtime.threads import threads
from maxent.settings import Settings


@dataclass(eq=False)
class FunctionModel:
    """The weights by name. The functions are not part of it, since a file cannot hold them."""

    kind: ClassVar[str] = "functions"

    encoder: NamedEncoder
    weights: Floats
    classes: Array
    listed: bool
    """Whether the features are a list of functions, and not one that names them."""
    own_candidates: bool
    settings: Settings
    report: Report

    def check(self, functions: FeatureFunctions) -> None:
        """Refuse functions that cannot be the ones that the model was trained with."""
        names = self.encoder.names()
        if self.listed != (functions.names is not None) or (
            self.listed and len(functions.names or ()) != len(names)
        ):
            wanted = (
                f"{len(names):,} feature functions" if self.listed else "one function that names its features"
            )
            raise ValueError(f"The model was trained with {wanted}. Pass the same features.")
        if self.listed and functions.names != names and sorted(functions.names or ()) == sorted(names):
            raise ValueError(f"The feature functions must be in the order {', '.join(names):.200}.")
        if self.own_candidates and functions.candidates is None:
            raise ValueError(
                "The model was trained with a candidates function. Pass it again, as candidates=."
            )

    def scores(self, functions: FeatureFunctions, xs: Sequence[Any]) -> tuple[Candidates, Floats]:
        pairs = functions.pairs(xs, self.classes.tolist())
        named = functions.evaluate(pairs)
        return pairs, (named.matrix if self.listed else self.encoder.arrange(named)) @ self.weights

    def state(self) -> dict[str, Any]:
        return {
            **vars(self),
            "encoder": self.encoder.state(),
            "settings": self.settings.state(),
            "report": self.report.state(),
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        encoder = NamedEncoder.restore(state["encoder"])
        if state["classes"].ndim != 1:
            raise ValueError("its labels are not a list")
        parts: dict[str, Any] = {
            "encoder": encoder,
            "weights": vector(state, "weights", np.float64, encoder.n_inputs),
            "settings": Settings(**state["settings"]),
            "report": Report.restore(state["report"]),
        }
        return cls(**{**state, **parts})


def train_functions(
    functions: FeatureFunctions, xs: Sequence[Any], labels: Array, sample_weight: Any, settings: Settings
) -> FunctionModel:
    """Each function is called once for each x and candidate."""
    if settings.tuned:
        raise ValueError('With feature functions, prior_variance must be a number or inf, not "auto".')
    if settings.chooses_l1:
        raise ValueError('With feature functions, l1 must be a number, not "auto".')
    if len(xs) != len(labels) or not len(xs):
        raise ValueError(
            f"There are {len(xs):,} inputs and {len(labels):,} labels, but must be as many, and some."
        )
    row_weights, found = labelling.as_row_weights(sample_weight, len(xs)), labelling.distinct_labels(labels)
    try:
        classes = labelling.sorted_classes([found])
    except ValueError:  # objects with no order stay in the order of their first appearance
        classes = found
    if functions.candidates is None:
        totals = np.bincount(labelling.class_numbers(labels, classes), row_weights, len(classes))
        labelling.require_two_classes(classes, totals.astype(np.float64))
    pairs = functions.pairs(xs, classes.tolist())
    counts = np.zeros(pairs.ends[-1])
    counts[_places(pairs, labels.tolist())] = row_weights
    named = functions.evaluate(pairs)
    names, matrix, listed = named.names, named.matrix, functions.names is not None
    if not listed:
        kept = sorted(range(len(names)), key=names.__getitem__)
        if settings.pairs == "observed":
            seen = counts @ abs(matrix)
            kept = [feature for feature in kept if seen[feature] > 0]
        names = [names[feature] for feature in kept]
    elif settings.pairs == "observed":
        raise ValueError(
            'pairs="observed" selects among named features. From a list, leave the function out.'
        )
    if not names:
        raise ValueError("There is nothing to learn from: the function gave no feature for any x.")
    encoder = NamedEncoder(names)
    prior = Prior(len(names), float(settings.prior_variance), l1=float(settings.l1))
    with threads(settings.n_jobs):
        matrix = matrix if listed else encoder.arrange(named)
        point, report = fit_choices(
            matrix,
            ChoiceSets(pairs.ends),
            counts,
            None,
            prior,
            settings,
            lambda feature: f'"{names[feature]}"',
        )
    return FunctionModel(
        encoder, point.weights, classes, listed, functions.candidates is not None, settings, report
    )


def _places(pairs: Candidates, labels: list[Any]) -> Array:
    """The pair that each label makes with its x."""
    places = []
    for row, (options, label) in enumerate(zip(pairs.options, labels, strict=True)):
        if label not in options:
            raise RowError(row, f"its label, {label!r:.40}, is not among its candidates, {options!r:.80}.")
        places.append(options.index(label))
    return np.asarray(pairs.ends[:-1] + places)
