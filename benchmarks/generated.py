"""Generated data of awkward shapes. Each function takes a number of rows, and returns X and y."""

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder


def _labels(X, n_classes, random, signal=2.0, intercepts=0.0):
    scores = X @ random.normal(size=(X.shape[1], n_classes))
    scores = signal * (scores - scores.mean(axis=0)) / scores.std(axis=0).mean() + intercepts
    return np.unique((scores + random.gumbel(size=scores.shape)).argmax(axis=1), return_inverse=True)[1]


def dense(n_rows, n_inputs, n_classes, *, intercepts=0.0, dtype=np.float64, order="C"):
    """Correlated columns with unequal means and spreads."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_inputs)) + random.normal(size=(n_rows, 3)) @ random.normal(
        size=(3, n_inputs)
    )
    y = _labels(X, n_classes, random, intercepts=intercepts)
    return np.asarray(
        (X + random.normal(size=n_inputs)) * random.lognormal(size=n_inputs), dtype, order=order
    ), y


def word_counts(n_rows, n_classes, *, length=60, n_inputs=30_000, unit_length=False):
    """Words by Zipf's law. A third of a row's words come from its class's own ranking."""
    random = np.random.default_rng(0)
    y = np.unique(random.integers(n_classes, size=n_rows), return_inverse=True)[1]
    rows = np.repeat(np.arange(n_rows), 1 + (length * random.lognormal(-0.3, 0.8, n_rows)).astype(int))
    ranks = (n_inputs ** random.random(len(rows))).astype(int) - 1
    words = np.where(
        (random.random(len(rows)) < 1 / 3) & (ranks > 20), (ranks + 7919 * y[rows]) % n_inputs, ranks
    )
    X = scipy.sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(n_rows, n_inputs))
    return (scipy.sparse.diags(X.power(2).sum(axis=1).A1 ** -0.5) @ X if unit_length else X), y


def frame(n_rows):
    """Three numbers and five categories, of 3 to 300 levels."""
    random = np.random.default_rng(0)
    columns = {f"n{j}": random.normal(j, 1 + j, n_rows) for j in range(3)}
    for size in (3, 8, 20, 60, 300):
        levels = (min(size, 2 + n_rows // 20) ** random.random(n_rows)).astype(int)
        columns[f"c{size}"] = pd.Categorical(np.char.add("v", levels.astype(str)))
    table = pd.DataFrame(columns)
    encoder = make_column_transformer((OneHotEncoder(), table.columns[3:]), remainder="passthrough")
    return table, _labels(encoder.fit_transform(table), 3, random)


def dicts(n_rows):
    table, y = frame(n_rows)
    return table.to_dict("records"), y


def conflicting(n_rows):
    """Each distinct row occurs twenty times, and a third of the labels are random."""
    random = np.random.default_rng(0)
    X, y = word_counts(n_rows // 20, 4, unit_length=True)
    rows = random.integers(len(y), size=n_rows)
    return X[rows], np.where(
        random.random(n_rows) < 1 / 3, random.integers(y.max() + 1, size=n_rows), y[rows]
    )
