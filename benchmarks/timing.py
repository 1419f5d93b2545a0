"""Timing, and printing results as Markdown tables."""

import statistics
import time


def timed(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def median_seconds(function, runs=5, budget=10.0):
    """The median of up to `runs` calls, or of fewer once they have taken `budget` seconds; and a result."""
    times = []
    while len(times) < runs and sum(times) < budget:
        seconds, result = timed(function)
        times.append(seconds)
    return statistics.median(times), result


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def against(ratio, target):
    return f"{ratio:.1f}× (target {target:g}×{'' if ratio >= target else ', missed'})"
