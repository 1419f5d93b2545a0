import csv
import gc
import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from maxent.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets. A test that asks for it is skipped where there is none."""
    folder = Path(os.environ.get("MAXENT_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("MAXENT_DATA does not name a folder of data sets")
    return folder


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def lines(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out, newline="")))

    @property
    def error(self):
        """The one line that a failed command writes."""
        (line,) = [line for line in self.err.splitlines() if not line.startswith(("Compiling", "warning"))]
        assert (self.status != 0, self.out, line[:7]) == (True, "", "error: ")
        return line


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run the command in this process and in a folder of its own. Keywords are files to write first."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin="", **files):
        for name, content in files.items():
            Path(name.replace("_", ".")).write_bytes(content.encode())
        piped = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        capsys.readouterr()
        return Result(main(list(map(str, arguments))), *capsys.readouterr())

    thresholds = gc.get_threshold()
    yield run
    gc.set_threshold(*thresholds)
