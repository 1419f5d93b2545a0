import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import sample
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from maxent import MaxEntClassifier


@parametrize_with_checks([MaxEntClassifier(), MaxEntClassifier(pairs="observed", multiclass="ovr")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_grid_search_clone_and_pickle():
    X, y = sample()
    grid = {"maxentclassifier__prior_variance": [1e-6, 3.0]}
    search = GridSearchCV(make_pipeline(MaxAbsScaler(), MaxEntClassifier()), grid, cv=3).fit(X, y)
    best = search.best_estimator_
    assert best[-1].prior_variance == 3.0
    assert_array_equal(pickle.loads(pickle.dumps(best)).predict_proba(X), best.predict_proba(X))
    assert_array_equal(clone(best).fit(X, y).predict_proba(X), best.predict_proba(X))


@pytest.mark.parametrize(("n_classes", "C"), [(2, 6.0), (4, 3.0)])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_the_variance_is_scikit_learns_c_or_half_of_it(n_classes, C, class_weight):
    X, y = sample(n_classes=n_classes)
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    theirs = LogisticRegression(C=C, class_weight=class_weight, solver="newton-cholesky", tol=1e-12).fit(
        X, y, weights
    )
    ours = MaxEntClassifier(3.0, class_weight=class_weight).fit(X, y, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


def test_one_vs_rest_is_a_two_class_model_for_each_label():
    X, y = sample(n_classes=4)
    theirs = OneVsRestClassifier(LogisticRegression(C=6.0, solver="newton-cholesky", tol=1e-12)).fit(X, y)
    ours = MaxEntClassifier(3.0, multiclass="ovr").fit(X, y)
    assert_allclose(ours.coef_, [model.coef_[0] for model in theirs.estimators_], atol=1e-7)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    assert ours.report_.converged
