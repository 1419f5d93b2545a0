"""Memory and cores are counted as this process may use them."""

import math
import platform
import subprocess
import sys

import pytest

from maxent.runtime import cgroups
from maxent.runtime.memory import require_memory
from maxent.runtime.threads import thread_count

MB = 10**6
VERSION_1 = {
    "cgroup": "4:memory:/pod/job\n2:cpu,cpuacct:/pod/job\n0::/\n",
    "mountinfo": "1 0 0:1 / {0}/memory rw - cgroup cgroup rw,memory\n"
    "2 0 0:2 / {0}/cpu rw shared:5 - cgroup cgroup rw,cpu,cpuacct\n",
    "memory/pod/job/memory.limit_in_bytes": 2**63 - 4096,
    "memory/pod/job/memory.usage_in_bytes": 100 * MB,
    "memory/pod/memory.limit_in_bytes": 900 * MB,
    "memory/pod/memory.usage_in_bytes": 700 * MB,
    "memory/pod/memory.stat": f"inactive_file 0\ntotal_inactive_file {100 * MB}\n",
    "cpu/pod/job/cpu.cfs_quota_us": -1,
    "cpu/pod/job/cpu.cfs_period_us": 100_000,
    "cpu/pod/cpu.cfs_quota_us": 50_000,
    "cpu/pod/cpu.cfs_period_us": 100_000,
}
VERSION_2 = {
    "cgroup": "0::/pod/job\n",
    "mountinfo": "1 0 0:1 / / rw - ext4 /dev/a rw\n2 0 0:2 / {0}/all rw - cgroup2 cgroup2 rw\n",
    "all/pod/job/memory.max": "max",
    "all/pod/job/memory.current": 100 * MB,
    "all/pod/job/cpu.max": "max 100000",
    "all/pod/memory.max": 900 * MB,
    "all/pod/memory.current": 700 * MB,
    "all/pod/memory.stat": f"anon {600 * MB}\nactive_file {40 * MB}\ninactive_file {60 * MB}\n",
    "all/pod/cpu.max": "50000 100000",
}
CONTAINER = VERSION_2 | {"mountinfo": "2 0 0:2 /pod {0}/all/pod rw - cgroup2 cgroup2 rw\n"}


@pytest.fixture
def process(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    cgroups.cpu_quota.cache_clear()
    yield tmp_path
    cgroups.cpu_quota.cache_clear()


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2, CONTAINER], ids=["v1", "v2", "container"])
def test_the_limits_of_a_group_above_this_one_hold(process, files):
    for name, content in files.items():
        (process / name).parent.mkdir(parents=True, exist_ok=True)
        (process / name).write_text(str(content).format(process))
    assert thread_count() == 1
    require_memory(290 * MB, "This", "")
    with pytest.raises(ValueError, match="needs about 310 MB of memory, and 300 MB is available"):
        require_memory(310 * MB, "This", "")


def test_a_system_without_groups_has_no_limits(process):
    assert cgroups.cpu_quota() == cgroups.free_memory() == math.inf


@pytest.mark.skipif(sys.platform != "linux", reason="resource limits")
def test_a_fit_that_ulimit_would_stop_halfway_is_refused():
    script = """
import resource, numpy as np, psutil, scipy.sparse
from maxent import MaxEntClassifier

X, y = scipy.sparse.eye_array(5000, format="csr"), np.arange(5000) % 1000
model = MaxEntClassifier(solver="lbfgs", n_jobs=1)
model.fit(X[:50, :50], y[:50] % 9)
limit = psutil.Process().memory_info().vms + 600 * 10**6
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
model.fit(X, y)
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ValueError: Fitting 5,001,000 weights by lbfgs needs about 1.1 GB" in error


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="its allocator")
def test_memory_that_an_earlier_fit_freed_is_not_counted_as_taken():
    script = """
from maxent.runtime.memory import Budget, bytes_in_use, keeping_to, require_memory

with keeping_to(Budget(bytes_in_use() + 150 * 10**6, 0)):
    tables = [bytearray(100_000) for _ in range(1000)]
    del tables[:-1]
    require_memory(100 * 10**6, "The next", "")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
