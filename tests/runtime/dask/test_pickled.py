"""How a worker keeps a block on disk."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from maxent.runtime.dask.pickled import Pickled


@pytest.mark.parametrize("size", [0, 10, 5000, 100_000])
def test_a_block_comes_back_from_disk_and_from_another_process(tmp_path, size):
    values = np.arange(size, dtype=float)
    arrays, words = (values, values[3:], values[::2]), pa.array(["é", None] * size, pa.string())
    stored = Pickled((arrays, words), str(tmp_path))
    for copy in (stored, pickle.loads(pickle.dumps(stored))):
        found_arrays, found_words = copy.open({})
        assert found_words.equals(words)
        for found, expected in zip(found_arrays, arrays, strict=True):
            assert_array_equal(found, expected)
            assert found.flags.writeable


def test_arrays_that_a_step_hands_on_are_written_once_and_removed_with_their_last_user(tmp_path):
    values, opened = np.arange(100_000.0), {}
    first = Pickled((values, pa.array(values + 1)), str(tmp_path))
    second = Pickled([*first.open(opened), "more"], str(tmp_path), opened)
    del first, opened
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 2.01 * values.nbytes
    assert_array_equal(second.open({})[:2], [values, values + 1])
    del second
    assert not list(tmp_path.iterdir())


def test_a_disk_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(OSError, match=r"missing .*Set TMPDIR"):
        Pickled(1, str(tmp_path / "missing"))
