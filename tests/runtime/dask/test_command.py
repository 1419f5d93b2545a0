"""`maxent train` on many files, against the same rows in one file."""

import gzip
import json
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import maxent
from benchmarks.partitions import peak_memory
from maxent.cli import main
from maxent.runtime.dask import cluster

HEADER = "label,size,colour,note\n"


def table_lines(n_rows=400):
    random = np.random.default_rng(0)
    labels = np.sort(random.choice(["007", "7", "NA"], n_rows))
    return [
        f"{label},{random.normal(len(label)):.3f},{random.choice(['red', 'blue'])},"
        f"it was w{random.choice([label, 'x'])} and v{random.integers(40)} u{random.integers(40)}\n"
        for label in labels
    ]


def write(folder, texts, suffix="csv.gz"):
    (folder / "parts").mkdir()
    for number, text in enumerate(texts):
        data = text.encode()
        (folder / "parts" / f"{number}.{suffix}").write_bytes(gzip.compress(data) if "gz" in suffix else data)
    return folder / "parts" / f"*.{suffix}"


@pytest.fixture
def train(capsys):
    def run(data, *options, status=0):
        assert main(["train", str(data), "--prior-variance", "1", "--json", *map(str, options)]) == status
        printed = capsys.readouterr()
        return printed.err if status else {**json.loads(printed.out), "warnings": printed.err}

    return run


@pytest.fixture
def address(client):
    return "--scheduler", client.scheduler.address


def test_files_give_the_model_of_their_rows(train, address, tmp_path):
    lines = table_lines()
    swapped = ["{1},{0},{2},{3}".format(*line.split(",")) for line in [HEADER, *lines[300:]]]
    texts = ["", HEADER + "".join(lines[:100]), HEADER, HEADER + "".join(lines[100:300]) + ",1,red,a\n"]
    pattern = write(tmp_path, [*texts, "".join(swapped)])
    (tmp_path / "whole.csv").write_text(HEADER + "".join(lines))
    options = "--counts", "-", "--class-weight", "balanced"
    spread = train(pattern, *address, *options, "-o", tmp_path / "model")
    whole = train(tmp_path / "whole.csv", *options, "--tol", "1e-9")

    assert (spread["rows"], spread["unlabelled_rows"], spread["labels"]) == (400, 1, ["007", "7", "NA"])
    assert spread["report"]["objective"] == pytest.approx(whole["report"]["objective"], rel=1e-4)
    assert spread["counts"]["input"] == whole["counts"]["input"]
    assert_allclose(spread["counts"]["observed"], whole["counts"]["observed"])
    assert_allclose(spread["counts"]["expected"], whole["counts"]["expected"], atol=0.1)
    assert spread["held_out"] == pytest.approx(whole["held_out"], abs=0.01)

    without_dask = "import sys; sys.modules['dask'] = sys.modules['distributed'] = None; import maxent.cli"
    command = [sys.executable, "-c", f"{without_dask}; sys.exit(maxent.cli.main())", "predict"]
    answers = subprocess.check_output([*command, tmp_path / "model", tmp_path / "whole.csv"], text=True)
    assert len(answers.splitlines()) == 401


def test_libsvm_labels_are_numbers_across_files(train, address, tmp_path):
    pattern = write(tmp_path, ["0 1:1\n0 2:1\n", "+1 2:1 3:1\n", "1.0 3:2\n"], "svm")
    summary = train(pattern, *address, "--no-score")
    assert (len(summary["labels"]), summary["inputs"]) == (2, 3)


def test_a_column_that_only_later_files_have_is_reported(train, address, tmp_path):
    pattern = write(tmp_path, ["label,x\na,1\nb,2\n", "label,x,z\na,2,5\nb,3,6\n"], "csv")
    assert '1.csv: left out "z"' in train(pattern, *address, "--no-score")["warnings"]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("7,big,red,it was so\n", '1.csv.gz, line 53: column "size" holds numbers'),
        ("7,1.5,red,it,was,so\n", "1.csv.gz, line 53: "),
    ],
)
def test_a_bad_row_names_its_file_and_line(train, address, tmp_path, bad, message):
    lines = table_lines()
    pattern = write(tmp_path, [HEADER + "".join(lines[:350]), HEADER + "\n" + "".join(lines[350:]) + bad])
    assert message in train(pattern, *address, status=1)


def test_an_unreachable_scheduler(train, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        closed = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
    message = train(write(tmp_path, [HEADER]), "--scheduler", closed, status=1)
    assert (
        message.startswith(f"error: Cannot reach a Dask scheduler at {closed}") and message.count("\n") == 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--memory-limit", "2"], "a size with a unit"),
        (["--memory-limit", "50MB"], "at least 800MB"),
        (["--l1", "1", "--memory-limit", "1GB"], "Set --l1 0"),
        (["-o", "parts/0.csv.gz"], "also an input"),
    ],
)
def test_options_that_cannot_be_honoured(train, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in train(write(tmp_path, [HEADER]), *options, status=1)


def test_a_scheduler_takes_no_memory_limit(train, address, tmp_path):
    assert "own memory limits" in train(
        write(tmp_path, [HEADER]), *address, "--memory-limit", "2GB", status=1
    )


def test_a_pattern_that_matches_nothing(train, tmp_path):
    assert "no file matches" in train(tmp_path / "*.csv", status=1)


def started(tmp_path):
    """The command in its own process, with a scratch folder that it must leave empty."""
    lines = table_lines()
    pattern = write(tmp_path, [HEADER + "".join(lines[:200]), HEADER + "".join(lines[200:])])
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "maxent", "train", pattern, "--memory-limit", "800MB", "--no-score"]
    process = psutil.Popen(
        [*command, "--prior-variance", "1", "-o", tmp_path / "model"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    )
    return process, scratch


def test_a_memory_limit_starts_a_cluster_on_loopback_and_removes_it(tmp_path):
    process, scratch = started(tmp_path)
    hosts, seen = set(), set()
    while process.poll() is None:
        try:
            for member in (process, *process.children(recursive=True)):
                hosts |= {c.laddr.ip for c in member.net_connections() if c.status == psutil.CONN_LISTEN}
        except psutil.Error:
            continue
        seen |= set(scratch.iterdir())
        time.sleep(0.1)
    assert process.wait() == 0 and b"rror" not in process.communicate()[1]
    assert hosts == {"127.0.0.1"} and seen and not list(scratch.iterdir())
    assert maxent.load(tmp_path / "model").report_.converged


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_an_interrupt_leaves_no_worker_and_no_file(tmp_path):
    process, scratch = started(tmp_path)
    while process.poll() is None and not list(scratch.glob("*/*/worker-*")):
        time.sleep(0.05)
    workers = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=30)[1] == b"" and process.wait() == 130
    assert not psutil.wait_procs(workers, timeout=10)[1]
    assert not list(scratch.iterdir()) and not (tmp_path / "model").exists()


def test_weights_too_many_for_the_limit_are_refused_before_it_is_passed(tmp_path):
    lines = [f"w{n} w{(n + 1) % 2000} c{n % 1000}\n" for n in range(2000)]
    pattern = write(tmp_path, ["".join(lines[:1000]), "".join(lines[1000:])], "events")
    options = "--memory-limit 800MB --label-position last --prior-variance 1 --no-score"
    process = psutil.Popen(
        [sys.executable, "-m", "maxent", "train", pattern, *options.split()], stderr=subprocess.PIPE
    )
    assert peak_memory(process) < 800e6
    assert b"of memory, and --memory-limit leaves" in process.communicate()[1]


def test_scores_and_counts_for_many_classes_stay_within_the_limit(tmp_path):
    lines = [f"w{n % 7} v{n % 30} c{n % 1000}\n" for n in range(60_000)]
    options = "--memory-limit 800MB --label-position last --prior-variance 1 --counts - --tol 0.5 --jobs 1"
    pattern = write(tmp_path, ["".join(lines)], "events")
    process = psutil.Popen(
        [sys.executable, "-m", "maxent", "train", pattern, *options.split()], stdout=subprocess.DEVNULL
    )
    assert peak_memory(process) < 800e6 and process.wait() == 0
