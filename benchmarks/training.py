"""Seconds from arrays in memory to a model within 1e-4 of the optimum, beside the fastest peer.

python -m benchmarks.training [WORKLOAD ...]           time them
python -m benchmarks.training --search [WORKLOAD ...]  find each peer's loosest tolerance again
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.scorer import lower_bound, objective
from benchmarks.timing import against, duration, header, median_seconds, row
from benchmarks.workloads import WORKLOADS
from maxent import MaxEntClassifier

DISTANCE = 1e-4
TOLERANCES = Path(__file__).with_name("peer_tolerances.json")
PEER_ITERATIONS = 300
"""A peer that needs more is timed for this many, and marked as not having arrived."""


def ours(workload, X, y, **options):
    return MaxEntClassifier(
        workload.variance, l1=workload.l1, fit_intercept=workload.intercept, **options
    ).fit(X, y)


def peer(workload, X, y, solver, tol):
    penalty = 1 / workload.variance / (2 if y.max() == 1 else 1) + workload.l1
    model = LogisticRegression(
        C=1 / penalty if penalty else np.inf,
        l1_ratio=workload.l1 and workload.l1 / penalty,
        fit_intercept=workload.intercept,
        solver=solver.removesuffix("-dual"),
        dual=solver.endswith("-dual"),
        tol=tol,
        max_iter=PEER_ITERATIONS,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y)


class Judge:
    """Called with a model, it gives the relative distance from the lowest objective of any model so far."""

    def __init__(self, workload, X, y):
        self.workload, self.X, self.y, self.optimum = workload, X, y, np.inf
        self(model := ours(workload, X, y, tol=1e-7))
        penalty = workload.variance, workload.l1, workload.intercept
        self.floor = lower_bound(X, y, model.coef_, model.intercept_, *penalty)

    def __call__(self, model):
        workload = self.workload
        reached = objective(self.X, self.y, model.coef_, model.intercept_, workload.variance, workload.l1)
        self.optimum = min(self.optimum, reached)
        return reached / self.optimum - 1

    @property
    def doubt(self):
        """How far the true optimum may lie below, by the scorer's own duality bound. That needs a prior."""
        return 1 - self.floor / self.optimum


def loosest_tolerance(workload, X, y, solver, distance):
    """Tighten by half a decade at a time, or by more while the peer is still far away."""
    exponent = -4.0 if solver.startswith("newton") else 1.0 if solver.endswith("dual") else -1.0
    while True:
        model = peer(workload, X, y, solver, tol := float(f"{10**exponent:.1g}"))
        left = distance(model)
        print(
            f"  {solver}, tol {tol:g}: {np.max(model.n_iter_)} iterations, {left:.1e} left", file=sys.stderr
        )
        if left <= DISTANCE or np.max(model.n_iter_) >= PEER_ITERATIONS:
            return tol
        exponent -= 1.0 if left > 300 * DISTANCE else 0.5


def search(names):
    for name in names:
        workload = WORKLOADS[name]
        X, y = workload.load()
        distance = Judge(workload, X, y)
        print(name, file=sys.stderr)
        found = {solver: loosest_tolerance(workload, X, y, solver, distance) for solver in workload.peers}
        known = json.loads(TOLERANCES.read_text()) if TOLERANCES.exists() else {}
        TOLERANCES.write_text(json.dumps(known | {name: found}, indent=1) + "\n")


def fastest_peer(name, X, y, distance):
    """The best of the peers on one thread and on two. One that arrives beats one that does not."""
    results = []
    for solver, tol in json.loads(TOLERANCES.read_text())[name].items():
        for threads in (1, 2) if solver.startswith("newton") else (1,):  # the others use no threads
            with threadpool_limits(threads):
                seconds, model = median_seconds(partial(peer, WORKLOADS[name], X, y, solver, tol), budget=5)
            results.append((seconds, solver, model))
            distance(model)  # it may lower the optimum for all
    seconds, solver, model = min(results, key=lambda result: (distance(result[2]) > DISTANCE, result[0]))
    return seconds, solver, distance(model)


def main(names=()):
    header(
        "Workload",
        "Rows × inputs × classes",
        "Optimum (proved to)",
        "maxent (distance)",
        "Fastest peer (distance)",
        "Speed-up",
    )
    for name in names or WORKLOADS:
        workload = WORKLOADS[name]
        X, y = workload.load()
        distance = Judge(workload, X, y)
        if distance.doubt > DISTANCE / 2:
            print(f"{name}: the optimum may be as much as {distance.doubt:.0e} lower", file=sys.stderr)
        ours(workload, X, y)  # so that nothing is left to compile
        seconds, model = median_seconds(partial(ours, workload, X, y), runs=7)
        peer_seconds, solver, left = fastest_peer(name, X, y, distance)
        row(
            name,
            f"{X.shape[0]:,} × {X.shape[1]:,} × {y.max() + 1}",
            f"{distance.optimum:.7g} ({distance.doubt:.0e})",
            f"{duration(seconds)} ({distance(model):.0e})",
            f"{solver} {duration(peer_seconds)} ({left:.0e})",
            against(peer_seconds / seconds, workload.target),
        )


if __name__ == "__main__":
    if "--search" in sys.argv:
        search(sys.argv[2:] or WORKLOADS)
    else:
        main(sys.argv[1:])
