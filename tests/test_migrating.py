"""The calls that docs/migrating.md sets side by side give the same model."""

import re
from pathlib import Path

import numpy as np
import pytest
from nltk.classify import MaxentClassifier
from numpy.testing import assert_allclose

import maxent

PAGE = (Path(__file__).parents[1] / "docs" / "migrating.md").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore::maxent.errors.FitWarning")
@pytest.mark.parametrize("n", [2, 5])
def test_nltks_iterations(n):
    g = np.random.default_rng(0)
    dicts = [{"sky": str(sky), "wind": str(wind)} for sky, wind in g.choice(["a", "b", "c"], (60, 2))]
    labels = g.choice(["in", "out"], 60).tolist()
    theirs = MaxentClassifier.train(list(zip(dicts, labels, strict=True)), "iis", trace=0, max_iter=n)
    (call,) = re.findall(r"max_iter=n\)` \| `(.*)` \|", PAGE)
    ours = eval(f"maxent.{call}", {"maxent": maxent, "n": n, "dicts": dicts, "labels": labels})
    expected = [theirs.prob_classify(row).prob("in") for row in dicts]
    assert_allclose(ours.predict_proba(dicts)[:, 0], expected, atol=1e-6)
