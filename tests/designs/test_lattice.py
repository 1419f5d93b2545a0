"""Sums and maxima over tag sequences, against a list of every one."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from maxent.designs.lattice import Lattice, best_paths


def listed(scores, transitions):
    paths = np.array(list(product(range(len(transitions)), repeat=len(scores))), int)
    return paths, scores[np.arange(len(scores)), paths].sum(1) + transitions[paths[:, :-1], paths[:, 1:]].sum(
        1
    )


def drawn(n_tags, size):
    random, ends = np.random.default_rng(n_tags), np.array([0, 0, 1, 4, 4, 6, 10, 10])
    return random.normal(size=(10, n_tags)) * size, random.normal(size=(n_tags, n_tags)) * min(size, 30), ends


@pytest.mark.parametrize("size", [1, 30, 1e4])
@pytest.mark.parametrize("n_tags", [1, 2, 3, 8, 11])
def test_the_sums_and_the_best_path_are_those_of_all_the_paths(n_tags, size):
    scores, transitions, ends = drawn(n_tags, size)
    lattice, (tags, totals) = Lattice(scores, transitions, ends), best_paths(scores, transitions, ends)
    moves = np.zeros((n_tags, n_tags))
    for i, (first, stop) in enumerate(pairwise(ends)):
        paths, values = listed(scores[first:stop], transitions)
        p = softmax(values)
        assert lattice.log_partitions[i] == pytest.approx(logsumexp(values), rel=1e-13, abs=1e-13)
        assert_allclose(lattice.marginals[first:stop], np.tensordot(p, np.eye(n_tags)[paths], 1), atol=1e-11)
        assert totals[i] == pytest.approx(values.max())
        assert tags[first:stop].tolist() == paths[values.argmax()].tolist()
        np.add.at(moves, (paths[:, :-1], paths[:, 1:]), (i + 1) * p[:, None])
    assert_allclose(lattice.moves(np.repeat(np.arange(1.0, len(ends)), np.diff(ends))), moves, atol=1e-10)


@pytest.mark.parametrize("n_tags", [2, 3, 11])
def test_the_slopes_are_the_differences_of_nearby_lattices(n_tags):
    (scores, transitions, ends), counts = drawn(n_tags, 1), np.full(10, 2.0)
    way = np.cos(7 * scores), np.cos(7 * transitions)
    above, below = (Lattice(scores + h * way[0], transitions + h * way[1], ends) for h in (1e-5, -1e-5))
    marginals, moves = Lattice(scores, transitions, ends).slopes(*way, counts)
    assert_allclose(marginals, (above.marginals - below.marginals) / 2e-5, atol=1e-8)
    assert_allclose(moves, (above.moves(counts) - below.moves(counts)) / 2e-5, atol=1e-8)


def test_a_long_sentence_neither_overflows_nor_drifts():
    """With no transitions, its tokens are independent."""
    scores = np.random.default_rng(0).normal(size=(100_000, 5)) * 20
    lattice = Lattice(scores, np.zeros((5, 5)), np.array([0, len(scores)]))
    assert lattice.log_partitions[0] == pytest.approx(logsumexp(scores, axis=1).sum(), rel=1e-12)
    assert_allclose(lattice.marginals, softmax(scores, axis=1), atol=1e-10)


def test_a_path_avoids_what_is_forbidden():
    scores, transitions = np.array([[0.0, 5], [5, 0]]), np.array([[0, 0], [-np.inf, -6]])
    assert best_paths(scores, transitions, np.array([0, 2]))[0].tolist() == [0, 0]
