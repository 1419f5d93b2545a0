"""Tables as people have them, from a file or a frame to a model and back."""

import datetime
import io
import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forms import EXACT, WRITERS, exact, predicted, written
from numpy.testing import assert_allclose
from sklearn import metrics

import maxent
from maxent.errors import ReadWarning

g = np.random.default_rng(0)
N = 120
CASE = g.integers(0, 2, N)
LABELS = np.array(["no", "yes"])[CASE]
AMOUNTS = (g.uniform(100, 1500, N) + 1500 * CASE).round(2)


def accuracy(cli, *arguments, **files):
    return cli("evaluate", "m", *arguments, "--json", **files).json["accuracy"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("paid", CASE == 1),
        ("day", pd.Timestamp("2024-03-01") + pd.to_timedelta(CASE, "D")),
        ("plan_id", np.where(np.arange(N) == 0, np.nan, 10 + 10 * CASE)),
    ],
    ids=["boolean", "date", "code"],
)
@pytest.mark.parametrize("roles", [False, True], ids=["guessed", "category"])
def test_a_column_that_decides_the_label_does_so_in_every_format(cli, name, values, roles):
    frame = pd.DataFrame({name: values, "noise": np.arange(N) % 7, "label": LABELS})
    cli("train", written(frame, "comma.csv"), *EXACT, *["--category", name] * roles, "-o", "m")
    exact(roles={name: "category"} if roles else None).fit(frame.drop(columns="label"), LABELS).save("python")
    expected = maxent.load("m").predict_proba(frame)
    assert (expected.argmax(axis=1) == CASE)[1:].all()
    for path in WRITERS:
        for model in ("m", "python"):
            assert_allclose(predicted(cli, model, written(frame, path)), expected, atol=1e-6)


def test_a_decimal_mark_belongs_to_its_file(cli):
    frame = pd.DataFrame({"x": np.where(CASE, 2.345, 1.234), "label": LABELS})
    cli("train", written(frame, "semicolon.csv"), "--decimal", ",", "-o", "m")
    for path in WRITERS.keys() - {"tab.tsv.gz"}:
        assert accuracy(cli, written(frame, path)) == 1
    assert "--decimal" in cli("evaluate", "m", written(frame, "tab.tsv.gz")).error  # tabs go with either mark
    assert (
        cli("train", "semicolon.csv", "--decimal", ",", "--test", "comma.csv", "--json").json["test"][
            "accuracy"
        ]
        == 1
    )


@pytest.mark.parametrize("spell", [str, str.upper, lambda text: unicodedata.normalize("NFD", text)])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_encoding_belongs_to_its_file(cli, spell, encoding):
    text = pd.DataFrame({"town": np.where(CASE, "Málaga", "Köln"), "n": 1, "label": LABELS}).to_csv(
        index=False
    )
    Path("a.csv").write_bytes(text.encode("cp1252"))
    Path("b.csv").write_bytes(
        spell(text).encode(encoding) if len(spell(text)) == len(text) else spell(text).encode()
    )
    summary = cli("train", "a.csv", "--encoding", "cp1252", "--test", "b.csv", "--json", "-o", "m").json
    assert summary["test"]["accuracy"] == accuracy(cli, "b.csv") == 1


@pytest.mark.parametrize("levels", [["1,5", "2,5", "3,5", "S", "XL"], ["1-", "2-", "3-", "2+", "3+"]])
def test_categories_that_partly_look_like_numbers(cli, levels):
    rows = "size;label\n" + "".join(f"{level};c{place}\n" for place, level in enumerate(levels)) * 20
    assert cli("train", "a.csv", "--json", "-o", "m", a_csv=rows).json["held_out"]["accuracy"] == 1
    assert accuracy(cli, "a.csv") == 1


def test_a_doubtful_number_is_read_as_training_showed_or_is_refused(cli):
    rows = "amount;n;label\n" + "1.234,5;1;low\n2.500,0;1;high\n" * 10
    cli("train", "a.csv", *EXACT, "-o", "m", a_csv=rows)
    expected = maxent.load("m").predict_proba({"amount": [2100], "n": [1]})
    Path("b.csv").write_text("amount;n\n2.100;1\n")
    assert_allclose(predicted(cli, "m", "b.csv"), expected)
    assert "--decimal" in cli("predict", "m", "c.tsv", c_tsv="amount\tn\n2.100\t1\n").error
    assert_allclose(predicted(cli, "m", "c.tsv", "--decimal", ","), expected)
    cli("train", "a.csv", "--ignore", "n", "-o", "m")
    assert "--decimal" in cli("predict", "m", "d.csv", d_csv="amount\n2.100\n").error


@pytest.mark.parametrize("amount", ["1.200", "1,200"])
@pytest.mark.parametrize(
    ("arguments", "content"),
    [
        (["train", "a.csv"], "x;label\n800;a\n{};b\n"),
        (["reweight", "s.csv", "--totals", "a.csv"], "sex;total\nf;800\nm;{}\n"),
        (["choices", "a.csv"], "Input;Output;Frequency;C\nx;a;800;1\n;b;{};\n"),
    ],
    ids=["table", "totals", "tableau"],
)
def test_thousands_in_a_file_of_semicolons_are_not_guessed(cli, amount, arguments, content):
    error = cli(*arguments, a_csv=content.format(amount), s_csv="sex;age\nf;1\nm;2\n").error
    assert "a.csv, line 3: column" in error
    assert f'"{amount}"' in error
    assert "--decimal" in error


def test_other_cells_of_the_file_settle_a_doubtful_one(cli):
    cli("train", "a.csv", "--prior-variance", 1, "-o", "m", a_csv="x;y;label\n800;0,5;a\n1.200;1,5;b\n")
    expected = maxent.MaxEntClassifier().fit([[800, 0.5], [1200, 1.5]], ["a", "b"]).coef_
    assert_allclose(maxent.load("m").coef_, expected)
    assert "may be a number or a list" in cli("train", "a.csv", a_csv='x,label\n"1,5",a\n"2,5",b\n').error


def test_a_stream_that_changes_its_spelling_is_stopped(cli):
    cli("train", "a.csv", "-o", "m", a_csv="x;y;label\n0,5;1;a\n1,5;2;b\n")
    rows = "x;y;pad\n" + f"1.200;1;{'x' * 1000}\n" * 5000 + "0.5;1;x\n"
    result = cli("predict", "m", "b.csv", "-o", "out", b_csv=rows)
    assert "line 5002" in result.error
    assert not Path("out").exists()


SPELLINGS = {
    "dollars": "${:,.2f}".format,
    "percent": "{}%".format,
    "unit": "{} kg".format,
    "dates": lambda days: (datetime.datetime(1970, 1, 1) + datetime.timedelta(days)).isoformat(),
    "typed dates": lambda days: (
        f"{datetime.datetime(1970, 1, 1) + datetime.timedelta(days):%d/%m/%Y %H:%M:%S}"
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_amounts_and_dates_are_their_numbers(cli, spelling):
    plain = pd.DataFrame({"x": AMOUNTS, "n": np.arange(N) % 3, "label": LABELS})
    spelt = plain.assign(x=list(map(SPELLINGS[spelling], AMOUNTS)))
    expected = exact().fit(plain[["x", "n"]], LABELS).coef_
    cli("train", written(spelt, "comma.csv"), *EXACT, "-o", "m")
    assert_allclose(maxent.load("m").coef_, expected, rtol=1e-4)
    assert_allclose(exact().fit(spelt[["x", "n"]], LABELS).coef_, expected, rtol=1e-4)
    trips = {"group": np.arange(N) // 2, "chosen": np.arange(N) % 2}
    weights = [
        cli("choices", written(frame[["x"]].assign(**trips), "comma.csv"), "--json").json["features"][0][
            "weight"
        ]
        for frame in (plain, spelt)
    ]
    assert weights[1] == pytest.approx(weights[0], rel=1e-6)


def test_another_unit_is_refused(cli):
    rows = "".join(
        f"{amount} {'kg' if case else 'g'},1,{case}\n" for amount, case in zip(AMOUNTS, CASE, strict=True)
    )
    assert "holds amounts in" in cli("train", "a.csv", a_csv=f"x,n,label\n{rows}").error
    cli("train", "a.csv", "-o", "m", a_csv="x,label\n1 kg,a\n2 kg,b\n")
    assert (
        "amounts in \"kg\", but this cell is '3 lb'" in cli("predict", "m", "b.csv", b_csv="x\n3 lb\n").error
    )


def test_dates_that_could_have_the_day_or_the_month_first(cli):
    rows = "day,label\n01/02/2024,a\n03/02/2024,b\n"
    assert "--dates day-first" in cli("train", "a.csv", a_csv=rows).error
    cli("train", "a.csv", "--dates", "day-first", "--prior-variance", 1, "-o", "m")
    model = maxent.load("m")
    assert_allclose(model.predict_proba({"day": ["02/02/2024", datetime.date(2024, 2, 2)]}), 0.5, atol=1e-6)
    assert model.predict({"day": ["01/03/2024"]}).tolist() == ["b"]


@pytest.mark.parametrize("order", [np.arange(100), g.permutation(100)], ids=["sorted", "shuffled"])
def test_a_column_that_counts_from_one_is_a_number(cli, order):
    frame = pd.DataFrame({"dose": order + 1, "n": 1, "label": order >= 50})
    frame.to_csv("a.csv")
    roles = [column["role"] for column in cli("train", "a.csv", "--json", "-o", "m").json["columns"]]
    assert (roles, accuracy(cli, "a.csv")) == (["ignore", "number", "number", "label"], 1)
    assert (
        exact().fit(pd.read_csv("a.csv").drop(columns="label"), frame.label).roles_["Unnamed: 0"] == "ignore"
    )


def workbook(rows, merged=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    book.save("a.xlsx")
    return "a.xlsx"


def test_a_spreadsheets_error_names_its_cell(cli):
    path = workbook([["x", "label"], [1, "a"], ["#DIV/0!", "b"], [3, "a"]])
    assert 'a.xlsx, row 3: column "x" has the spreadsheet error #DIV/0!' in cli("train", path).error
    cells = [*AMOUNTS[:30], *["#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!"] * 2]
    rows = "x,n,label\n" + "".join(f"{cell},1,{n % 2}\n" for n, cell in enumerate(cells))
    assert 'line 32: column "x" has the spreadsheet error #REF!' in cli("train", "a.csv", a_csv=rows).error
    assert "line 3" in cli("train", "a.csv", a_csv="x,label\nred,a\n#REF!,b\nblue,a\nred,b\n").error
    assert "line 3" in cli("train", "a.csv", a_csv="x,label\n1,a\n2,#REF!\n").error


def test_a_merged_cell_holds_for_its_rows(cli):
    path = workbook(
        [["zone", "n", "label"], ["north", 1, "a"], [None, 2, "a"], [None, 3, "a"], ["south", 1, "b"]],
        "A2:A4",
    )
    counts = cli("train", path, "--counts", "-", "--json").json["counts"]
    assert (
        dict(zip(zip(counts["input"], counts["label"], strict=True), counts["observed"], strict=True))[
            "zone=north", "a"
        ]
        == 3
    )


def test_a_frame_with_gaps_is_as_its_file(cli):
    frame = pd.DataFrame(
        {
            "x": np.where(np.arange(N) % 5, AMOUNTS, np.nan),
            "zip": np.where(CASE, "02134", "10001"),
            "label": CASE,
        }
    )
    cli("train", written(frame, "comma.csv"), *EXACT, "-o", "m")
    loaded, read = maxent.load("m"), pd.read_csv("comma.csv")
    expected = predicted(cli, "m", "comma.csv")
    assert_allclose(loaded.predict_proba(read), expected)
    assert_allclose(
        exact(roles={"zip": "category"}).fit(read[["x", "zip"]], CASE).predict_proba(frame),
        expected,
        atol=1e-6,
    )
    scores = cli("evaluate", "m", "comma.csv", "--json").json
    for labels in (read.label, read.label.astype(float), read.label.astype(bool)):
        assert loaded.evaluate(read, labels).log_loss == pytest.approx(scores["log_loss"])
        assert loaded.score(read, labels) == scores["accuracy"]
    with pytest.raises(ValueError, match="NaN"):
        exact().fit(read[["x"]], CASE).predict(np.array([[np.nan]]))


def test_a_null_in_a_record_is_missing_whatever_stands_beside_it():
    model = exact().fit({"age": [1, 2, 6], "c": ["a", "b", "a"]}, [0, 1, 1])
    alone = model.predict_proba([{"age": None, "c": "a"}])
    assert_allclose(alone, model.predict_proba([{"age": 3, "c": "a"}]))
    assert_allclose(alone, model.predict_proba([{"age": None, "c": "a"}, {"age": 3, "c": "a"}])[:1])
    assert_allclose(alone, model.predict_proba([{"c": "a"}, {"AGE": 3, "c": "a"}])[:1])
    with pytest.warns(ReadWarning, match='No row has "age"'):
        assert_allclose(alone, model.predict_proba([{"c": "a"}]))


def test_a_column_of_lists_or_arrays_is_a_vector(cli):
    matrix = np.random.default_rng(1).normal(size=(N, 3)) + CASE[:, None]
    expected = exact().fit(matrix, LABELS).predict_proba(matrix)
    for rows in ({"v": matrix}, pd.DataFrame({"v": list(matrix)}), [{"v": row} for row in matrix.tolist()]):
        model = exact().fit(rows, LABELS)
        assert (model.roles_, model.get_feature_names_out().tolist()) == (
            {"v": "vector"},
            ["v[0]", "v[1]", "v[2]"],
        )
        assert_allclose(model.predict_proba(rows), expected, atol=1e-6)
    assert_allclose(model.predict_proba({f"v[{j}]": matrix[:, j] for j in range(3)}), expected, atol=1e-6)
    pq.write_table(
        pa.table({"v": [None, [None, 1.0, 2.0], *matrix[2:].tolist()], "label": LABELS}), "a.parquet"
    )
    assert cli("train", "a.parquet", "--json").json["columns"][0] == {
        "name": "v",
        "role": "vector",
        "inputs": 4,
        "missing": 2,
    }
    with pytest.raises(ValueError, match=r"Row 1: .* 2 numbers here, and 3 elsewhere"):
        model.predict([{"v": [1, 2, 3]}, {"v": [1, 2]}])


def test_a_declared_first_category_is_a_choice_models_reference():
    modes = pd.Categorical(["SM", "CAR"] * 2, ["SM", "CAR"])
    model = maxent.ChoiceModel().fit(pd.DataFrame({"mode": modes}), [30, 10, 30, 10], groups=[0, 0, 1, 1])
    assert dict(zip(model.feature_names_, model.coef_, strict=True)) == pytest.approx(
        {"mode=SM": 0, "mode=CAR": -np.log(3)}
    )


def test_parquet_as_other_programs_leave_it(cli):
    times = pa.array(AMOUNTS.astype(np.int64) * 10**12 + 1, pa.timestamp("ns"))
    table = pa.table({"blob": [b"\xff"] * N, "at": times, "part": CASE * 5, "label": LABELS})
    pq.write_table(table, "a.parquet")
    assert 'column "blob" holds bytes' in cli("train", "a.parquet").error
    cli("train", "a.parquet", "--ignore", "blob", *EXACT, "-o", "m")
    expected = maxent.load("m")
    assert expected.roles_ == {"at": "date", "part": "number"}
    pq.write_to_dataset(table, "data.parquet", partition_cols=["part"])
    Path("data.parquet/_SUCCESS").touch()
    for data in ("data.parquet", "data.parquet/*/*.parquet"):
        cli("train", data, "--ignore", "blob", *EXACT, "-o", "n")
        assert_allclose(maxent.load("n").coef_, expected.coef_, rtol=1e-5)
        assert accuracy(cli, data) == 1
    assert len(cli("predict", "m", "a.parquet", "--keep").rows) == N + 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "x,label\n" + "".join(f"{n % 9},{n % 700}.99\n" for n in range(2000)), "measurements"),
        ("a.csv", "x,label\n" + "".join(f"{n % 9},${n}\n" for n in range(200)), "measurements"),
        ("a.txt", "".join(f"doc{n} {'ab'[n % 2]} some words here\n" for n in range(40)), "MALLET"),
        ("a.txt", "__label__a,good film\n__label__b,bad film\n" * 5, "comma joins the label"),
        ("a.csv", "x,label\n1,a\n2,b\n4,a\n7,Total\n", "line 5: this row adds up"),
        (
            "a.csv",
            "x,label\n" + "".join(f"{n},{n % 2}\n" for n in range(30)) + "435,15\n",
            "line 32: this row adds up",
        ),
    ],
    ids=["prices", "dollars", "MALLET", "fastText", "total", "sums"],
)
def test_labels_that_are_no_classes_are_refused(cli, name, content, cause):
    Path(name).write_text(content)
    assert cause in cli("train", name).error


def test_labels_that_add_up_to_the_last_by_chance_are_no_sum_row(cli):
    labels = [1, -1] * 20 + [1, 1]
    rows = "text,label\n" + "".join(f"a {'good' if y > 0 else 'poor'} pair of shoes,{y}\n" for y in labels)
    assert cli("train", "a.csv", *EXACT, "--json", a_csv=rows).json["rows"] == 42


def test_a_folders_name_is_a_column_only_for_a_model_that_has_it(cli):
    for folder, good in (("category=shoes", 5), ("y=2024/region=north", 5), ("y=2024/region=south", 1)):
        Path(folder).mkdir(parents=True)
        Path(folder, "a.csv").write_text("review,stars\n" + f"it is quite good,{good}\nit is so bad,3\n" * 9)
    for folder in ("category=shoes", "y=2024/region=north"):
        cli("train", f"{folder}/a.csv", *EXACT, "-o", "m")
        assert maxent.load("m").classes_.tolist() == ["3", "5"]
    cli("train", "y=2024/*/a.csv", "--label", "stars", *EXACT, "-o", "m")
    assert maxent.load("m").roles_ == {"review": "text", "region": "category"}
    assert accuracy(cli, "y=2024/region=south/a.csv") == 1


@pytest.mark.parametrize(("option", "inputs"), [("--ignore", ["x"]), ("--category", ["x", "c=1", "c=2"])])
def test_a_role_can_be_given_to_a_column_that_only_later_records_have(cli, option, inputs):
    files = {
        "a_jsonl": '{"x": 1, "label": "p"}\n{"x": 5, "label": "q"}\n',
        "b_jsonl": '{"x": 2, "c": 1, "label": "p"}\n{"x": 4, "c": 2, "label": "q"}\n',
    }
    cli("train", "a.jsonl", "b.jsonl", option, "c", *EXACT, "-o", "m", **files)
    assert maxent.load("m").get_feature_names_out().tolist() == inputs
    assert accuracy(cli, "b.jsonl") == 1
    assert f'no column "d" for {option}' in cli("train", "a.jsonl", "b.jsonl", option, "d").error


def test_many_numbered_classes_can_be_insisted_on(cli):
    rows = "x,kind\n" + "".join(f"{n},{n}.5\n" for n in range(60))
    options = "--label", "kind", "--prior-variance", 1, "--no-score", "--json"
    assert '--label "kind" --category "kind"' in cli("train", "a.csv", *options, a_csv=rows).error
    assert len(cli("train", "a.csv", "--category", "kind", *options).json["labels"]) == 60


def test_unnamed_columns_are_no_inputs(cli):
    rows = (
        "label,text,,,\n"
        + "ham,see you at noon then,,,\nspam,win a big prize now,,,\n" * 1500
        + "ham,well,yes,no,\n"
    )
    cli("train", "a.csv", "--prior-variance", 9, "-o", "m", a_csv=rows)
    assert cli("predict", "m", stdin="win a prize\n").rows[1][0] == "spam"
    frame = pd.read_csv("a.csv")
    assert maxent.TextClassifier(9.0).fit(frame.drop(columns="label"), frame.label).predict(
        ["a prize"]
    ).tolist() == ["spam"]


ARFF = """% weather
@RELATION weather
@attribute 'the sky' {sunny, 'wet, cold'}
@attribute wind real
@attribute floor {1,2}
@attribute play {yes,no}
@data
sunny, 2.5, 1, yes
% a comment
'wet, cold',?,2,no
{0 'wet, cold', 1 7, 3 no}
"""
WEATHER = {"the sky": ["sunny", "wet, cold", "wet, cold"], "wind": [2.5, None, 7], "floor": ["1", "2", "1"]}


@pytest.mark.parametrize("name", ["a.arff", "a.txt"])
def test_arff(cli, name):
    Path(name).write_text(ARFF)
    cli("train", name, *EXACT, "-o", "m")
    expected = exact(roles={"floor": "category"}).fit(WEATHER, ["yes", "no", "no"])
    assert_allclose(predicted(cli, "m", name), expected.predict_proba(WEATHER), atol=1e-6)


@pytest.mark.parametrize("indent", [None, 2])
def test_json_rows_inside_an_object(cli, indent):
    rows = [{"x": n, "label": "ab"[n > 2]} for n in range(6)]
    summary = cli(
        "train", "a.json", "--json", a_json=json.dumps({"version": 1, "data": rows}, indent=indent)
    ).json
    assert (summary["rows"], summary["inputs"]) == (6, 1)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_the_advice_on_utf16_works(cli, encoding):
    Path("a.csv").write_bytes("x\tlabel\n1\té\n2\tb\n".encode(encoding))
    assert encoding in cli("train", "a.csv").error
    assert cli("train", "a.csv", "--encoding", encoding, "--json").json["labels"] == ["b", "é"]


def test_weights_count_as_repeated_rows(cli):
    frame = pd.DataFrame({"x": AMOUNTS % 700 + 100 * CASE, "w": np.arange(N) % 4, "label": LABELS})
    repeated = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    cli("train", written(repeated, "pandas.parquet"), *EXACT, "-o", "repeated")
    summary = cli("train", written(frame, "comma.csv"), "--weight", "W", *EXACT, "--json", "-o", "m").json
    assert [column["role"] for column in summary["columns"]] == ["number", "weight", "label"]
    p = predicted(cli, "m", "comma.csv")
    assert_allclose(p, predicted(cli, "repeated", "comma.csv"), atol=1e-6)
    weighted, plain = (
        cli("evaluate", "m", "comma.csv", "--weight", "w", "--json").json,
        cli("evaluate", "m", "pandas.parquet", "--json").json,
    )
    assert weighted["log_loss"] == pytest.approx(metrics.log_loss(LABELS, p, sample_weight=frame.w))
    for key in ("accuracy", "baseline", "macro_f1", "calibration_error", "labels", "confusions", "threshold"):
        assert weighted[key] == (plain[key] if isinstance(plain[key], list) else pytest.approx(plain[key]))
    assert '--weight "w"' in cli("evaluate", "m", "comma.csv").err
    assert (
        'line 3: column "w" is -1'
        in cli("train", "a.csv", "--weight", "w", a_csv="x,w,label\n1,1,a\n2,-1,b\n").error
    )


def test_a_pattern_of_small_files_needs_no_dask(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    files = {"p1_csv": "x,label\n1,a\n2,b\n", "p2_csv": "", "p3_csv": "LABEL;X\nc;3,5\n"}
    assert cli("train", "p?.csv", "--l1", 0.1, "--json", "-o", "m", **files).json["labels"] == ["a", "b", "c"]
    assert cli("evaluate", "m", "p?.csv", "--json").json["rows"] == 3
    assert "named twice" in cli("train", "p1.csv", "p?.csv").error
    assert 'p4.csv, line 2: column "x"' in cli("train", "p?.csv", p4_csv="x,label\nfour,a\n").error


def test_a_column_whose_values_are_all_unknown_is_reported(cli):
    cli("train", "a.csv", "-o", "m", a_csv="town,x,label\nOslo,1,a\nLima,2,b\n")
    strange, note = "town,x,label\nNO,1,a\nPE,2,b\n", 'none of the values in column "town", such as "NO"'
    for command in ("predict", "evaluate"):
        assert note in cli(command, "m", "b.csv", b_csv=strange).err
        assert "warning" not in cli(command, "m", "b.csv", b_csv=strange + "oslo,1,a\n").err
    with pytest.warns(ReadWarning, match=note):
        maxent.load("m").predict(pd.read_csv(io.StringIO(strange)))
    cli("train", "a", "-o", "m", a="a x\nb y\n")
    assert "no row holds a word or feature" in cli("predict", "m", stdin="z\n").err.lower()
