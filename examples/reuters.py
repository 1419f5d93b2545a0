"""Iterative scaling against the default solver, on four topics of Reuters-21578, Distribution 1.0.

    python examples/reuters.py TRAIN.jsonl.gz TEST.jsonl.gz

Each line of the two files is a story: {"text": "...", "labels": ["acq", ...]}. The model is the classic
one: binary word features, and weights only for the (word, topic) pairs seen in training.
"""

import gzip
import json
import sys
import warnings

from sklearn.base import clone

import maxent

TOPICS = {"acq", "coffee", "fuel", "housing"}
ITERATIONS = 500


def read(path):
    """The stories that have exactly one of the four topics, and that topic."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        stories = [(story["text"], TOPICS.intersection(story["labels"])) for story in map(json.loads, lines)]
    kept = [(text, topics.pop()) for text, topics in stories if len(topics) == 1]
    return [text for text, _ in kept], [topic for _, topic in kept]


def fit(train, **options):
    model = maxent.TextClassifier(prior_variance=1.0, features="words:binary", pairs="observed", **options)
    with warnings.catch_warnings(action="ignore", category=maxent.FitWarning):  # scaling is stopped early
        clone(model).set_params(max_iter=20).fit(*train)  # so that compiling is not timed
        return model.fit(*train)


def compare_solvers(train, test):
    models = {solver: fit(train, solver=solver, max_iter=ITERATIONS) for solver in ("gis", "iis", "auto")}
    goal, optimum = models["gis"].report_.objective, models["auto"].report_.objective
    print(f"\nThe penalised log-likelihood is {-optimum:.1f} at the optimum.")
    print(f"To {-goal:.1f}, which GIS has after {ITERATIONS:,} iterations:")
    print(f"{'solver':12}{'iterations':>10}{'seconds':>10}    and at the end")
    for solver, model in models.items():
        report = model.report_
        step = next(step for step in report.history if step.objective <= goal)
        end = f"{-report.objective:.1f} after {report.n_iter:,} iterations, {right(model, test)} right"
        print(f"{solver:12}{step.iteration:10,}{step.seconds:10.3f}    {end}")


def compare_models(train, test):
    print("\nAt the optimum:")
    print(f"{'model':12}{'weights':>10}{'seconds':>10}{'right':>14}{'test log loss':>16}")
    for multiclass in "multinomial", "ovr":
        model = fit(train, multiclass=multiclass)
        seconds, loss = model.report_.seconds, model.evaluate(*test).log_loss
        print(f"{multiclass:12}{model.coef_.nnz:10,}{seconds:10.3f}{right(model, test):>14}{loss:16.4f}")


def right(model, test):
    texts, topics = test
    return f"{(model.predict(texts) == topics).sum()} of {len(topics)}"


def main(train_path, test_path):
    train, test = read(train_path), read(test_path)
    print(f"{len(train[0]):,} stories to train on, and {len(test[0]):,} to test.")
    compare_solvers(train, test)
    compare_models(train, test)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
