import math
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from choice_oracle import choices
from pytest import approx

import maxent

# Three in four keep the cluster, so the weights differ by log 3, and the smaller is at its bound.
OTSOFT = "\t\t\t*Complex\tMax\n\t\t\tCx\tMx\nstad\tstad\t3\t1\n\ttad\t1\t\t1\ngrav\tgrav\t\t\t\n\tav\t\t\t2\n"
PRIOR = ["--prior-variance", "2"]


def weights(result):
    return [feature["weight"] for feature in result.json["features"]]


def white(first, second):
    return ["--prior-variance", 0.6, "--prior-mean", f"Mp1={first}", "--prior-mean", f"*Map(p-v)={second}"]


@pytest.mark.parametrize(
    ("file", "options", "expected", "log_likelihood"),
    [
        ("data_frame.csv", ["--prior-variance", 1], [0.1051951, 0.3163665], -1.944845),
        ("data_frame.csv", ["--prior", "sample_bias_data_frame.csv"], [2.770180, 2.825584], -1.444645),
        ("data_file_otsoft.txt", ["--prior", "sample_bias_file_otsoft.txt"], [2.770180, 2.825584], -1.444645),
        ("data_frame_empty_inputs.csv", ["--prior-variance", 1], [0.1051951, 0.3163665], -1.944845),
        ("data_frame_empty_violations.csv", ["--prior-variance", 1], [0.1051951, 0.3163665], -1.944845),
        ("whiteSalt_data_file.txt", white(1.3, 3.65), [2.5877273, 0.8014478, 1.3, 1.0622343], -4.930533),
        ("whiteSalt_data_file.txt", white(2.27, 2.27), [2.0607951, 0.6888778, 2.27, 0.2091823], -3.811101),
        ("whiteCtrl_data_file.txt", white(1.3, 3.65), [1.9372214, 0.6600614, 0, 3.65], None),
        ("whiteCtrl_data_file.txt", white(2.27, 2.27), [2.0607951, 0.6888778, 0.2091823, 2.27], None),
    ],
)
def test_the_published_grammars(cli, data, monkeypatch, file, options, expected, log_likelihood):
    monkeypatch.chdir(data / "maxent-ot")
    result = cli("choices", f"sample_{file}", *options, "--json")
    assert weights(result) == approx(expected, abs=5e-5)
    assert log_likelihood is None or result.json["log_likelihood"] == approx(log_likelihood, abs=5e-5)


def test_a_grammar_with_no_finite_optimum(cli, data):
    result = cli("choices", data / "maxent-ot" / "sample_data_frame.csv", "--json")
    assert (result.json["status"], result.json["log_likelihood"]) == (
        "unbounded",
        approx(-1.386296, abs=5e-5),
    )
    assert "No finite best fit" in result.err


def test_hungarian(cli, data):
    result = cli("choices", data / "maxent-ot" / "sample_hu_wug.txt", "--json")
    published = [3.581, 2.223, 0.950, 1.052, 1.939, 1.037, 0.433, 0.368, 0.688, 0.805]
    assert weights(result) == approx(published, abs=1e-3)
    assert (result.json["n_groups"], result.json["log_likelihood"]) == (1703, approx(-695.729649, abs=1e-6))
    first = result.json["features"][0]
    assert (first["weight"], first["standard_error"]) == approx((3.58051711, 0.33392678), abs=1e-7)


def test_tableaux_are_fitted_saved_and_matched_by_name(cli):
    assert weights(cli("choices", "t.txt", "-o", "m", "--json", t_txt=OTSOFT)) == approx([0, math.log(3)])
    new = "Output,max,Input,*complex,Onset\n=a,2,x,0,1\nb,0,,1\nc,1,y\nd,,x,1\n"
    result = cli("choices", "new.csv", "--model", "m", new_csv=new)
    assert [row[:2] for row in result.rows[1:]] == [["x", "=a"], ["x", "b"], ["y", "c"], ["x", "d"]]
    assert [float(row[-1]) for row in result.rows[1:]] == approx([0.1, 0.9, 1, 1])
    assert 'no weight for "Onset"' in result.err
    assert cli("choices", "t.txt", "--predict", "new.csv").rows == result.rows
    assert maxent.load("m").feature_names_ == ["*Complex", "Max"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + OTSOFT.replace("\n", "\r\n"),
        "A title\n\n" + OTSOFT.replace("\n", "\t\n\t\t\t\n"),
        OTSOFT.replace("\t", ";").replace(";3;", ";3,0;"),
        OTSOFT.replace("\t\t\tCx\tMx\n", ""),
    ],
)
def test_tableaux_as_people_save_them(cli, text):
    assert weights(cli("choices", "-", "--json", stdin=text)) == approx([0, math.log(3)])


def test_tableaux_in_a_worksheet(cli):
    book = openpyxl.Workbook()
    for line in OTSOFT.splitlines():
        book.active.append([int(cell) if cell.isdigit() else cell or None for cell in line.split("\t")])
    book.save("t.xlsx")
    assert weights(cli("choices", "t.xlsx", "--json")) == approx([0, math.log(3)])


def test_a_long_table(cli):
    case = choices(size=2)
    case = case._replace(offsets=np.maximum(case.offsets, -3))
    cells = zip(*divmod(case.groups, 5), *case.F.T, case.counts, case.offsets, strict=True)
    Path("long.csv").write_text(
        "who,when,a,b,n,size,note\n" + "".join(",".join(map(str, row)) + ",x\n" for row in cells)
    )
    columns = ["--group", "who", "--group", "When", "--chosen", "n", "--offset", "size", "--ignore", "note"]
    best = case.optimum(2.0, 0.0, [(None, None), (3, None)]).x
    assert weights(
        cli("choices", "long.csv", *columns, *PRIOR, "--lower", "b=3", "-o", "m", "--json")
    ) == approx(best)
    rows = cli("choices", "long.csv", "--model", "m").rows
    assert [",".join(row[:-1]) for row in rows] == Path("long.csv").read_text().splitlines()
    assert [float(row[-1]) for row in rows[1:]] == approx(np.exp(case.log_p(best)), abs=1e-6)


def test_conventional_names_answers_and_inert_text(cli):
    rows = "".join(
        f"{trial},[red]\x1b[1m,{a}\n{trial},bus,{b}\n"
        for trial, (a, b) in enumerate([("yes", "no"), ("No", "YES"), ("no", "yes")])
    )
    result = cli("choices", "d.csv", d_csv="trial,mode,chosen\n" + rows + ",,\n")
    assert "mode=[red]\\x1b[1m" in result.out
    assert f"{math.log(2):.6f}" in result.out


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            OTSOFT.replace("\t2\n", "\t*\n"),
            [],
            "d.txt, line 6: column \"Max\" holds numbers, but this cell is '*'",
        ),
        (OTSOFT.replace("\t2\n", "\t2\t1\n"), [], "line 6: a value stands in a column that has no"),
        (OTSOFT.replace("\t3\t", "\t-3\t"), [], "line 3: its count is -3"),
        (OTSOFT.replace("stad\tstad", "\tstad"), [], "line 3: there is no input"),
        (OTSOFT, ["--prior-variance", "Dep=1"], 'names "Dep"'),
        (OTSOFT, ["--prior-mean", "1"], "no effect without a --prior-variance"),
        (OTSOFT, ["-o", "d.txt"], "also an input"),
        (OTSOFT, ["--sheet", "a"], "--sheet does not apply"),
        (OTSOFT, ["--model", "m", *PRIOR], "nothing is fitted"),
        ("a,b,c\n1,1,2\n1,0,3\n", [], 'Pass --group with one of "a", "b", "c"'),
        ("a,b,c\n1,1,2\n1,0,3\n", ["--tableaux"], "three empty cells"),
        ("group,count,c\n1,1,2\n,0,3\n", [], "line 3: it has no group"),
        ("group,count,c\n1,1,2\n1,,3\n", [], 'line 3: column "count" has no number'),
    ],
)
def test_bad_input_names_its_cause(cli, text, options, message):
    assert message in cli("choices", "d.txt", *options, d_txt=text).error


def test_an_offset_of_minus_infinity_makes_a_candidate_unavailable(cli):
    rows = "group,price,open,chosen\n1,1,0,3\n1,2,0,1\n1,0,-inf,0\n"
    (feature,) = cli("choices", "a.csv", "--offset", "open", "--json", a_csv=rows).json["features"]
    assert feature["weight"] == pytest.approx(-math.log(3))


@pytest.mark.parametrize("corner", ["\t\t", "in\tout\tfreq", "Input\tCandidate\tCount", "Input\tOutput\tN"])
def test_otsoft_ignores_the_first_three_cells_of_its_header(cli, corner):
    rows = f"{corner}\tNoCoda\n{corner}\tNC\npat\tpat\t10\t1\n\tpa\t30\t\n"
    (feature,) = cli("choices", "a.txt", "--json", a_txt=rows).json["features"]
    assert (feature["name"], feature["weight"]) == ("NoCoda", pytest.approx(math.log(3)))


def test_a_prior_file_may_hold_variances(cli):
    files = {
        "a_txt": "\t\t\tC\n\t\t\tC\npat\tpat\t10\t1\n\tpa\t30\t\n",
        "sd": "C\t0\t0.5\n",
        "var": "C\t0\t0.25\n",
    }
    files["named"] = "name\tmu\tvariance\n" + files["var"]
    ways = [
        ["--prior-variance", 0.25],
        ["--prior", "sd"],
        ["--prior", "var", "--variances"],
        ["--prior", "named"],
    ]
    assert len({cli("choices", "a.txt", *way, "--json", **files).json["objective"] for way in ways}) == 1
    assert "MaxEnt Grammar Tool" in " ".join(cli("choices", "--help").out.replace("│", "").split())
