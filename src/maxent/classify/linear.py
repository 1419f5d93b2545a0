"""A classifier's weights, and the probabilities that they give to a matrix of inputs."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Floats, Matrix
from maxent.designs.pairs import AllPairs, ObservedPairs, Pairs
from maxent.designs.survey import check_matrix
from maxent.kernels.cells import softmax
from maxent.kernels.sparse_rows import gather
from maxent.runtime.blocks import even_slices
from maxent.runtime.cached import cached_property
from maxent.runtime.threads import parallel_map

Link = Literal["softmax", "ovr", "independent"]
"""One distribution over the classes; or a two-class model for each, renormalised or not."""


class Tempering(NamedTuple):
    """A row's evidence, x · W, is multiplied by `gain / (1 + damping · its spread over the classes)`.

    Words repeat each other's evidence, so a linear model is too sure where it has much, and too unsure
    where it has little.
    """

    gain: float
    damping: float

    def factors(self, evidence: Floats) -> Floats:
        return np.asarray(self.gain / (1 + self.damping * evidence.std(axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Linear:
    coef: Matrix
    """Inputs × classes: an array, or a CSR array of the observed pairs."""
    intercept: Floats
    """It is -inf for a class that had no weight in training."""
    link: Link = "softmax"
    tempering: Tempering | None = None

    @cached_property
    def _table(self) -> tuple[Pairs, Floats]:
        dense = isinstance(self.coef, np.ndarray)
        layout = AllPairs(*self.coef.shape, True) if dense else ObservedPairs(self.coef, True)  # type: ignore[call-arg]
        return layout, layout.spread(
            np.concatenate([self.coef.ravel() if dense else self.coef.data, self._offset])
        )

    def __reduce__(self) -> Any:
        return Linear, (self.coef, self.intercept, self.link, self.tempering)

    def scores(self, matrix: Matrix) -> Floats:
        """Rows × classes, for a matrix that has passed `check_matrix`."""
        scores = self._product(matrix)
        return scores * self.tempering.factors(scores) + self.intercept if self.tempering else scores

    def factors(self, matrix: Matrix) -> Floats:
        """What tempering multiplies each row's evidence by."""
        return (
            self.tempering.factors(self._product(matrix))[:, 0]
            if self.tempering
            else np.ones(matrix.shape[0])
        )

    @property
    def _offset(self) -> Floats:
        """What `_product` adds: the intercepts, unless they must wait until the evidence is tempered."""
        return np.zeros(len(self.intercept)) if self.tempering else self.intercept

    def _product(self, matrix: Matrix) -> Floats:
        if isinstance(matrix, np.ndarray):
            return np.asarray(matrix @ self.coef + self._offset)
        layout, table = self._table
        rows, scores = layout.rows(matrix), np.empty((matrix.shape[0], layout.width))

        def score(part: slice) -> None:
            gather(rows.cut(part), table, layout.width, scores[part].reshape(-1))

        if (n_parts := min(16, len(rows.values) * layout.width // 2_000_000)) > 1:
            parallel_map(score, even_slices(len(scores), n_parts))
        else:
            gather(rows, table, layout.width, scores.reshape(-1))
        return scores[:, : layout.n_classes]

    def log_probabilities(self, matrix: Matrix) -> Floats:
        scores = self.scores(matrix)
        if self.link != "softmax":
            scores = -np.logaddexp(0.0, -scores)
        if self.link == "independent":
            return scores
        shifted: Floats = scores - scores.max(axis=1, keepdims=True)
        shifted -= np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        return shifted

    def probabilities(self, matrix: Matrix) -> Floats:
        if self.link != "softmax":
            return np.exp(self.log_probabilities(matrix))
        p = np.ascontiguousarray(self.scores(matrix))
        softmax(p.reshape(-1), np.arange(0, p.size + 1, p.shape[1]), np.zeros(len(p)))
        return p

    def state(self) -> dict[str, Any]:
        coef = self.coef
        if not isinstance(coef, np.ndarray):
            coef = {"values": coef.data, "classes": coef.indices, "ends": coef.indptr}
        tempering = self.tempering and list(self.tempering)
        return {"coef": coef, "intercept": self.intercept, "link": self.link, "tempering": tempering}

    @classmethod
    def restore(cls, state: dict[str, Any], n_inputs: int, n_classes: int) -> "Linear":
        coef, intercept = state["coef"], state["intercept"].astype(np.float64)
        if isinstance(coef, dict):
            parts = coef["values"], coef["classes"], coef["ends"]
            coef = scipy.sparse.csr_array(parts, shape=(n_inputs, n_classes))
        coef = coef.astype(np.float64, copy=False)
        if (
            coef.shape != (n_inputs, n_classes)
            or intercept.shape != (n_classes,)
            or np.isnan(intercept).any()
        ):
            raise ValueError("its weights do not match its inputs and labels")
        if state["link"] not in ("softmax", "ovr", "independent"):
            raise ValueError(f"its link is {state['link']!r}")
        check_matrix(coef, "the weight for class {}".format)
        tempering = Tempering(*map(float, state["tempering"])) if state.get("tempering") else None
        if tempering and not all(0 < number < 1e9 for number in tempering):
            raise ValueError(f"its tempering is {list(tempering)}")
        return cls(coef, intercept, state["link"], tempering)
