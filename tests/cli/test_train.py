import csv
import gzip
import sys
from pathlib import Path

import numpy as np
import pytest

import maxent
from maxent.settings import Settings

GAMES = (
    "Outdoor Sunny Happy\nOutdoor Sunny Happy Dry\nOutdoor Sunny Happy Humid\nOutdoor Sunny Sad Dry\n"
    "Outdoor Sunny Sad Humid\n" + "Outdoor Cloudy Happy Humid\n" * 2 + "Outdoor Cloudy Sad Humid\n" * 2
    + "Indoor Rainy Happy Humid\nIndoor Rainy Happy Dry\nIndoor Rainy Sad Dry\nIndoor Rainy Sad Humid\n"
    + "Indoor Cloudy Sad Humid\n" * 2
)  # fmt: skip
PEOPLE = "id,age,town,label\n" + "".join(
    f"p{n},{'' if n == 5 else 20 + n % 31},{'abc'[n % 3]},{'' if n == 7 else 'xy'[n % 31 > 14]}\n"
    for n in range(60)
)


def test_the_sample_trains_with_no_options(cli, tickets):
    summary = cli("train", tickets, "--json").json
    assert (summary["rows"], summary["report"]["converged"]) == (120, True)
    assert summary["held_out"]["accuracy"] > 0.7


def test_banking77(cli, data):
    folder = data / "banking77"
    summary = cli("train", folder / "train.csv.gz", "--test", folder / "test.csv.gz", "--json").json
    assert summary["test"]["rows"] == 3080
    assert summary["test"]["accuracy"] >= 0.89


def test_it_says_what_it_read(cli):
    text = cli("train", "a.csv", a_csv=PEOPLE).out
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[:6] == [
        "Read 59 rows and 2 labels from a.csv (csv).",
        "Left out 1 row with no label.",
        "id ID, left out",
        "age number 1 missing, taken as the mean and flagged",
        "town category 3 inputs",
        "label label",
    ]
    assert all(word in text for word in ("Converged", "Not saved", "held out", "Accuracy"))


def test_roles_can_be_overruled(cli):
    summary = cli("train", "a.csv", "--json", "--category", "AGE", "--ignore", "town", a_csv=PEOPLE).json
    assert [column["role"] for column in summary["columns"]] == ["id", "category", "ignore", "label"]


def test_every_training_option_reaches_the_model(cli, tickets):
    flags = "--prior-variance 2 --l1 0.1 --solver cd --pairs observed --multiclass ovr --no-standardize"
    flags += " --no-intercept --min-count 2 --class-weight billing=3 --tol 0.01 --max-iter 50 --seed 4"
    assert (
        cli("train", tickets, *flags.split(), "--features", "words:binary", "--jobs", 1, "-o", "m").status
        == 0
    )
    saved = vars(maxent.load("m").model_.settings)
    assert [name for name, default in vars(Settings()).items() if saved[name] == default] == ["n_jobs"]


def test_textbook_gis_on_events_from_a_gzipped_pipe(cli):
    flags = "--solver gis --pairs observed --prior-variance inf --no-intercept --max-iter 1000 --no-score"
    result = cli("train", "-", *flags.split(), "-o", "m", stdin=gzip.compress(GAMES.encode()))
    assert (result.status, "No finite best fit" in result.err) == (0, True)
    (answer,) = cli("predict", "m", "--json", stdin="Sunny\n").lines
    assert answer["probabilities"]["Outdoor"] == pytest.approx(0.99769666, abs=1e-8)


def test_c22_libsvm_indices_are_names(cli):
    lines = "1 0:2 1:1\n2 1:3\n1 0:1 2:1\n2 1:1 2:2\n"
    summary = cli("train", "a", "--prior-variance", 1, "--json", "-o", "m", a=lines).json
    assert summary["report"]["objective"] == pytest.approx(1.3207695, abs=1e-7)
    (answer,) = cli("predict", "m", "b", "--json", b="2 1:2 2:1\n").lines
    assert answer["probabilities"] == pytest.approx({"1": 0.17123743, "2": 0.82876257}, abs=1e-7)


@pytest.mark.parametrize("weights", [[], ["--class-weight", "Indoor=3"]])
def test_observed_minus_expected_is_the_priors_pull(cli, weights):
    assert cli("train", "a", "--prior-variance", 2, "--counts", "c.csv", *weights, a=GAMES).status == 0
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert {(row["input"], row["label"]): row["observed"] for row in rows}["Sunny", "Outdoor"] == "5"
    for row in rows:
        assert float(row["observed"]) - float(row["expected"]) == pytest.approx(
            float(row["weight"]) / 2, abs=1e-6
        )


def test_the_held_out_score_does_not_see_its_rows(cli):
    """Each row has a feature of its own and a random label, which a fit learns by heart."""
    lines = "".join(
        f"{label} row{n}\n" for n, label in enumerate(np.random.default_rng(0).choice(["a", "b"], 200))
    )
    summary = cli("train", "a", "--prior-variance", 100, "--json", a=lines).json
    assert summary["report"]["log_likelihood"] / 200 > -0.1
    assert summary["held_out"]["log_loss"] == pytest.approx(np.log(2), abs=0.03)


def test_two_rows_train_without_a_score(cli):
    assert "too few rows" in cli("train", "a", "--prior-variance", 1, a="a x\nb y\n").out


def test_the_convergence_plot(cli):
    assert cli("train", "a", "--solver", "iis", "--prior-variance", 1, "--plot", "p.png", a=GAMES).status == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_extra_is_named_before_training(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[plot]"' in cli("train", "a", "--plot", "p.png", "-o", "m", a=GAMES).error
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (
            PEOPLE.replace("p9,29", "p9,old"),
            "",
            "a.csv, line 11: column \"age\" holds numbers, but this cell is 'old'",
        ),
        (PEOPLE.replace("p9,29", "p9,inf"), "", 'a.csv, line 11: column "age" is infinite'),
        ("x,label\n1,a\n2,a\n", "", "only one class, 'a'"),
        ("x,label\n-1,a\n2,b\n", "--solver iis", "--solver auto"),
        (PEOPLE, "--prior-variance -1", "--prior-variance must be"),
        (PEOPLE, "--max-iter many", "--max-iter"),
        (PEOPLE, "--min-count 99", "--min-count 99"),
        (PEOPLE, "--label nope", 'no column "nope" for --label'),
        (PEOPLE, "--text age --ignore age", "both --text and --ignore"),
        (PEOPLE, "--class-weight z=2", '--class-weight names "z"'),
        (PEOPLE, "--real-values", "--real-values does not apply to csv"),
        (PEOPLE, "--format cvs", "--format must be one of csv"),
        (PEOPLE, "--test missing.csv", "missing.csv: No such file"),
        (PEOPLE, "--plot p.doc", "must end in .png"),
        (PEOPLE, "--counts a.csv", "also an input"),
        (PEOPLE, "--counts m", "another output"),
        (PEOPLE, "--sovler iis", "--solver"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_gets_one_line_and_leaves_the_old_model(cli, content, flags, message):
    assert message in cli("train", "a.csv", "-o", "m", *flags.split(), a_csv=content, m="old").error
    assert Path("m").read_text() == "old"


def test_counts_with_several_labels_a_row(cli):
    lines = "__label__red __label__big red big\n__label__red red\n__label__big big\n" * 4
    counts = cli(
        "train",
        "a.txt",
        "--features",
        "words:binary",
        "--prior-variance",
        2,
        "--counts",
        "-",
        "--json",
        a_txt=lines,
    ).json["counts"]
    pairs = map(" ".join, zip(counts["input"], counts["label"], strict=True))
    observed = dict(zip(pairs, counts["observed"], strict=True))
    assert observed == {"red red": 8, "red big": 4, "big red": 4, "big big": 8}
    # A label's log-odds is the difference of two mirrored weights, so its prior has twice the variance.
    assert np.subtract(counts["observed"], counts["expected"]) == pytest.approx(
        np.divide(counts["weight"], 4), abs=1e-4
    )
