import csv
import json
from pathlib import Path

import numpy as np
import pytest

import maxent

LINES = ["where is my parcel", "", "I was charged twice, again"]
ODD_LABELS = ["[red]", "=1+1", "$x$", "\x1b[31m", "-1", "+1"]


def test_each_line_gets_an_answer_in_order(cli, ticket_model):
    header, *rows = cli("predict", ticket_model, stdin="\n".join(LINES)).rows
    model = maxent.load(ticket_model)
    assert header == ["label", "probability"]
    assert [row[0] for row in rows] == model.predict(LINES).tolist()
    assert (rows[0][0], rows[2][0]) == ("shipping", "billing")
    assert [float(row[1]) for row in rows] == pytest.approx(model.predict_proba(LINES).max(axis=1), rel=1e-5)


def test_no_rows_give_just_the_header(cli, ticket_model):
    assert cli("predict", ticket_model).out == "label,probability\n"
    assert cli("predict", ticket_model, "a.csv", "--keep", a_csv="text\n").out == "text,label,probability\n"


def test_top_and_min_probability(cli, ticket_model):
    flags = ["--top", 2, "--min-probability", 0.7]
    header, sure, unsure = cli("predict", ticket_model, *flags, stdin=LINES[0] + "\n\n").rows
    assert header == ["label", "probability", "label_2", "probability_2"]
    assert (sure[0], sure[2], unsure[0]) == ("shipping", "", "")
    sure, unsure = cli("predict", ticket_model, *flags, "--json", stdin=LINES[0] + "\n\n").lines
    assert (sure["label"], unsure["label"], len(unsure["probabilities"])) == ("shipping", None, 2)


def test_kept_cells_of_a_csv_are_as_they_were(cli, ticket_model):
    rows = [["Label", "text", "n"], ["=A1", ' my "parcel",\r\nplease ', "1,50"], ["", "", "007"]]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    written = cli("predict", ticket_model, "a.csv", "--keep").rows
    assert [row[:3] for row in written] == rows
    assert written[0][3:] == ["predicted_label", "predicted_probability"]


def test_kept_cells_from_elsewhere_are_not_formulas(cli, ticket_model):
    assert cli("predict", ticket_model, "--keep", stdin="=1+1\n").rows[1][0] == "'=1+1"
    assert cli("predict", ticket_model, "--keep", "--json", stdin="=1+1\n").lines[0]["input"] == {
        "text": "=1+1"
    }


def test_labels_stay_text_in_every_output(cli):
    lines = "".join(json.dumps({"kind": f"k{n}", "label": y}) + "\n" for n, y in enumerate(ODD_LABELS)) * 3
    reports = [
        cli("train", "a.jsonl", "-o", "m", a_jsonl=lines),
        cli("evaluate", "m", "a.jsonl"),
        cli("explain", "m"),
    ]
    assert all(report.status == 0 and "\x1b" not in report.out for report in reports)
    assert all("[red]" in report.out and "\\x1b[31m" in report.out for report in reports[1:])
    assert [answer["label"] for answer in cli("predict", "m", "a.jsonl", "--json").lines] == ODD_LABELS * 3
    assert [row[0] for row in cli("predict", "m", "a.jsonl").rows[1:7]] == ["[red]", "'=1+1", *ODD_LABELS[2:]]


def test_a_bad_cell_names_its_line_and_leaves_the_old_output(cli):
    cli("train", "a.csv", "-o", "m", a_csv="x,y,label\n1,2,a\n2,1,b\n3,3,a\n")
    result = cli("predict", "m", "b.csv", "-o", "out", b_csv="Y,X\n1,1\n\n2,two\n", out="old")
    assert 'b.csv, line 4: column "x"' in result.error
    assert Path("out").read_text() == "old"
    assert "also an input" in cli("predict", "m", "b.csv", "-o", "./b.csv").error


def test_several_labels_a_row(cli):
    lines = "__label__red __label__big red big\n__label__red red\n__label__big big\n__label__blue blue\n" * 10
    assert cli("train", "a.txt", "-o", "m", a_txt=lines).status == 0
    answers = cli("predict", "m", "--json", stdin="red big\nblue\n").lines
    assert [sorted(answer["label"]) for answer in answers] == [["big", "red"], ["blue"]]
    assert sorted(cli("predict", "m", stdin="red big\n").rows[1][0].split("|")) == ["big", "red"]
    assert cli("evaluate", "m", "a.txt", "--json").json["micro_f1"] == 1


X = np.array([[0.0, 1], [1, 0], [2, 2], [3, 0]])


@pytest.mark.parametrize(
    ("rows", "name", "content"),
    [
        (X, "a.csv", "p,label,q\n0,0,1\n1,1,0\n2,0,2\n3,1,0\n"),
        ({"p": X[:, 0], "q": X[:, 1]}, "a.csv", "q,label,p\n1,0,0\n0,1,1\n2,0,2\n0,1,3\n"),
        ([{"p": p, "q": q} for p, q in X.tolist()], "a", "0 q:1\n1 p:1\n0 p:2 q:2\n1 p:3\n"),
        ([["p"], ["q"], ["p", "p"], ["q", "r"]], "a", "0 p\n1 q\n0 p p\n1 q r\n"),
        (
            ["red one", "blue", "red", "blue two"],
            "a.csv",
            "text,label\nred one,0\nblue,1\nred,0\nblue two,1\n",
        ),
    ],
    ids=["array", "table", "dicts", "tokens", "texts"],
)
def test_a_model_from_python_reads_files(cli, rows, name, content):
    model = maxent.MaxEntClassifier(prior_variance=50).fit(rows, [0, 1, 0, 1])
    model.save("m")
    Path(name).write_text(content)
    answers = cli("predict", "m", name, "--json").lines
    assert [answer["label"] for answer in answers] == [0, 1, 0, 1]
    assert [answer["probabilities"]["1"] for answer in answers] == pytest.approx(
        model.predict_proba(rows)[:, 1]
    )
    assert cli("evaluate", "m", name, "--json").json["accuracy"] == 1


def test_a_file_that_is_not_a_model(cli, tickets):
    assert "not a maxent model" in cli("predict", tickets, tickets).error
