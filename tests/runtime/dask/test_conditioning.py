"""Nearly dependent columns in partitions."""

import dask.array as da
import numpy as np
import oracle
import pytest
import scipy.sparse

from maxent import MaxEntClassifier


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_a_small_difference_of_large_columns_is_found_on_workers(client, store):
    random = np.random.default_rng(0)
    net, fee, level = (
        np.exp(random.normal(size=600)),
        random.uniform(0, 10, 600),
        random.integers(12, size=600),
    )
    X, y = np.c_[1e9 * net, 1e9 * net + fee, np.eye(12)[level]], fee - 5 + random.logistic(size=600) > 0
    cuts = (250, 0, 350)
    rows = da.from_array(store(X), chunks=(cuts, 14), asarray=False)
    model = MaxEntClassifier(np.inf).fit(rows, da.from_array(y, chunks=(cuts,)))
    least = oracle.optimum(np.c_[net, fee, X[:, 3:]], y, np.inf)
    assert oracle.objective(model, X, y, np.inf) == pytest.approx(least, rel=1e-4)
    assert np.abs(model.coef_[:, 2:].sum(axis=1)).max() < 1e-6
