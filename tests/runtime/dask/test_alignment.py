"""A row meets its own label and weight, however Dask came by them. Each row's label is a function of it."""

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from maxent import MaxEntClassifier

random = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": random.normal(size=400), "key": random.integers(12, size=400)})
TABLE = TABLE.assign(label=TABLE.a > 0, weight=1 + TABLE.a**2, b=random.normal(size=400), c=0.0, d=1.0)
MODEL = MaxEntClassifier(tol=1e-10).fit(TABLE[["a"]], TABLE.label, TABLE.weight)
KEYS = pd.DataFrame({"key": range(12), "extra": 0})

CHANGES = {
    "set_index": lambda f: f.set_index("key"),
    "sort_values": lambda f: f.sort_values("key").reset_index(drop=True),
    "shuffle": lambda f: f.shuffle("key", ignore_index=True),
    "merge": lambda f: f.merge(dd.from_pandas(KEYS, 3), on="key", broadcast=False),
    "filter": lambda f: f.set_index("key").pipe(lambda g: g[g.b > -9]),
    "repartition": lambda f: f.set_index("key").repartition(npartitions=3),
    "sample": lambda f: f.sample(frac=1.0),
    "unseeded": lambda f: f.map_partitions(lambda part: part.sample(frac=1, ignore_index=True)),
}
SHUFFLES = ["set_index", "sort_values", "shuffle", "merge"]


def frame():
    return dd.from_pandas(TABLE, 8)


def assert_as_in_memory(X, y, weights):
    model = MaxEntClassifier(tol=1e-10).fit(X, y, weights)
    assert_allclose(model.coef_, MODEL.coef_, rtol=1e-4)
    assert model.score(X, y, weights) == pytest.approx(MODEL.score(TABLE[["a"]], TABLE.label, TABLE.weight))


def test_a_new_index_with_no_client():
    f = frame().set_index("key")
    assert_as_in_memory(f[["a"]], f.label, f.weight)


@pytest.mark.parametrize("change", CHANGES)
def test_columns_of_one_frame(client, change):
    f = CHANGES[change](frame())
    assert_as_in_memory(f[["a"]], f.label, f.weight)


def test_parquet_files_whose_reads_dask_would_join(client, tmp_path):
    frame().to_parquet(tmp_path, write_index=False)
    p = dd.read_parquet(tmp_path)
    X, wide = p[["a"]], p[["a", "b", "c", "d"]]
    assert wide.optimize().npartitions != p.label.optimize().npartitions
    assert_as_in_memory(X, p.label, p.weight)
    assert_as_in_memory(wide.to_dask_array()[:, :1], p.label.to_dask_array(), TABLE.weight)
    assert_array_equal(p.assign(answer=MODEL.predict(X)).answer.compute(), MODEL.predict(TABLE[["a"]]))


def test_partitions_that_are_cut_differently(client):
    f = frame().set_index("key")
    assert_as_in_memory(f[["a"]].repartition(npartitions=3), f.label, f.weight.repartition(npartitions=5))


def test_other_sources_with_as_many_partitions_of_other_sizes(client):
    y, weights = da.from_array(TABLE.label.to_numpy(), 55), db.from_sequence(TABLE.weight, partition_size=52)
    assert y.npartitions == weights.npartitions == frame().npartitions
    assert_as_in_memory(frame()[["a"]], y, weights)


def test_a_grouped_bag(client):
    records = db.from_sequence(TABLE.to_dict("records"), npartitions=4)
    b = records.groupby(lambda row: row["key"], shuffle="tasks").pluck(1).flatten()
    assert_as_in_memory(b.map(lambda row: {"a": row["a"]}), b.pluck("label"), b.pluck("weight"))
    with pytest.raises(ValueError, match="X has been shuffled"):
        MaxEntClassifier().fit(b.map(lambda row: {"a": row["a"]}), records.pluck("label"))


def test_arrays_of_a_shuffled_frame_must_come_from_one_shuffle(client):
    f = frame().set_index("key")
    with pytest.raises(ValueError, match="persist"):
        MaxEntClassifier().fit(f[["a"]].to_dask_array(lengths=True), f.label.to_dask_array(lengths=True))
    both = f[["a", "weight"]].to_dask_array(lengths=True)
    assert_as_in_memory(both[:, :1], both[:, 0] > 0, both[:, 1])
    f = f.persist()
    assert_as_in_memory(f[["a"]].values, f.label.values, f.weight.compute())


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
@pytest.mark.parametrize("change", SHUFFLES)
def test_labels_from_outside_a_shuffle_are_refused(client, change, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        f = CHANGES[change](frame())
        for y in (TABLE.label, frame().label):
            with pytest.raises(ValueError, match="X has been shuffled"):
                MaxEntClassifier().fit(f[["a"]], y)
        with pytest.raises(ValueError, match="sample_weight has been shuffled"):
            MODEL.score(frame()[["a"]], frame().label, f.weight)


def test_labels_from_outside_a_sample_are_refused():
    with pytest.raises(ValueError, match="one index in two orders"):
        MODEL.score(frame().sample(frac=1.0)[["a"]], frame().label)


def test_from_pandas_sorts_only_what_it_is_given(client):
    mixed = TABLE.sample(frac=1, random_state=0)
    for y in (mixed.label, da.from_array(mixed.label.to_numpy())):
        with pytest.raises(ValueError, match="sort=False"):
            MaxEntClassifier().fit(dd.from_pandas(mixed[["a"]], 4), y)
    assert_as_in_memory(dd.from_pandas(mixed[["a"]], 4, sort=False), mixed.label, mixed.weight)
    f = dd.from_pandas(mixed, 4)
    assert_as_in_memory(f[["a"]], dd.from_pandas(mixed.label, 4), f.weight.values)


def test_lazy_answers_line_up_with_their_rows_or_are_refused():
    for change in SHUFFLES:
        with pytest.raises(ValueError, match="would not line up"):
            MODEL.predict(CHANGES[change](frame())[["a"]]).compute()
    for f in (frame().set_index("key").persist(), frame().set_index("b"), frame().sample(frac=0.5)):
        assert_array_equal(MODEL.predict(f[["a"]]).compute(), MODEL.predict(f[["a"]].compute()))


def test_a_shuffle_that_a_cluster_holds_has_one_order(client):
    shuffled = frame().shuffle("key", ignore_index=True)
    f = shuffled.persist()
    assert_as_in_memory(f[["a"]].values, f.label.values, f.weight.compute())
    assert_array_equal(MODEL.predict(f[["a"]]).compute(), MODEL.predict(f[["a"]].compute()))
    with pytest.raises(ValueError, match="not from that same shuffle"):
        MODEL.score(f[["a"]], frame().label)


def test_lazy_answers_for_a_slice_and_for_delayed_partitions():
    unchecked = dd.from_delayed(
        [dask.delayed(TABLE[:90]), dask.delayed(TABLE[90:])], TABLE, verify_meta=False
    )
    for f, rows in ((frame().loc[30:270], TABLE.loc[30:270]), (unchecked, TABLE)):
        assert_array_equal(MODEL.predict(f[["a"]]).compute(), MODEL.predict(rows[["a"]]))
