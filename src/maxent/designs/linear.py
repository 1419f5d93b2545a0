"""A weight for each input and class, and the probabilities that they give to a matrix of inputs."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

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


@dataclass(frozen=True, eq=False)
class Linear:
    coef: Matrix
    """Inputs × classes: an array, or a CSR array of the observed pairs."""
    intercept: Floats
    """It is -inf for a class that had no weight in training, and inf for a label that every row had."""
    link: Link = "softmax"
    tempering: tuple[float, float] | None = None
    """The gain and damping that some files of format 1 hold. No fit makes them."""

    @cached_property
    def _table(self) -> tuple[Pairs, Floats]:
        dense = isinstance(self.coef, np.ndarray)
        layout = AllPairs(*self.coef.shape, True) if dense else ObservedPairs(self.coef, True)  # type: ignore[call-arg]
        return layout, layout.spread(
            np.concatenate([self.coef.ravel() if dense else self.coef.data, self.intercept])
        )

    def __reduce__(self) -> Any:
        return Linear, (self.coef, self.intercept, self.link, self.tempering)

    def evidence(self, matrix: Matrix) -> Floats:
        """x · W. Unlike `scores`, it does not first copy every weight into a table."""
        product = matrix @ self.coef
        return np.asarray(product if isinstance(product, np.ndarray) else product.toarray())

    def factors(self, matrix: Matrix) -> Floats:
        """What tempering multiplies each row's evidence by."""
        if not self.tempering:
            return np.ones(matrix.shape[0])
        gain, damping = self.tempering
        return np.asarray(gain / (1 + damping * self.evidence(matrix).std(axis=1)))

    def scores(self, matrix: Matrix) -> Floats:
        """Rows × classes, for a matrix that has passed `check_matrix`."""
        if self.tempering:
            return self.evidence(matrix) * self.factors(matrix)[:, None] + self.intercept
        if isinstance(matrix, np.ndarray):
            return np.asarray(matrix @ self.coef + self.intercept)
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
        coef, intercept, link = state["coef"], state["intercept"].astype(np.float64), state["link"]
        if link not in get_args(Link):
            raise ValueError(f"its link is {link!r}")
        if isinstance(coef, dict):
            parts = coef["values"].astype(np.float64, copy=False), coef["classes"], coef["ends"]
            coef = scipy.sparse.csr_array(parts, shape=(n_inputs, n_classes))
        else:
            coef = coef.astype(np.float64, copy=False)
        if coef.shape != (n_inputs, n_classes) or intercept.shape != (n_classes,):
            raise ValueError("its weights do not match its inputs and labels")
        check_matrix(coef, "the weight for class {}".format)
        # A label of its own may be on every row or on none, but classes must share a probability of 1.
        if np.isnan(intercept).any() or (link != "independent" and np.isinf(intercept.max())):
            raise ValueError("its intercepts are not finite")
        if not (tempering := state.get("tempering")):
            return cls(coef, intercept, link)
        gain, damping = map(float, tempering)
        if not (0 < gain < 1e9 and 0 < damping < 1e9):
            raise ValueError(f"its tempering is {tempering}")
        return cls(coef, intercept, link, (gain, damping))
