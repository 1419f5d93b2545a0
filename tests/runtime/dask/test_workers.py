"""Blocks on workers, in their memory and on their disks."""

import gc
import os
import signal
import warnings
from pathlib import Path

import dask.array as da
import dask.bag as db
import distributed
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxent import MaxEntClassifier
from maxent.classify import partitions
from maxent.errors import ReadWarning
from maxent.options import spelled, spelling_flags
from maxent.runtime.dask import cluster, frames, shards
from maxent.runtime.dask.pickled import Pickled
from maxent.runtime.dask.workers import Workers, homes_for
from maxent.settings import Settings


@given(st.lists(st.integers(1, 100), min_size=1, max_size=30), st.integers(1, 6))
def test_shares_are_runs_of_about_equal_size(sizes, n_workers):
    homes = homes_for(sizes, [()] * len(sizes), list("abcdef"[:n_workers]))
    assert len(homes) == len(sizes) and homes == sorted(homes)
    assert np.bincount(list(map(ord, homes)), sizes).max() <= sum(sizes) / n_workers + max(sizes)


def test_partitions_stay_where_they_are_unless_a_worker_has_too_many():
    assert homes_for([1] * 4, "baba", ["a", "b"]) == list("baba")
    assert homes_for([1] * 4, "bbbb", ["a", "b"]) == list("bbaa")


@pytest.fixture
def on_disk(client):
    client.run(lambda: setattr(shards, "_KEPT_SHARE", 0))
    yield client
    share = shards._KEPT_SHARE
    client.run(lambda: setattr(shards, "_KEPT_SHARE", share))


def n_files(client):
    return sum(
        client.run(lambda dask_worker: len([*Path(dask_worker.local_directory).glob("maxent-*")])).values()
    )


@pytest.mark.parametrize("place", ["client", "on_disk"])
def test_blocks_keep_the_order_of_their_sources(request, place):
    workers = Workers(request.getfixturevalue(place))
    blocks = workers.load(lambda n, unit: ([unit * n + k] * 2 for k in range(n)), [2, 0, 3, 1, 0], 10)
    expected = [20, 21, 30, 31, 32, 10]
    assert len(blocks) == 6 and not blocks.in_memory
    assert blocks.gather(min) == expected
    pairs = blocks.map(sum).zip(blocks.map(len, light=True))
    assert pairs.gather(tuple) == [(2 * value, 2) for value in expected]
    assert pairs.sum(tuple) == (2 * sum(expected), 12)
    joined = blocks.split(1).gather(list)
    assert len(joined) == 2 and [*joined[0], *joined[1]] == np.repeat(expected, 2).tolist()
    assert (n_files(workers.client) > 0) == (place == "on_disk")


def test_persisted_partitions_are_loaded_where_they_are_and_keep_their_order(client):
    homes = [sorted(client.nthreads())[n] for n in (1, 0, 0, 1)]
    parts = [client.submit(list, [n], workers=homes[n], key=("part", n)) for n in range(4)]
    distributed.wait(parts)
    inputs = frames.aligned(db.Bag({part.key: part for part in parts}, "part", 4), {})
    blocks = Workers(client).load(lambda _, part: [list(part)], range(4), inputs=inputs)
    found = blocks.split(1).gather(lambda rows: (rows, distributed.get_worker().address))
    assert found == [([0], homes[0]), ([1, 2], homes[1]), ([3], homes[3])]


def test_a_cluster_of_our_own_keeps_no_weights_of_past_passes():
    def n_orders():
        gc.collect()
        return sum(type(found) is Pickled for found in gc.get_objects())

    with cluster.temporary({}, processes=False, n_workers=1, threads_per_worker=1) as client:
        blocks, before = Workers(client).load(lambda n: [n], [1]), n_orders()
        for _ in range(20):
            blocks.sum(np.multiply, np.ones(1000))
        assert n_orders() < before + 10


def test_warnings_and_errors_from_loading_reach_the_caller_in_its_spelling(client):
    def read(source):
        warnings.warn(f"Set {spelled('min_count', source)}.", ReadWarning, stacklevel=1)
        yield source

    def refuse(source):
        raise ValueError(f"Set {spelled('min_count', source)}.")

    for _ in range(2):
        with spelling_flags(), pytest.warns(ReadWarning) as caught:
            blocks = Workers(client).load(read, [1, 2])
        assert [str(note.message) for note in caught] == ["Set --min-count 1.", "Set --min-count 2."]
    with pytest.raises(ValueError, match="Set min_count=1"):
        blocks.gather(refuse)


def test_rows_on_disk_give_the_optimum_though_a_worker_is_lost(on_disk):
    matrix, labels = oracle.sample(n_rows=2000, n_inputs=100, n_classes=4, density=0.1)
    pids, files = on_disk.run(os.getpid), []

    def watch(stage):
        if "step 2:" in stage and not files:
            files.append(n_files(on_disk))
            os.kill(pids[min(pids)], signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    rows = da.from_array(matrix, chunks=(250, -1), asarray=False)
    model = MaxEntClassifier.wrapping(
        partitions.train(rows, labels, None, Settings(solver="lbfgs"), watch=watch)
    )
    assert files[0] > 0 and min(pids) not in on_disk.nthreads()
    assert oracle.objective(model, matrix, labels) == pytest.approx(oracle.optimum(matrix, labels), rel=1e-4)
