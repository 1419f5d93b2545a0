"""The rank of a choice model's Hessian and the diagonal of its inverse, however many weights it has.

This is Gram-Schmidt, a stage at a time. A stage takes the columns that the Hessian shows to be well apart,
and the rest are replaced, in the rows themselves, by what it leaves of them. Columns that never meet in a
group, such as different people's effects, are factorised apart, so only what ties them needs a dense matrix.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
import scipy.sparse
from scipy.linalg import lapack
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from maxent.arrays import Array, Floats, Matrix, Sparse
from maxent.core.problem import Problem
from maxent.designs.candidates import CandidateDesign, from_the_top
from maxent.runtime.memory import require_memory
from maxent.runtime.threads import checkpoint

_APART = 1e-5
"""A column joins a stage if the others there leave this much of its squared length."""
_NOISE = 1e-15
"""What is left of a column is rounding, if it is this small beside the terms that were subtracted."""
_ALWAYS, _PASSES = 3e11, 2e4
"""A step may take so many dense multiplications, and so many more for each one in a pass over the rows."""
_SPARSE_COST, _LARGE_BLOCK = 50, 200


class TooLarge(Exception):
    """It needs more memory than there is, or far more time than the fit took."""


class _Columns(NamedTuple):
    """Combinations of the features: the value of each in each row, and the weights that make it."""

    rows: Matrix
    weights: Sparse

    def take(self, which: Array) -> "_Columns":
        return _Columns(self.rows[:, which], self.weights[:, which])

    def less(self, others: "_Columns", shares: Sparse) -> "_Columns":
        return _Columns(self.rows - others.rows @ shares, self.weights - others.weights @ shares)


class _Stage(NamedTuple):
    columns: _Columns
    whitener: Matrix
    """Z, whose Z Zᵀ is the inverse of the columns' Hessian."""


def variances_and_rank(problem: Problem, p: Floats, free: Array) -> tuple[Floats, int]:
    """For the free weights' Hessian under the probabilities p. An undetermined weight's variance is NaN."""
    hessian = _Hessian(problem, p)
    left, variances = hessian.columns.take(np.flatnonzero(free)), np.zeros(len(free))
    stages: list[_Stage] = []
    flat, n_left = [csr_array((len(free), 0))], np.count_nonzero(free)
    while n_left:
        left, lengths, vanished = _remainders(hessian, left, stages)
        flat.append(vanished)
        if not len(lengths):
            break
        taken = np.zeros(len(lengths), bool)
        for members, whitener in _whitened(hessian, hessian.between(left, left)):
            stages.append(_Stage(left.take(members), whitener))
            taken[members], weights = True, stages[-1].columns.weights
            for some in np.array_split(np.unique(weights.nonzero()[0]), len(free) // 2000 + 1):
                variances[some] += ((weights[some] @ whitener) ** 2).sum(axis=1)
        left, n_left = left.take(~taken), np.count_nonzero(~taken)
    directions = scipy.sparse.hstack(flat, format="csr")
    terms = directions.tocoo()
    noise = 100 * hessian.noise(directions)[terms.col] * np.sqrt(variances[terms.row])
    variances[terms.row[np.abs(terms.data) > noise]] = np.nan
    return variances, sum(stage.whitener.shape[1] for stage in stages)


class _Hessian:
    """Σ_i c_i Cov_p f(i, ·) and the prior's precision, as an inner product of columns."""

    def __init__(self, problem: Problem, p: Floats) -> None:
        design, size = cast(CandidateDesign, problem.design), problem.design.size
        self.counts = np.add.reduceat(design.chosen, design.ends[:-1])
        self.mass = p * np.repeat(self.counts, np.diff(design.ends))
        self.averages = csr_array((p, np.arange(len(p)), design.ends), (len(self.counts), len(p)))
        self.precision = np.broadcast_to(problem.prior.precision, size)
        self.budget = _ALWAYS + _PASSES * design.work
        # From the likeliest candidate, little cancels when the means are subtracted.
        self.columns = _Columns(
            from_the_top(design.features, design.ends, p), csr_array(diags_array(np.ones(size)))
        )
        shared = 0.0 if design.origins is None else design.origins * np.sqrt(self.counts.sum())
        self.magnitudes = np.sqrt(self.mass @ design.features**2) + shared
        self.lengths = np.hypot(*self.parts(self.columns))

    def afford(self, multiplications: float, n_bytes: float) -> None:
        checkpoint()
        if multiplications > self.budget:
            raise TooLarge("Inverting the Hessian would take far longer than the fit did.")
        try:
            require_memory(n_bytes, "Inverting the Hessian", "")
        except ValueError as error:
            raise TooLarge(str(error).strip()) from None

    def parts(self, columns: _Columns) -> tuple[Floats, Floats]:
        """Each column's length in the rows, and in the prior."""
        squares = self.mass @ columns.rows**2 - self.counts @ (self.averages @ columns.rows) ** 2
        return np.sqrt(np.maximum(squares, 0.0)), np.sqrt(self.precision @ columns.weights**2)

    def noise(self, weights: Sparse) -> Floats:
        return np.asarray(_NOISE * self.magnitudes @ abs(weights))

    def unheld(self, weights: Sparse) -> Array:
        """Which columns have no more than a trace of any weight that has a prior."""
        terms = abs(weights)
        return np.asarray((self.lengths * (self.precision > 0)) @ terms <= 1e-9 * self.lengths @ terms)

    def between(self, some: _Columns, others: _Columns) -> Sparse:
        means = self._product(self.averages @ some.rows, self.counts, self.averages @ others.rows)
        prior = self._product(some.weights, self.precision, others.weights)
        return self._product(some.rows, self.mass, others.rows) - means + prior

    def _product(self, left: Matrix, scales: Floats, right: Matrix) -> Sparse:
        """leftᵀ diag(scales) right, by whichever of the dense and the sparse product is cheaper."""
        n_entries, width = left.shape[1] * right.shape[1], left.shape[1] + right.shape[1]
        dense = len(scales) * float(n_entries)
        if not (isinstance(left, np.ndarray) or isinstance(right, np.ndarray)):
            pairs = np.diff(left.indptr).astype(np.float64) @ np.diff(right.indptr)
            if _SPARSE_COST * pairs < dense:
                self.afford(_SPARSE_COST * pairs, 64 * min(pairs, n_entries))
                return csr_array(left.T @ (diags_array(scales) @ right))
        self.afford(dense / 4, 64 * n_entries + 16 * len(scales) * width)
        return csr_array((_dense(left).T * scales) @ _dense(right))


def _dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


def _remainders(
    hessian: _Hessian, columns: _Columns, stages: list[_Stage]
) -> tuple[_Columns, Floats, Sparse]:
    """What the stages leave of the columns, and its lengths; and the weights of those that vanish."""
    lengths, vanished = np.hypot(*hessian.parts(columns)), []
    for _ in range(10):
        for stage in stages:
            products = hessian.between(stage.columns, columns)
            shares = scipy.sparse.coo_array(stage.whitener @ (stage.whitener.T @ products))
            sizes = np.hypot(*hessian.parts(stage.columns))[shares.row] * np.abs(shares.data)
            shares.data[sizes < 1e-10 * lengths[shares.col]] = (
                0.0  # keeps rows sparse; the next round sees it
            )
            shares.eliminate_zeros()
            reach = (stage.columns.rows != 0).sum(axis=0) @ (shares != 0)
            hessian.afford(_SPARSE_COST * reach.sum(), 40 * np.minimum(reach, len(hessian.mass)).sum())
            columns = columns.less(stage.columns, shares.tocsr())
        (in_rows, in_prior), noise = hessian.parts(columns), hessian.noise(columns.weights)
        silent = in_rows <= noise
        gone = silent & (in_prior <= noise) & ((in_prior == 0) | hessian.unheld(columns.weights))
        vanished.append(columns.weights[:, gone])
        columns = _Columns(columns.rows @ diags_array(1.0 - silent), columns.weights).take(~gone)
        before, lengths = lengths[~gone], np.hypot(in_rows * ~silent, in_prior)[~gone]
        if (lengths > 0.01 * before).all():
            break
    return columns, lengths, scipy.sparse.hstack(vanished)


def _blocks(matrix: Sparse) -> tuple[Array, Array]:
    """Some columns, and a label for each that it shares with all those that it meets among them.

    The columns that meet the most others are left for a later stage, where that saves much.
    """
    degrees, best = np.diff(matrix.indptr), None
    most = int(degrees.max())
    while len(members := np.flatnonzero(degrees <= most)):
        _, labels = connected_components(matrix[members][:, members], directed=False)
        cost = np.sum(np.bincount(labels) ** 3.0) + 8.0 * (len(degrees) - len(members)) ** 3
        if best is None or cost < best[0] / 2:
            best = cost, members, labels
        if best[0] < _LARGE_BLOCK**3:
            break
        most = int(degrees[members].max()) // 2
    assert best is not None
    return best[1], best[2]


def _whitened(hessian: _Hessian, matrix: Sparse) -> Iterator[tuple[Array, Matrix]]:
    """Sets of columns that are well apart, each with its whitener. The small blocks make one set."""
    members, labels = _blocks(matrix)
    members, sizes = members[np.argsort(labels, kind="stable")], np.bincount(labels)
    hessian.afford(np.sum(sizes**3.0), 32 * np.sum(sizes**2.0))
    scale = 1 / np.sqrt(matrix.diagonal()[members])
    matrix = csr_array(diags_array(scale) @ matrix[members][:, members] @ diags_array(scale))
    rows, small = np.repeat(np.arange(len(members)), np.diff(matrix.indptr)), []
    for start, size in zip((np.cumsum(sizes) - sizes).tolist(), sizes.tolist(), strict=True):
        entries, block = slice(matrix.indptr[start], matrix.indptr[start + size]), np.zeros((size, size))
        block[rows[entries] - start, matrix.indices[entries] - start] = matrix.data[entries]
        factor, pivots, rank, _ = lapack.dpstrf(block.T, tol=_APART, overwrite_a=True)
        kept = start + pivots[:rank] - 1
        whitener = np.triu(lapack.dtrtri(factor[:rank, :rank], overwrite_c=True)[0])
        whitener *= scale[kept, None]
        if size > _LARGE_BLOCK or len(sizes) == 1:
            yield members[kept], whitener
        else:
            small.append((members[kept], whitener))
    if small:
        sets, whiteners = zip(*small, strict=True)
        yield np.concatenate(sets), csr_array(scipy.sparse.block_diag(whiteners))
