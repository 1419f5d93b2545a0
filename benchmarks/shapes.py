"""Fits on shapes that nothing was tuned on: tiny, usual and ten times larger, beside the fastest peer.

    python -m benchmarks.shapes [SHAPE ...]

Each peer solver gets the loosest tolerance that brings it within 1e-4 of the optimum. Its time includes
scikit-learn's encoder where the rows need one. The peak is what NumPy and Python allocate during the fit.
"""

import sys
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import OneHotEncoder

from benchmarks import generated
from benchmarks.timing import duration, header, median_seconds, row, timed
from benchmarks.training import DISTANCE, Judge, ours, peer
from benchmarks.workloads import Workload

PATIENCE = 3
"""A peer that is still short of the optimum after this many times our time is not followed further."""


class Shape(NamedTuple):
    make: Callable
    usual: int
    variance: float = 1.0
    encode: Callable = lambda rows: rows


def _one_hot(table):
    categories = OneHotEncoder(), make_column_selector(dtype_include="category")
    return make_column_transformer(categories, remainder="passthrough").fit_transform(table)


def _vectorized(dicts):
    X = DictVectorizer().fit_transform(dicts)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # as sag requires
    return X


def _dense(n_inputs, n_classes, **options):
    return partial(generated.dense, n_inputs=n_inputs, n_classes=n_classes, **options)


def _words(n_classes, **options):
    return partial(generated.word_counts, n_classes=n_classes, **options)


SHAPES = {
    "wide and dense": Shape(_dense(3000, 4), 200),
    "tall and narrow": Shape(_dense(8, 2), 100_000),
    "2,000 classes": Shape(_words(2000, n_inputs=2000, length=15, unit_length=True), 600, 10),
    "unbalanced": Shape(_dense(20, 5, intercepts=np.array([9, 0, 0, 0, 0])), 10_000),
    "conflicting duplicates": Shape(generated.conflicting, 5000, 100),
    "raw counts": Shape(_words(8), 5000),
    "float32": Shape(_dense(100, 10, dtype=np.float32), 10_000),
    "Fortran order": Shape(_dense(100, 2, order="F"), 20_000),
    "dicts": Shape(generated.dicts, 10_000, encode=_vectorized),
    "frame with categories": Shape(generated.frame, 20_000, encode=_one_hot),
    "very weak prior": Shape(_words(8, unit_length=True), 3000, 1e5),
    "no prior": Shape(_dense(6, 3), 20_000, np.inf),
}


def fastest_peer(shape, workload, rows, y, distance, patience):
    """Seconds, solver, and whether it arrived."""
    X = shape.encode(rows)
    solvers = ["newton-cholesky"] * bool(X.shape[1] * y.max() < 1500) + ["lbfgs", "newton-cg"]
    best = (True, patience, "none")
    for solver in solvers + ["sag"] * scipy.sparse.issparse(X):
        for tol in np.logspace(-2, -10, 9):
            seconds, model = timed(fit := lambda: peer(workload, shape.encode(rows), y, solver, tol))  # noqa: B023
            if distance(model) <= DISTANCE:
                best = min(
                    best, (False, median_seconds(fit, 9, 0.5)[0] if seconds < 0.5 else seconds, solver)
                )
            if distance(model) <= DISTANCE or seconds > best[1] or np.max(model.n_iter_) == model.max_iter:
                break
    return best[1], best[2], not best[0]


def main(names=()):
    header("Shape", "Rows", "Fit", "Peak", "Fastest peer", "Speed-up")
    for name in names or SHAPES:
        shape = SHAPES[name]
        workload = Workload(None, shape.variance, 1, ())
        for n_rows in (100, shape.usual, 10 * shape.usual):
            rows, y = shape.make(n_rows)
            distance = Judge(workload, shape.encode(rows), y)
            tracemalloc.start()
            assert ours(workload, rows, y).report_.converged
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            seconds, _ = median_seconds(partial(ours, workload, rows, y), 9, 1.0)
            theirs, solver, arrived = fastest_peer(shape, workload, rows, y, distance, PATIENCE * seconds + 1)
            other = f"{solver} {duration(theirs)}" if arrived else "none arrives in time"
            ratio = f"{theirs / seconds:.1f}×" if arrived else "–"
            row(name, f"{n_rows:,}", duration(seconds), f"{peak / 1e6:.1f} MB", other, ratio)


if __name__ == "__main__":
    main(sys.argv[1:])
