"""Whatever state the compile cache is in, a kernel runs."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from maxent.kernels.jit import kernel, on_first_compile

@kernel
def double(x):
    return 2 * x

{before}
with on_first_compile(lambda: print("compiled", end=" ")):
    print(double(21))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "double.py").write_text(SCRIPT.format(before="exec(sys.argv[1])"))

    def run(before=""):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "double.py", before]
        return subprocess.check_output(command, env=environment, text=True).strip()

    return run


def test_a_damaged_cache_is_compiled_afresh_and_mended(run, tmp_path):
    assert run() == "compiled 42"
    for pattern, content in (("*.nbi", b""), ("*.nbc", b"\x80\x05 cut short")):
        [path] = tmp_path.rglob(pattern)
        path.write_bytes(content)
        assert run() == "compiled 42"
    assert run() == "42"


@pytest.mark.skipif(os.name == "nt", reason="resource limits")
def test_a_cache_that_cannot_be_written(run):
    assert run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == "compiled 42"
