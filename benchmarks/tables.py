"""The Adult census table from a pandas frame, beside a scikit-learn pipeline of the same model.

    python -m benchmarks.tables

Each of scikit-learn's solvers gets the loosest tolerance that comes within 1e-4 of the optimum, and the
better of one and two threads.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import maxent
from benchmarks.corpora import DATA
from benchmarks.timing import against, duration, header, median_seconds, row

SOLVERS = "newton-cholesky", "lbfgs", "newton-cg"


def adult(part):
    frame = pd.read_csv(DATA / f"adult/{part}.csv.gz", skipinitialspace=True)
    return frame.drop(columns="target"), frame.target


def pipeline(solver, tol):
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(solver=solver, tol=tol, max_iter=10_000))


def objective(model, X, y, weights):
    """Of the two-class model with C = 1, whose weights are in standard units."""
    own = model.predict_proba(X)[np.arange(len(y)), np.searchsorted(model.classes_, y)]
    return -np.log(own).sum() + weights @ weights / 2


def arriving(solver, X, y, optimum):
    for tol in 10 ** np.arange(-1.0, -9.0, -0.5):
        peer = pipeline(solver, tol).fit(X, y)
        if objective(peer, X, y, peer[-1].coef_[0]) <= optimum * (1 + 1e-4):
            return peer
    raise AssertionError(f"{solver} does not arrive")


def best_seconds(function):
    times = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            times.append(median_seconds(function, 25)[0])
    return min(times)


def main():
    warnings.simplefilter("ignore")
    (X, y), (new, _) = adult("train"), adult("test")
    exact = pipeline("newton-cholesky", 1e-12).fit(X, y)
    optimum = objective(exact, X, y, exact[-1].coef_[0])
    ours = maxent.MaxEntClassifier(prior_variance=0.5, standardize=True).fit(X, y)
    spreads = X.select_dtypes("number").std(ddof=0).reindex(ours.get_feature_names_out(), fill_value=1.0)
    assert objective(ours, X, y, np.diff(ours.coef_, axis=0)[0] * spreads.to_numpy()) <= optimum * (1 + 1e-4)

    fits = {solver: best_seconds(partial(arriving(solver, X, y, optimum).fit, X, y)) for solver in SOLVERS}
    solver = min(fits, key=fits.get)
    header("Adult, from a frame", "maxent", "scikit-learn", "Speed-up")
    seconds = median_seconds(partial(ours.fit, X, y), 25)[0]
    peer = f"{solver} {duration(fits[solver])}"
    row(f"Fit {len(X):,} rows", duration(seconds), peer, against(fits[solver] / seconds, 5))
    ours.predict_proba(new)
    seconds = median_seconds(partial(ours.predict_proba, new), 25)[0]
    theirs = best_seconds(partial(exact.predict_proba, new))
    row(f"Predict {len(new):,} rows", duration(seconds), duration(theirs), against(theirs / seconds, 3))


if __name__ == "__main__":
    main()
