"""Reading files, and the command as a whole process.

python -m benchmarks.files [load] [train] [start] [first-run]
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from benchmarks.timing import against, duration, header, median_seconds, row
from benchmarks.workloads import WORKLOADS
from maxent.data.labelled import read_training
from maxent.data.options import ReadOptions

MAXENT = [sys.executable, "-m", "maxent"]
TICKETS = Path(__file__).parents[1] / "examples" / "tickets.csv"


def process_seconds(*command, runs=5, budget=10.0, **options):
    def run():
        subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)

    return median_seconds(run, runs, budget)[0]


@cache
def conll_file(folder):
    path = folder / "conll2000.libsvm"
    dump_svmlight_file(*WORKLOADS["conll2000"].load(), str(path), zero_based=False)
    return path


def load(folder):
    path = conll_file(folder)
    read = partial(read_training, [path], ReadOptions(), None, None, {})
    read()
    ours, files = median_seconds(read)
    (batch,) = files.batches.items
    theirs, (matrix, _) = median_seconds(lambda: load_svmlight_file(path), runs=3)
    assert (batch.rows.matrix.shape, batch.rows.matrix.nnz) == (matrix.shape, matrix.nnz)
    header("CoNLL-2000 in LIBSVM format", "maxent", "load_svmlight_file", "Speed-up")
    row(
        f"Load {path.stat().st_size / 1e6:.0f} MB",
        duration(ours),
        duration(theirs),
        against(theirs / ours, 3),
    )


def train(folder):
    path, model = conll_file(folder), folder / "conll.maxent"
    theirs = None
    if shutil.which("liblinear-train"):
        theirs = process_seconds("liblinear-train", "-q", "-s", 7, path, folder / "conll.liblinear", runs=1)
    command = [*MAXENT, "train", path, "--prior-variance", 1, "-o", model]
    process_seconds(*command, runs=1)
    header("CoNLL-2000, whole process", "maxent train", "liblinear-train -s 7", "Speed-up")
    for name, flags in (("With a held-out score", []), ("With --no-score", ["--no-score"])):
        ours = process_seconds(*command, *flags, runs=3)
        row(
            name,
            duration(ours),
            *((duration(theirs), against(theirs / ours, 5)) if theirs else ("not installed", "")),
        )


def _start_row(name, seconds, target):
    row(name, duration(seconds), f"{target:g} s{'' if seconds <= target else ', missed'}")


def start(folder):
    model, events, event_model = folder / "tickets.maxent", folder / "toy.events", folder / "toy.maxent"
    events.write_text("out sunny dry\nin rainy dry\nout sunny humid\nin humid rainy\n" * 4)
    commands = {
        "maxent train, 120 texts": ["train", TICKETS, "-o", model],
        "maxent predict, 120 texts": ["predict", model, TICKETS],
        "maxent train, 16 events": ["train", events, "-o", event_model],
        "maxent predict, 16 events": ["predict", event_model, events],
    }
    header("Whole process", "Time", "Target")
    process_seconds(*MAXENT, "--help", runs=1)
    _start_row("maxent --help", process_seconds(*MAXENT, "--help"), 0.3)
    for name, arguments in commands.items():
        process_seconds(*MAXENT, *arguments, runs=1)
        _start_row(name, process_seconds(*MAXENT, *arguments), 1.2)


def first_run(folder):
    caches = ({**os.environ, "NUMBA_CACHE_DIR": str(folder / f"kernels{run}")} for run in range(3))
    times = [process_seconds(*MAXENT, "train", TICKETS, runs=1, env=empty) for empty in caches]
    header("With nothing compiled", "Time", "Target")
    _start_row("maxent train, 120 texts", statistics.median(times), 10)


PARTS = {"load": load, "train": train, "start": start, "first-run": first_run}


def main(names=()):
    with tempfile.TemporaryDirectory() as folder:
        # As in an ordinary installation, every module's bytecode is compiled once and kept.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for name in names or PARTS:
            PARTS[name](Path(folder))
            print()


if __name__ == "__main__":
    main(sys.argv[1:])
