import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from maxent.kernels.cells import cross_entropy, softmax
from maxent.runtime.threads import checkpoint, parallel_map, threads


@given(st.lists(st.lists(st.floats(-290, 290), min_size=1, max_size=20), min_size=1, max_size=6))
def test_softmax_over_groups_of_any_size_has_full_precision(groups):
    cells, ends = np.concatenate(groups), np.cumsum([0, *map(len, groups)])
    counts = np.arange(1.0, len(groups) + 1)
    log_partition = softmax(cells, ends, counts)
    assert_allclose(cells, np.concatenate([scipy.special.softmax(group) for group in groups]), rtol=1e-14)
    assert_allclose(log_partition, counts @ [scipy.special.logsumexp(group) for group in groups], atol=1e-11)
    assert_allclose(cross_entropy(cells, cells), scipy.special.entr(cells).sum(), rtol=1e-13)


def test_a_failure_stops_the_other_threads_and_reaches_the_caller():
    def work(item):
        if item:
            raise KeyboardInterrupt
        for _ in range(10_000):
            checkpoint()
            time.sleep(0.001)
        finished.append(item)

    finished = []
    with threads(2), pytest.raises(KeyboardInterrupt):
        parallel_map(work, [0, 1])
    assert not finished


def test_a_second_process_compiles_nothing():
    script = """
import scipy.sparse, maxent
from maxent.kernels.jit import on_first_compile
X = scipy.sparse.random_array((300, 300), density=0.02, format="csr")
with on_first_compile(lambda: print("compiling")):
    for solver in ("dual", "cd", "iis"):
        maxent.MaxEntClassifier(solver=solver).fit(X, [0, 1, 2] * 100).predict_proba(X)
print("done")
"""
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True, text=True) for _ in range(2)]
    assert runs[1].stdout == "done\n", runs[1].stderr
