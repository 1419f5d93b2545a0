from pathlib import Path

import numpy as np
import pytest
from pytest import approx


def test_the_loaded_die(cli):
    result = cli("distribution", "--support", "1..6", "--mean", "5.5", "--json").json
    assert (result["weights"]["mean"], result["log_partition"]) == approx((1.08696375, 6.93165102), rel=1e-8)
    assert "1.0869637" in cli("distribution", "--support", "1..6", "--mean", "11/2", "--plot", "p.png").out
    assert Path("p.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize(
    ("event", "members"),
    [("P(2 or 6)", [2, 6]), ("2,6", [2, 6]), ("x>=5", [5, 6]), ("1..2", [1, 2]), ("x=1 or >5", [1, 6])],
)
def test_events(cli, event, members):
    result = cli("distribution", "--support", "1..6", "--probability", f"{event} = 0.5", "--json").json
    assert result["probabilities"] == approx([1 / 4 if face in members else 1 / 8 for face in range(1, 7)])


def test_moments_hold(cli):
    known = ["--mean", 0.2, "--variance", 0.5, "--central-moment", "3=0.1", "--moment", "4=0.9"]
    rows = cli("distribution", "--support", "-3..3:0.1", *known, "--probability", "0.3=0.2", "-o", "-").rows
    x, p = np.array(rows[1:], float).T
    features = [x, (x - 0.2) ** 2, (x - 0.2) ** 3, x**4, x == 0.3]
    assert [p @ feature for feature in features] == approx([0.2, 0.5, 0.1, 0.9, 0.2])


def test_words_stay_text_and_can_be_drawn(cli):
    arguments = "distribution", "--support", "=1+1,007,7", "--base", "1,1,2", "--probability", "007=0"
    assert [row[0] for row in cli(*arguments, "-o", "-").rows] == ["value", "'=1+1", "007", "7"]
    result = cli(*arguments, "--json", "--sample", 50, "--seed", 0).json
    assert result["probabilities"] == approx([1 / 3, 0, 2 / 3])
    assert (result["weights"], set(result["sample"])) == ({"P(007)": "-Infinity"}, {"=1+1", "7"})


@pytest.mark.parametrize(
    ("support", "options", "message"),
    [
        ("1..6", ["--mean", 7], "No distribution on 1..6 has mean = 7: mean must lie in [1, 6]."),
        ("1..5", ["--mean", 2, "--variance", 3.5], "With mean = 2, variance must lie in [0, 3]."),
        ("1..6", ["--variance", 1], "need --mean"),
        ("1..6", ["--mean", "__import__('os')"], "needs a number"),
        ("1..6", ["--probability", "x%2==0 = 0.5"], "takes events like"),
        ("1..6", ["--probability", "9=0.5"], "not in the support"),
        ("1..6", ["--base", "1,2"], "each of the 6 points"),
        ("1..6", ["--seed", 1], "needs --sample"),
        ("1..1e300", [], "more than 10,000,000 points"),
        ("6..1", [], "upwards"),
        ("1..3,2", [], '"2" twice'),
        ("1..n", [], "a range is like"),
        ("a,b", ["--mean", 1], "support of numbers"),
    ],
)
def test_bad_input_names_its_cause(cli, support, options, message):
    assert message in cli("distribution", "--support", support, *options).error
