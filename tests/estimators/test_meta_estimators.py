"""The classifier inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import maxent
from maxent import MaxEntClassifier

g = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "user_id": np.arange(300),
        "signal": g.normal(size=300),
        "noise": g.normal(size=300),
        "sex": g.choice(["f", "m"], 300),
    }
)
X = FRAME[["signal", "noise"]].to_numpy()
Y = (FRAME.signal + g.normal(0, 0.5, 300) > 0).to_numpy()


@pytest.mark.parametrize(
    "columns", [list(FRAME), ["user_id", "signal", "noise"], ["sex", "noise", "signal"], ["noise", "signal"]]
)
def test_a_selector_picks_the_column_that_matters(columns):
    selector = SelectFromModel(MaxEntClassifier()).fit(FRAME[columns], Y)
    assert selector.get_feature_names_out().tolist() == ["signal"]
    assert selector.estimator_.coef_.shape == (2, len(selector.estimator_.get_feature_names_out()))


@pytest.mark.parametrize(("labels", "C"), [(Y, 2), (Y + 2 * (X[:, 1] > 1), 1)])
def test_the_decision_function_is_scikit_learns(labels, C):
    theirs = LogisticRegression(C=C, tol=1e-12, solver="newton-cholesky")
    ours, expected = (
        cross_val_predict(m, X, labels, method="decision_function") for m in (MaxEntClassifier(), theirs)
    )
    assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_seeds_the_fit(make, tmp_path):
    first, second = (MaxEntClassifier("auto", random_state=make(0)).fit(X, Y) for _ in range(2))
    first.save(tmp_path / "m")
    assert_array_equal(clone(maxent.load(tmp_path / "m")).fit(X, Y).coef_, second.coef_)


def test_numpys_strings_pandas_nulls_and_a_lazy_frame():
    labels = np.where(Y, "yes", "no")
    model = MaxEntClassifier().fit(FRAME, labels.astype(np.dtypes.StringDType()))
    assert model.score(FRAME, labels.astype(np.dtypes.StringDType())) == np.mean(
        model.predict(FRAME) == labels
    )
    assert model.score(pl.from_pandas(FRAME).lazy(), labels) == model.score(FRAME, labels)
    named = MaxEntClassifier().fit([{"a": 1, "b": pd.NA}, {"c": 2}], [0, 1])
    assert named.get_feature_names_out().tolist() == ["a", "c"]


def test_a_loaded_model_keeps_its_roles(tmp_path):
    model = MaxEntClassifier(roles={"user_id": "number", "noise": "ignore"}).fit(FRAME, Y)
    model.save(tmp_path / "m")
    again = clone(maxent.load(tmp_path / "m")).fit(FRAME, Y)
    assert again.roles_ == {"user_id": "number", "signal": "number", "noise": "ignore", "sex": "category"}
    assert again.get_params() == model.get_params()


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_the_weights_cannot_be_changed_in_part(pairs):
    model = MaxEntClassifier(pairs=pairs).fit(scipy.sparse.csr_array(X), Y)
    for weights in (model.coef_, model.intercept_):
        with pytest.raises(ValueError, match="read-only"):
            weights[(0,) * weights.ndim] = 5
    with pytest.raises(AttributeError):
        model.coef_ = np.zeros((2, 2))
