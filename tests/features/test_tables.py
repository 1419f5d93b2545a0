import copy
import csv
import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from encoders import fitted, rows_as_dicts

from maxent.errors import RowError
from maxent.features import restore_encoder

N = 60
RANGE = range(N)
TABLE = {
    "age": [20.5, 30.0, 41.0, 30.0],
    "city": ["Oslo", "New York", "Oslo", None],
    "note": ["the card never came", "where is my new card", "", "the fee is too high"],
    "user_id": [17, 4, 99, 23],
}


def roles_of(table, **options):
    return {column.name: column.role for column in fitted(table, **options)[0].describe()}


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("x", [f"{i / 7}" for i in RANGE], "number"),
        ("x", [f" {i % 3} " for i in RANGE], "number"),
        ("x", [f"{i * i}" for i in RANGE], "number"),
        ("x", ["-1e3", "NA", "", ".5"] * 15, "number"),
        ("year", [f"{1950 + i}" for i in RANGE], "number"),
        ("paid", [f"{i * 7}" for i in RANGE], "number"),
        ("x", [f"{i + 1}" for i in RANGE], "number"),
        ("Unnamed: 0", [f"{i + 1}" for i in RANGE], "ignore"),
        ("PassengerId", [f"{i * 7}" for i in RANGE], "id"),
        ("x", [f"C{i:04}" for i in RANGE], "id"),
        ("x", [f"2024-01-01 10:{i:02}:00" for i in RANGE], "date"),
        ("store_id", [f"{i % 5}" for i in RANGE], "category"),
        ("zip", ["02134", "10001", "94110"] * 20, "category"),
        ("doors", ["2", "3", "4", "5more"] * 15, "category"),
        ("x", ["2020_01", "2020_02"] * 30, "category"),
        ("x", ["New York", "Salt Lake City", "NA"] * 20, "category"),
        ("x", ["北京", "上海"] * 30, "category"),
        ("x", [f"item number{i}" for i in RANGE], "text"),
        ("x", ["this one was very good", "that one was not good"] * 30, "text"),
        ("x", [f"房间很干净{chr(0x4E00 + i)}" for i in RANGE], "text"),
        ("x", [""] * N, "ignore"),
    ],
)
@pytest.mark.parametrize("cuts", [(), (1, 1, 30)])
def test_the_rule(name, cells, role, cuts):
    assert roles_of({name: cells, "other": ["a", "b"] * 30}, cuts=cuts)[name] == role


def test_the_rule_holds_past_the_size_of_its_sample():
    table = {"key": [f"k{i}" for i in range(20_000)], "shop": [f"s{i % 5000}" for i in range(20_000)]}
    assert roles_of(table, cuts=range(500, 20_000, 500)) == {"key": "id", "shop": "category"}


def test_a_column_that_is_alone_is_used():
    assert roles_of({"name": [f"anna{i}" for i in RANGE]}) == {"name": "text"}
    assert roles_of({"x": list(RANGE)}) == {"x": "number"}


def test_public_tables(data):
    def read(path):
        with (gzip.open if path.endswith(".gz") else open)(data / path, "rt", newline="") as file:
            header, *rows = csv.reader(file)
        return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))

    assert roles_of(read("banking77/train.csv.gz")) == {"text": "text", "category": "category"}
    assert roles_of(read("chnsenticorp-hotel/ChnSentiCorp_htl_all.csv.gz"))["review"] == "text"
    assert list(roles_of(read("letter/test.csv")).values()) == ["category", *["number"] * 16]


@pytest.mark.parametrize(
    "frame", [dict, pd.DataFrame, pl.DataFrame, lambda t: pd.DataFrame(t).convert_dtypes()]
)
def test_a_mixed_table(frame):
    encoder, matrix = fitted(frame(TABLE), features="words:count")
    assert encoder.describe() == [
        ("age", "number", 1, 0),
        ("city", "category", 2, 1),
        ("note", "text", 11, 1),
        ("user_id", "id", 0, 0),
    ]
    assert rows_as_dicts(encoder, matrix)[2] == {"age": 41, "city=Oslo": 1}
    assert np.array(encoder.names())[encoder.numeric].tolist() == ["age"]
    new = {"extra": [[0]], "NOTE": ["my my word"], "city": ["Paris"], "age": [7]}
    for rows in frame(new), [{name: cells[0] for name, cells in new.items()}]:
        assert rows_as_dicts(encoder, restore_encoder(encoder.state()).encode(rows)) == [
            {"age": 7, "note:my": 2}
        ]
    with pytest.raises(ValueError, match='no column "city"'):
        encoder.encode(frame({"age": [1], "note": ["x"]}))


def test_the_user_can_overrule():
    roles = {"AGE": "category", "note": "ignore", "user_id": "number"}
    encoder, _ = fitted(pd.DataFrame(TABLE), roles=roles)
    assert encoder.names() == ["age=20.5", "age=30", "age=41", "city=New York", "city=Oslo", "user_id"]
    for roles, message in ({"height": "text"}, 'no column "height"'), ({"age": "weight"}, "one of number"):
        with pytest.raises(ValueError, match=message):
            fitted(TABLE, roles=roles)


def test_a_categorical_type_is_a_category():
    assert fitted(pd.DataFrame({"x": pd.Categorical([1, 2, 1])}))[0].names() == ["x=1", "x=2"]


def test_a_missing_number_in_text_is_the_mean_and_a_flag():
    encoder, matrix = fitted(
        {"x": ["1", "", "4", "n/a", "90"], "y": ["1", "2", "3", "2", ""]}, [2, 1, 1, 1, 0]
    )
    assert encoder.names() == ["x", "x=missing", "y"]
    assert matrix.tolist() == [[1, 0, 1], [2, 1, 2], [4, 0, 3], [2, 1, 2], [90, 0, 1.8]]
    assert [column.missing for column in encoder.describe()] == [2, 0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": ["1", "2", "tree", "4"]}, "Row 2: column \"x\" holds numbers.*'tree'"),
        ({"x": [*map(str, range(30)), *["unknown"] * 10]}, "Row 30: .*'unknown'"),
        ({"x": ["1", "inf"]}, 'Row 1: column "x" is infinite'),
        ({"x": [b"\xff", b"a"]}, 'Row 0: column "x" holds bytes'),
    ],
)
def test_a_bad_cell_is_named(table, message):
    with pytest.raises(RowError, match=message):
        fitted(table)


def test_a_word_among_numbers_is_refused_in_new_rows():
    with pytest.raises(RowError, match=r"Row 1: .*'two'"):
        fitted({"x": ["1", "2"]})[0].encode({"x": ["1", "two"]})


def test_a_table_of_one_text_column_takes_strings():
    encoder, matrix = fitted({name: TABLE[name] for name in ("note", "user_id")})
    assert encoder.takes_text
    assert "card" in encoder.names()
    assert (encoder.encode(TABLE["note"]) != matrix).nnz == 0


def places(state):
    for key, value in state.items() if isinstance(state, dict) else enumerate(state):
        yield (key,)
        if isinstance(value, dict | list):
            yield from ((key, *place) for place in places(value))


@pytest.mark.parametrize("rows", [TABLE, np.eye(2), [["a", "b"]]], ids=["table", "array", "tokens"])
def test_a_damaged_state_is_refused_or_harmless(rows):
    state, refusals = fitted(rows, features="words+bigrams")[0].state(), 0
    for *path, last in places(state):
        for damage in (
            lambda v: None,
            lambda v: -1,
            lambda v: "x",
            lambda v: v[:-1],
            lambda v: v + 100,
            lambda v: v * 0,
        ):
            holder = damaged = copy.deepcopy(state)
            for key in path:
                holder = holder[key]
            try:
                holder[last] = damage(holder[last])
            except (TypeError, KeyError):
                continue
            try:
                encoder = restore_encoder(damaged)
                matrix = encoder.encode(rows)
            except ValueError:
                refusals += 1
            else:
                assert matrix.shape[1] == encoder.n_inputs == len(encoder.numeric)
    assert refusals > 10
