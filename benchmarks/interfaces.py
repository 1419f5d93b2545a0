"""Every job through Python and through the command, on a tiny input, a usual one and one ten times larger.

    python -m benchmarks.interfaces [JOB ...]

The peers are scikit-learn at its defaults, with pickle for files. Classifiers here have a fixed variance,
as the peers do. A command's peak is its whole process's resident memory.
"""

import pickle
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import classification_report, mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import maxent
from benchmarks import generated
from benchmarks.timing import duration, header, median_seconds, row
from maxent import information

SIZES = (100, 20_000, 200_000)
# A child's peak starts from its parent's, so a small process starts the command and reports on it.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "maxent", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(ours, theirs=None):
    def seconds(function):
        return median_seconds(function, 5, 0.5)[0]

    ours()
    return lambda: duration(taken := seconds(ours)) + (f" ({seconds(theirs) / taken:.1f}×)" if theirs else "")


def command(*arguments):
    def measure():
        run = subprocess.run(
            [sys.executable, "-c", WATCHER, *map(str, arguments)], capture_output=True, text=True
        )
        assert not run.returncode, run.stderr
        seconds, kilobytes = map(float, run.stdout.split())
        return f"{seconds:.2f} s, {kilobytes / 1000:.0f} MB"

    return measure


def classifier(folder, model, encoder, rows, y, table=None):
    peer, path, data = make_pipeline(encoder, LogisticRegression()), folder / "model", folder / "rows.csv"
    yield "fit", python(partial(model.fit, rows, y), partial(peer.fit, rows, y))
    for name, part in (("predict", rows), ("predict one", rows[:1])):
        yield name, python(partial(model.predict_proba, part), partial(peer.predict_proba, part))
    yield (
        "evaluate",
        python(partial(model.evaluate, rows, y), lambda: classification_report(y, peer.predict(rows))),
    )
    yield "explain one", python(partial(model.explain, rows[0] if isinstance(rows, list) else rows[:1]))
    yield "save", python(partial(model.save, path), lambda: (folder / "peer").write_bytes(pickle.dumps(peer)))
    yield "load", python(partial(maxent.load, path), lambda: pickle.loads((folder / "peer").read_bytes()))
    if table is not None:
        table.assign(label=y).to_csv(data, index=False)
        yield "`train`, tuned", command("train", data, "-o", path)
        for name in ("predict", "evaluate"):
            yield f"`{name}`", command(name, path, data)
        yield "`explain`", command("explain", path)
        yield "`information`", command("information", data, "--label", "label")


def text(folder, n_rows):
    X, y = generated.word_counts(n_rows, 8, length=30)
    words = np.char.add("w", np.arange(X.shape[1]).astype(str)).astype(object)[X.indices]
    rows = [" ".join(part) for part in np.split(words, X.indptr[1:-1])]
    model = maxent.TextClassifier(prior_variance=1.0, features="words")
    return classifier(folder, model, TfidfVectorizer(), rows, y, pd.DataFrame({"text": rows}))


def table(folder, n_rows):
    rows, y = generated.frame(n_rows)
    categories = OneHotEncoder(), make_column_selector(dtype_include="category")
    encoder = make_column_transformer(categories, remainder="passthrough")
    return classifier(folder, maxent.MaxEntClassifier(), encoder, rows, y, rows)


def dicts(folder, n_rows):
    return classifier(folder, maxent.MaxEntClassifier(), DictVectorizer(), *generated.dicts(n_rows))


def others(folder, n_rows):
    random, data = np.random.default_rng(0), folder / "rows.csv"
    columns = pd.DataFrame(random.normal(size=(n_rows, 5)), columns=list("abcde"))
    groups, utility = (
        np.arange(n_rows) // 4,
        (columns.a + random.gumbel(size=n_rows)).to_numpy().reshape(-1, 4),
    )
    chosen = (utility == utility.max(axis=1, keepdims=True)).ravel().astype(int)
    columns.assign(group=groups, chosen=chosen).to_csv(data, index=False)
    yield "choices", python(partial(maxent.ChoiceModel().fit, columns, chosen, groups=groups))
    yield "`choices`", command("choices", data)
    functions = maxent.FeatureFunctionClassifier([lambda x, y: x * y, lambda x, y: y])
    yield "feature functions", python(partial(functions.fit, columns.a.tolist(), chosen))
    support = np.arange(n_rows)
    yield "distribution", python(partial(maxent.fit_distribution, support, {"mean": (support, n_rows / 4)}))
    yield "`distribution`", command("distribution", "--support", f"1..{n_rows}", "--mean", n_rows / 4)
    yield "reweight", python(partial(maxent.reweight, columns, means=dict.fromkeys("abcde", 0.2)))
    yield "`reweight`", command("reweight", data, "--mean", "a=0.2", "-o", folder / "weighted.csv")
    pair = groups % 50, chosen
    yield (
        "mutual information",
        python(
            lambda: information.mutual_information(information.contingency(*pair), normalize=True),
            partial(mutual_info_score, *pair),
        ),
    )


JOBS = {"text": text, "table": table, "dicts": dicts, "others": others}


def main(names=()):
    header("Rows are", "Step (× the peer's speed)", *(f"{size:,} rows" for size in SIZES))
    for name in names or JOBS:
        results = {}
        for n_rows in (SIZES[0], *SIZES):  # the first round compiles
            with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
                for step, measure in JOBS[name](Path(folder), n_rows):
                    results.setdefault(step, {})[n_rows] = measure()
        for step, cells in results.items():
            row(name, step, *cells.values())


if __name__ == "__main__":
    main(sys.argv[1:])
