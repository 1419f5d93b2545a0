"""Tables that are not delimited text: JSON, Parquet, worksheets, folders and fastText."""

import datetime
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read_labelled, texts

from maxent.data.options import ReadOptions
from maxent.data.reader import read_table
from maxent.errors import FileError, ReadWarning


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_json_labels_are_the_text_of_their_values(write):
    values = ['"1.10"', "1.1", "12345678901234567890", "true", '"null"', '"007"', "null"]
    examples = read_labelled(write("data", "".join(f'{{"x": 1, "label": {v}}}\n' for v in values)))
    assert examples.labels == ["1.10", "1.1", "12345678901234567890", "true", "null", "007"]
    assert examples.unlabelled == 1


def test_json_records_may_lack_keys_and_hold_records_vectors_and_tokens(write):
    lines = '{"a": {"b": 1}, "v": [0.5, 2], "label": "x"}\n\n{"t": ["p", "q"], "v": [1, 3], "label": "y"}\n'
    examples = read_labelled(write("data.jsonl", lines))
    assert examples.inputs == {"a.b": ["1", ""], "v": ["0.5 2", "1 3"], "t": ["", "p q"]}
    assert examples.lines == [1, 3]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.json", '[\n{"t": "p", "labels": ["a b", "c"]},\n{"t": "q", "labels": "c"}]', {}),
        ("a.json", '{"t": "p", "labels": ["a b", "c", "c"]}\n{"t": "q", "labels": ["c"]}', {}),
        ("a.csv", "t,labels\np,a b | c\nq,c\n", {"label_separator": "|"}),
    ],
)
def test_lists_of_labels(write, name, content, options):
    assert read_labelled(write(name, content), ReadOptions(**options)).labels == [["a b", "c"], ["c"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "cut', "not valid JSON"),
        ("[1]", "expected an object"),
        ('{"text": "a", "text": "b"}', 'the key "text" comes twice'),
        ('{"text": "\\ud83d"}', "half of a character"),
        ("[" * 100_000, "recursion"),
    ],
)
def test_bad_json_names_its_line(write, line, message):
    with pytest.raises(ValueError, match=f"line 2: .*{message}"):
        read_table(write("data.jsonl", '{"text": "fine"}\n' + line + "\n"))


def test_parquet_types_become_the_text_a_person_would_type(tmp_path):
    columns = {
        "whole": pa.array([1, None]),
        "real": pa.array([2.0, float("nan")]),
        "single": pa.array([0.1, None], pa.float32()),
        "flag": pa.array([True, False]),
        "day": pa.array([datetime.date(2024, 3, 1), None]),
        "kind": pa.array(["007", "7"]).dictionary_encode(),
        "outer": pa.array([{"inner": 1}, None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "data.parquet")
    assert texts(read_table(tmp_path / "data.parquet")) == {
        "whole": ["1", ""],
        "real": ["2", ""],
        "single": ["0.1", ""],
        "flag": ["true", "false"],
        "day": ["2024-03-01", ""],
        "kind": ["007", "7"],
        "outer.inner": ["1", ""],
    }


def test_a_worksheet_with_a_title_and_a_margin(tmp_path):
    rows = [[None, "Sizes"], [], [None, "size", "label"], [None, 1.5, 7], [], [None, 2, "007"]]
    with pytest.warns(ReadWarning, match="header is on"):
        examples = read_labelled(workbook(tmp_path / "data.xlsx", empty=[], data=rows))
    assert (examples.inputs, examples.labels) == ({"size": ["1.5", "2"]}, ["7", "007"])
    assert "data.xlsx, row 6" in str(examples.rows.origin.error(1, ""))


def test_two_sheets_of_data_need_a_choice(tmp_path):
    path = workbook(tmp_path / "data.xlsx", old=[["x", "label"], [1, "a"]], new=[["x", "label"], [2, "b"]])
    with pytest.raises(FileError, match=r'"old", "new".*--sheet'):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(sheet="new")).labels == ["b"]


@pytest.mark.parametrize(("name", "module"), [("a.xlsx", "python_calamine")])
def test_a_missing_extra_names_its_install_command(write, monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r'pip install "\.\[tables\]"'):
        read_table(write(name, ""))


def test_a_folder_has_a_sub_folder_for_each_label(write, tmp_path):
    for name, text in {
        "a/1.txt": "\ufeffone\ntwo",
        "a/.hidden": "no",
        "b/deep/2": "",
        "README": "no",
    }.items():
        write(f"corpus/{name}", text)
    examples = read_labelled(tmp_path / "corpus")
    assert (examples.inputs, examples.labels) == ({"text": ["one\ntwo", ""]}, ["a", "b"])
    assert examples.unlabelled == 1


def test_fasttext_labels_may_stand_anywhere(write):
    lines = "__label__a one, two\nthree __label__b four __label__a\n\nnot__label__c\n"
    examples = read_labelled(write("data.txt", lines))
    assert (examples.inputs, examples.labels) == ({"text": ["one, two", "three four"]}, [["a"], ["b", "a"]])
