import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from choice_oracle import choices
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import maxent
from maxent import ChoiceModel

CASE = choices()
WHERE = {"groups": CASE.groups, "offsets": CASE.offsets}
NAMES = list("abcde")
FORMS = {
    "array": lambda F: F,
    "fortran": np.asfortranarray,
    "sparse": scipy.sparse.coo_array,
    "dicts": lambda F: [{name: value for name, value in zip(NAMES, row, strict=True) if value} for row in F],
    "pandas": lambda F: pd.DataFrame(F, columns=NAMES),
    "polars": lambda F: pl.DataFrame(F, schema=NAMES),
}


@pytest.fixture(scope="module")
def best():
    return CASE.optimum().x


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_fits_predicts_and_reloads(form, best, tmp_path):
    ChoiceModel().fit(form(CASE.F), CASE.counts, **WHERE).save(tmp_path / "model.maxent")
    model = pickle.loads(pickle.dumps(maxent.load(tmp_path / "model.maxent")))
    assert_allclose(model.coef_, best, atol=1e-6)
    assert_allclose(model.predict_proba(form(CASE.F), **WHERE), np.exp(CASE.log_p(best)), atol=1e-6)
    assert_allclose(model.predict_log_proba(form(CASE.F), **WHERE), CASE.log_p(best), atol=1e-5)
    winners = pd.Series(CASE.log_p(best)).groupby(CASE.groups).idxmax()
    assert np.flatnonzero(model.predict(form(CASE.F), **WHERE)).tolist() == sorted(winners)


@pytest.mark.parametrize("variance", [np.inf, 0.5])
def test_the_summary(variance):
    summary = ChoiceModel(variance).fit(CASE.F, CASE.counts, **WHERE).summary()
    covariance, loss = np.linalg.inv(CASE.hessian(summary.weights, variance)), CASE.objective(summary.weights)
    assert_allclose(summary.standard_errors, np.sqrt(covariance.diagonal()), rtol=1e-6)
    assert (summary.aic, summary.bic) == approx((10 + 2 * loss, 5 * math.log(CASE.counts.sum()) + 2 * loss))
    assert f"Log-likelihood {-loss:.6f}, AIC" in str(summary)


def test_groups_are_any_hashable_values(best):
    for groups in (
        [f"g{group}" for group in CASE.groups],
        [divmod(group, 7) for group in CASE.groups.tolist()],
    ):
        model = ChoiceModel().fit(CASE.F, CASE.counts, groups=groups, offsets=CASE.offsets)
        assert_allclose(model.coef_, best, atol=1e-6)


def test_units_and_origins_change_nothing(best):
    units = np.array([3600, 1e-9, 1e9, 1, 1])
    model = ChoiceModel().fit(CASE.F * units + [1.7e9, 0, 0, 0, 0], CASE.counts, **WHERE)
    assert_allclose(model.coef_ * units, best, atol=1e-6)


@pytest.mark.parametrize("sparse", [False, True])
def test_weights_that_the_data_do_not_determine_are_marked(sparse):
    plain = ChoiceModel().fit(CASE.F, CASE.counts, **WHERE)
    F = np.c_[CASE.F, 2 * CASE.F[:, 0], 0.1 * CASE.groups, np.zeros((len(CASE.F), 30 * sparse))]
    model = ChoiceModel().fit(scipy.sparse.csr_array(F) if sparse else F, CASE.counts, **WHERE)
    assert model.summary().notes[:7] == ["not identified", "", "", "", "", "not identified", "not identified"]
    assert_allclose(model.standard_errors_[1:5], plain.standard_errors_[1:])
    assert (model.coef_[6], model.summary().aic) == (0, approx(plain.summary().aic))


def test_a_category_is_measured_from_its_first_level():
    model = ChoiceModel().fit({"mode": ["car", "bus", "air"]}, [60, 30, 10], groups=[0, 0, 0])
    assert model.feature_names_ == ["mode=air", "mode=bus", "mode=car"]
    assert_allclose(model.coef_, np.log([1, 3, 6]))
    assert_allclose(model.standard_errors_[1:], np.sqrt([1 / 10 + 1 / 30, 1 / 10 + 1 / 60]))
    assert (model.summary().notes[0], model.summary().n_parameters) == ("reference", 2)


def test_priors_and_bounds_by_name():
    model = ChoiceModel({"a": 0.2}, {"a": 1.0}, {"c": (2, None)}).fit(
        FORMS["pandas"](CASE.F), CASE.counts, **WHERE
    )
    bounds = [(2 if name == "c" else None, None) for name in NAMES]
    assert_allclose(model.coef_, CASE.optimum(np.r_[0.2, [np.inf] * 4], np.eye(5)[0], bounds).x, atol=1e-6)
    assert np.isnan(model.standard_errors_).tolist() == [name == "c" for name in NAMES]


@pytest.mark.parametrize("solver", ["auto", "iis"])
def test_penalties_count_against_a_candidate(solver):
    model = ChoiceModel(1.0, 0.5, (0, None), penalties=True, solver=solver).fit(CASE.F, CASE.counts, **WHERE)
    mirrored = CASE._replace(F=-CASE.F)
    assert_allclose(model.coef_, mirrored.optimum(1.0, 0.5, [(0, None)] * 5).x, atol=2e-3)
    assert_allclose(model.predict_log_proba(CASE.F, **WHERE), mirrored.log_p(model.coef_))


def test_the_callers_arrays_are_left_alone():
    F = CASE.F[np.argsort(CASE.groups)]
    before = F.copy()
    ChoiceModel(1.0).fit(F, CASE.counts, groups=np.sort(CASE.groups))
    assert F.flags.writeable
    assert_array_equal(F, before)


@pytest.mark.parametrize(
    ("options", "changes", "message"),
    [
        ({}, {"counts": [1, 0, -1, 1]}, "Row 2: its count is -1"),
        ({}, {"counts": [0, 0, 0, 0]}, "every count is 0"),
        ({}, {"counts": [1, 0]}, "4 rows, but counts"),
        ({}, {"groups": [0, 0, np.nan, 1]}, "Row 2: it has no group"),
        ({}, {"groups": [0, 1, 2, 3]}, "one candidate"),
        ({}, {"offsets": [-np.inf, 0, 0, 0]}, "Row 0: it was chosen"),
        ({}, {"offsets": [0, 0, -np.inf, -np.inf]}, "Row 2: every candidate"),
        ({}, {"F": [[1], [np.nan], [0], [1]]}, "Row 1: column 0 is NaN"),
        ({"prior_variance": -1}, {}, "positive"),
        ({"prior_variance": "auto"}, {}, "takes a number"),
        ({"prior_variance": [1, 2]}, {}, "each of the 1 features"),
        ({"prior_variance": {"cost": 1}}, {}, 'names "cost"'),
        ({"prior_mean": 2}, {}, "no effect without a prior_variance"),
        ({"bounds": (1, 0)}, {}, r"\(low, high\)"),
        ({"bounds": 0}, {}, r"\(low, high\)"),
        ({"solver": "dual"}, {}, "only classifiers"),
    ],
)
def test_bad_input_names_its_cause(options, changes, message):
    arguments = {"F": [[1], [0], [1], [0]], "counts": [1, 0, 0, 1], "groups": [0, 0, 1, 1]}
    with pytest.raises(ValueError, match=message):
        ChoiceModel(**options).fit(**arguments | changes)


def test_in_dicts_a_string_is_an_indicator_and_an_absent_key_is_zero():
    rows = [{"mode": mode, "price": price} for price in (10, 12) for mode in "12"]
    rows[-1]["price"] = 13
    model = ChoiceModel().fit(rows, [30, 10, 60, 10], groups=[0, 0, 1, 1])
    new = [{"mode": "1"}, {"mode": "2", "price": 1}]
    assert_allclose(model.predict_proba(new, groups=[0, 0]), [6 / 7, 1 / 7])
