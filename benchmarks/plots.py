"""Draw the docs' plots: every solver on one problem, and time to the optimum beside scikit-learn."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import corpora
from benchmarks.timing import timed
from benchmarks.training import DISTANCE, Judge, ours
from benchmarks.workloads import WORKLOADS
from maxent import MaxEntClassifier

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def finish(figure, name):
    for axes in figure.axes:
        axes.axhline(DISTANCE, color="grey", linewidth=0.8, linestyle=":")
        axes.set(xscale="log", yscale="log", ylim=(1e-6, 1e2))
    figure.axes[0].set_ylabel("Relative distance from the optimum")
    figure.axes[-1].legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(IMAGES / name, dpi=100)


def solvers():
    texts, y = corpora.reuters(topics={"acq", "coffee", "fuel", "housing"})
    X = CountVectorizer(binary=True, min_df=3, dtype=np.float64).fit_transform(texts)
    optimum = MaxEntClassifier(pairs="observed", tol=1e-10).fit(X, y).report_.objective
    figure = Figure((9, 3.6), layout="constrained")
    by_iteration, by_time = figure.subplots(1, 2, sharey=True)
    for solver in ("dual", "newton", "cd", "lbfgs", "bfgs", "iis", "gis"):
        MaxEntClassifier(pairs="observed", solver=solver, max_iter=2).fit(X, y)
        steps = MaxEntClassifier(pairs="observed", solver=solver, max_iter=3000).fit(X, y).report_.history[1:]
        distances = [step.objective / optimum - 1 for step in steps]
        by_iteration.plot([step.iteration for step in steps], distances)
        by_time.plot([step.seconds for step in steps], distances, label=solver)
    by_iteration.set_xlabel("Iterations")
    by_time.set_xlabel("Seconds")
    finish(figure, "solvers.png")


def time_to_optimum(name="news"):
    """Each point is a whole fit, stopped after a number of iterations and judged by the one scorer."""
    workload = WORKLOADS[name]
    X, y = workload.load()
    distance = Judge(workload, X, y)

    def theirs(solver, max_iter):
        return LogisticRegression(C=workload.variance, solver=solver, max_iter=max_iter, tol=1e-12).fit(X, y)

    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, fit, iterations in [
        ("maxent", partial(ours, workload, X, y, tol=1e-7), (1, 2, 3, 4, 5)),
        ("scikit-learn sag", partial(theirs, "sag"), (3, 6, 12, 21, 30)),
        ("scikit-learn newton-cg", partial(theirs, "newton-cg"), (2, 4, 6, 7, 8)),
        ("scikit-learn lbfgs", partial(theirs, "lbfgs"), (8, 25, 80)),
    ]:
        seconds, models = zip(*(timed(partial(fit, max_iter=n)) for n in iterations), strict=True)
        axes.plot(seconds, [distance(model) for model in models], marker="o", markersize=4, label=label)
    axes.set(xlabel="Seconds", title="20 Newsgroups, TF-IDF, variance 10")
    finish(figure, "time-to-optimum.png")


def main():
    with warnings.catch_warnings(action="ignore"):
        solvers()
        time_to_optimum()


if __name__ == "__main__":
    main()
