"""The estimators on Dask collections, against the oracle and against the same rows in memory."""

import os
import signal
from itertools import pairwise

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import oracle
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from maxent import MaxEntClassifier, TextClassifier
from maxent.classify import partitions as models
from maxent.classify.training import labelled, train
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.dask import workers
from maxent.settings import Settings

X, Y = oracle.sample(n_rows=300)
CUTS = (70, 0, 1, 129, 100)


def chunked(matrix, sizes=CUTS):
    return da.from_array(matrix, chunks=(sizes, *matrix.shape[1:]), asarray=False)


def bag(items, sizes=CUTS):
    parts = [list(items[start:stop]) for start, stop in pairwise(np.cumsum([0, *sizes]))]
    return db.from_delayed([dask.delayed(part, traverse=False) for part in parts])


LABELS = bag(Y)


def reviews(n_rows, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(["bad", "fair", "good"], n_rows).tolist()
    texts = [
        " ".join([f"{random.choice([label, 'so'])}{random.integers(9)}", *map("w{}".format, common)])
        for label, common in zip(labels, random.integers(30, size=(n_rows, 4)), strict=True)
    ]
    return texts, labels


def assert_optimal(model, matrix=X, labels=Y, **problem):
    assert model.report_.converged
    reached = oracle.objective(model, matrix, labels, weights=problem.get("weights", 1.0))
    assert reached == pytest.approx(oracle.optimum(matrix, labels, **problem), rel=1e-4)
    assert model.report_.objective == pytest.approx(reached, rel=1e-9)


@pytest.mark.parametrize("form", [X, X.toarray()], ids=["sparse", "dense"])
@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_the_optimum_with_an_empty_partition(client, form, solver):
    model = MaxEntClassifier(solver=solver).fit(chunked(form), chunked(Y))
    assert_optimal(model)
    answers = model.predict_proba(chunked(form))
    assert answers.shape == (300, 3) and answers.npartitions > 1
    assert_allclose(answers.compute(), model.predict_proba(form))


def test_partitions_sorted_by_label(client):
    order = np.argsort(Y, kind="stable")
    sizes = tuple(np.bincount(Y).tolist())
    model = MaxEntClassifier(pairs="observed").fit(chunked(X[order], sizes), chunked(Y[order], sizes))
    assert_optimal(model, observed_pairs=True)


@pytest.mark.parametrize("solver", ["iis", "gis"])
def test_iterative_scaling_takes_the_same_steps_as_in_memory(client, solver):
    settings = Settings(solver=solver, pairs="observed", max_iter=3)
    matrix, labels = oracle.sample(n_rows=300, n_inputs=400, n_classes=4, density=0.1)
    spread, local = (
        models.train(chunked(matrix), labels, None, settings),
        train(LocalBlocks([labelled(matrix, labels)]), settings),
    )
    assert spread.report.n_iter == 3
    assert_allclose(spread.linear.coef.toarray(), local.linear.coef.toarray(), atol=1e-10)


def test_weights_that_empty_a_partition_and_labels_in_other_chunks(client):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(Y)) * (np.arange(len(Y)) >= 200)
    rows = da.from_array(X.toarray(), chunks=(100, 5)).persist()
    model = MaxEntClassifier().fit(rows, da.from_array(Y, chunks=77), sample_weight=weights)
    assert_optimal(model, weights=weights)
    expected = np.average(model.predict(X) == Y, weights=weights)
    assert model.score(rows, Y, weights) == pytest.approx(expected)


def test_a_wide_dense_problem_is_whitened_across_partitions(client):
    random = np.random.default_rng(1)
    matrix = random.normal(size=(600, 90)) @ np.triu(np.ones((90, 90))) / 5
    labels = random.integers(8, size=600)
    weights = (np.arange(600) >= 200).astype(float)
    model = MaxEntClassifier().fit(chunked(matrix, (200, 150, 250)), labels, weights)
    local = MaxEntClassifier(tol=1e-8).fit(matrix, labels, weights)
    assert model.report_.converged and model.n_iter_ < 60
    reached, best = (oracle.objective(fit, matrix, labels, weights=weights) for fit in (model, local))
    assert reached == pytest.approx(best, rel=1e-4)


def test_a_bag_of_dicts_has_one_vocabulary(client):
    rows = [{f"x{j:02}": value for j, value in enumerate(row) if value} for row in X.toarray()]
    rows[-1]["x99"] = 1.0
    model = MaxEntClassifier().fit(bag(rows), bag(Y))
    assert model.get_feature_names_out().tolist() == [*(f"x{j:02}" for j in range(12)), "x99"]
    assert_optimal(model, np.c_[X.toarray(), np.arange(len(Y)) == len(Y) - 1])
    assert_array_equal(model.predict(bag(rows)).compute(), model.predict(rows))


def test_a_data_frame_gives_the_model_of_the_whole_frame(client):
    texts, labels = reviews(240)
    table = pd.DataFrame(
        {"review": texts, "price": X.toarray()[:240, 0], "shop": list("abc") * 80, "y": labels}
    )
    table = table.sort_values("shop", ignore_index=True)
    frame = dd.from_pandas(table, npartitions=4)
    frame, table = frame[~frame.index.to_series().between(60, 119)], table.drop(range(60, 120))
    model = MaxEntClassifier(tol=1e-9).fit(frame.drop(columns="y"), frame.y)
    local = MaxEntClassifier(tol=1e-9).fit(table.drop(columns="y"), table.y)
    assert_array_equal(model.get_feature_names_out(), local.get_feature_names_out())
    assert_allclose(model.predict_log_proba(frame).compute(), local.predict_log_proba(table), atol=1e-3)


def test_text_with_a_tuned_variance(client):
    (texts, labels), (new_texts, new_labels) = reviews(10_000), reviews(10_000, seed=1)
    labels[::5], new_labels[::5] = labels[1::5], new_labels[1::5]
    frame = dd.from_pandas(pd.DataFrame({"text": texts, "label": labels}), npartitions=3)
    model = TextClassifier(features="words").fit(frame.text, frame.label)
    local = TextClassifier(features="words").fit(texts, labels)
    losses = [
        -np.sum(oracle.one_hot(new_labels) * fit.predict_log_proba(new_texts)) for fit in (model, local)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.005)
    same = TextClassifier(model.prior_variance_, features="words").fit(texts, labels)
    assert model.report_.objective == pytest.approx(same.report_.objective, rel=2e-4)
    assert model.score(frame.text, frame.label) == pytest.approx(
        np.mean(model.predict(texts) == np.array(labels))
    )


def test_lists_of_labels_and_a_tokenizer_of_ones_own(client):
    texts, _ = reviews(10_000)
    tags = [[tag for tag in ("bad", "good") if tag in text] for text in texts]
    sizes = (6000, 0, 4000)
    model = TextClassifier(10.0, features="words", tokenizer=lambda text: text.split())
    model.fit(bag(texts, sizes), bag(tags, sizes))
    assert model.predict(bag(texts, sizes)).compute().tolist() == tags


def test_many_workers_pass_weights_and_sums_through_groups(client, monkeypatch):
    monkeypatch.setattr(workers, "DIRECT_WORKERS", 1)
    assert_optimal(MaxEntClassifier().fit(chunked(X, (60,) * 5), Y))


def test_a_pass_moves_one_table_a_worker_and_no_rows(client):
    matrix = scipy.sparse.random_array((40_000, 300), density=0.1, format="csr", rng=0)
    labels, moved, fetched = np.arange(40_000) % 3, [], []

    def watch(stage):
        if "step" in stage:
            counts = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
            moved.append(sum(counts.values()))
            fetched.append(client.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total))

    models.train(chunked(matrix, (5000,) * 8), labels, None, Settings(solver="lbfgs", tol=1e-7), watch=watch)
    table = 301 * 8 * 8
    assert len(moved) > 2 and 2 * table <= min(np.diff(moved)) < 2.2 * table
    assert fetched[0] == fetched[-1]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (
            lambda: chunked(np.where(np.arange(300)[:, None] == 75, np.nan, 1.0)),
            Y,
            "Partition 3, row 4: column 0 is NaN",
        ),
        (
            lambda: chunked(X),
            lambda: bag([*Y[:205], None, *Y[206:]]),
            "Partition 4, row 5: its label is missing",
        ),
        (
            lambda: chunked(X),
            lambda: chunked(Y + (np.arange(300) == 70) / 2),
            "Partition 2, row 0: .* continuous",
        ),
        (lambda: bag(["a b"] * 299 + [3]), Y, "Partition 4, row 99: expected a string"),
        (
            lambda: dd.from_pandas(pd.DataFrame({"age": [*map(str, range(20, 319)), "old"]}), npartitions=3),
            Y,
            'Partition 2, row 99: column "age" holds numbers',
        ),
        (lambda: chunked(X), Y[1:], "X has 300 rows, but y has 299"),
        (lambda: chunked(X), lambda: bag(Y, (150, 149)), "X has 300 rows, but y has 299"),
        (
            lambda: LABELS.filter(bool).map(lambda y: {"y": y}),
            lambda: LABELS,
            r"In partition \d, X has \d+ rows, but y has",
        ),
        (lambda: bag([], (0, 0)), lambda: bag([], (0, 0)), "There are no rows"),
    ],
)
def test_bad_input_names_its_place(client, rows, labels, message):
    with pytest.raises(ValueError, match=message):
        MaxEntClassifier().fit(rows(), labels() if callable(labels) else labels)


def test_what_needs_rows_in_memory_is_refused():
    for options in ({"l1": 0.1}, {"solver": "dual"}):
        with pytest.raises(ValueError, match="needs all the rows in memory"):
            MaxEntClassifier(**options).fit(chunked(X), Y)
    with pytest.raises(ValueError, match="not a Dask collection"):
        MaxEntClassifier().fit(X, Y).evaluate(chunked(X), Y)


def test_with_no_client_the_fit_runs_in_this_process():
    assert_optimal(MaxEntClassifier().fit(chunked(X), Y))


def test_a_worker_killed_in_mid_fit(client):
    matrix, labels = oracle.sample(n_rows=400, n_inputs=300, n_classes=4, density=0.1)
    pids, steps = client.run(os.getpid), []

    def watch(stage):
        if "step" in stage:
            steps.append(stage)
            if len(steps) == 3:
                os.kill(pids[min(pids)], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    model = models.train(chunked(matrix, (100,) * 4), labels, None, Settings(solver="lbfgs"), watch=watch)
    assert len(steps) > 5 and min(pids) not in client.nthreads()
    assert_optimal(MaxEntClassifier.wrapping(model), matrix, labels)


def test_the_death_of_every_worker_is_an_error_and_no_hang(client):
    pids = list(client.run(os.getpid).values())

    def watch(_):
        while pids:
            os.kill(pids.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    with pytest.raises(ChildProcessError, match="died"):
        models.train(chunked(X), Y, None, Settings(), watch=watch)
