import gzip

import pytest
from reading import read_labelled, texts

from maxent.data import source
from maxent.data.options import ReadOptions
from maxent.data.reader import read_table, settle, tables
from maxent.errors import FileError, ReadWarning

CLEAN = "note,size,label\nred one,1.5,a\nblue one,20,b\nred two,-3.25,a\n"
INPUTS = {"note": ["red one", "blue one", "red two"], "size": ["1.5", "20", "-3.25"]}
ROWS = CLEAN.splitlines()

SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "space-only lines": CLEAN.replace("\n", "\n  \t \n"),
    "empty spreadsheet rows": CLEAN + ",,\n,,\n",
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator under the header": ROWS[0] + "\n" + "".join(row + ",\n" for row in ROWS[1:]),
    "trailing separator in the header": CLEAN.replace("label", "label,"),
    "empty first column": "".join(f",{row}\n" for row in ROWS),
    "spaces after separators": CLEAN.replace(",", ", "),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in ROWS),
    "all quoted, with tabs": "".join('"' + row.replace(",", '"\t"') + '"\n' for row in ROWS),
    "column order": "".join(",".join(row.split(",")[::-1]) + "\n" for row in ROWS),
    "header case and spaces": CLEAN.replace("label", " LABEL "),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["data.csv", "data.txt"])
@pytest.mark.parametrize("form", SAME)
def test_an_ordinary_file_reads_like_a_clean_one(write, form, name):
    examples = read_labelled(write(name, SAME[form]))
    assert (examples.inputs["note"], examples.labels) == (INPUTS["note"], ["a", "b", "a"])
    assert (set(examples.inputs), examples.rows.numbers("size").tolist()) == (set(INPUTS), [1.5, 20, -3.25])


@pytest.mark.parametrize("label", ["label", "kind"])
@pytest.mark.parametrize("title", ["Sizes\n", "Sizes,,\n,,\n", "Sizes\nExported, 2024\n\n", "a, b, c, d\n"])
def test_a_title_above_the_header_is_left_out_and_reported(write, title, label):
    path = write("data.csv", title + CLEAN.replace("label", label))
    with pytest.warns(ReadWarning, match=f"header is on line {title.count(chr(10)) + 1}"):
        assert texts(read_table(path)) == {**INPUTS, label: ["a", "b", "a"]}


def test_skip_settles_a_title_that_looks_like_a_header(write):
    path = write("data.csv", "by,Ann,2024\n" + CLEAN)
    assert list(read_table(path, ReadOptions(skip=1)).columns) == ["note", "size", "label"]


def test_rows_keep_their_lines_past_blank_lines_and_quoted_newlines(write):
    table = read_table(write("data.csv", 'text,label\n\n"one\ntwo",a\n"say ""hi"", then",b\n'))
    assert texts(table)["text"] == ["one\ntwo", 'say "hi", then']
    assert list(table.origin.lines) == [3, 5]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_long_cell(write, separator):
    long = "word " * 300_000 + "end"
    examples = read_labelled(write("data.txt", f"text{separator}label\n{long}{separator}a\nb{separator}b\n"))
    assert examples.inputs == {"text": [long, "b"]}


def test_a_line_over_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(source, "MAX_LINE", 1000)
    with pytest.raises(FileError, match="line 2: the line is over the limit of 1,000"):
        read_table(write("data.csv", "text,label\n" + "x" * 5000))


def test_only_real_line_ends_split_a_line(write):
    text = "a\x0bb\x0cc\x1cd\x85e\u2028f"
    assert texts(read_table(write("data.tsv", f"text\tlabel\n{text}\ta\n")))["text"] == [text]


def test_a_stray_quote_in_a_tsv_never_merges_rows(write):
    table = read_table(write("data.tsv", 'a\t"it opens here\nb\tand closes" there\na\t"whole"\n'))
    assert texts(table)["column2"] == ['"it opens here', 'and closes" there', '"whole"']


def test_a_tsv_with_quoted_newlines_names_its_option(write):
    path = write("data.tsv", 'text\tlabel\n"one\ntwo"\ta\nthree\tb\n')
    with pytest.raises(FileError, match=r"line 2: .*--quotes"):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(quotes=True)).inputs == {"text": ["one\ntwo", "three"]}


def test_a_stray_quote_in_a_csv_names_its_option(write):
    path = write("data.csv", 'text,label\nfine,a\n"open,b\nlast,a\n')
    with pytest.raises(FileError, match=r"line 3: .*--no-quotes"):
        read_labelled(path)
    assert read_labelled(path, ReadOptions(quotes=False)).inputs == {"text": ["fine", '"open', "last"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("text,label\n", "no rows"),
        ("text,label\nhi,a\nhello, you,b\nbye,a\n", "line 3: 3 cells where 2 were expected"),
        ("text,label\nhi,a\nalone\nbye,a\n", "line 3: 1 cell where 2"),
        ("text,label\nhi,a\ntext,label\nbye,b\n", "line 3: the header comes again"),
        ("x,x,label\n1,2,a\n", 'more than one column is named "x"'),
        ("a,b,c\n1,2,3\n4,5,6\n", 'Pass --label with one of "a", "b", "c"'),
        ("x,class,target\n1,a,b\n", "which column is the label"),
        ("Report,\nup,good film\ndown,bad film\nup,fine film\n", "line 1: .*--skip 1"),
        ("text,label\nhi,\n", "no row has a label"),
        ("this is a rather long first cell,up\nand here is another,down\n", "--header or --no-header"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "gzip data is damaged or cut short"),
        ("text,label\nok,a\ncafé,b\n".encode("cp1252"), r"line 3: .*--encoding"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_broken_or_ambiguous_file_names_the_place_and_the_cause(write, content, message):
    with pytest.raises(FileError, match=rf"data\.csv.*{message}"):
        read_labelled(write("data.csv", content))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "gb18030"])
def test_a_named_encoding(write, encoding):
    path = write("data.csv", "text,label\ncafé,a\n".encode(encoding))
    assert texts(read_table(path, ReadOptions(encoding=encoding)))["text"] == ["café"]


@pytest.mark.parametrize(("mark", "numbers"), [(".", [1234, 5.678]), (",", [1.234, 5678])])
def test_a_named_decimal_mark_settles_thousands(write, mark, numbers):
    path = write("data.tsv", "x\tlabel\n1,234\ta\n5.678\tb\n")
    assert read_labelled(path, ReadOptions(decimal=mark)).rows.numbers("x").tolist() == numbers


def test_a_label_column_may_be_named_after_one_of_its_labels(write):
    examples = read_labelled(write("data.csv", "text,spam\nwin cash now,spam\nsee you soon,ham\n"))
    assert examples.labels == ["spam", "ham"]


def test_labels_and_categories_keep_their_commas(write):
    examples = read_labelled(write("data.csv", "x;kind;label\n1.234,5;1,2;1,5\n"), roles={"Kind": "category"})
    assert (examples.rows.numbers("x").tolist(), examples.inputs["kind"], examples.labels) == (
        [1234.5],
        ["1,2"],
        ["1,5"],
    )


def test_labels_stay_text(write):
    labels = ["007", "7", "1.1", "1.10", "NA", "null", "true", "+1", "1"]
    examples = read_labelled(write("data.csv", "x,label\n" + "".join(f"1, {y} \n" for y in labels)))
    assert examples.labels == labels


def test_labels_that_differ_in_case_are_reported(write):
    with pytest.warns(ReadWarning, match='"Spam" and "spam"'):
        examples = read_labelled(write("data.csv", "x,label\n1,spam\n2,Spam\n"))
    assert examples.labels == ["spam", "Spam"]


def test_rows_with_no_label_are_counted_and_an_empty_text_is_a_row(write):
    examples = read_labelled(write("data.csv", "text,label\nhi, \n,a\nbye,b\n"))
    assert (examples.inputs, examples.unlabelled, examples.lines) == ({"text": ["", "bye"]}, 1, [3, 4])


def test_without_a_header_the_first_row_is_data_and_columns_go_by_number(write):
    examples = read_labelled(write("data.csv", "5.1,3.5,setosa\n7,3.2,other\n"), label="3")
    assert (examples.labels, examples.training.inputs) == (["setosa", "other"], ["column1", "column2"])


def test_a_text_that_is_a_conventional_name_does_not_become_the_header(write):
    examples = read_labelled(write("data.tsv", "up\tgood film\ndown\tbad film\nup\tclass\ndown\tpoor one\n"))
    assert examples.labels == ["up", "down", "up", "down"]


def test_an_option_that_means_nothing_in_the_format_is_refused(write):
    with pytest.raises(FileError, match="--sheet does not apply to csv"):
        read_table(write("data.csv", CLEAN), ReadOptions(sheet="one"))


def test_batches_hold_every_row_once_and_in_order(write):
    cells = [f"row {n}\r\nof {'x' * 200}" for n in range(4000)]
    path = write("data.csv", "text,label\r\n" + "".join(f'"{text}",a\r\n' for text in cells))
    with source.Source(path, batch_size=1) as opened:
        settle(opened, ())
        batches = list(tables(opened, ()))
    assert len(batches) > 1
    assert [text for table in batches for text in texts(table)["text"]] == cells
    assert [line for table in batches for line in table.origin.lines] == list(range(2, 8002, 2))
