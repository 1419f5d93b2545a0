"""Fits beside other threads, across forks, and after the main thread has ended."""

import os
import subprocess
import sys
import threading

import pytest
import threadpoolctl

from maxent.runtime import blas
from maxent.runtime.threads import parallel_map, serial_blas, threads

START = """
import os, signal, threading, time
import numpy as np, threadpoolctl
from maxent import MaxEntClassifier

X = np.random.default_rng(0).normal(size=(300, 3))

def fit():
    return MaxEntClassifier("auto", n_jobs=2).fit(X, X[:, 0] + X[:, 1] ** 3 > 0).report_.converged
"""


def printed(script):
    result = subprocess.run(
        [sys.executable, "-c", START + script], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def blas_threads():
    return {info["num_threads"] for info in threadpoolctl.threadpool_info() if info["user_api"] == "blas"}


def test_blas_is_serial_until_the_last_of_two_fits_ends_and_is_then_restored():
    entered, first_ended, seen = threading.Event(), threading.Event(), []

    def second():
        with serial_blas:
            entered.set()
            first_ended.wait()
            seen.append(blas_threads())

    with serial_blas:  # loads every library
        pass
    with threadpoolctl.threadpool_limits(2, "blas"):
        with serial_blas:
            (thread := threading.Thread(target=second)).start()
            entered.wait()
        first_ended.set()
        thread.join()
        assert seen == [{1}] and blas_threads() == {2}


def test_a_blas_with_a_limit_for_each_thread_is_serial_on_the_helpers_too(monkeypatch):
    class Library(threading.local):
        num_threads = 4

        def set_num_threads(self, count):
            self.num_threads = count

    def count(_):
        both.wait()
        return library.num_threads

    library, both = Library(), threading.Barrier(2)
    monkeypatch.setattr(blas, "_libraries", lambda: ([], [library]))
    with threads(2):
        with serial_blas:
            assert parallel_map(count, [0, 1]) == [1, 1]
        assert parallel_map(count, [0, 1]) == [4, 4]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="fork")
def test_a_child_fits_whatever_another_thread_was_doing_at_the_fork():
    script = """
import numba
from numba.extending import overload
from maxent.core.problem import Point
from maxent.runtime.threads import serial_blas

def blas_threads():
    return [info["num_threads"] for info in threadpoolctl.threadpool_info()]

def fork_during(work):
    threading.Thread(target=work, daemon=True).start()
    inside.acquire()
    if not (child := os.fork()):
        signal.alarm(120)
        os._exit(not (fit() and numba.njit(lambda: 1)() and blas_threads() == before))
    print(os.waitpid(child, 0)[1])

def slow():
    pass

@overload(slow)
def compiling():
    inside.release()
    time.sleep(0.3)
    return lambda: None

class Stuck:
    def __getattr__(self, name):
        inside.release()
        threading.Event().wait()

def in_a_cached_property():
    point = Point.__new__(Point)
    point.__dict__.update(problem=Stuck())
    with serial_blas:
        point.residual

fit()
inside, before = threading.Semaphore(0), blas_threads()
fork_during(in_a_cached_property)
fork_during(numba.njit(lambda: slow()))
"""
    assert printed(script) == ["0", "0"]


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    script = """
def late():
    threading.main_thread().join()
    print(fit())

threading.Thread(target=late).start()
"""
    assert printed(script) == ["True"]
