"""The command as a process of its own: what it imports, pipes, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from maxent.cli import main

COMMAND = [sys.executable, "-m", "maxent"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")


@contextmanager
def started(*arguments, **options):
    """The running command, which is killed if the test fails or waits too long."""
    with subprocess.Popen([*COMMAND, *arguments], **options) as process:
        (watchdog := threading.Timer(60, process.kill)).start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_no_numerical_code_and_training_no_scikit_learn(tickets):
    assert "numpy" not in imported_by("train", "--help")
    assert {"numba", "sklearn", "matplotlib", "pandas"} & imported_by("train", tickets) == {"numba"}


@posix
def test_predict_answers_each_line_as_it_comes_and_ends_quietly_at_a_closed_pipe(ticket_model):
    with started("predict", ticket_model, "--json", **PIPES) as process:
        for text, label in [("where is my parcel", "shipping"), ("reset my password", "account")]:
            print(text, file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(f'{{"label": "{label}"')
        process.stdout.close()
        print("one more", file=process.stdin, flush=True)
        assert process.wait() == 141
        assert [line for line in process.stderr if not line.startswith("Compiling")] == []


@posix
def test_ctrl_c_while_training_leaves_the_old_model_and_the_cursor(tmp_path):
    import pty

    rng = np.random.default_rng(0)
    (tmp_path / "a").write_text(
        "".join(f"{'ab'[n % 2]} w{' w'.join(map(str, rng.integers(0, 900, 30)))}\n" for n in range(3000))
    )
    (tmp_path / "m").write_text("old")
    flags = ["--solver", "gis", "--prior-variance", "1e6", "--tol", "0", "--max-iter", "100000000", "-o", "m"]
    screen, terminal = pty.openpty()
    with started(
        *["train", "a", *flags],
        cwd=tmp_path,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm", "COLUMNS": "120"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"objective" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(screen)
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "m"]
    assert (tmp_path / "m").read_text() == "old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a POSIX shell and a full device")
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("<&-", "standard input: it is closed"),
        (">&-", "standard output: it is closed"),
        (">/dev/full", "standard output: No space left"),
        ("-o /dev/full", "/dev/full: No space left"),
    ],
)
def test_a_closed_stream_or_a_full_disk_gets_one_line(ticket_model, ending, message):
    command = f"{sys.executable} -m maxent predict {ticket_model} {ending}"
    run = subprocess.run(command, shell=True, input="my parcel\n", stderr=subprocess.PIPE, text=True)
    (line,) = [line for line in run.stderr.splitlines() if not line.startswith("Compiling")]
    assert (run.returncode, message in line) == (1, True), line


def test_a_quoted_pattern_reaches_the_command_on_windows(cli, monkeypatch, capsys):
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    Path("data/zone=north").mkdir(parents=True)
    Path("data/zone=north/a.csv").write_text("x,label\n1,a\n2,b\n")
    monkeypatch.setattr(sys, "argv", ["maxent", "train", "data/*/*.csv", "--json"])
    assert main() == 0
    assert '"zone"' in capsys.readouterr().out
