from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

SAMPLE = 'id,sex,age,note\n007,f,20.50,=1+1\n7,f,40,"a, b"\n8,m,30,\n9,m,60,NA\n'


def test_rows_come_back_unchanged_with_a_weight(cli):
    result = cli("reweight", "-", "--total", "Sex: f=30, m=10", stdin=SAMPLE + ",,,\n")
    assert [line.rpartition(",")[0] for line in result.out.splitlines()] == SAMPLE.splitlines()
    assert [float(row[-1]) for row in result.rows[1:]] == approx([15, 15, 5, 5])
    assert "Effective size    3.20 of 4 rows" in result.err


def test_a_files_separator_and_decimal_mark_are_kept(cli):
    result = cli(
        "reweight", "s.csv", "--mean", "weight=2", "-o", "out.csv", s_csv="id;weight\na;1,5\nb;3,5\n"
    )
    written = pd.read_csv("out.csv", sep=";", decimal=",")
    assert written.to_dict("list") == {
        "id": ["a", "b"],
        "weight": [1.5, 3.5],
        "new_weight": approx([0.75, 0.25]),
    }
    assert "mean weight" in result.out


@pytest.mark.parametrize(
    ("target", "weights"),
    [
        (["--total", "kind: 0=6, 1=4"], [2, 2, 3, 3]),
        (["--like-rows", "kind=1", "--on", "age"], [1, 1, 1.5, 0.5]),
    ],
)
def test_a_category_is_one_with_or_without_its_decimal_comma(cli, target, weights):
    cli("reweight", "s.csv", *target, "-o", "out.csv", s_csv="kind;age\n1;20\n1,0;30\n0;20\n0,0;40\n")
    assert pd.read_csv("out.csv", sep=";", decimal=",").weight.tolist() == approx(weights)


def test_cells_from_another_format_are_made_inert(cli):
    rows = cli(
        "reweight", "s.jsonl", "--mean", "x=1", s_jsonl='{"x": 0, "t": "=1+1"}\n{"x": 2, "t": "-1"}\n'
    ).rows
    assert rows == [["x", "t", "weight"], ["0", "'=1+1", "0.5"], ["2", "-1", "0.5"]]


def test_lalonde_in_one_file_or_two(cli, data):
    frame, on = pd.read_csv(data / "lalonde" / "lalonde.csv"), "age,educ,race,married,nodegree,re74,re75"
    result = cli(
        "reweight", data / "lalonde" / "lalonde.csv", "--like-rows", "treat=1", "--on", on, "--json"
    ).json
    weights = np.array(result["row_weights"])
    assert result["effective_size"] == approx(98.457834, rel=1e-7)
    assert weights @ ((2 * frame.treat - 1) * frame.re78) / 185 == approx(1273.2618, rel=1e-7)
    assert result["largest"][0] == {"weight": approx(weights.max()), "line": weights.argmax() + 2}
    frame[185:].to_csv("controls.csv")
    frame[:185].rename(columns=str.upper).to_parquet("treated.parquet")
    apart = cli("reweight", "controls.csv", "--like", "treated.parquet", "--on", on, "--json").json
    assert apart["row_weights"] == approx(weights[185:] / 185)


def test_apiclus1_with_a_file_of_totals(cli, data):
    totals = "stype,sch.wide,N\nE,,4421\nH,,755\nM,,1018\n,No,1072\n,Yes,5122\n"
    cli(
        "reweight",
        data / "survey-api" / "apiclus1.csv",
        "--base",
        "pw",
        "--totals",
        "t.csv",
        "-o",
        "w.csv",
        t_csv=totals,
    )
    schools = pd.read_csv("w.csv")
    assert np.average(schools.api00, weights=schools.weight) == approx(641.230321, rel=1e-8)
    assert schools.weight @ schools.enroll == approx(3647280.148, rel=1e-8)


def test_crossed_totals_and_coded_categories(cli):
    files = {"s_csv": "a,b\n1,x\n2,x\n2,y\n3,y\n3,y\n", "p_csv": "a,w\n1,5\n2,4\n3,1\n"}
    crossed = cli("reweight", "s.csv", "--total", "a*b: 1*x=1, 2*x=2, 2*y=3, 3*y=4", "--json", **files).json
    assert crossed["row_weights"] == approx([1, 2, 3, 2, 2])
    matched = cli(
        "reweight",
        "s.csv",
        "--like",
        "p.csv",
        "--like-weights",
        "w",
        "--on",
        "a",
        "--category",
        "a",
        "--json",
    )
    assert matched.json["row_weights"] == approx([0.5, 0.2, 0.2, 0.05, 0.05])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "nothing to match"),
        (["--mean", "age=70"], "mean age must lie in [20.5, 60]"),
        (["--mean", "age"], "--mean takes COLUMN=V"),
        (["--mean", "height=1"], 'no column "height" for --mean'),
        (["--mean", "note=1"], "s.csv, line 2: column \"note\" holds numbers, but this cell is '=1+1'"),
        (["--total", "note: a=1"], 's.csv, line 4: column "note" is empty'),
        (["--total", "sex: f=1, f=2"], "given twice"),
        (["--like", "p.csv", "--on", "age"], 'p.csv, line 3: column "age" has no number'),
        (["--like-rows", "sex=x", "--on", "age"], 'no row has sex=x. The values are "f", "m"'),
        (["--mean", "age=30", "-o", "s.csv"], "also an input"),
        (["--like", "p.csv", "--on", "age", "-o", "p.csv"], "also an input"),
        (["--mean", "age=30", "-o", "out.xlsx"], "written as CSV or TSV"),
        (["--mean", "age=30", "--weight-column", "AGE"], "already a column"),
    ],
)
def test_bad_input_names_its_cause(cli, options, message):
    assert message in cli("reweight", "s.csv", *options, s_csv=SAMPLE, p_csv="age,x\n30,1\n,2\n").error
    assert Path("s.csv").read_text() == SAMPLE


def weights_of(cli, *options, **files):
    return cli("reweight", "s.csv", "--json", *options, **files).json["row_weights"]


@pytest.mark.parametrize("sample", ["sex;x\nf;1\nm;2\n", "sex,x\nf,1\nm,2\n", "sex\tx\nf\t1\nm\t2\n"])
@pytest.mark.parametrize(("total", "mark"), [("1.200", ","), ("1,200", ".")])
def test_a_doubtful_total_is_refused_until_the_decimal_mark_is_named(cli, sample, total, mark):
    files = {"s_csv": sample, "t_csv": f"sex;n\nf;{total}\nm;800\n"}
    assert "--decimal" in cli("reweight", "s.csv", "--totals", "t.csv", **files).error
    assert weights_of(cli, "--totals", "t.csv", "--decimal", mark) == approx([1200, 800])


def test_a_file_with_commas_between_its_cells_keeps_its_decimal_points(cli):
    files = {"s_csv": "sex;x\nf;1\nm;2\n", "t_csv": "sex,n\nf,1.200\nm,2\n"}
    assert weights_of(cli, "--totals", "t.csv", "--decimal", ",", **files) == approx([1.2, 2])


def test_a_typed_total_is_doubtful_beside_decimal_commas(cli):
    result = cli("reweight", "s.csv", "--total", "sex: f=1.200, m=800", s_csv="sex;x\nf;1\nm;2\n")
    assert "Type 1200 or 1.2000" in result.error
    assert weights_of(cli, "--total", "sex: f=1.200, m=0.8") == approx([1.2, 0.8])


def test_a_row_that_looks_like_the_targets_is_not_the_header(cli):
    assert weights_of(cli, "--total", "z: a=3, b=1", s_csv="z,x\na,1\na,3\nb,1\n") == approx([1.5, 1.5, 1])


def test_the_rows_to_match_are_read_with_the_rest(cli):
    rows = "t;x\nTRUE;2.000\nFALSE;1.000,0\nFALSE;5.000\n"
    assert weights_of(cli, "--like-rows", "t=1", "--on", "x", s_csv=rows) == approx([1, 0.75, 0.25])


def test_a_mean_may_be_a_date(cli):
    assert weights_of(cli, "--mean", "d=2020-01-03", s_csv="d\n2020-01-01\n2020-01-11\n") == approx(
        [0.8, 0.2]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--like", "p.csv", "--on", "load"], 'holds amounts in "kg"'),
        (["--like", "p.csv", "--on", "day"], "holds dates"),
        (["--like-rows", "t=1", "--on", "load"], 'line 4: column "t" is empty'),
        (["--mean", "load=60", "--mean", "LOAD=70"], 'gives "load" twice'),
        (["--mean", "day=01/02/2020"], "two ways"),
        (["--mean", "load=2020-01-02"], "must be a finite number"),
    ],
)
def test_targets_that_would_be_misread_are_refused(cli, options, message):
    rows = "t,load,day\n1,60 kg,2020-01-05\n0,50 kg,2020-01-01\nNA,90 kg,2020-03-01\n"
    assert message in cli("reweight", "s.csv", *options, s_csv=rows, p_csv="load,day\n70 lb,18270\n").error
