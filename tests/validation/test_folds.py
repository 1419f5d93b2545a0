import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from maxent.batch import Batch
from maxent.runtime.blocks import LocalBlocks
from maxent.validation.folds import Rows, deal
from maxent.validation.keys import identify, name_keys


def held(matrix, labels, weights=None, names=None, seed=0, cuts=(), text=False):
    """Rows × folds: the share of each row that each fold holds out."""
    weights = np.ones(len(labels)) if weights is None else weights
    parts = np.split(np.arange(len(labels)), cuts)
    batches = [Batch(matrix[part], labels[part], weights[part]) for part in parts]
    found = identify(LocalBlocks(batches), names or map(str, range(matrix.shape[1]))).items
    rows = [
        Rows(*keys, np.full(len(batch), text, np.uint64), name_keys(map(str, batch.targets)), batch.weights)
        for keys, batch in zip(found, batches, strict=True)
    ]
    return np.concatenate([shares.held for shares in deal(LocalBlocks(rows), seed).shares.items])


@pytest.fixture
def g():
    return np.random.default_rng(0)


@pytest.mark.parametrize("most_dealt", [10**6, 40])
def test_a_fold_follows_from_the_row_and_the_seed(g, monkeypatch, most_dealt):
    monkeypatch.setattr("maxent.validation.folds._MOST_DEALT", most_dealt)
    x, y = g.normal(size=(200, 4)) * (g.random((200, 4)) < 0.6) * 1e-30, g.integers(3, size=200)
    rows, columns, folds = g.permutation(200), [2, 0, 3, 1], held(x, y)
    assert_allclose(folds.sum(axis=1), 1)
    assert folds.sum(axis=0).min() > 20
    moved = scipy.sparse.csr_array(x[rows][:, columns])
    assert_array_equal(held(moved, y[rows], names=list("2031"), cuts=[0, 7, 150]), folds[rows])
    assert (held(x, y, seed=1) != folds).any(axis=1).mean() > 0.6


def edited(g):
    """Three forms of each of 300 rows of about twelve words, each with a few words added."""
    return (np.repeat(g.random((300, 2000)) < 0.006, 3, axis=0) | (g.random((900, 2000)) < 0.0005)) * 1.0


def test_edited_texts_share_a_fold_however_they_arrive(g):
    x, y, rows, columns = edited(g), g.integers(2, size=900), g.permutation(900), g.permutation(2000)
    folds = held(x, y, text=True)
    assert (folds == np.repeat(folds[::3], 3, axis=0)).all(axis=1).mean() > 0.98
    moved, names = scipy.sparse.csr_array(x[rows][:, columns]), list(map(str, columns))
    assert_array_equal(held(moved, y[rows], names=names, cuts=[0, 7, 500], text=True), folds[rows])


def test_a_chain_of_edits_does_not_fill_one_fold(g):
    chain = sum(np.eye(600, 2000, k) for k in range(12))
    folds = held(np.vstack([edited(g), chain]), g.integers(2, size=1500), text=True)
    assert folds[900:].mean(axis=0).max() < 0.3


@pytest.mark.parametrize(("n_stock", "n_classes"), [(500, 150), (10_000, 2)])
def test_edited_draws_are_spread_even_in_tiny_classes_or_if_few_repeat(g, n_stock, n_classes):
    shares = g.gamma(0.1 if n_classes == 2 else 1.0, size=n_stock)
    codes = np.unique(g.choice(n_stock, 300, p=shares / shares.sum()), return_inverse=True)[1]
    x = (g.random((300, 2000)) < 0.006)[codes] | (g.random((300, 2000)) < 0.002)
    folds = held(x * 1.0, g.integers(n_classes, size=300)[codes], text=True).argmax(axis=1)
    twins = np.triu(codes[:, None] == codes, 1)
    assert (folds[:, None] == folds)[twins].mean() < 0.5


@pytest.mark.parametrize("n_rows", [6, 30, 300])
def test_short_rows_joined_to_themselves_are_copies(g, n_rows):
    x = np.tile(np.eye(n_rows), (2, 3))
    assert set(held(x, np.arange(2 * n_rows) % 2).ravel()) == {0, 1}


def test_rounding_in_a_filled_in_mean_moves_no_row(g):
    x, y = g.normal(size=(50, 2)), g.integers(2, size=50)
    assert_array_equal(held(np.where(x > 1, 1e-17, x), y), held(np.where(x > 1, -3e-17, x), y))


def test_each_class_is_spread_evenly(g):
    y = np.repeat(np.arange(5), [2, 3, 5, 11, 29])
    counts = np.eye(5)[y].T @ held(g.normal(size=(50, 3)), y)
    assert (np.ptp(counts, axis=1) <= 1).all()


@pytest.mark.parametrize("times", [2, 3, 50])
def test_copies_share_a_fold_whatever_their_labels(g, times):
    x = np.repeat(g.random((100, 500)) < 0.04, times, axis=0).astype(float)
    folds = held(x, g.integers(2, size=len(x))).reshape(100, times, 5)
    assert (folds == folds[:, :1]).all()
    assert set(folds.ravel()) == {0, 1}


@pytest.mark.parametrize(("levels", "columns"), [(5, 1), (500, 1), (5, 10), (100, 3)])
def test_repeats_of_a_level_are_spread_even_if_other_columns_restate_it(g, levels, columns):
    codes = g.integers(levels, size=5000)
    assert held(np.tile(np.eye(levels)[codes], columns), codes % 2).max(axis=1).mean() < 0.45


@pytest.mark.parametrize("levels", [2, 1000])
def test_a_weight_is_so_many_rows(g, levels):
    x, y, times = g.integers(levels, size=(90, 3)) + 1.0, g.integers(2, size=90), g.integers(4, size=90)
    repeated = held(np.repeat(x, times, axis=0), np.repeat(y, times))
    assert_array_equal(np.repeat(held(x, y, times.astype(float)), times, axis=0), repeated)


@pytest.mark.parametrize("weight", [0.01, 1234.5, 1000, 1e30])
def test_a_heavy_row_that_chance_would_not_repeat_stays_whole(g, weight):
    folds = held(g.normal(size=(100, 10)), g.integers(2, size=100), np.full(100, weight))
    assert set(folds.ravel()) == {0, 1}


@pytest.mark.parametrize("n_draws", [2500, 5000])
def test_rows_drawn_from_a_stock_are_spread_unless_they_balance_the_classes(g, n_draws):
    stock, labels = (g.random((400, 500)) < 0.04) * 1.0, np.arange(400) >= 300
    drawn, balanced = g.integers(400, size=n_draws), np.r_[:300, g.integers(300, 330, size=300)]
    often = np.bincount(drawn)[drawn] >= 5
    assert (held(stock[drawn], labels[drawn])[often].max(axis=1) < 1).mean() > 0.95
    assert set(held(stock[balanced], labels[balanced]).ravel()) == {0, 1}


@pytest.mark.parametrize("most", [2, 3, 5, 10])
def test_a_few_copies_of_each_row_or_uneven_weights_are_not_draws(g, most):
    x, y, times = (g.random((300, 500)) < 0.04) * 1.0, g.integers(2, size=300), g.integers(most, size=300) + 1
    assert set(held(np.repeat(x, times, axis=0), np.repeat(y, times)).ravel()) == {0, 1}
    assert set(held(x, y, g.integers(1, 200, size=300) * 1.0).ravel()) == {0, 1}
