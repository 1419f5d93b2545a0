"""Partitions have the folds of the same rows in memory, and so the same choices and scores."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from maxent.classify import partitions
from maxent.classify.training import labelled, train
from maxent.runtime.blocks import LocalBlocks
from maxent.settings import Settings


@pytest.mark.parametrize(("columns", "variance"), [(["level"], "auto"), (["note", "size"], 1.0)])
def test_partitions_choose_and_score_as_memory_does(client, columns, variance):
    g = np.random.default_rng(0)
    topic = g.integers(3, size=300)
    notes = [" ".join(f"w{word}" for word in g.integers(400, size=12) + 60 * k) for k in topic]
    levels = np.array(list("abcd"))[topic + g.integers(2, size=300)]
    frame = pd.DataFrame({"level": levels, "size": topic + g.normal(size=300), "note": notes, "y": topic})
    frame["weight"] = g.integers(3, size=300)
    settings = Settings(prior_variance=variance)
    whole = train(LocalBlocks([labelled(frame[columns], frame.y, frame.weight)]), settings, score=True)
    parts = dd.from_pandas(frame.iloc[g.permutation(300)].reset_index(drop=True), 3)
    spread = partitions.train(parts[columns], parts.y, parts.weight, settings, score=True)
    assert spread.report.choices == whole.report.choices
    assert spread.held_out == pytest.approx(whole.held_out, abs=0.004)
