import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import mutual_info_score


def scores(result):
    return {each["name"]: each["mutual_information"] for each in result.json["ranking"]}


def test_columns_are_ranked(cli):
    random = np.random.default_rng(0)
    y = random.integers(0, 3, 200)
    frame = pd.DataFrame(
        {"y": y, "size": y + random.normal(size=200), "kind": random.choice(list("ab"), 200)}
    )
    frame.assign(doors=y // 2 + random.integers(0, 2, 200)).to_csv("d.csv", index_label="id")
    frame, result = pd.read_csv("d.csv"), cli("information", "d.csv", "--bins", 4, "--base", 2, "--json")
    binned = frame.assign(size=pd.qcut(frame["size"], 4, labels=False))
    expected = {name: mutual_info_score(binned[name], y) / math.log(2) for name in ("size", "kind", "doors")}
    assert scores(result) == approx(expected)
    assert list(scores(result)) == sorted(expected, key=expected.get, reverse=True)
    assert (result.json["left_out"], result.json["unit"]) == (["id"], "bits")


def test_words_count_as_present_or_absent(cli, tickets):
    frame, found = pd.read_csv(tickets), scores(cli("information", tickets, "--top", 0, "--json"))
    for word in ("parcel", "account", "the"):
        present = frame.text.str.contains(rf"\b{word}\b", case=False)
        assert found[word] == approx(mutual_info_score(present, frame.label))
    assert cli("information", tickets, "--top", 3).out.count(" word ") == 3


def test_events_and_libsvm(cli):
    events = cli("information", "d.events", "--json", d_events="in rain wind\nin rain\nout sun wind\nout\n")
    assert scores(events) == approx({"rain": math.log(2), "sun": 0.75 * math.log(4 / 3), "wind": 0})
    measured = cli("information", "d.svm", "--json", d_svm="1 1:0.5\n1 1:0.5\n2 1:2.5\n2 1:2.5\n")
    assert scores(measured) == approx({"1": math.log(2)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "same"], "every row has the label"),
        (["--label", "z"], 'no column "z"'),
        (["--bins", 1], "--bins"),
    ],
)
def test_bad_input_names_its_cause(cli, options, message):
    assert message in cli("information", "d.csv", *options, d_csv="same,x\na,1\na,2\n").error
