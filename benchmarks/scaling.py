"""Iterative scaling beside OpenNLP and NLTK for the same iterations, and one pass beside memory's speed."""

import importlib.util
import os
import shutil
import statistics
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.timing import against, duration, header, median_seconds, row, timed
from benchmarks.workloads import events
from maxent import FitWarning, MaxEntClassifier
from maxent.batch import Batch
from maxent.classify.regression import Regression, Schema
from maxent.runtime.blocks import LocalBlocks
from maxent.settings import Settings

OPENNLP = Path(os.environ.get("OPENNLP_JAR", "/usr/share/java/opennlp-tools.jar"))


def ours(corpus, solver, iterations):
    model = MaxEntClassifier(
        np.inf, solver=solver, pairs="observed", fit_intercept=False, max_iter=iterations
    )
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        fit = partial(model.fit, *events(corpus))
        fit()
        return median_seconds(fit, runs=9)


def opennlp(corpus, iterations, runs):
    """Warm, on events already indexed, with the better of one and two threads."""
    if not (OPENNLP.exists() and shutil.which("java")):
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events")
        path.write_text(
            "".join(f"{label} {' '.join(event)}\n" for event, label in zip(*corpus(), strict=True))
        )
        medians = []
        for threads in (1, 2):
            command = [
                "java",
                "-cp",
                OPENNLP,
                Path(__file__).with_name("OpenNlpGis.java"),
                path,
                iterations,
                threads,
                runs,
            ]
            output = subprocess.run(
                list(map(str, command)), capture_output=True, text=True, check=True
            ).stdout
            times = [float(line.split()[1]) for line in output.splitlines() if line.startswith("seconds")]
            medians.append(statistics.median(times[runs // 2 :]))
    return min(medians)


def nltk(corpus, iterations):
    """Scaled up from the difference between a run of five iterations and a run of two."""
    if not importlib.util.find_spec("nltk"):
        return None
    from nltk.classify import maxent

    rows = [(dict.fromkeys(event, True), label) for event, label in zip(*corpus(), strict=True)]
    short, long = (
        timed(partial(maxent.train_maxent_classifier_with_iis, rows, 0, max_iter=n))[0] for n in (2, 5)
    )
    return (long - short) / 3 * iterations


def bandwidth():
    """One pass over all pairs, which reads a row of weights and updates a row of sums for each entry."""
    X, y = events(corpora.conll2000)
    design = Regression(LocalBlocks([Batch(X, y, np.ones(len(y)))]), Schema(y.max() + 1), Settings()).design
    seconds, _ = median_seconds(partial(design.moments, np.zeros(design.size)), runs=9)
    touched = X.nnz * (12 + 3 * 8 * design.layout.width)
    source, target = np.ones((2, 50_000_000))
    copying = 2 * source.nbytes / median_seconds(partial(np.copyto, target, source))[0]
    print(
        f"\nOne all-pairs pass over CoNLL-2000 takes {duration(seconds)} and touches {touched / 1e9:.1f} GB: "
        f"{touched / seconds / 1e9:.0f} GB/s. A large copy moves {copying / 1e9:.0f} GB/s."
    )


def main():
    header("Workload, 100 iterations", "maxent", "Peer", "Speed-up")
    for title, corpus, solver, name, peer, target in [
        ("GIS, PP attachment", corpora.pp_attachment, "gis", "OpenNLP", partial(opennlp, runs=14), 4),
        ("GIS, CoNLL-2000", corpora.conll2000, "gis", "OpenNLP", partial(opennlp, runs=1), 4),
        ("IIS, PP attachment", corpora.pp_attachment, "iis", "NLTK", nltk, 200),
    ]:
        seconds, theirs = ours(corpus, solver, 100)[0], peer(corpus, 100)
        if theirs is None:
            row(title, duration(seconds), f"{name} is not installed", "skipped")
        else:
            row(title, duration(seconds), f"{name} {duration(theirs)}", against(theirs / seconds, target))
    bandwidth()


if __name__ == "__main__":
    main()
