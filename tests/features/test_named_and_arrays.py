import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from encoders import fitted, rows_as_dicts
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer

from maxent.arrays import NamedMatrix
from maxent.errors import RowError

B = np.array([[1.0, 0], [2, 1], [0, 1], [1, 2], [3, 0], [2, 0]])
VALUES = (
    st.integers(-3, 3) | st.floats(-9, 9) | st.sampled_from(["p", "q"]) | st.lists(st.just("p"), max_size=1)
)
DICTS = st.lists(st.dictionaries(st.sampled_from("abcd"), VALUES), max_size=8)


def test_float64_is_not_copied():
    assert fitted(B)[1] is B
    sparse = scipy.sparse.csr_matrix(B)
    assert np.shares_memory(fitted(sparse)[1].data, sparse.data)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.float32,
        np.asfortranarray,
        scipy.sparse.coo_matrix,
        scipy.sparse.csc_array,
        pd.DataFrame,
    ],
)
def test_every_form_of_array_gives_the_same_numbers(convert):
    for matrix in fitted(convert(B))[1], fitted(B)[0].encode(convert(B)), fitted(convert(B))[0].encode(B):
        assert matrix.dtype == np.float64
        assert_array_equal(scipy.sparse.csr_array(matrix).toarray(), B)


@pytest.mark.parametrize("convert", [np.array, scipy.sparse.csr_array, pd.DataFrame])
def test_an_array_keeps_its_rare_columns_as_zeros(convert):
    encoder, matrix = fitted(convert(B), min_count=4)
    for result in matrix, encoder.encode(convert(B)):
        assert_array_equal(scipy.sparse.csr_array(result).toarray(), B * [1, 0])
    with pytest.raises(ValueError, match=r"min_count=6 .* 5 rows"):
        fitted(convert(B), min_count=6)


@given(DICTS, DICTS)
def test_dicts_are_read_as_scikit_learn_reads_them(rows, new):
    rows, new, peer = [*rows, {"a": 1}], [*new, {"e": 1}], DictVectorizer(sparse=False)
    encoder, matrix = fitted(rows, cuts=[len(rows) // 2])
    assert_array_equal(matrix.toarray(), peer.fit_transform(rows))
    assert encoder.names() == peer.feature_names_
    assert_array_equal(encoder.encode(new).toarray(), peer.transform(new))


def test_a_bool_is_an_indicator_and_none_is_nothing():
    assert rows_as_dicts(*fitted([{"a": True, "b": None}, {"a": np.False_}])) == [
        {"a=True": 1},
        {"a=False": 1},
    ]


def test_dicts_token_lists_and_named_matrices_are_interchangeable():
    named = NamedMatrix(scipy.sparse.csr_array([[0, 2.0], [0, 0], [1, 1]]), ["b", "a"])
    forms = [["a", "a"], [], ["b", "a"]], [{"a": 2}, {}, {"a": 1, "b": 1}], named
    for trained in forms:
        encoder, _ = fitted(trained)
        for rows in forms:
            assert rows_as_dicts(encoder, encoder.encode(rows)) == forms[1]


def test_min_count_counts_weighted_rows_not_repeats():
    rows = [["a", "a", "a"], ["b"], ["c"], ["c"], ["d"]]
    assert fitted(rows, [1, 2, 1, 1, 0], min_count=2)[0].names() == ["b", "c"]
    assert fitted(rows, [0.1, 0.1, 0.1, 0.1, 0])[0].names() == ["a", "b", "c"]


def test_only_dense_measurements_are_numeric():
    encoder, _ = fitted([{"age": 30, "city": "x", "rare": 9.0}, {"age": 0, "city": "x"}, {"age": 41}])
    assert dict(zip(encoder.names(), encoder.numeric, strict=True)) == {
        "age": True,
        "city=x": False,
        "rare": False,
    }


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"a": 1}, {"b": -np.inf}], 'Row 1: "b" is infinite'),
        ([{"a": 1}, {"a": object()}], 'Row 1: "a" holds'),
        ([["a"], ["b", 2]], "Row 1: the token 2"),
        ([["a"], "b"], "Row 1: expected a dict or a list"),
        ([[1, 2], [1, 2], [3]], "Row 2: it has 1 values"),
        ([[1, 2], [3, "x"]], 'Row 1: column 1 holds "x"'),
    ],
)
def test_a_bad_row_is_named(rows, message):
    with pytest.raises(RowError, match=message):
        fitted(rows)


@pytest.mark.parametrize(
    ("trained", "rows", "message"),
    [
        (B, B[:, :1], "1 features.* 2 features"),
        (B, [1, 2], "Reshape your data"),
        (B, [{"x0": 1}], "trained on an array"),
        ([["a"]], ["a b"], "trained on dicts or token lists"),
        (["a b"], [["a"]], "trained on a list of strings"),
    ],
)
def test_rows_of_another_form_are_refused(trained, rows, message):
    with pytest.raises(ValueError, match=message):
        fitted(trained)[0].encode(rows)
