import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import dense, objective, optimum, sample
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler

from maxent import MaxEntClassifier

X, y = sample(n_rows=400, n_inputs=60, density=0.05)
NAMES = [f"x{j:02}" for j in range(60)]


def with_repeated_entries(matrix):
    halves = np.repeat(matrix.data / 2, 2), np.repeat(matrix.indices, 2), 2 * matrix.indptr
    return scipy.sparse.csr_array(halves, shape=matrix.shape)


def read_only(array):
    array.flags.writeable = False
    return array


FORMS = {
    "array": dense,
    "Fortran order": lambda m: np.asfortranarray(dense(m)),
    "strided": lambda m: dense(m).repeat(2, axis=1)[:, ::2],
    "read-only": lambda m: read_only(dense(m)),
    "float32": lambda m: m.astype(np.float32),
    "lists": lambda m: dense(m).tolist(),
    "CSC": scipy.sparse.csc_matrix,
    "repeated entries": with_repeated_entries,
    "pandas": lambda m: pd.DataFrame(dense(m), columns=NAMES),
    "Polars": lambda m: pl.DataFrame(dense(m), schema=NAMES),
    "dicts": lambda m: [{n: v for n, v in zip(NAMES, row, strict=True) if v} for row in dense(m)],
}


@pytest.fixture(scope="module")
def least():
    return optimum(X, y)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("solver", ["auto", "dual"])
def test_every_form_of_the_same_rows_gives_the_same_model(form, solver, least):
    rows = FORMS[form](X)
    model = MaxEntClassifier(solver=solver, tol=1e-8).fit(rows, y)
    assert model.report_.objective == pytest.approx(least, rel=1e-7)
    assert log_loss(y, model.predict_proba(rows), normalize=False) == pytest.approx(
        -model.report_.log_likelihood
    )


@given(
    st.lists(st.integers(0, 3), min_size=27, max_size=27), st.sampled_from(["all", "observed"]), st.booleans()
)
def test_a_weight_is_a_number_of_repeats(weights, pairs, standardize):
    X, y = sample(n_rows=30, n_inputs=5)
    X, weights = dense(X), [2, 2, 2, *weights]
    options = {"pairs": pairs, "standardize": standardize, "min_count": 2, "class_weight": "balanced"}
    weighted = MaxEntClassifier(**options).fit(X, y, weights)
    repeated = MaxEntClassifier(**options).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize("options", [{}, {"solver": "dual"}, {"solver": "lbfgs"}, {"l1": 2.0}])
@pytest.mark.parametrize("store", [dense, scipy.sparse.csr_array])
def test_standardizing_equals_fitting_scaled_columns_and_reports_the_users_units(options, store):
    raw = dense(X) * np.geomspace(1e-3, 1e3, 60)
    scaler = StandardScaler().fit(raw)
    model = MaxEntClassifier(standardize=True, tol=1e-9, **options).fit(store(raw), y)
    scaled = MaxEntClassifier(tol=1e-9, **{**options, "solver": "auto"}).fit(scaler.transform(raw), y)
    assert_allclose(model.coef_ * scaler.scale_, scaled.coef_, atol=2e-3)


def test_empty_columns_and_a_far_off_column_in_a_large_sparse_matrix(least):
    days = np.random.default_rng(0).uniform(size=(400, 1))
    rows = scipy.sparse.hstack([scipy.sparse.csr_array((400, 5000)), X, days + 1.7e9], format="csr")
    model = MaxEntClassifier(tol=1e-7).fit(rows, y)
    assert objective(model, rows, y) == pytest.approx(optimum(np.c_[dense(X), days], y), rel=1e-6)
    assert not model.coef_[:, :5000].any()


@pytest.mark.parametrize("noise", [0.02, 1, 20])
def test_the_chosen_variance_is_about_the_best_on_fresh_rows(noise):
    random = np.random.default_rng(0)
    rows = random.normal(size=(5400, 40)) * 1e-3
    labels = (1e3 * rows @ random.normal(size=(40, 3)) / 3 + noise * random.gumbel(size=(5400, 3))).argmax(
        axis=1
    )

    def loss(variance):
        model = MaxEntClassifier(variance, standardize=True).fit(rows[:400], labels[:400])
        return log_loss(labels[400:], model.predict_proba(rows[400:]))

    assert loss("auto") < 1.03 * min(map(loss, np.geomspace(1e-5, 1e4, 10)))


@pytest.mark.parametrize("labels", ["ab", "aab", "abc", "aabbc"])
@pytest.mark.parametrize("multiclass", ["multinomial", "ovr"])
def test_the_variance_can_be_chosen_from_a_handful_of_rows(labels, multiclass):
    rows = [[ord(label), at % 2] for at, label in enumerate(labels)]
    model = MaxEntClassifier("auto", multiclass=multiclass).fit(rows, list(labels))
    assert model.report_.converged
    assert model.predict(rows)[0] == "a"


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([[1, 2], [3, np.nan]], [0, 1], "Row 1: column 1 is NaN"),
        (scipy.sparse.csr_array([[1, 2], [-np.inf, 0]]), [0, 1], "Row 1: column 0 is -inf"),
        ([[1e200], [1]], [0, 1], "Row 0: column 0 is 1e.200.*smaller than"),
        (pd.DataFrame({"age": [1, np.inf]}), [0, 1], "Row 1.*age"),
        ([{"age": 1}, {"age": np.inf}], [0, 1], "Row 1.*age"),
        ([[1], [2]], [0, 1, 1], "2 rows, but y has 3"),
        ([[1], [2]], ["a", None], "Row 1: its label is missing"),
        ([[1], [2]], [0, np.nan], "Row 1: its label is"),
        ([[1], [2]], pd.Series(["a", pd.NA], dtype="string"), "Row 1: its label is missing"),
        ([[1], [2]], ["1", 1], "types int, str"),
        ([[1], [2]], [0.5, 1.0], "continuous"),
    ],
)
def test_bad_input_is_named(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        MaxEntClassifier().fit(rows, labels)


def test_a_damaged_sparse_matrix_never_reaches_a_kernel():
    model, damaged = MaxEntClassifier().fit(X, y), X.copy()
    damaged.indices[7] = 10**6
    for use in (model.predict, lambda rows: model.fit(rows, y)):
        with pytest.raises(ValueError, match="damaged"):
            use(damaged)


@pytest.mark.parametrize(
    "option",
    [
        {"prior_variance": 0},
        {"prior_variance": np.nan},
        {"l1": -1},
        {"pairs": "some"},
        {"max_iter": 2.5},
        {"n_jobs": 0},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        MaxEntClassifier(**option).fit(X, y)


def test_a_model_too_large_for_memory_is_refused_and_observed_pairs_fit_it():
    n = 20_000
    rows = scipy.sparse.csr_array((np.ones(n), np.arange(n) * 500, np.arange(n + 1)), shape=(n, 10**7))
    labels = np.arange(n) % 10_000
    with pytest.raises(ValueError, match=r'GB.*pairs="observed"'):
        MaxEntClassifier().fit(rows, labels)
    model = MaxEntClassifier(pairs="observed").fit(rows[:300], labels[:300])
    assert model.coef_.nnz == 300
    assert model.score(rows[:300], labels[:300]) == 1


@pytest.mark.parametrize("standardize", [False, True])
def test_rows_far_wider_than_they_are_many_give_the_same_model_as_any_solver(standardize):
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(30, 200)) * random.lognormal(size=200), np.arange(30) % 3
    rows[:, 0] += 1.7e9
    auto, plain = (
        MaxEntClassifier(solver=solver, standardize=standardize, tol=1e-10).fit(rows, labels)
        for solver in ("auto", "lbfgs")
    )
    assert_allclose(auto.coef_, plain.coef_, atol=1e-5, rtol=1e-3)
    assert_allclose(auto.predict_proba(rows), plain.predict_proba(rows), atol=1e-5)
