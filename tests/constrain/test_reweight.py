import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from maxent import InfeasibleError, reweight

AGE = [23, 31, 38, 45, 52, 67]
INCOME = [18e3, 42e3, 35e3, 88e3, 61e3, 27e3]


def rows_of(counts, *names):
    """A row for each unit in a table of counts."""
    cells = np.repeat(list(np.ndindex(np.shape(counts))), np.ravel(counts), axis=0)
    return dict(zip(names, cells.T, strict=True))


def cells_of(table):
    return dict(np.ndenumerate(np.array(table)))


def raked(columns, totals, sweeps=300):
    """Iterative proportional fitting."""
    weights = np.ones(len(columns[0]))
    for _, (codes, wanted) in product(range(sweeps), zip(columns, totals, strict=True)):
        weights *= (wanted / np.bincount(codes, weights))[codes]
    return weights


@pytest.mark.parametrize("read", [pd.read_csv, lambda path: pl.read_csv(path, infer_schema_length=None)])
def test_lalonde(data, read):
    frame = read(data / "lalonde" / "lalonde.csv")
    treated, controls = frame[:185], frame[185:]
    result = reweight(
        controls, like=treated, on=["age", "educ", "race", "married", "nodegree", "re74", "re75"]
    )
    assert result.effective_size == approx(98.457834, rel=1e-7)
    assert treated["re78"].mean() - result.row_weights @ controls["re78"].to_numpy() == approx(
        1273.2618, rel=1e-7
    )
    assert [429 * weight for _, weight in result.report.largest] == approx(
        [9.42, 9.036, 8, 7.501, 7.127], abs=1e-3
    )


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "bfgs", "cd", "iis", "gis"])
def test_apiclus1(data, solver):
    schools = pd.read_csv(data / "survey-api" / "apiclus1.csv")
    totals = {"stype": {"E": 4421, "H": 755, "M": 1018}, "sch.wide": {"No": 1072, "Yes": 5122}}
    weights = reweight(schools, totals=totals, base="pw", solver=solver).row_weights
    assert np.average(schools.api00, weights=weights) == approx(641.230321, rel=1e-8)
    assert weights @ schools.enroll == approx(3647280.148, rel=2e-8)


def test_apiclus1_to_a_joint_table(data):
    schools, everyone = (
        pd.read_csv(data / "survey-api" / name) for name in ("apiclus1.csv", "apipop.csv.gz")
    )
    on = [("stype", "sch.wide"), "comp.imp"]
    totals = {key: everyone.value_counts(list(np.atleast_1d(key))) for key in on}
    for targets in ({"like": everyone, "on": on}, {"totals": totals}):
        weights = reweight(schools, base="pw", **targets).row_weights
        assert np.average(schools.api00, weights=weights) == approx(642.61, abs=0.005)


def test_r1_a_target_outside_the_sample():
    with pytest.raises(InfeasibleError, match=r"age = 70.*\[23, 67\]"):
        reweight({"age": AGE}, means={"age": 70})


def test_r2_impossible_only_together():
    with pytest.raises(InfeasibleError, match=r"age = 60 and mean income = 80000.*46409\.091\]"):
        reweight({"age": AGE, "income": INCOME}, means={"age": 60, "income": 80000})


def test_r3_a_zero_base_weight():
    weights = reweight({"age": AGE}, means={"age": 48}, base=[1, 2, 0, 1, 3, 1]).row_weights
    assert_allclose(weights, [0.076950534, 0.18208714, 0, 0.12219829, 0.42471180, 0.19405223], rtol=1e-7)
    with pytest.raises(InfeasibleError, match=r"age must lie in \[23, 52\]"):
        reweight({"age": AGE}, means={"age": 60}, base=[1, 2, 1, 1, 3, 0])


def test_r4_plain_raking():
    rows = rows_of([[6, 2], [1, 3]], "row", "column")
    weights = reweight(rows, totals={"row": {0: 0.5, 1: 0.5}, "column": {0: 0.4, 1: 0.6}}).row_weights
    shares = np.bincount(2 * rows["row"] + rows["column"], weights)
    assert_allclose(shares, [0.31844782, 0.18155218, 0.081552184, 0.41844782], rtol=1e-7)


def overlapping(by_sector):
    rows = rows_of(np.reshape([4, 2, 3, 1, 2, 5, 1, 3], (2, 2, 2)), "region", "size", "sector")
    totals = {("region", "size"): cells_of([[30, 25], [20, 25]]), ("region", "sector"): cells_of(by_sector)}
    return reweight(rows, totals=totals)


def test_r5_overlapping_margins():
    each = [4.4558250, 6.0883501, 5.7255667, 7.8232998, 3.5589714, 2.5764115, 7.8820573, 5.7059809]
    result = overlapping([[35, 20], [15, 30]])
    assert_allclose(result.row_weights, np.repeat(each, [4, 2, 3, 1, 2, 5, 1, 3]), rtol=1e-7)
    assert result.report.targets[0] == ("region=0, size=0", 30, approx(30))


def test_r6_margins_that_disagree():
    with pytest.raises(InfeasibleError, match=r"region × size and region × sector .*region=0 .*55 .*57"):
        overlapping([[37, 20], [15, 28]])


def test_r7_an_empty_cell():
    rows = rows_of([[1, 1], [0, 1]], "row", "column")
    result = reweight(rows, totals={"row": {0: 0.4, 1: 0.6}, "column": {0: 0.4, 1: 0.6}})
    assert_allclose(result.row_weights, [0.4, 0, 0.6])
    assert "1 row gets no weight" in result.report.message
    with pytest.raises(
        InfeasibleError, match=r"margin row and the margin column.*column=0 must lie in \[0, 0.4\]"
    ):
        reweight(rows, totals={"row": {0: 0.4, 1: 0.6}, "column": {0: 0.5, 1: 0.5}})


@pytest.mark.parametrize("levels", [(3, 4, 5), (900, 700)])
def test_raking_equals_proportional_fitting(levels):
    random = np.random.default_rng(0)
    columns = [random.integers(0, count, 20_000) for count in levels]
    truth = random.gamma(2, size=20_000) * (1 + columns[0] % 3)
    totals = [np.bincount(codes, truth) for codes in columns]
    stated = {number: dict(enumerate(each)) for number, each in enumerate(totals)}
    assert_allclose(
        reweight(np.transpose(columns), totals=stated).row_weights, raked(columns, totals), rtol=1e-5
    )


def test_a_boundary_is_found_among_many_cells():
    random = np.random.default_rng(0)
    a, b = random.integers(1, 800, (2, 20_000))
    a[:3], b[:3] = 0, [0, 0, 1]  # b=0 occurs only with a=0, and takes all of its total
    truth = random.gamma(2, size=20_000) * (np.arange(20_000) != 2)
    totals = {name: dict(enumerate(np.bincount(codes, truth))) for name, codes in (("a", a), ("b", b))}
    result = reweight({"a": a, "b": b}, totals=totals)
    assert np.flatnonzero(result.row_weights == 0).tolist() == [2]
    assert result.report.boundary == ("a=0", "b=0")


def test_columns_of_every_type_and_layout_meet_their_targets():
    random = np.random.default_rng(1)
    table = random.normal(size=(70_001, 3)) * [1e-9, 3600, 1] + [0, 1.7e9, 0]
    columns = {"tiny": table[:, 0], "time": table[::-1, 1], "single": table[:, 2].astype(np.float32)}
    columns |= {
        kind: random.integers(0, 2, len(table)).astype(kind) for kind in ("i8", "i4", "i2", "u1", "?", ">f8")
    }
    truth, group = (
        random.gamma(2, size=len(table)) * np.exp(table[:, 2] / 2),
        random.integers(0, 3, len(table)),
    )
    means = {name: np.average(column, weights=truth) for name, column in columns.items()}
    totals = {
        "group": dict(enumerate(np.bincount(group, truth))),
        "single": means.pop("single") * truth.sum(),
    }
    first, second = (
        reweight({**columns, "group": group}, means=means, totals=totals, n_jobs=n) for n in (1, 2)
    )
    assert_array_equal(first.row_weights, second.row_weights)
    for column in [*columns.values(), group == 1]:
        centred = column - column.mean(dtype=float)
        assert (first.row_weights - truth) @ centred / truth.sum() == approx(0, abs=1e-8 * centred.std())
    assert first.row_weights.sum() == approx(truth.sum())


def apart(table):
    return dict(enumerate(map(np.copy, table.T)))


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, apart])
def test_the_data_are_not_copied(kind, form):
    table = np.random.default_rng(0).standard_normal((100_000, 80), kind)
    sample, base = form(table), np.arange(len(table)) % 7
    reweight(table[:500], means={0: 0.1})
    tracemalloc.start()
    reweight(sample, means=dict.fromkeys(range(80), 0.01), base=base, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.size * 4 / 2


@pytest.mark.parametrize("chosen", [range(8), range(7, -1, -2), [0, 1, 5], [3]])
def test_a_sample_that_is_read_where_it_lies_gets_its_known_weights(chosen, monkeypatch):
    monkeypatch.setattr("maxent.constrain.face._MOST_COPIED", 0)
    table = np.random.default_rng(0).normal(size=(50_000, 9))
    group = table[:, 8] = np.arange(len(table)) % 3
    truth = np.exp(table[:, chosen].sum(axis=1) / 4) * group
    means = {column: np.average(table[:, column], weights=truth) for column in chosen}
    result = reweight(table, means=means, totals={8: dict(enumerate(np.bincount(group.astype(int), truth)))})
    assert_allclose(result.row_weights, truth, rtol=1e-6)


def test_rows_of_one_cell_divide_its_weight_by_their_base():
    rows = rows_of([[4, 3], [0, 2]], "row", "column")
    totals = {"row": {0: 6, 1: 4}, "column": {0: 6, 1: 4}}
    result = reweight(rows, totals=totals, base=[1, 2, 3, 0, 1, 0, 1, 3, 1])
    assert_allclose(result.row_weights, [1, 2, 3, 0, 0, 0, 0, 3, 1])
    assert result.report.n_excluded == 2


def test_the_columns_to_match_may_be_a_frames_own():
    frame = pd.DataFrame({"a": [0, 4], "b": [1, 1]})
    assert_allclose(reweight(frame, like=frame.clip(0, 2), on=frame.columns).row_weights, [0.75, 0.25])


@pytest.mark.parametrize("day", ["2020-01-03", pd.Timestamp("2020-01-03"), np.datetime64("2020-01-03")])
def test_the_mean_of_dates_is_a_date(day):
    frame = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-11"])})
    assert_allclose(reweight(frame, means={"day": day}).row_weights, [0.8, 0.2])


def test_the_smallest_conflict_is_found_among_many_targets():
    table = np.random.default_rng(0).normal(size=(20_000, 12))
    table[:, 9] = table[:, 2] + table[:, 5] + np.abs(table[:, 9])
    with pytest.raises(InfeasibleError) as caught:
        reweight(table, means=dict.fromkeys(range(12), 0.1))
    assert caught.value.constraints == ["mean 2", "mean 5", "mean 9"]


def test_a_category_that_the_other_table_lacks_gets_no_weight():
    result = reweight(
        {"kind": list("aabc")}, like={"kind": list("ab"), "w": [3, 1]}, on=["kind"], like_weights="w"
    )
    assert_allclose(result.row_weights, [0.375, 0.375, 0.25, 0])
    assert result.report.boundary == ("kind=c",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to match"),
        ({"means": {"height": 1}}, 'no column "height"'),
        ({"means": {"kind": 1}}, "holds numbers, but this cell is 'a'"),
        ({"means": {"gap": 1}}, "Row 1: the value for mean gap is nan"),
        ({"means": {"gap": 1}, "base": [1, 0, 1]}, "Row 1: the value for mean gap is nan"),
        ({"means": {"age": "30"}}, "must be a finite number"),
        ({"means": {"age": pd.NA}}, "must be a finite number"),
        ({"means": {"age": 30}, "base": [0, 0, 0]}, "Every base weight is zero"),
        ({"means": {"age": 30}, "on": ["age"]}, "together"),
        ({"totals": {"kind": {"a": 5}}}, 'leave out "b"'),
        ({"totals": {"kind": {"a": 5, "b": 1, "c": 2}}}, "kind=c = 2: no row is in that category"),
        ({"totals": {"kind": {"a": 5, "b": -1}}}, "negative"),
        ({"totals": {"kind": {"a": 5, "b": 1}, "age": {20: 1, 30: 1, 40: 1}}}, "totals 6 in the first and 3"),
        ({"totals": {"gap": {1: 1, 2: 1}}}, 'Row 1: column "gap" is empty'),
        ({"totals": {"age": 100}}, "how large the population is"),
        ({"like": {"age": [30, np.nan]}, "on": ["age"]}, "like, row 1"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        reweight({"age": [20, 30, 40], "kind": list("aab"), "gap": np.array([1, np.nan, 2])}, **options)
