"""Training on partitions: python -m benchmarks.partitions [passes | solvers | memory]

The rows are generated: 50 inputs each from a vocabulary with a long tail, and one of 20 labels.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
import scipy.sparse

from benchmarks.timing import against, duration, header, row, timed
from maxent.batch import Batch
from maxent.classify import partitions
from maxent.classify.regression import Regression, Schema
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.dask import cluster, frames
from maxent.runtime.dask.workers import Workers
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings
from maxent.solvers import solve

N_INPUTS, N_CLASSES, PER_ROW, PART_ROWS = 50_000, 20, 50, 100_000


def labels_of(part):
    return np.random.default_rng([part, 0]).integers(N_CLASSES, size=PART_ROWS)


def inputs_of(part):
    """Rows × PER_ROW distinct input numbers, one from each band. A few in a row lean to its label."""
    random, band = np.random.default_rng([part, 1]), N_INPUTS // PER_ROW
    ranks = (band ** random.random((PART_ROWS, PER_ROW), np.float32)).astype(np.int32) - 1
    leaning = random.random((PART_ROWS, PER_ROW), np.float32) < 0.05
    ranks += leaning * (7 * labels_of(part)[:, None]).astype(np.int32)
    return ranks % band + band * np.arange(PER_ROW, dtype=np.int32)


def matrix_of(part):
    ends = np.arange(0, PART_ROWS * PER_ROW + 1, PER_ROW, dtype=np.int32)
    return scipy.sparse.csr_array((np.ones(ends[-1]), inputs_of(part).ravel(), ends), (PART_ROWS, N_INPUTS))


def in_memory(n_parts):
    parts = range(n_parts)
    return scipy.sparse.vstack(list(map(matrix_of, parts))), np.concatenate(list(map(labels_of, parts)))


def in_partitions(n_parts):
    def joined(function, shape, meta):
        return da.concatenate(
            [da.from_delayed(dask.delayed(function)(n), shape, meta=meta) for n in range(n_parts)]
        )

    return joined(matrix_of, (PART_ROWS, N_INPUTS), np.zeros((0, 0))), joined(
        labels_of, (PART_ROWS,), np.zeros(0, int)
    )


def workers(count):
    return cluster.temporary({}, n_workers=count, threads_per_worker=1, memory_limit=0)


def problem_on(client, n_parts, variance=0.01):
    if client is None:
        blocks = LocalBlocks([Batch(*in_memory(n_parts), np.ones(n_parts * PART_ROWS))])
    else:
        X, y = in_partitions(n_parts)
        blocks = partitions.load(Workers(client), frames.aligned(X, {"y": y, "sample_weight": None}))
    return Regression(blocks, Schema(N_CLASSES), Settings()).problem(variance)


def passes(n_parts=24, runs=5):
    """The cases take turns, so that a busy moment on the machine slows them alike."""
    with workers(1) as one, workers(2) as two, threads(2), serial_blas:
        cases = {
            "In memory, two threads": (None, n_parts),
            "One worker": (one, n_parts),
            "Two workers": (two, n_parts),
            "Two workers, a tenth of the rows": (two, n_parts // 10),
        }
        problems = [problem_on(*case) for case in cases.values()]
        weights = np.random.default_rng(0).normal(0, 0.01, problems[0].design.size)
        times = [[timed(partial(problem.evaluate, weights))[0] for problem in problems] for _ in range(runs)]
        here, there = (solve(problems[n], "lbfgs", tol=0, max_iter=2).report for n in (0, 2))
    assert abs(there.objective / here.objective - 1) < 1e-9
    local, single, double, tenth = medians = np.median(times, axis=0)
    header("A pass", "Rows", "Time")
    for (name, (_, parts)), seconds in zip(cases.items(), medians, strict=True):
        row(name, f"{parts * PART_ROWS:,}", duration(seconds))
    print(f"\nTen times the rows: {at_most(double / tenth, 12)}")
    print(f"Two workers against one: {against(single / double, 1.6)}")
    print(f"Two workers against memory, a pass: {at_most(double / local, 1.5)}")
    print(f"The same, two steps of L-BFGS: {at_most(there.seconds / here.seconds, 1.5)}\n")


def at_most(ratio, target):
    return f"{ratio:.2f}× (target at most {target:g}×{'' if ratio <= target else ', missed'})"


def solvers(n_parts=2):
    header("Two workers", "Prior variance", "Steps", "Time", "Status")
    with workers(2) as client:
        for variance in (0.01, 0.1):
            problem = problem_on(client, n_parts, variance)
            for name in ("lbfgs", "newton"):
                report = solve(problem, name).report
                row(name, variance, report.n_iter, duration(report.seconds), report.status)
    print()


def write_events(path, part):
    """Lines such as `07 00012 01003 ...`, built as an array of characters."""
    words = np.array([f" {number:05}" for number in range(N_INPUTS)], "S6")[inputs_of(part)]
    labels = np.array([f"{number:02}" for number in range(N_CLASSES)], "S2")[labels_of(part)]
    pieces = labels[:, None].view(np.uint8), words.view(np.uint8), np.full((PART_ROWS, 1), 10, np.uint8)
    np.hstack(pieces).tofile(path)


def peak_memory(process):
    """The most that a process and its descendants were seen to hold together."""
    peak, members, listed = 0, [], 0.0
    while process.poll() is None:
        try:
            if time.monotonic() > listed + 0.5:
                members, listed = [process, *process.children(recursive=True)], time.monotonic()
            peak = max(peak, sum(member.memory_info().rss for member in members))
        except psutil.Error:
            listed = 0.0
        time.sleep(0.02)
    return peak


def memory(limit=10**9):
    encoded_part = PART_ROWS * (PER_ROW * 12 + 4)
    n_parts = 2 * -(-3 * limit // (2 * encoded_part))
    with tempfile.TemporaryDirectory() as folder:
        for part in range(n_parts):
            write_events(Path(folder, f"{part:03}.events"), part)
        options = (
            f"--memory-limit {limit // 10**6}MB --format events --prior-variance 0.0001 --no-score --json"
        )
        command = [sys.executable, "-m", "maxent", "train", f"{folder}{os.sep}*.events", *options.split()]
        command += ["--label-position", "first"]
        with Path(folder, "summary").open("w+") as output:
            process = psutil.Popen(command, stdout=output, stdin=subprocess.DEVNULL)
            seconds, peak = timed(lambda: peak_memory(process))
            assert process.wait() == 0
            output.seek(0)
            summary = json.load(output)
    report = summary["report"]
    header("Rows", "Encoded", "Limit", "Peak, all processes", "Whole run", "Solver", "Status")
    sizes = (f"{size / 1e9:.2f} GB" for size in (n_parts * encoded_part, limit, peak))
    solver = f"{report['solver']}, {report['n_iter']} steps, {duration(report['seconds'])}"
    row(f"{summary['rows']:,}", *sizes, duration(seconds), solver, report["status"])
    print(f"\nPeak against the limit: {at_most(peak / limit, 1)}\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (passes, solvers, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
