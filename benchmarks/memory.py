"""Peak memory while training, above what the process held with the data loaded. Linux only."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from benchmarks.timing import against, duration, header, row, timed
from benchmarks.workloads import WORKLOADS
from maxent import MaxEntClassifier


def resident(field):
    """In bytes: "VmRSS" now, or "VmHWM" at the peak."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))


def _fit(model, X, y):
    with warnings.catch_warnings(action="ignore"):
        sample = np.r_[np.unique(y, return_index=True)[1][:30], :300]
        model.fit(X[sample][:, np.unique(X[sample].indices)], y[sample] % 30)  # loads the code
        Path("/proc/self/clear_refs").write_text("5")
        before = resident("VmRSS")
        seconds, _ = timed(lambda: model.fit(X, y))
    return resident("VmHWM") - before, resident("VmHWM"), seconds, getattr(model, "report_", None)


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def many_classes(n_rows=200_000, n_inputs=500_000, n_classes=2000, active=20):
    """Half of a row's inputs come from a Zipf law over all of them, and half from its class's own 250."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    shared = (n_inputs ** random.random((n_rows, active // 2))).astype(int) - 1
    own = y[:, None] * (n_inputs // n_classes) + random.integers(
        n_inputs // n_classes, size=(n_rows, active // 2)
    )
    parts = (
        np.ones(n_rows * active),
        np.c_[shared, own].astype(np.int32).ravel(),
        np.arange(0, n_rows * active + 1, active),
    )
    X = scipy.sparse.csr_array(parts, shape=(n_rows, n_inputs))
    X.sum_duplicates()
    return X, y


def main():
    header("Workload", "maxent", "scikit-learn's default", "Saving")
    for name, workload in WORKLOADS.items():
        if workload.l1 or name == "letter":
            continue
        X, y = workload.load()
        # L-BFGS has filled its history of ten steps by the fifteenth, so its peak is reached.
        peer = LogisticRegression(
            C=workload.variance * (2 if y.max() == 1 else 1), fit_intercept=workload.intercept, max_iter=15
        )
        model = MaxEntClassifier(workload.variance, fit_intercept=workload.intercept)
        ours, theirs = (in_a_new_process(_fit, entrant, X, y)[0] for entrant in (model, peer))
        row(name, f"{ours / 1e6:.0f} MB", f"{theirs / 1e6:.0f} MB", against(theirs / ours, 2))
    _, peak, seconds, report = in_a_new_process(_fit, MaxEntClassifier(pairs="observed"), *many_classes())
    print(f"\n200,000 rows, 500,000 inputs, 2,000 classes, observed pairs: {peak / 1e9:.2f} GB", end=" ")
    print(f"for the whole process, in {duration(seconds)}. {report.message}")


if __name__ == "__main__":
    main()
