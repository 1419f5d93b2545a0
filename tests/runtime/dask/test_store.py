"""How a worker keeps blocks, and how partitions are shared out."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from maxent.runtime.dask.blocks import shares
from maxent.runtime.dask.store import Desk, Scratch, in_memory


def on_disk(folder):
    return Desk(Scratch(str(folder), has_room=lambda _: False))


@pytest.mark.parametrize("size", [10, 5000, 100_000])
def test_a_block_comes_back_from_disk_and_from_another_process(tmp_path, size):
    values = np.arange(size, dtype=float)
    packed = on_disk(tmp_path).pack({"rows": (values, values[3:], values[::2]), "names": ["é"]})
    assert in_memory(packed.regions()) == 0
    for copy in (packed, pickle.loads(pickle.dumps(packed))):
        block = Desk().open(copy)
        assert block["names"] == ["é"]
        for found, expected in zip(block["rows"], (values, values[3:], values[::2]), strict=True):
            assert_array_equal(found, expected)
            assert found.flags.writeable


def test_arrays_that_a_step_hands_on_are_written_once_and_removed_with_their_last_user(tmp_path):
    values = np.arange(100_000.0)
    first, desk = on_disk(tmp_path).pack(values), on_disk(tmp_path)
    second = desk.pack([desk.open(first)[10:], "more"])
    del first, desk
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 1.01 * values.nbytes
    assert_array_equal(Desk().open(second)[0], values[10:])
    del second
    assert not list(tmp_path.iterdir())


@given(st.lists(st.integers(1, 100), min_size=1, max_size=30), st.integers(1, 6))
def test_shares_are_runs_of_about_equal_size(sizes, n_workers):
    given_out = shares(sizes, [()] * len(sizes), n_workers)
    assert [number for share in given_out for number in share] == list(range(len(sizes)))
    assert max(sum(sizes[n] for n in share) for share in given_out) <= sum(sizes) / n_workers + max(sizes)


def test_partitions_stay_where_they_are_unless_a_worker_has_too_many():
    assert shares([1] * 4, [[1], [0], [1], [0]], 2) == [[1, 3], [0, 2]]
    assert shares([1] * 4, [[1]] * 4, 2) == [[2, 3], [0, 1]]
