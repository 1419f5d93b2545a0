import csv
import io
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maxent.data.writers import CsvWriter, check_outputs, inert, json_text
from maxent.errors import FileError
from maxent.wording import printable


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"])
def test_a_formula_is_made_text(cell):
    assert inert(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["-1", "+1", "-1.5e3", "007", "a=b", "", "-"])
def test_numbers_and_plain_text_are_left_alone(cell):
    assert inert(cell) == cell


@given(st.lists(st.text(st.sampled_from('a,"\r\n ;é')), min_size=1), st.integers(1, 2))
def test_the_standard_library_reads_our_csv_back(cells, width):
    writer = CsvWriter(stream := io.StringIO(newline=""))
    for _ in range(2):
        writer.write(dict.fromkeys("xy"[:width], cells))
    rows = list(csv.reader(io.StringIO(stream.getvalue(), newline=""), strict=True))
    assert rows == [list("xy"[:width])] + [[cell] * width for cell in cells] * 2


def test_a_terminal_gets_no_control_characters():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    CsvWriter(stream := Terminal()).write({"label": ["\x1b[31mred"]})
    assert stream.getvalue() == "label\n\\x1b[31mred\n"
    assert printable("a\n\x9b\u202e词") == "a\\n\\x9b\\u202e词"


@given(st.text(st.one_of(st.sampled_from("\x1b\x7f\x9b\u2028"), st.characters(codec="utf-8"))))
def test_json_keeps_text_exactly_on_one_printable_line(text):
    written = json_text({text: [text]})
    assert json.loads(written) == {text: [text]}
    assert printable(written) == written


def test_json_is_valid_when_a_value_is_not_finite():
    written = json_text({"a": math.inf, "b": np.array([-np.inf, np.nan, 1.0]), "c": np.int64(3)})
    assert written == '{"a": "Infinity", "b": ["-Infinity", null, 1.0], "c": 3}'


def test_an_output_that_is_an_input_is_refused(write, tmp_path):
    data = write("corpus/data.csv", "x")
    (tmp_path / "link").hardlink_to(data)
    for output in (data, tmp_path / "corpus/../corpus/data.csv", tmp_path / "link"):
        with pytest.raises(FileError, match="also an input"):
            check_outputs([output], [None, data])
    with pytest.raises(FileError, match="being read"):
        check_outputs([tmp_path / "corpus/out.csv"], [tmp_path / "corpus"])
    with pytest.raises(FileError, match="no folder"):
        check_outputs([tmp_path / "nowhere/out.csv"], [data])
