"""A classifier's layouts: a weight for every (input, class) pair, or only for those seen in training.

The weight vector lists the pairs input by input, and then the intercepts.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.designs.cells import Layout
from maxent.kernels.lanes import LANES, aligned_zeros
from maxent.kernels.sparse_rows import NOWHERE, SparseRows, put_common_first
from maxent.runtime.cached import cached_property


def padded_width(n_classes: int) -> int:
    return 2 if n_classes == 2 else -(-n_classes // LANES) * LANES


class Pairs(Layout, ABC):
    """The table is as `maxent.kernels.sparse_rows` describes."""

    lengths: int | Array
    """How many pairs each input has."""

    def __init__(self, n_inputs: int, n_classes: int, n_pairs: int, intercept: bool) -> None:
        super().__init__(n_pairs + n_classes * intercept)
        self.n_inputs, self.n_classes, self.n_pairs = n_inputs, n_classes, n_pairs
        self.n_intercepts = n_classes * intercept
        self.width = padded_width(n_classes)

    def spread(self, weights: Floats, padding: float = 0.0, dtype: Any = np.float64) -> Floats:
        table = aligned_zeros(self.table_size, dtype)
        table[: self.n_intercepts] = weights[self.n_pairs :]
        table[self.n_classes : self.width] = padding
        self._put(weights[: self.n_pairs], table)
        return table

    def collect(self, table: Floats) -> Floats:
        weights = np.empty(self.size)
        weights[self.n_pairs :] = table[: self.n_intercepts]
        self.take(table, weights[: self.n_pairs])
        return weights

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """The intercepts belong to one more input, which is always 1."""
        inputs, classes = self._pairs()
        ones = np.full(self.n_intercepts, self.n_inputs)
        return np.concatenate([inputs, ones]), np.concatenate([classes, np.arange(self.n_intercepts)])

    @cached_property
    def shifts(self) -> Array | None:
        """A row of weights for each input that has one for every class, and then the intercepts."""
        whole = self.per_pair(np.broadcast_to(self.lengths == self.n_classes, self.n_inputs))
        weights = np.concatenate([np.flatnonzero(whole), np.arange(self.n_pairs, self.size)])
        return weights.reshape(-1, self.n_classes) if len(weights) else None

    def per_pair(self, per_input: Array) -> Array:
        """Each input's value, repeated for each of its pairs."""
        return np.repeat(per_input, self.lengths)

    @abstractmethod
    def _put(self, weights: Floats, table: Floats) -> None: ...

    @abstractmethod
    def take(self, table: Floats, weights: Floats) -> None:
        """Copy the pairs' weights out of a table."""

    @abstractmethod
    def _pairs(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def as_matrix(self, weights: Floats) -> Matrix:
        """The pairs' weights as inputs × classes."""

    @abstractmethod
    def rows(self, matrix: Sparse) -> SparseRows:
        """The matrix in the form that the kernels read with this layout's table."""


class AllPairs(Pairs):
    def __init__(self, n_inputs: int, n_classes: int, intercept: bool) -> None:
        super().__init__(n_inputs, n_classes, n_inputs * n_classes, intercept)
        self.table_size, self.lengths = (n_inputs + 1) * self.width, n_classes

    def view(self, table: Floats) -> Floats:
        """The pairs' weights as inputs × classes, without a copy."""
        return table.reshape(-1, self.width)[1:, : self.n_classes]

    def _put(self, weights: Floats, table: Floats) -> None:
        self.view(table)[:] = self.as_matrix(weights)

    def take(self, table: Floats, weights: Floats) -> None:
        self.as_matrix(weights)[:] = self.view(table)

    def _pairs(self) -> tuple[Array, Array]:
        return np.divmod(np.arange(self.n_pairs), self.n_classes)

    def as_matrix(self, weights: Floats) -> Floats:
        return weights[: self.n_pairs].reshape(self.n_inputs, self.n_classes)

    def rows(self, matrix: Sparse) -> SparseRows:
        return SparseRows.of(matrix)


class ObservedPairs(Pairs):
    """The pairs stored in `pattern`, a CSR array of inputs × classes with sorted indices.

    An input seen with many classes is cheaper as a whole table row, with zeros for its missing pairs.
    With `fill=False` only inputs that lack no pair get one, so that the table can be updated in place.
    """

    def __init__(self, pattern: Sparse, intercept: bool, *, fill: bool = True) -> None:
        n_inputs, n_classes = pattern.shape
        super().__init__(n_inputs, n_classes, pattern.nnz, intercept)
        self.ends, self.classes = pattern.indptr, pattern.indices
        self.lengths = lengths = np.diff(self.ends)
        common = lengths >= (self.width // LANES if fill else n_classes)
        rare_ends = np.cumsum(np.where(common, 0, lengths))
        first_rare = (int(common.sum()) + 1) * self.width
        self.table_size = first_rare + int(lengths[~common].sum())
        if self.table_size >= 2**31:
            raise ValueError(f"{self.n_pairs:,} observed pairs are more than one table can hold.")
        self.place = np.where(common, np.cumsum(common) - 1, ~(rare_ends - lengths)).astype(np.int32)
        self.place[~common & (lengths == 0)] = NOWHERE
        self.all_common, rare = bool(common.all()), ~self.per_pair(common)
        self.links = 2 * self.classes[rare].astype(np.uint32) + 1
        self.links[rare_ends[~common & (lengths > 0)] - 1] -= 1
        self.positions = (self.per_pair(self.place).astype(np.intp) + 1) * self.width + self.classes
        self.positions[rare] = np.arange(first_rare, self.table_size)

    def _put(self, weights: Floats, table: Floats) -> None:
        table[self.positions] = weights

    def take(self, table: Floats, weights: Floats) -> None:
        np.take(table.astype(np.float64, copy=False), self.positions, out=weights, mode="wrap")

    def _pairs(self) -> tuple[Array, Array]:
        return self.per_pair(np.arange(self.n_inputs)), self.classes

    def as_matrix(self, weights: Floats) -> Sparse:
        parts = weights[: self.n_pairs], self.classes, self.ends
        return scipy.sparse.csr_array(parts, shape=(self.n_inputs, self.n_classes))

    def rows(self, matrix: Sparse) -> SparseRows:
        rows = SparseRows.of(matrix)
        if self.all_common:
            return rows
        out = SparseRows(rows.starts, *map(np.empty_like, rows[1:5]), self.links)  # type: ignore[call-arg]
        put_common_first(rows, self.place, out)
        return out


def totals_by_class(rows: Sparse, labels: Array, n_classes: int, weights: Floats) -> Sparse:
    """Classes × inputs."""
    ends = np.arange(len(labels) + 1, dtype=np.int32)  # so that the rows' indices are not widened
    members = scipy.sparse.csc_array((weights, labels.astype(np.int32), ends), (n_classes, len(labels)))
    return members.tocsr() @ rows
