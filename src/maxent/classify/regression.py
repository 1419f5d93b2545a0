"""From labelled rows to the one problem, and from its solution back to the user's inputs and classes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import scipy.linalg
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.batch import Batch
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.designs.labels import LabelDesign
from maxent.designs.linear import Linear
from maxent.designs.pairs import AllPairs, ObservedPairs, Pairs, totals_by_class
from maxent.designs.survey import Survey, column_ranges, column_variances, survey
from maxent.options import spelled
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.runtime.cached import cached_property
from maxent.runtime.memory import require_memory
from maxent.settings import Settings
from maxent.solvers.plan import SCALING

_SMALL_MATRIX = 20_000
_VECTORS = 10
"""About how many copies of the weights a fit holds."""


@dataclass(frozen=True)
class Schema:
    """What a fit must know of its inputs and classes, beyond the numbers."""

    n_classes: int
    standardized: Array | None = None
    """The inputs whose prior is in units of their standard deviation."""
    name_input: Callable[[int], str] = "column {}".format
    name_class: Callable[[int], str] = str
    number_variance: float | None = None
    """The prior variance of the standardized inputs, if it is not that of the rest."""


class Regression:
    """One multinomial logistic regression on some rows, under any prior.

    Empty inputs and classes are left out, inputs far from zero are centred, and very wide rows are rotated
    into a shorter basis. None of that changes the model.
    """

    def __init__(self, batches: Blocks[Batch], schema: Schema, settings: Settings) -> None:
        self.schema, self.settings = schema, settings
        self._found = survey(batches, schema.n_classes)
        self.classes = np.flatnonzero(self._found.class_totals)
        self.n_inputs = len(self._found.holders)
        if self.solvable:
            self._prepare(self._found)

    @property
    def solvable(self) -> bool:
        return len(self.classes) > 1

    def _prepare(self, found: Survey) -> None:
        settings, n_classes = self.settings, len(self.classes)
        if not (observed_pairs := settings.pairs == "observed"):
            self._require_room_for_all_pairs(int(np.count_nonzero(found.holders)))
        mostly_empty = np.count_nonzero(found.holders) < 0.7 * self.n_inputs
        self.inputs = np.flatnonzero(found.holders) if mostly_empty else None
        holders = found.holders if self.inputs is None else found.holders[self.inputs]
        n_values = found.n_rows * len(holders)
        dense = not observed_pairs and (found.dense or n_values <= max(_SMALL_MATRIX, 3 * holders.sum()))

        signed = self._choose_centres(found)
        batches = found.batches.map(_recast, self.classes, self.centred, self.centres, self.inputs, dense)
        self.rotation: Floats | None = None
        if dense and len(holders) > 1.5 * found.n_rows and self._may_rotate(batches):
            batches = self._rotated(cast("LocalBlocks[Batch]", batches))
            holders = holders[: found.n_rows]
        layout: Pairs = AllPairs(len(holders), n_classes, settings.fit_intercept)
        if observed_pairs:
            pattern = found.batches.sum(_seen_pairs, self.schema.n_classes)[self.classes].T.tocsr()
            layout = ObservedPairs(
                pattern if self.inputs is None else pattern[self.inputs], settings.fit_intercept
            )
        origins = None
        if len(self.centred) and self.rotation is None:
            origins = self._kept(np.bincount(self.centred, self.centres, self.n_inputs))
        self.design = LabelDesign(
            batches,
            layout,
            n_rows=found.n_rows,
            holders=np.full(len(holders), found.n_rows) if dense else holders,
            dense=dense,
            origins=origins,
            signed=self._kept(signed) if self.rotation is None else np.ones(len(holders), bool),
        )
        self.observed = self.design.observed()

    def _require_room_for_all_pairs(self, n_used: int) -> None:
        needed = 8 * (self.n_inputs * self.schema.n_classes + _VECTORS * n_used * len(self.classes))
        what = f"A weight for each of {self.n_inputs:,} inputs × {self.schema.n_classes:,} classes"
        require_memory(needed, what, f"Use {spelled('pairs', 'observed')}, or raise {spelled('min_count')}.")

    def _choose_centres(self, found: Survey) -> Array:
        """Centre the inputs that every row holds far from zero. Return which inputs may then be negative."""
        full = np.flatnonzero(found.holders == found.n_rows)
        low, high = column_ranges(found.batches, full) if len(full) else np.zeros((2, 0))
        far = np.abs(low + high) > 8 * (high - low)
        far &= (
            self.settings.fit_intercept and self.settings.solver not in SCALING
        )  # those follow the textbook
        self.centred, self.centres = full[far], ((low + high) / 2)[far]
        signed = np.full(self.n_inputs, found.has_negatives)
        signed[full] = far | (low < 0)
        return signed

    def _may_rotate(self, batches: Blocks[Batch]) -> bool:
        settings = self.settings
        gaussian = settings.prior_variance != np.inf and settings.l1 == 0
        numbers = self.schema.standardized
        mixed = numbers is not None and 0 < len(numbers) < self.n_inputs
        two_variances = mixed and (settings.tuned or self.schema.number_variance)  # or it may come to that
        whole = isinstance(batches, LocalBlocks) and len(batches) == 1
        return gaussian and not two_variances and settings.solver == "auto" and whole

    def _rotated(self, batches: LocalBlocks[Batch]) -> Blocks[Batch]:
        """Under a Gaussian prior the weights lie in the span of the rows, so wide rows can be made short."""
        [batch] = batches.items
        units = 1.0 if self._input_variances is None else np.sqrt(self._kept(self._input_variances))
        basis, triangle = scipy.linalg.qr(
            (batch.rows / units).T, mode="economic", overwrite_a=True, check_finite=False
        )
        self.rotation = (basis.T / units).T
        return LocalBlocks([replace(batch, rows=np.ascontiguousarray(triangle.T))])

    def _kept(self, per_input: Array) -> Array:
        return per_input if self.inputs is None else per_input[self.inputs]

    @cached_property
    def _input_variances(self) -> Floats | None:
        """For each input, the square of the unit that its prior is in."""
        chosen = self.schema.standardized
        if chosen is None or not len(chosen):
            return None
        variances = np.ones(self.n_inputs)
        variances[chosen] = column_variances(self._found, chosen)
        return np.where(variances > 1e-200, variances, 1.0)

    def natural_variance(self) -> float:
        """The prior variance under which a row's scores have a variance of about 1."""
        variances = column_variances(self._found, np.arange(self.n_inputs))
        total = float(
            np.sum(variances if self._input_variances is None else variances / self._input_variances)
        )
        return 1 / total if total > 1e-90 else 1.0

    def problem(
        self, variance: float, l1: float | None = None, number_variance: float | None = None
    ) -> Problem:
        """`l1` replaces that of the settings, and `number_variance` that of the schema."""
        layout, l1 = self.design.layout, float(self.settings.l1 if l1 is None else l1)
        prior = Prior(layout.n_pairs, float(variance), l1=l1)
        if self._input_variances is not None and self.rotation is None:
            units = layout.per_pair(self._kept(self._input_variances))
            variances = np.full(self.n_inputs, variance)
            variances[self.schema.standardized] = number_variance or self.schema.number_variance or variance
            prior = Prior(
                layout.n_pairs, layout.per_pair(self._kept(variances)) / units, l1=l1 and l1 * np.sqrt(units)
            )
        origins = self.design.origins
        return Problem(
            self.design,
            self.observed,
            prior,
            name_column=self._name_input,
            name_class=self._name_class,
            origins=None if origins is None else np.append(origins, 0.0)[layout.pairs[0]],
        )

    def _name_input(self, column: int) -> str:
        return self.schema.name_input(column if self.inputs is None else int(self.inputs[column]))

    def _name_class(self, position: int) -> str:
        return self.schema.name_class(int(self.classes[position]))

    def linear(self, weights: Floats | None) -> Linear:
        """The model for all the inputs and classes. One class alone has no weights, and is certain."""
        shape = self.n_inputs, self.schema.n_classes
        intercept = np.full(shape[1], -np.inf)
        intercept[self.classes] = 0.0
        if weights is None:
            return Linear(scipy.sparse.csr_array(shape), intercept)
        layout = self.design.layout
        coef = layout.as_matrix(weights)
        if self.rotation is not None:
            coef = self.rotation @ coef
        if coef.shape != shape:
            coef = _enlarged(coef, self._kept(np.arange(shape[0])), self.classes, shape)
        if layout.n_intercepts:
            fitted = weights[layout.n_pairs :] - (self.centres @ coef[self.centred])[self.classes]
            intercept[self.classes] = fitted - fitted.mean()
        return Linear(coef, intercept)


def _enlarged(coef: Matrix, inputs: Array, classes: Array, shape: tuple[int, int]) -> Matrix:
    if isinstance(coef, np.ndarray):
        whole = np.zeros(shape)
        whole[np.ix_(inputs, classes)] = coef
        return whole
    pairs = coef.tocoo()
    return scipy.sparse.csr_array((pairs.data, (inputs[pairs.row], classes[pairs.col])), shape=shape)


def _recast(
    batch: Batch, classes: Array, centred: Array, centres: Floats, inputs: Array | None, dense: bool
) -> Batch:
    """Renumber the classes, centre some inputs, keep some, and settle on dense or sparse storage."""
    matrix, labels = batch.rows, batch.targets
    if classes[-1] >= len(classes):
        labels = np.searchsorted(classes, labels)
    if len(centred):
        shift = np.zeros(matrix.shape[1])
        shift[centred] = centres
        if isinstance(matrix, np.ndarray):
            matrix = matrix - shift
        else:
            parts = matrix.data - shift[matrix.indices], matrix.indices, matrix.indptr
            matrix = scipy.sparse.csr_array(parts, shape=matrix.shape)
    if inputs is not None:
        matrix = matrix[:, inputs]
    if dense != isinstance(matrix, np.ndarray):
        matrix = matrix.toarray() if dense else scipy.sparse.csr_array(matrix)
    elif dense and not matrix.flags.forc:
        matrix = np.ascontiguousarray(matrix)
    return Batch(matrix, labels, batch.weights)


def _seen_pairs(batch: Batch, n_classes: int) -> Sparse:
    """Classes × inputs, with an entry wherever the class has a row that holds the input."""
    matrix = scipy.sparse.csr_array(batch.rows)
    sizes = scipy.sparse.csr_array((np.abs(matrix.data), matrix.indices, matrix.indptr), matrix.shape)
    return totals_by_class(sizes, batch.targets, n_classes, np.ones(len(batch)))
