"""The four commands on tagged sentences."""

import gzip
import json
import re
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import maxent
from maxent.cli import main

ENTITIES = Path(__file__).parents[2] / "examples" / "entities.conll"
TEXT = ENTITIES.read_text(encoding="utf-8")
ROWS = [[line.split("\t") for line in run.split("\n")] for run in TEXT.strip().split("\n\n")]
WORDS, TAGS = ([[row[column] for row in run] for run in ROWS] for column in (0, 1))
QUICK = ["--prior-variance", "100", "--no-score"]


def columns(line):
    """The sample in other columns."""
    return "".join(
        "".join(
            line.format(n=n, word=word, case="Xx" if word.istitle() else "x", tag=tag) + "\n"
            for n, (word, tag) in enumerate(run, 1)
        )
        + "\n"
        for run in ROWS
    )


def records(**lists):
    rows = zip(*lists.values(), strict=True)
    return "".join(json.dumps(dict(zip(lists, row, strict=True))) + "\n" for row in rows)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "entities.maxent"
    assert main(["train", str(ENTITIES), *QUICK, "-o", str(path)]) == 0
    return path


def test_every_format_trains_the_model_that_python_does(cli):
    expected = maxent.SequenceTagger(prior_variance=100).fit(WORDS, TAGS).report_.objective
    for piped, options in (
        (gzip.compress(TEXT.encode()), []),
        (columns("{word} {n} {tag}"), []),
        (columns("{n}\t{word}\t{case}\t_\t{tag}\t_\t_\t_\t_\t_"), ["--label", "xpos"]),
        (records(tokens=WORDS, tags=TAGS), []),
    ):
        summary = cli("train", "-", *QUICK, *options, "--json", stdin=piped).json
        assert (summary["sentences"], summary["tokens"]) == (40, 332)
        assert summary["report"]["objective"] == pytest.approx(expected)


def test_train_names_the_columns_and_scores_a_test_file(cli):
    text = columns("{word} {case} {n} {tag}")
    out = cli("train", "a.txt", "--test", "b.txt", "--prior-variance", 100, a_txt=text, b_txt=text).out
    assert re.search("1 +the word\n.*2 +a feature\n.*3 +left out\n.*4 +the tag.*Span F1 +100.00%", out, re.S)
    summary = cli("train", "c.txt", "a.txt", "b.txt", "--prior-variance", 1, "--json", c_txt="").json
    assert summary["sentences"] == 80
    assert set(summary["held_out"]) >= {"accuracy", "log_loss", "micro_f1"}


@pytest.mark.parametrize(
    "option",
    [
        *("--counts c.csv", "--weight 2", "--text 1", "--number 1", "--features words", "--multiclass ovr"),
        *("--no-intercept", "--standardize", "--min-count 2", "--class-weight balanced"),
        *("--memory-limit 1GB", "--separator tab", "--skip 1", "--label-position last"),
    ],
)
def test_train_refuses_a_classifiers_option(cli, option):
    assert f"{option.split()[0]} does not apply" in cli("train", ENTITIES, *option.split()).error


@pytest.mark.parametrize(
    "command",
    [
        *("predict --min-probability 0", "predict --top 2", "predict --no-header", "explain --skip 1"),
        *("evaluate --precision 0.95", "evaluate --disagreements 10", "evaluate --weight 1"),
    ],
)
def test_other_commands_refuse_a_classifiers_option(cli, model, command):
    name, *option = command.split()
    assert option[0].replace("no-", "") in cli(name, model, ENTITIES, *option).error


def test_a_classifier_refuses_a_taggers_options(cli, ticket_model):
    assert "--label does not apply" in cli("predict", ticket_model, "--label", "x").error
    assert "a tagger's sentences" in cli("predict", ticket_model, "--format", "conll", stdin=TEXT).error


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("{word}", "{word}\t{tag}"),
        ("{word}\t?", "{word}\t{tag}"),
        ("{word}\t{case}", "{word}\t{case}\t{tag}"),
        ("{word}\tO", "{word}\t{tag}"),
        (" {word:12} _ \r", " {word:12} {tag} \r"),
        ("{word} {case} {n} O", "{word} {case} {n} {tag}"),
    ],
)
def test_predict_changes_nothing_but_the_tags(cli, model, given, written):
    def document(line):
        return "-DOCSTART- O\n\n\n" + columns(line).replace("\n\n", "\n  \n", 1).removesuffix("\n\n")

    assert cli("predict", model, stdin=document(given)).out == document(written)


def test_a_file_may_lack_its_tags_and_the_columns_left_out(cli):
    full = columns("{word} {n} {case} {tag}")
    cli("train", "a.txt", *QUICK, "-o", "m", a_txt=full)
    assert cli("predict", "m", stdin=columns("{word} {n} {case}")).out == full
    assert cli("predict", "m", stdin=columns("{word} {case}")).out == columns("{word} {case} {tag}")
    assert cli("predict", "m", "a.txt", "--keep").out == columns("{word} {n} {case} {tag} {tag}")
    assert cli("evaluate", "m", "-", "--json", stdin=columns("{word} {case} {tag}")).json["accuracy"] == 1
    assert "tags" in cli("evaluate", "m", "-", stdin=columns("{word} {n} {case}")).error
    for text in ("Anna flew", "Anna flew home", "Anna flew to Oslo"):
        assert "train with --ignore 3" in cli("predict", "m", stdin=text).error


@pytest.mark.parametrize("command", ["predict", "evaluate"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{case} {word} {tag}", "column 1 should hold the words, but column 2 seems to"),
        ("{n} {word} {tag}", "column 1 should hold the words, but column 2 seems to"),
        ("{word} {tag} {tag}", "it has the model's tags"),
        ("{word} _ {tag}", 'only "_" in column 2'),
    ],
)
def test_columns_unlike_trainings_are_refused(cli, command, line, message):
    cli("train", "-", *QUICK, "-o", "m", stdin=columns("{word} {case} {tag}"))
    assert message in cli(command, "m", "-", stdin=columns(line)).error


def test_predict_keeps_a_column_of_other_values(cli):
    cli("train", "-", *QUICK, "-o", "m", stdin=columns("{word} {case} {tag}"))
    assert cli("predict", "m", stdin=columns("{word} {case} {n}")).out == columns("{word} {case} {n} {tag}")


def test_even_columns_are_not_cut_up_as_text(cli, model):
    assert cli("predict", model, stdin=columns("{word} {case}")).out == columns("{word} {case} {tag}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('["Anna", "flew"]\n', "line 1: expected an object"),
        (json.dumps([{"tokens": ["Anna"]}], indent=1), "Save it as JSON Lines"),
        ("1\tAnna flew home\n2\tWe did not\n", "a column holds texts"),
    ],
)
def test_what_is_neither_tokens_nor_text_is_refused(cli, model, text, message):
    assert message in cli("predict", model, stdin=text).error


@pytest.mark.parametrize("named", [False, True])
def test_parquet_holds_sentences_whose_tags_are_numbered(cli, tmp_path, named):
    names = sorted({tag for tags in TAGS for tag in tags})
    numbers = [list(map(names.index, tags)) for tags in TAGS]
    table = pa.table({"day": [date(2020, 1, 2)] * 40, "tokens": WORDS, "ner_tags": numbers})
    features = {"ner_tags": {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "Sequence"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if named else None
    parquet.write_table(table.replace_schema_metadata(metadata), path := tmp_path / "a.parquet")
    assert cli("train", path, *QUICK, "-o", "m", "--json").json["scheme"] == ("IOB2" if named else None)
    expected = records(day=["2020-01-02"] * 40, tokens=WORDS, ner_tags=TAGS if named else numbers)
    assert cli("predict", "m", path).out == expected
    assert cli("evaluate", "m", path, "--json").json["accuracy"] == 1


LENGTHS = [[len(word) for word in words] for words in WORDS]
OBJECTS = [{"tokens": words, "tags": tags} for words, tags in zip(WORDS, LENGTHS, strict=True)]
TABLES = {
    "array": ("json", json.dumps(OBJECTS)),
    "wrapped": ("json", json.dumps({"data": OBJECTS})),
    "by column": ("json", json.dumps({"tokens": WORDS, "tags": LENGTHS})),
    "spans": ("csv", "Word;Tag\n" + columns("{word};{tag}").replace('"', "'")),
    "running text": ("csv", "words;labels\n" + columns("{word};{case}").replace('"', "'")),
    "no empty lines": ("tsv", TEXT.replace("\n\n", "\n")),
}


@pytest.mark.parametrize("table", TABLES)
def test_sentences_in_a_table_train_a_classifier_only_when_asked(cli, table):
    format, text = TABLES[table]
    file = {f"a_{format}": text}
    assert f"pass --format {format}" in cli("train", f"a.{format}", **file).error
    assert cli("train", f"a.{format}", "--format", format, *QUICK, "--json").json["format"] == format


def test_a_list_of_words_trains_a_classifier(cli):
    words = sorted({word for sentence in WORDS for word in sentence if word.isalpha()})
    text = "word,label\n" + "".join(f"{word},{word.istitle()}\n" for word in words)
    assert cli("train", "a.csv", *QUICK, "--json", a_csv=text).json["rows"] == len(words)


def test_predict_fills_the_column_of_conllu(cli, model):
    def document(tag):
        head = "# text = A\n1-2\tab\t_\t_\t_\t_\t_\t_\t_\t_\n0.1\tc\t_\t_\tX\t_\t_\t_\t_\t_\n"
        return head + columns(f"{{n}}\t{{word}}\t_\tX\t{tag}\t_\t0\t_\t_\tA=b c")

    cli("train", "-", "--label", "xpos", *QUICK, "-o", "m", stdin=document("{tag}"))
    assert cli("predict", "m", stdin=document("_")).out == document("{tag}")
    assert "--format conllu" in cli("train", "-", "--format", "conll", stdin=document("{tag}")).error
    cli("train", "-", "--category", "xpos", *QUICK, "-o", "features", stdin=document("{tag}"))
    assert 'only "_" in column xpos' in cli("predict", "features", stdin=document("_")).error
    assert "--label xpos" in cli("predict", model, stdin=document("_")).error
    assert cli("predict", model, "--label", "xpos", stdin=document("_")).out == document("{tag}")
    assert "none of its tags" in cli("evaluate", "m", "-", stdin=document("_")).error


def test_predict_writes_records_back(cli, model):
    given = records(id=[7, 8], words=[WORDS[0], []])
    assert cli("predict", model, stdin=given).out == records(
        id=[7, 8], words=[WORDS[0], []], tags=[TAGS[0], []]
    )
    (kept,) = cli("predict", model, "--keep", stdin=records(tokens=[WORDS[0]], tags=["?"])).lines
    assert kept == {"tokens": WORDS[0], "tags": "?", "predicted_tags": TAGS[0]}


def test_predict_gives_json_for_lines_of_text(cli, model):
    text = "Anna Lindqvist flew from Oslo to Lisbon on Monday.\n\n"
    first, empty = cli("predict", model, "--json", "--top", 7, stdin=text).lines
    tagger = maxent.load(model)
    p = [dict(zip(tagger.classes_, row, strict=True)) for row in tagger.predict_proba(WORDS[:1])[0]]
    assert (first["tokens"], first["tags"]) == (WORDS[0], TAGS[0])
    assert first["probabilities"] == pytest.approx([row[tag] for row, tag in zip(p, TAGS[0], strict=True)])
    assert first["top"][0] == pytest.approx(p[0])
    spans = [(span["start"], span["stop"], span["type"]) for span in first["spans"]]
    assert spans == [(0, 2, "PER"), (4, 5, "LOC"), (6, 7, "LOC")]
    assert empty == {"tokens": [], "tags": [], "probabilities": [], "top": [], "spans": []}
    assert cli("predict", model)[:2] == (0, "")


def test_text_that_ends_in_a_tag_is_still_text(cli):
    cli("train", "-", *QUICK, "-o", "m", stdin="It PRP\nruns VBZ\n. .\n\nWe PRP\nsit VBP\n. .\n")
    assert cli("predict", "m", stdin="It runs .\n").out == "It\tPRP\nruns\tVBZ\n.\t.\n\n"


def test_models_from_python_read_files(cli):
    maxent.SequenceTagger(prior_variance=100).fit(["我们好"], [["B", "I", "B"]]).save("characters")
    assert cli("predict", "characters", stdin="我们好\n").out == "我\tB\n们\tI\n好\tB\n\n"
    own = [[{"w": "a"}, {"w": "b"}]]
    maxent.SequenceTagger(prior_variance=100).fit(own, [[1, 2]]).save("own")
    assert cli("predict", "own", stdin=records(tokens=own)).lines[0]["tags"] == [1, 2]
    assert "needs JSON Lines" in cli("predict", "own", stdin="a b").error


def test_evaluate_scores_tokens_and_spans(cli, model):
    # The model finds three spans, of which this file has one, and part of another.
    tags = ["B-PER", "O", "O", "O", "B-LOC", "O", "O", "O", "O", "O"]
    scores = cli("evaluate", model, "-", "--json", stdin=records(tokens=WORDS[:1], tags=[tags])).json
    assert [scores[name] for name in ("accuracy", "precision", "recall")] == pytest.approx([0.8, 1 / 3, 0.5])
    assert {row["label"]: row["f1"] for row in scores["labels"]} == pytest.approx({"PER": 0, "LOC": 2 / 3})
    assert re.search("LOC +100.0% +100.0%", cli("evaluate", model, ENTITIES).out)


def test_a_faulty_sentence_is_named_by_its_line(cli):
    text = "\n" + records(tokens=[["a", "b"], ["a", 1.5]], tags=[["B-X", "O"]] * 2)
    assert "a.jsonl, line 3: " in cli("train", "a.jsonl", *QUICK, a_jsonl=text).error


def test_explain_gives_features_or_each_tokens_shares(cli, model):
    assert list(cli("explain", model, "--for", "B-LOC", "--json").json) == ["B-LOC"]
    (found,) = cli("explain", model, "Anna flew.", "--json").lines
    assert found["tokens"] == ["Anna", "flew", "."]
    assert [each["label"] for each in found["explanations"]] == found["tags"]
    each = [maxent.load(model).explain(found["tokens"], at).log_odds for at in range(3)]
    assert [part["log_odds"] for part in found["explanations"]] == pytest.approx(each)
    assert "line 1, token 2: flew\nB-LOC" in cli("explain", model, "-", "--for", "B-LOC", stdin="We flew").out


@pytest.mark.parametrize(
    ("pieces", "answer"),
    [
        (["Anna flew\n"], ["Anna\tB-PER\n", "flew\tO\n"]),
        (
            ["-DOCSTART- O\n\n", "Anna _\n", "flew _\n\nWe"],
            ["-DOCSTART- O\n", "\n", "Anna B-PER\n", "flew O\n"],
        ),
    ],
)
def test_a_pipe_is_answered_before_it_closes(model, pieces, answer):
    command = [sys.executable, "-m", "maxent", "predict", model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        (watchdog := threading.Timer(60, process.kill)).start()
        for piece in pieces:
            print(piece, end="", file=process.stdin, flush=True)
        lines = [process.stdout.readline() for _ in answer]
        watchdog.cancel()
        process.kill()
    assert lines == answer


def test_neither_kind_of_model_imports_what_it_does_not_need(model, ticket_model):
    for command, absent in (
        (["train", ENTITIES, *QUICK], "sklearn"),
        (["predict", model, ENTITIES], "sklearn"),
        (["explain", ticket_model], "maxent.tag"),
    ):
        code = f"import sys, maxent.cli; sys.exit(maxent.cli.main(sys.argv[1:]) or {absent!r} in sys.modules)"
        assert subprocess.run([sys.executable, "-c", code, *command], capture_output=True).returncode == 0


@pytest.mark.parametrize("form", ["{word}\t{tag}", "{n}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_"])
def test_an_empty_word_is_refused_by_its_line_in_any_training_file(form, tmp_path, capsys):
    good, bad = tmp_path / "good.conll", tmp_path / "bad.conll"
    good.write_text(columns(form), encoding="utf-8")
    bad.write_text(columns(form) + form.format(n=1, word="", tag="O") + "\n", encoding="utf-8")
    for files in ([bad], [good, bad]):
        assert main(["train", *map(str, files), *QUICK, "-o", str(tmp_path / "model.maxent")]) == 1
        assert "bad.conll, line 373: the word is empty" in capsys.readouterr().err
