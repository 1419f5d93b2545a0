import re
import runpy
from pathlib import Path

import pytest

from benchmarks import corpora
from benchmarks.text import CORPORA, calibration_error
from maxent import TextClassifier


@pytest.mark.parametrize("name", ["r8", "banking77", "thucnews", "hotel"])
def test_the_defaults_are_accurate_and_calibrated(data, name):
    load, target, _, most_error = CORPORA[name]
    model, (texts, labels) = TextClassifier().fit(*load("train")), load("test")
    right = model.predict(texts) == labels
    assert 100 * right.mean() >= target
    assert calibration_error(model.predict_proba(texts), right) < most_error


def test_the_reuters_example(data, capsys):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "reuters.py"))
    example["main"].__globals__["ITERATIONS"] = 50
    example["main"](*(corpora.DATA / "reuters21578" / f"{part}.jsonl.gz" for part in ("train", "test")))
    output = capsys.readouterr().out
    assert "1,788 stories to train on, and 761 to test" in output
    iterations = [
        int(re.search(rf"^{name} +([\d,]+)", output, re.M)[1].replace(",", ""))
        for name in ("auto", "iis", "gis")
    ]
    assert iterations == sorted(set(iterations))
