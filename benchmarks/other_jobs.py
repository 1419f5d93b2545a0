"""Choice models and reweighting, beside their peers.

    python -m benchmarks.other_jobs [choices] [scaled] [unscaled] [row-major] [--peer-seconds 60]

Each peer runs in a process of its own, and is stopped at the time limit. One that is not installed is
skipped. maxentropy needs `pip install --no-deps maxentropy`, since it requires a retired package name.
"""

import argparse
import contextlib
import importlib.util
import io
import multiprocessing
import tracemalloc
import warnings

import numpy as np
from scipy.special import log_softmax

import maxent
from benchmarks.timing import against, duration, header, median_seconds, row, timed

N_CHOICES, N_CANDIDATES, N_FEATURES = 100_000, 10, 20
N_ROWS, N_MEANS = 1_000_000, 50


def choice_data():
    random = np.random.default_rng(0)
    F = random.normal(size=(N_CHOICES * N_CANDIDATES, N_FEATURES))
    utilities = (F @ random.normal(0, 0.5, N_FEATURES) + random.gumbel(size=len(F))).reshape(N_CHOICES, -1)
    chosen = (utilities == utilities.max(axis=1, keepdims=True)).ravel().astype(int)
    return F, chosen, np.arange(len(F)) // N_CANDIDATES


def our_choices(F, chosen, groups):
    model = maxent.ChoiceModel().fit(F, chosen, groups=groups)
    return model.coef_, model.standard_errors_


def xlogit(F, chosen, groups):
    from xlogit import MultinomialLogit

    model, names = MultinomialLogit(), [f"x{j}" for j in range(N_FEATURES)]
    model.fit(F, chosen, names, np.tile(np.arange(N_CANDIDATES), N_CHOICES), groups, verbose=0)
    return model.coeff_, model.stderr


def choice_score(result, F, chosen, _):
    weights, errors = result
    log_likelihood = log_softmax((F @ weights).reshape(N_CHOICES, -1), axis=1).ravel() @ chosen
    return f"log-likelihood {log_likelihood:.4f}, first standard error {errors[0]:.6f}"


def sample_data(scaled, order):
    """Normal columns, each to be moved by about a tenth of its spread. Unscaled ones span nine decades."""
    random = np.random.default_rng(0)
    X, targets = random.normal(size=(N_ROWS, N_MEANS)), random.normal(0, 0.1, N_MEANS)
    if not scaled:
        units = np.logspace(-4, 5, N_MEANS)
        X += 5
        X *= units
        targets = (targets + 5) * units
    return np.asarray(X, order=order), targets


def our_weights(X, targets):
    return maxent.reweight(X, means=dict(enumerate(targets))).row_weights


def empirical_calibration(X, targets):
    import empirical_calibration as peer

    return peer.calibrate(X, targets[None], objective=peer.Objective.ENTROPY, autoscale=True)[0]


def maxentropy(X, targets):
    from maxentropy import MinDivergenceModel

    model = MinDivergenceModel(X.T, np.arange(len(X)), matrix_format="ndarray")
    model.fit(targets[None])
    return model.probdist()


def sample_score(weights, X, targets):
    misses = np.abs(weights @ X / weights.sum() - targets) / X[:10_000].std(axis=0)
    return f"worst miss {misses.max():.0e} of the spread"


def _run_peer(peer, score, make, arguments, pipe):
    data = make(*arguments)
    importlib.import_module(peer.__name__)
    pipe.send("ready")
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            seconds, result = median_seconds(lambda: peer(*data), 3, 5.0)
            pipe.send((seconds, score(result, *data)))
    except Exception as error:
        pipe.send((None, f"failed: {type(error).__name__}"))


def peer_result(peer, score, make, arguments, limit):
    """Its seconds and its score. The seconds are None if it has no answer, and inf if it is out of time."""
    if importlib.util.find_spec(peer.__name__) is None:
        return None, "skipped: not installed"
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run_peer, args=(peer, score, make, arguments, theirs))
    process.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(limit) else (np.inf, "stopped")
    except EOFError:
        return None, "failed: its process ended"
    finally:
        process.kill()
        process.join()


def compare(name, ours, peers, score, make, arguments, limit):
    data = make(*arguments)
    timed(lambda: ours(*data))  # compiles
    seconds, result = median_seconds(lambda: ours(*data))
    tracemalloc.start()
    ours(*data)
    memory = f"peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beside {data[0].nbytes / 1e6:.0f} MB"
    tracemalloc.stop()
    row(name, "maxent", duration(seconds), memory, score(result, *data))
    for peer, target in peers.items() if limit else ():
        theirs, outcome = peer_result(peer, score, make, arguments, limit)
        over = "over " * (theirs == np.inf)
        theirs = limit if over else theirs
        figures = (over + duration(theirs), over + against(theirs / seconds, target)) if theirs else ("", "")
        row("", peer.__name__.replace("_", "-"), *figures, outcome)


def main():
    samples = {"scaled": (True, "F"), "unscaled": (False, "F"), "row-major": (True, "C")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workloads", nargs="*", help=f"any of choices, {', '.join(samples)}; by default all")
    parser.add_argument("--peer-seconds", type=float, default=60, help="a peer's time limit; 0 runs no peers")
    options = parser.parse_args()
    if unknown := set(options.workloads) - {"choices", *samples}:
        parser.error(f"there is no workload {unknown.pop()}")
    header("Workload", "Entrant", "Time", "Ours", "Result")
    for name in options.workloads or ["choices", *samples]:
        if name == "choices":
            title = f"{N_CHOICES:,} choices × {N_CANDIDATES} × {N_FEATURES}, with standard errors"
            compare(title, our_choices, {xlogit: 30}, choice_score, choice_data, (), options.peer_seconds)
        else:
            title, peers = (
                f"{N_ROWS:,} rows to {N_MEANS} means, {name}",
                {empirical_calibration: 10, maxentropy: 2},
            )
            compare(title, our_weights, peers, sample_score, sample_data, samples[name], options.peer_seconds)


if __name__ == "__main__":
    main()
