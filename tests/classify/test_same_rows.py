"""The same rows give the same model, also where its prior and its recipe are chosen."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from maxent.classify.training import labelled, train
from maxent.runtime.blocks import LocalBlocks
from maxent.settings import Settings

N_ROWS = 240


def sample(kind, g):
    topic = g.integers(3, size=N_ROWS)
    frame = pd.DataFrame({"level": np.array(list("abcd"))[(topic + g.integers(2, size=N_ROWS)) % 4]})
    frame["side"] = g.choice(["left", "right"], N_ROWS)
    if kind != "repeats":
        frame["size"], frame["age"] = topic + g.normal(size=N_ROWS), g.normal(size=N_ROWS)
    if kind == "text":
        frame["note"] = [" ".join(f"w{word}" for word in g.integers(150, size=12) + 15 * k) for k in topic]
    labels = np.array([0, 10, 2])[topic]
    if kind == "multilabel":
        labels = pd.Series(
            [[label, 7][: 1 + (age > 0)] for label, age in zip(labels, frame["age"], strict=True)]
        )
    return frame, pd.Series(labels)


def fitted(frame, labels, weights=None, cuts=(), **options):
    blocks = [
        labelled(frame.iloc[part], labels.iloc[part].tolist(), None if weights is None else weights[part])
        for part in np.split(np.arange(len(frame)), cuts)
    ]
    settings = Settings(**{"prior_variance": "auto", "tol": 1e-10} | options)
    return train(LocalBlocks(blocks), settings, score=True)


def assert_same(one, other, frame):
    assert one.report.choices == other.report.choices
    assert one.held_out == pytest.approx(other.held_out, rel=1e-3)
    first, second = (m.probabilities(frame)[:, np.argsort(m.classes.astype(int))] for m in (one, other))
    assert_allclose(first, second, atol=1e-4)


def as_text(label):
    return list(map(str, label)) if isinstance(label, list) else str(label)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("table", {}),
        ("table", {"prior_variance": 1.0, "l1": "auto"}),
        ("table", {"prior_variance": 1.0, "class_weight": "balanced", "multiclass": "ovr"}),
        ("repeats", {}),
        ("text", {}),
        ("multilabel", {}),
    ],
)
def test_order_blocks_spelling_threads_and_weights_change_nothing(kind, options, seed):
    g = np.random.default_rng(seed)
    frame, labels = sample(kind, g)
    times = g.integers(3, size=N_ROWS)
    weighted = fitted(frame, labels, times, n_jobs=1, **options)
    rows = g.permutation(np.repeat(np.arange(N_ROWS), times))
    moved = frame.iloc[rows, ::-1], labels.iloc[rows].map(as_text)
    assert_same(weighted, fitted(*moved, cuts=[1, 30, 100], n_jobs=2, **options), frame)


def test_another_seed_gives_other_folds():
    frame, labels = sample("table", np.random.default_rng(0))
    assert len({fitted(frame, labels, random_state=seed).held_out["log_loss"] for seed in range(3)}) == 3


def test_many_blocks_fit_exactly_as_one_does():
    frame, labels = sample("table", np.random.default_rng(0))
    one, many = (fitted(frame, labels, cuts=cuts, prior_variance=1.0) for cuts in ([], [5, 9, 200]))
    assert one.linear.coef.tolist() == many.linear.coef.tolist()
