"""A design that lists no cells is fitted by the one driver: here, a linear chain summed by brute force."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
import scipy.optimize
from scipy.special import logsumexp, softmax

from maxent.core.design import Design, Moments
from maxent.core.prior import Prior
from maxent.core.problem import Problem
from maxent.solvers import newton, solve

N_WORDS, N_TAGS = 4, 3
SIZE = (N_WORDS + N_TAGS) * N_TAGS
random = np.random.default_rng(0)
SENTENCES = [random.integers(N_WORDS, size=length) for length in random.integers(1, 5, size=25)]
TAGS = [(words + (random.random(len(words)) < 0.3)) % N_TAGS for words in SENTENCES]


def counts(words, tags):
    table = np.zeros((N_WORDS + N_TAGS, N_TAGS))
    np.add.at(table, (words, list(tags)), 1)
    for before, after in pairwise(tags):
        table[N_WORDS + before, after] += 1
    return table.ravel()


class Chain(Design):
    size, work = SIZE, 10**6

    def __init__(self):
        self.paths = [
            np.array([counts(words, tags) for tags in product(range(N_TAGS), repeat=len(words))])
            for words in SENTENCES
        ]

    def moments(self, weights):
        fitted = [(f, softmax(f @ weights)) for f in self.paths]
        log_partition = sum(logsumexp(f @ weights) for f in self.paths)
        return Moments(fitted, sum(p @ f for f, p in fitted), log_partition, 0.0)

    def diagonal(self, fitted):
        return sum(p @ (f - p @ f) ** 2 for f, p in fitted)

    def hessian_product(self, fitted, direction):
        return sum((p * ((f - p @ f) @ direction)) @ f for f, p in fitted)

    def steepest_fall(self, fitted, direction):
        return max(((p @ f - f) @ direction).max() for f, p in fitted)

    def feature_total_range(self):
        totals = np.concatenate([f.sum(axis=1) for f in self.paths])
        return totals.min(), totals.max()

    def first_negative(self):
        return None


def by_the_forward_algorithm(weights):
    emissions, transitions = np.split(weights.reshape(-1, N_TAGS), [N_WORDS])
    objective = weights @ weights / 2
    for words, tags in zip(SENTENCES, TAGS, strict=True):
        forward = emissions[words[0]]
        for word in words[1:]:
            forward = logsumexp(forward[:, None] + transitions, axis=0) + emissions[word]
        objective += (
            logsumexp(forward) - emissions[words, tags].sum() - transitions[tags[:-1], tags[1:]].sum()
        )
    return objective


@pytest.fixture(scope="module")
def problem():
    return Problem(Chain(), sum(map(counts, SENTENCES, TAGS)), Prior(SIZE, 1.0))


@pytest.fixture(scope="module")
def least():
    return scipy.optimize.minimize(by_the_forward_algorithm, np.zeros(SIZE), method="L-BFGS-B").fun


@pytest.mark.parametrize("solver", ["auto", "lbfgs", "newton", "gis"])
def test_a_chain_is_fitted_to_a_proven_optimum(problem, least, solver):
    point, report = solve(problem, solver)
    assert (report.converged, report.proven) == (True, True)
    assert by_the_forward_algorithm(point.weights) == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize("exact", [False, True])
def test_a_chain_takes_an_l1_term(problem, exact, monkeypatch):
    monkeypatch.setattr(newton, "factorises", lambda _: exact)
    point, report = solve(replace(problem, prior=Prior(SIZE, 1.0, l1=1.0)), tol=1e-9)
    slopes, used = scipy.optimize.approx_fprime(point.weights, by_the_forward_algorithm), point.weights != 0
    assert (report.converged, report.proven, used.all()) == (True, True, False)
    assert slopes[used] == pytest.approx(-np.sign(point.weights[used]), abs=1e-3)
    assert np.abs(slopes[~used]).max() < 1


@pytest.mark.parametrize("solver", ["iis", "cd", "dual"])
def test_a_solver_that_needs_more_refuses_a_chain(problem, solver):
    with pytest.raises(ValueError, match='Use solver="auto"'):
        solve(problem, solver)
