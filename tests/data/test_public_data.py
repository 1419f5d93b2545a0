import pytest
from reading import read_labelled, texts

from maxent.data.options import ReadOptions
from maxent.data.reader import read_table

LAST = ReadOptions(label_position="last", real_values=False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "arguments", "n_rows", "n_labels"),
    [
        ("banking77/train.csv.gz", {}, 10_003, 77),
        ("banking77/test.csv.gz", {}, 3_080, 77),
        ("chnsenticorp-hotel/ChnSentiCorp_htl_all.csv.gz", {}, 7_766, 2),
        ("conll2000/train.txt.gz", {"options": LAST}, 211_727, 22),
        ("heart_scale/heart_scale", {}, 270, 2),
        ("lalonde/lalonde.csv", {"label": "treat"}, 614, 2),
        ("letter/train.csv.gz", {"label": "lettr"}, 16_000, 26),
        ("letter/test.libsvm.gz", {}, 4_000, 26),
        ("newsgroups20/train.tsv.gz", {}, 11_314, 20),
        ("newsgroups20/test.tsv.gz", {}, 7_532, 20),
        ("opennlp-sports/football.dat", {"options": LAST}, 14, 3),
        ("opennlp-sports/gameLocation.dat", {"options": LAST}, 15, 2),
        ("opennlp-sports/realTeam.dat", {"options": LAST}, 100, 3),
        ("ppattach/training.gz", {"options": LAST}, 20_801, 2),
        ("reuters21578/train.jsonl.gz", {}, 9_603, 115),
        ("thucnews-titles/dev.tsv.gz", {}, 10_000, 10),
    ],
)
def test_training_files_read_as_they_are(data, name, arguments, n_rows, n_labels):
    examples = read_labelled(data / name, **arguments)
    labels = {label for each in examples.labels for label in ([each] if isinstance(each, str) else each)}
    assert (len(examples.rows), len(labels)) == (n_rows, n_labels)


@pytest.mark.parametrize(
    ("name", "n_rows"),
    [("apipop.csv.gz", 6_194), ("apiclus1.csv", 183), ("apistrat.csv", 200), ("apisrs.csv", 200)],
)
def test_survey_tables_read_as_they_are(data, name, n_rows):
    assert len(texts(read_table(data / "survey-api" / name))["stype"]) == n_rows
