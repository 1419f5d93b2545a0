import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_labelled
from sklearn.datasets import load_svmlight_file

from maxent.data.options import ReadOptions
from maxent.data.scan import LABEL_FIRST, scan
from maxent.errors import FileError, ReadWarning


def as_dicts(examples):
    names = examples.inputs.names
    return [{names[j]: row[j] for j in np.flatnonzero(row)} for row in examples.inputs.matrix.toarray()]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_events_count_repeats_and_keep_equals_signs(write, end):
    text = end.join(["\ufeff007 age=30 a a", "  ", "7\t词 a:b #c ", "7"])
    examples = read_labelled(write("data.txt", text))
    assert examples.training.options.format == "events"
    assert as_dicts(examples) == [{"age=30": 1, "a": 2}, {"词": 1, "a:b": 1, "#c": 1}, {}]
    assert (examples.labels, examples.lines) == (["007", "7", "7"], [1, 3, 4])


def test_real_values_follow_the_last_equals_sign_on_request(write):
    path = write("data.txt", "a x=1.5 y=z=2 w=no v= x=1\n")
    examples = read_labelled(path, ReadOptions(real_values=True))
    assert as_dicts(examples) == [{"x": 2.5, "y=z": 2, "w=no": 1, "v=": 1}]
    with pytest.warns(ReadWarning, match='"x=1.5".*--real-values'):
        read_labelled(path)


def test_a_label_that_may_be_last_is_not_guessed(write):
    path = write("data.txt", "sun hot out\nrain cold in\nfog cold in\nsun out\nfog hot ?\nsun out\n" * 2)
    with pytest.warns(ReadWarning, match="--label-position last"):
        read_labelled(path)
    path = write("data.txt", "sun hot out\nrain cold in\nfog cold in\nsun out\n")
    with pytest.raises(FileError, match="--label-position last"):
        read_labelled(path)
    examples = read_labelled(path, ReadOptions(label_position="last"))
    assert (examples.labels, as_dicts(examples)[3]) == (["out", "in", "in", "out"], {"sun": 1})


def test_libsvm_with_comments_queries_names_and_numeric_labels(write):
    text = "# made by hand\n+1 qid:3 0:2 7:-1e-2 # 9:9\n1.0 a:b:3 #tag:1\n-1\n"
    examples = read_labelled(write("data", text))
    assert as_dicts(examples) == [{"0": 2, "7": -0.01}, {"a:b": 3, "#tag": 1}, {}]
    assert examples.labels == ["+1", "+1", "-1"]


@pytest.mark.parametrize("comment", [" #docid:1", "#note", "#docid:1 7:1", " # 3:4", "#"])
def test_a_comment_may_follow_a_number_closely(write, comment):
    examples = read_labelled(write("data", f"1 2:1{comment}\n0 1:0.12345678901234567891{comment}\n"))
    assert as_dicts(examples) == [{"2": 1}, {"1": 0.12345678901234567891}]


def test_events_whose_features_hold_commas_are_no_table(write):
    examples = read_labelled(write("events.txt", "other w=the w&c=the,lc\nstart w=Al w&c=Al,ic\n" * 3))
    assert examples.labels == ["other", "start"] * 3
    assert as_dicts(examples)[0] == {"w=the": 1, "w&c=the,lc": 1}


def test_libsvm_with_several_labels_or_none(write):
    examples = read_labelled(write("data.svm", "1,2 1:1\n 2:1\n2.0 1:1\n"))
    assert examples.labels == [["1", "2"], [], ["2"]]


@pytest.mark.parametrize(
    "token", ["2:x", "2:", ":2", "2", "2:nan", "2:1e", "2:1e+", "2:1.2.3", "2:-", "2:1,5"]
)
def test_a_bad_libsvm_token_is_named(write, token):
    with pytest.raises(FileError, match="line 3") as error:
        read_labelled(write("data.svm", f"1 1:1\n\n2 1:1 {token}\n"))
    assert f'"{token}" is not index:number' in str(error.value)


def test_a_value_that_overflows_is_named(write):
    with pytest.raises(ValueError, match='line 2: the value of "4" is too large'):
        read_labelled(write("data.svm", "1 1:1\n2 4:1e999\n"))


@given(
    st.lists(
        st.from_regex(r"[-+]?([0-9]{1,22}(\.[0-9]{0,22})?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", fullmatch=True)
    )
)
def test_every_number_is_rounded_as_python_rounds_it(numbers):
    block = scan("1 " + " ".join(f"x:{number}" for number in numbers), ":", LABEL_FIRST, False)
    assert block.values.tolist() == list(map(float, numbers))


@pytest.mark.parametrize("name", ["heart_scale/heart_scale", "letter/train.libsvm.gz"])
def test_libsvm_agrees_with_scikit_learn(data, name):
    examples = read_labelled(data / name)
    with (gzip.open if name.endswith(".gz") else open)(data / name, "rb") as file:
        matrix, labels = load_svmlight_file(file, zero_based=True)
    columns = list(map(int, examples.inputs.names))
    assert examples.inputs.matrix.nnz == matrix.nnz
    assert np.array_equal(examples.inputs.matrix.toarray(), matrix.toarray()[:, columns])
    assert list(map(float, examples.labels)) == labels.tolist()


def test_opennlps_two_spellings_of_one_file_agree(data):
    folder, options = data / "opennlp-realvalued", ReadOptions(real_values=True)
    valued = read_labelled(folder / "real-valued-weights-training-data.txt", options)
    repeated = read_labelled(folder / "repeat-weighting-training-data.txt")
    assert as_dicts(valued) == as_dicts(repeated)
