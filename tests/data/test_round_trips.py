"""What other programs write reads back the same, and damage gives an error that names the file."""

import csv
import gzip
import io
import json
import random

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_labelled
from sklearn.datasets import dump_svmlight_file

from maxent.data.options import ReadOptions
from maxent.errors import FileError, RowError

AWKWARD = st.text(
    st.one_of(st.sampled_from('",;|\t\n\r \\=词é😀'), st.characters(codec="utf-8")), max_size=12
)
ONE_LINE = st.text(st.sampled_from("ab \"',;词😀"), max_size=12)
WORDS = st.text(st.sampled_from("ab#:,词😀"), min_size=1, max_size=14)
LABELS = st.sampled_from(["007", "7", "NA", "true", "1.10", "[red]"])


def rows_of(texts):
    return st.lists(st.tuples(texts.map(str.strip), LABELS), min_size=1, max_size=8)


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows([("text", "label"), *rows])
    return text.getvalue().encode()


def as_records(rows):
    return [{"text": text, "label": label} for text, label in rows]


def as_parquet(rows):
    pq.write_table(pa.Table.from_pylist(as_records(rows)), file := io.BytesIO())
    return file.getvalue()


def as_xlsx(rows):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *rows]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


TABLES = {
    "comma.csv": (AWKWARD, as_csv),
    "semicolon.csv": (AWKWARD, lambda rows: as_csv(rows, delimiter=";")),
    "quoted.csv.gz": (AWKWARD, lambda rows: gzip.compress(as_csv(rows, quoting=csv.QUOTE_ALL))),
    "excel.tsv": (ONE_LINE, lambda rows: as_csv(rows, dialect="excel-tab")),
    "a.jsonl": (AWKWARD, lambda rows: "\n".join(map(json.dumps, as_records(rows))).encode()),
    "a.json": (AWKWARD, lambda rows: json.dumps(as_records(rows), indent=1, ensure_ascii=False).encode()),
    "a.parquet": (AWKWARD, as_parquet),
    "a.xlsx": (ONE_LINE, as_xlsx),
    "fasttext": (ONE_LINE, lambda rows: "".join(f"__label__{y} {text}\n" for text, y in rows).encode()),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@pytest.mark.parametrize("name", TABLES)
@given(draws=st.data())
def test_a_table_reads_back_the_same(folder, name, draws):
    texts, writer = TABLES[name]
    rows = draws.draw(rows_of(texts))
    (folder / name).write_bytes(writer(rows))
    examples = read_labelled(folder / name, roles={"text": "text"})
    assert list(zip(examples.inputs["text"], examples.labels, strict=True)) == rows


@given(rows_of(AWKWARD.filter(lambda text: "\0" not in text)))
def test_a_folder_reads_back_the_same(tmp_path_factory, rows):
    corpus = tmp_path_factory.mktemp("corpus")
    for number, (text, label) in enumerate(rows):
        (corpus / label).mkdir(exist_ok=True)
        (corpus / label / str(number)).write_bytes(text.encode("utf-8-sig"))
    examples = read_labelled(corpus)
    assert sorted(zip(examples.inputs["text"], examples.labels, strict=True)) == sorted(rows)


@given(st.lists(st.tuples(LABELS, st.lists(WORDS, max_size=5)), min_size=1), st.booleans())
def test_events_read_back_the_same(folder, events, last):
    lines = (" ".join([*words, label] if last else [label, *words]) for label, words in events)
    (folder / "a.events").write_bytes("\n".join(lines).encode())
    examples = read_labelled(folder / "a.events", ReadOptions(label_position="last" if last else "first"))
    assert examples.labels == [label for label, _ in events]
    assert set(examples.inputs.names) == {word for _, words in events for word in words}
    counts = [[words.count(name) for name in examples.inputs.names] for _, words in events]
    assert examples.inputs.matrix.toarray().tolist() == counts


@given(st.integers(0, 1000), st.booleans())
def test_libsvm_reads_back_the_same(folder, seed, zero_based):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(6, 5)) * 10.0 ** rng.integers(-30, 30, (6, 5)) * (rng.random((6, 5)) < 0.6)
    labels = rng.integers(-1, 2, 6)
    dump_svmlight_file(matrix, labels, str(folder / "dump"), zero_based=zero_based, comment="a comment")
    examples = read_labelled(folder / "dump")
    columns = [int(name) - (not zero_based) for name in examples.inputs.names]
    np.testing.assert_allclose(examples.inputs.matrix.toarray(), matrix[:, columns], rtol=1e-15)
    assert (examples.inputs.matrix.nnz, examples.labels) == (np.count_nonzero(matrix), list(map(str, labels)))


SOUND = [("one, two", "a"), ('a "b" é', "b"), ("three", "a")]
FILES = {name: writer(SOUND) for name, (_, writer) in TABLES.items()} | {
    "libsvm": b"+1 1:0.5 2:1e-3\n-1 qid:1 3:12345678901234567890 # c\n",
    "events": b"a x=1.5 y\nb y z\n",
}


@pytest.mark.filterwarnings("ignore::maxent.errors.ReadWarning")
@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_reads_or_gives_an_error_that_names_it(folder, name):
    rng, messages = random.Random(0), []
    for _ in range(150):
        content = bytearray(FILES[name])
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 1, 1, 9, 10**6])] = rng.choice(
                [b"", b'"', b"\n", b":", rng.randbytes(1)]
            )
        (folder / name).write_bytes(content)
        try:
            examples = read_labelled(folder / name)
            assert len(examples.labels) == len(examples.rows) > 0
        except (FileError, RowError) as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith(str(folder / name)) for message in messages)
