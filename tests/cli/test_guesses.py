"""Where a guess could misread a column, or lose it: the right reading, or a refusal."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forms import EXACT, exact, predicted, written
from numpy.testing import assert_allclose

import maxent

g = np.random.default_rng(0)
N = 200
CASE = g.integers(0, 2, N)
WHOLE = g.permutation(90_000)[:N] + 10_000


def role(name, values):
    return exact().fit({name: list(values), "x": CASE * 0.5}, CASE).roles_[name]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"{n % 40}{'ABCDEF'[n % 6]}" for n in WHOLE], "category"),
        ([f"{n % 4 + 2}G" for n in WHOLE], "category"),
        ([f"{n % 4 + 9}th" for n in WHOLE], "category"),
        ([f"{n % 3 + 1} North" for n in WHOLE], "category"),
        ([f"{n % 3 * 4 + 9}:00" for n in WHOLE], "category"),
        ([f"{n % 3 * 12 + 24} months" for n in WHOLE], "number"),
        ([f"{n % 60 + 40}kg" for n in WHOLE], "number"),
        ([f"PC {n}" if n % 4 == 0 else str(n) for n in WHOLE], "id"),
        ([f"192.168.{n % 156 + 100}.{n % 251}" for n in WHOLE], "id"),
        ([f"{n % 20 + 10}:{n % 59:02}" for n in WHOLE], "date"),
    ],
    ids=lambda case: case if isinstance(case, str) else case[0],
)
def test_codes_are_no_amounts(values, expected):
    assert role("c", values) == expected


@pytest.mark.parametrize("name", ["No", "S.No", "#", "RowNumber", "CUST_NO", "studentid"])
def test_a_counter_is_left_out_for_its_name_and_nothing_else_is(name):
    assert role(name, g.permutation(N) + 1) == "id"
    assert role(name, WHOLE) == role("dose", range(N)) == "number"


def test_an_unnamed_column_of_measurements_is_kept(cli):
    pd.DataFrame({"": CASE + 0.25, "n": 1, "label": CASE}).to_csv("a.csv")
    roles = [column["role"] for column in cli("train", "a.csv", "--json").json["columns"]]
    assert roles == ["ignore", "number", "number", "label"]
    (frame := pd.read_csv("a.csv")).to_csv("b.csv", index=False)
    assert [column["role"] for column in cli("train", "b.csv", "--json").json["columns"]] == roles
    assert list(exact().fit(frame.drop(columns="label"), CASE).roles_.values()) == roles[:-1]


def test_a_label_is_one_class_however_each_file_spells_it(cli):
    files = {"a_csv": "x,label\n1,0\n2,1\n", "b_csv": "x,label\n1,0.0\n2,1.0\n3,\n"}
    assert cli("train", "b.csv", "a.csv", "--json", **files).json["labels"] == ["0", "1"]
    frame = pd.DataFrame({"x": WHOLE, "label": CASE == 1})
    paths = written(frame, "comma.csv"), written(frame, "pandas.parquet")
    assert cli("train", *paths, "--json").json["labels"] == ["False", "True"]


@pytest.mark.parametrize("least", [0, -0.4])
def test_percentages_do_not_meet_fractions(cli, least):
    shares = pd.DataFrame({"share": (g.random(N) * 0.4 + 0.4 * CASE + least).round(3), "n": 1, "label": CASE})
    shown = shares.assign(share=shares.share.map("{:.1%}".format))
    paths = written(shown, "comma.csv"), written(shares, "book.xlsx")
    for trained, other in (paths, paths[::-1]):
        cli("train", trained, *EXACT, "-o", "m")
        assert 'column "share" holds' in cli("evaluate", "m", other).error
    cli("train", paths[0], *EXACT, "-o", "m")
    in_percent = maxent.load("m").predict_proba(shares.assign(share=shares.share * 100))
    assert_allclose(in_percent, predicted(cli, "m", paths[0]))


@pytest.mark.parametrize(
    ("cells", "options", "cause"),
    [
        (["01/02/2024", "01/13/2024"], ["--dates", "day-first"], 'line 3: column "x" belies the option'),
        (["1.523", "0.523"], ["--decimal", ","], 'line 3: column "x" belies the option'),
        (["25/6/75", "25/6/57"], [], 'line 3: column "x" has a date that could be in either century'),
        (["800", "1.200"], [], 'line 3: column "x" has "1.200", which can be read in two ways'),
    ],
    ids=["dates", "decimal", "century", "thousands"],
)
@pytest.mark.parametrize("separator", ",\t")
def test_a_column_is_never_read_in_two_ways(cli, cells, options, cause, separator):
    rows = f"x,label\n{cells[0]},a\n{cells[1]},b\n".replace(",", separator)
    assert cause in cli("train", "a.csv", *options, a_csv=rows).error


def test_columns_that_differ_in_case_do_not_stand_in_for_each_other():
    model = exact().fit({"T": CASE + 0.5, "t": CASE * 2.5}, CASE)
    with pytest.warns(maxent.errors.ReadWarning):
        alone = model.predict_proba([{"T": 5.0}])
    assert_allclose(alone, model.predict_proba([{"T": 5.0}, {"T": 1, "t": 1}])[:1])
    with pytest.raises(ValueError, match='no column "t"'):
        model.predict({"T": [5.0]})


def test_feature_dicts_keep_their_meaning_under_any_key():
    rows = [{"word": f"w{n}", "index": n % 7, "sent_id": n // 7, "title": n % 2 == 0} for n in range(N)]
    assert len(exact().fit(rows, CASE).get_feature_names_out()) == N + 4


def test_a_dicts_values_may_be_spelled_as_a_file_has_them():
    rows = [{"x": case + 0.5, "new": bool(case), "floor": str(case + 2)} for case in CASE.tolist()]
    model = exact().fit(rows, CASE)
    spelled = [{"x": "1.5", "new": "TRUE", "floor": 3}, {"x": "NA", "new": "false", "floor": "2.0"}]
    typed = [{"x": 1.5, "new": True, "floor": "3"}, {"x": None, "new": False, "floor": "2"}]
    assert_allclose(model.predict_proba(spelled), model.predict_proba(typed))


def test_json_of_columns_and_of_one_row_with_a_list_of_objects(cli):
    frame = pd.DataFrame({"x": CASE + 0.5, "c": "u", "label": CASE})
    expected = exact().fit(frame[["x", "c"]], CASE).coef_
    for text in (frame.to_json(), json.dumps(frame.to_dict("list")), frame.to_json(indent=1, orient="split")):
        cli("train", "a.json", *EXACT, "-o", "m", a_json=text)
        assert_allclose(maxent.load("m").coef_, expected, atol=1e-6)
    row = json.dumps({"x": 1.5, "c": "u", "items": [{"x": 0.5, "c": "u"}]})
    assert cli("predict", "m", "b.json", b_json=row).rows[1][0] == "1"
    assert cli("predict", "m", stdin=row + "\n").rows[1][0] == "1"


def test_partitions_keep_their_columns_when_the_shell_expands_the_pattern(cli):
    table = pa.table({"x": WHOLE, "c": np.array(["u", "v"])[CASE], "label": CASE})
    pq.write_to_dataset(table, "year=2024", partition_cols=["c"])
    for paths in (Path("year=2024").glob("*/*.parquet"), Path("year=2024").iterdir()):
        cli("train", *paths, *EXACT, "-o", "m")
        assert maxent.load("m").roles_ == {"x": "number", "c": "category"}
    assert cli("evaluate", "m", "year=2024/c=v", "--json").json["accuracy"] == 1


def test_every_row_is_answered_and_kept_as_it_was(cli):
    cli("train", "a.csv", "-o", "m", a_csv="x,c,label\n1,u,a\n2,v,b\n")
    frame = pd.DataFrame({"x": [1, None, 2], "c": ["u", None, "v"]})
    assert_allclose(*(predicted(cli, "m", written(frame, name)) for name in ("book.xlsx", "comma.csv")))
    frame = frame.assign(at=pd.Timestamp("2020-01-01 03:00-05:00"), items=[[{"a": 1}]] * 3)
    kept = cli("predict", "m", written(frame, "pandas.parquet"), "--keep").rows[1]
    assert (kept[2], json.loads(json.loads(kept[3])[0])) == ("2020-01-01T03:00:00-05:00", {"a": 1})


@pytest.mark.parametrize(
    ("known", "values"),
    [
        (["0 days 00:00:00", "1 days 02:00:00"], pd.to_timedelta([0, 26], "h")),
        (["0:00:00", "1 day, 2:00:00"], pd.to_timedelta([0, 26], "h")),
        (["1", "10000000000000000000000"], [1.0, 1e22]),
        (["0.10000000149011612", "0.699999988079071"], np.float32([0.1, 0.7])),
    ],
)
def test_a_typed_value_finds_the_level_that_printed_it(known, values):
    model = exact(roles={"c": "category"}).fit({"c": known}, [0, 1])
    assert_allclose(model.predict_proba(pd.DataFrame({"c": values})), model.predict_proba({"c": known}))


def test_a_declared_first_category_survives_parquet(cli):
    modes = pd.Categorical(["CAR", "SM"], ["SM", "CAR"])
    frame = pd.DataFrame({"mode": modes, "group": 0, "chosen": [10, 30]})
    features = cli("choices", written(frame, "pandas.parquet"), "--json").json["features"]
    assert [feature["weight"] for feature in features] == pytest.approx([-np.log(3), 0])


def test_a_category_says_nothing_of_the_decimal_mark(cli):
    frame = pd.DataFrame({"x": CASE + 2.345, "picks": np.array(["5,6", "3,4"])[WHOLE % 2], "label": CASE})
    expected = exact(roles={"picks": "category"}).fit(frame[["x", "picks"]], CASE)
    cli("train", path := written(frame, "tab.tsv.gz"), "--category", "picks", *EXACT, "-o", "m")
    assert_allclose(maxent.load("m").coef_, expected.coef_, atol=1e-6)
    assert_allclose(predicted(cli, "m", path), expected.predict_proba(frame), atol=1e-6)


def test_a_habit_holds_only_for_files_of_its_kind(cli):
    cli("train", "a.csv", "-o", "m", a_csv="x,k,label\n1.5,3,a\n2.5,3,b\n")
    assert "--decimal" in cli("predict", "m", "b.csv", b_csv="x;k\n1,234;3\n").error


def test_every_file_of_events_is_checked(cli):
    files = {"a_txt": "in w=a\nout w=b\n" * 5, "b_txt": "w=a in\nw=b out\n" * 5, "c_csv": "x,label\n1,in\n"}
    assert "b.txt: the label may be the last" in cli("train", "a.txt", "b.txt", **files).error
    assert "c.csv: this is csv" in cli("train", "a.txt", "c.csv").error


def test_codes_of_classes_are_no_measurements(cli):
    quick = "--prior-variance", 1, "--no-score", "--json"
    rows = "x,label\n" + "".join(f"{n % 7},{n % 10}.{n % 60 // 10 + 1}\n" for n in range(1200))
    assert len(cli("train", "a.csv", *quick, a_csv=rows).json["labels"]) == 60
    rows = "__label__1,000 good film\n__label__2,000 bad film\n"
    assert cli("train", "a", "--format", "fasttext", *quick, a=rows).json["labels"] == ["1,000", "2,000"]


def test_a_field_that_is_an_object_in_only_some_records():
    model = exact().fit([{"v": {"a": case + 0.5}} for case in CASE], CASE)
    assert_allclose(*(model.predict_proba([{"v": {"a": 9}}, *more])[0] for more in ([], [{"v": "none"}])))


def test_rows_with_no_value_are_answered_and_pointed_out(cli):
    cli("train", "a.csv", "-o", "m", a_csv="x,c,label\n1,u,a\n2,v,b\n")
    result = cli("predict", "m", "b.csv", b_csv="x,c\n-,-\n1,\n,\n")
    assert (len(result.rows), "no value at all in 2 rows, from line 2" in result.err) == (4, True)


def test_no_break_spaces_around_an_events_tokens(cli):
    counts = cli("train", "a", "--counts", "-", "--json", a="in\xa0 \xa0a\xa0b\nout c\xa0\n").json["counts"]
    assert (set(counts["label"]), set(counts["input"])) == ({"in", "out"}, {"a\xa0b", "c"})


def test_one_files_spellings_of_a_number_are_different_classes(cli):
    rows = "c,label\n" + "a,250\nb,250.0\nc,250.00\n" * 9
    assert "kept apart" in cli("train", "a.csv", "-o", "m", a_csv=rows).err
    assert cli("evaluate", "m", "a.csv", "--json").json["accuracy"] == 1


def test_events_with_commas_after_a_plain_name(cli):
    rows = "other def w=the w&c=the,lc\nname w=Al w&c=al,ic\n" * 9
    assert cli("train", "a.txt", "--json", a_txt=rows).json["labels"] == ["name", "other"]


def test_an_arff_files_declarations_hold(cli):
    header = "@relation r\n@attribute n real % count\n@attribute y real\n@attribute hue {'5 %',q}\n@data\n"
    rows = header + "00202,6.260,'5 %' % a note\n01,12,q\n"
    cli("train", "a.arff", *EXACT, "-o", "m", a_arff=rows)
    model, expected = maxent.load("m"), exact().fit([[202, 6.26], [1, 12]], ["5 %", "q"])
    assert model.classes_.tolist() == ["5 %", "q"]
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)


def test_a_model_of_named_features_gives_their_frame_the_same_answers():
    rows = [
        {"tag": ["a", "b"][: n % 3], "w=Oslo": case, "prev": "x" * (n % 2)} for n, case in enumerate(CASE)
    ]
    model = exact().fit(rows, CASE)
    assert_allclose(model.predict_proba(pd.DataFrame(rows)), model.predict_proba(rows))
    assert_allclose(model.predict_proba([{"prev": None}]), model.predict_proba([{}]))


def test_no_break_spaces_between_an_events_tokens(cli):
    counts = cli("train", "a", "--counts", "-", "--json", a="in\xa0a\xa0b\nout c\n").json["counts"]
    assert (set(counts["label"]), set(counts["input"])) == ({"in", "out"}, {"a", "b", "c"})
