"""New files are read the way the training file was."""

import io
import json
import sys

import pytest
from reading import plain, read_labelled

from maxent.data.matching import Matcher
from maxent.data.options import ReadOptions
from maxent.data.training_file import TrainingFile
from maxent.errors import FileError, ReadWarning

TEXTS = "text,label\nhello,a\nbye,b\n"
HEADLESS = "a\tgood film\nb\tbad film\na\tfine film\n"
TABLE = "x,kind,label\n1,p,a\n2,q,b\n"


@pytest.fixture
def read(write, monkeypatch):
    """Train on one text, and read another like it: from a file of that name, or from standard input."""

    def read(training, content, name=None, trained_with=None, **arguments):
        examples = read_labelled(write("training", training), trained_with)
        saved = TrainingFile.restore(json.loads(json.dumps(examples.training.state())))
        if name is None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        matcher = Matcher(saved, examples.labels, ReadOptions(), **arguments)
        ((batch, table),) = matcher.read(write(name, content) if name else "-", 1 << 20)
        return plain(batch, table=table)

    return read


def test_columns_are_matched_by_name_in_any_order_and_case(read):
    batch = read(TABLE, "LABEL;extra; Kind;X\nb;0;q;2,5\n", "new.csv")
    assert (batch.inputs, batch.labels) == ({"x": ["2,5"], "kind": ["q"]}, ["b"])
    assert (batch.rows.numbers("x").tolist(), list(batch.table.columns)) == (
        [2.5],
        ["LABEL", "extra", "Kind", "X"],
    )


def test_a_missing_column_is_named(read):
    with pytest.raises(FileError, match='needs "kind", but the columns are "x", "label"'):
        read(TABLE, "x,label\n1,a\n", "new.csv")
    with pytest.raises(FileError, match='no column of labels, such as "label"'):
        read(TABLE, "x,kind\n1,p\n", "new.csv")


@pytest.mark.parametrize("training", [TEXTS, HEADLESS, "__label__a hi\n__label__b bye\n"])
@pytest.mark.parametrize(
    "lines", [["one, two", "", "three, four"], ['"open', "x;y"], ["{not json"], ["[", "1"]]
)
def test_plain_lines_are_rows_even_when_blank(read, training, lines):
    batch = read(training, "".join(line + "\n" for line in lines), predicting=True)
    assert list(batch.inputs.values()) == [lines]


@pytest.mark.parametrize(
    ("training", "content"),
    [
        (TEXTS, "id,text\n1,so so\n"),
        (TEXTS, "label\tText\na\tso so\n"),
        (TEXTS, '{"text": "so so"}\n'),
        (TEXTS, '[{"text": "so so"}]\n'),
        (TEXTS, "__label__a so so\n"),
        (HEADLESS, "b\tso so\n"),
        (HEADLESS, "label\ttext\nb\tso so\n"),
    ],
)
def test_a_table_on_standard_input_is_known_by_its_names_or_labels(read, training, content):
    assert list(read(training, content, predicting=True).inputs.values()) == [["so so"]]


def test_a_headless_file_loses_no_row_with_or_without_its_labels(read):
    assert read(HEADLESS, "b\tpoor\n", "new.tsv").labels == ["b"]
    assert read(HEADLESS, "poor\ngood\n", "new.tsv", predicting=True).inputs == {"column2": ["poor", "good"]}


def test_matching_by_position_is_reported(read):
    with pytest.warns(ReadWarning, match='taken to be "x", "kind"'):
        assert read(TABLE, "3,p\n4,q\n", "new.csv", predicting=True).inputs == {
            "x": ["3", "4"],
            "kind": ["p", "q"],
        }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig"])
def test_the_training_encoding_holds_for_a_file_that_is_not_utf8(read, encoding):
    batch = read(TEXTS, "text,label\ncafé,a\n".encode(encoding), "new.csv", ReadOptions(encoding="cp1252"))
    assert batch.inputs == {"text": ["café"]}


@pytest.mark.parametrize(
    ("position", "lines"), [("first", "sun\nout sun\n? sun\n\n"), ("last", "sun\nsun out\nsun ?\n\n")]
)
def test_events_to_predict_may_leave_out_the_label(read, position, lines):
    training = "out sun\nin rain\n" if position == "first" else "sun out\nrain in\n"
    batch = read(training, lines, trained_with=ReadOptions(label_position=position), predicting=True)
    assert (batch.inputs.names, batch.inputs.matrix.toarray().tolist()) == (["sun"], [[1], [1], [1], [0]])


@pytest.mark.parametrize("last", ["{},Total", "{},a"])
def test_a_sum_row_is_refused_in_a_file_that_is_read_in_batches(write, last):
    rows = "x,label\n" + "".join(f"{n},{'ab'[n % 2]}\n" for n in range(70_000))
    matcher = Matcher(TrainingFile(label="label", columns=["x", "label"], inputs=["x"]), "ab", ReadOptions())
    assert len(list(matcher.read(write("a.csv", rows), 1000))) > 1
    with pytest.raises(ValueError, match="line 70002: this row adds up"):
        list(matcher.read(write("b.csv", rows + last.format(sum(range(70_000)))), 1000))
