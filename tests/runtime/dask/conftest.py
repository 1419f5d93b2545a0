import re

import pytest

pytest.importorskip("distributed")

from maxent.runtime.dask import cluster


@pytest.fixture(scope="session")
def two_workers():
    """A real scheduler on loopback, with two worker processes and Dask's own memory and stealing policies."""
    import dask

    usual = {name: dask.config.get(name) for name in cluster._SETTINGS if not re.search("http|environ", name)}
    with cluster.temporary(usual, n_workers=2, threads_per_worker=1, memory_limit="2GB") as client:
        yield client


@pytest.fixture
def client(two_workers):
    two_workers.wait_for_workers(2, timeout=60)
    with two_workers.as_current():
        yield two_workers
