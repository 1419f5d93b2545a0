"""Files of tagged sentences: reading them, telling them from rows, and cutting text like them."""

import gzip
import json
from types import SimpleNamespace

import pytest

from maxent.data.conll import await_sentence, read_conll
from maxent.data.options import UNSTATED, ReadOptions
from maxent.data.reader import read_as
from maxent.data.sentence_formats import tagged_format
from maxent.data.source import Source
from maxent.data.splitting import Splitting
from maxent.data.tagged import read_training

WORDS = [["Anna", "Holm", "said", '"', "no"], ["#", "4", "won", "."], ["-", "Oslo", "#"]]
TAGS = [["B-PER", "I-PER", "O", "O", "O"], ["O", "O", "O", "O"], ["O", "B-LOC", "O"]]


def columns(line="{word} {tag}", words=WORDS, tags=TAGS):
    return "".join(
        "".join(
            line.format(word=word, tag=tag, n=n, end=n + 1) + "\n"
            for n, (word, tag) in enumerate(zip(*sentence, strict=True), 1)
        )
        + "\n"
        for sentence in zip(words, tags, strict=True)
    )


def records(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


PLAIN, TABBED = columns(), columns("{word}\t{tag}")
CONLLU = (
    "# text = du New York\n"
    "1-2\tdu\t_\t_\t_\t_\t_\t_\t_\t_\n"
    "1\tde\tde\tADP\tP\t_\t3\tcase\t_\t_\n"
    "2\tle\tle\tDET\tD\t_\t3\tdet\t_\t_\n"
    "2.1\test\t_\tAUX\t_\t_\t_\t_\t_\t_\n"
    "3\tNew York\t_\tPROPN\tN\t_\t0\troot\t_\t_\n\n"
    "1\t#\t#\tSYM\tS\t_\t0\troot\t_\t_\n"
)


@pytest.fixture
def write(tmp_path):
    def written(text, name="train.txt"):
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return written


def read(path, label=None, stated=None, format=None):
    with Source(path, ReadOptions(format)) as source:
        read_as(source, tagged_format(source, label))
        sentences, file = read_training(source, [], UNSTATED, label, stated or {})
    return sentences.sentences, sentences.tags, file


SPELLINGS = {
    "plain": PLAIN,
    "tabs": TABBED,
    "aligned": columns("  {word:10}{tag} "),
    "trailing tab": columns("{word}\t{tag}\t"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": TABBED.replace("\n", "\r"),
    "bom": "\ufeff" + PLAIN,
    "no last line": PLAIN.rstrip(),
    "many empty lines": "\n\n" + PLAIN.replace("\n\n", "\n\n\n\n"),
    "lines of spaces": TABBED.replace("\n\n", "\n \t \n"),
    "docstart": "-DOCSTART- -X- -X- O\n\n" + PLAIN.replace("\n\n", "\n-DOCSTART- O\n"),
    "comments": "# sent_id = 1\n" + PLAIN.replace("\n\n", "\n\n# the next one\n"),
    "header": "word\ttag\n" + TABBED,
    "reversed": columns("{tag}\t{word}"),
    "offsets": columns("{word}\t{n}\t{end}\t{tag}"),
    "numbered": columns("{n} {word} {tag}"),
    "numbered by sentence": columns("2-{n} {word} {tag}"),
    "named by document": columns("news {word} {tag}"),
    "other header": "Token\tChunk\n" + TABBED,
    "json": records(*({"id": 1, "tokens": w, "ner_tags": t} for w, t in zip(WORDS, TAGS, strict=True))),
}


@pytest.mark.parametrize("name", ["train.txt", "train.gz"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_sentences(write, spelling, name):
    assert read(write(SPELLINGS[spelling], name))[:2] == (WORDS, TAGS)


def test_words_may_hold_or_be_spaces(write):
    words = [["New York", "\u3000", "\xa0", "is", "big"], *WORDS[1:]]
    assert read(write(columns("{word}\t{tag}", words)))[0] == words
    assert read(write(columns(words=[["a", *words[0][1:]], *WORDS[1:]])))[0][0][1:3] == ["\u3000", "\xa0"]


@pytest.mark.parametrize(
    ("label", "stated", "token", "tag"),
    [
        (None, {}, ("Anna", "x", "0"), "B-PER"),
        (None, {"2": "ignore"}, ("Anna", "0"), "B-PER"),
        (None, {"4": "category"}, ("Anna", "x", "0", "1"), "B-PER"),
        ("2", {}, "Anna", "x"),
        (None, {"5": "ignore"}, ("Anna", "x"), "0"),
    ],
)
def test_columns_between_word_and_tag_are_features(write, label, stated, token, tag):
    sentences, tags, _ = read(write(columns("{word} x 0 {n} {tag}")), label, stated)
    assert (sentences[0][0], tags[0][0]) == (token, tag)


def test_conllu_has_words_and_only_the_features_asked_for(write):
    path = write(CONLLU)
    assert read(path)[:2] == ([["de", "le", "New York"], ["#"]], [["ADP", "DET", "PROPN"], ["SYM"]])
    sentences, tags, _ = read(path, "XPOS", {"4": "category"})
    assert (sentences[1], tags[1]) == ([("#", "SYM")], ["S"])


def test_a_json_sentence_may_be_empty(write):
    text = records({"words": [], "pos": []}, {"words": ["a", "b", "c"], "pos": [1, 2, 1]})
    assert read(write(text, "a.jsonl"))[:2] == ([[], ["a", "b", "c"]], [[], [1, 2, 1]])


@pytest.mark.parametrize(
    ("text", "label", "message"),
    [
        (PLAIN.replace("won O", "won"), None, "line 9: the line has 1 column, but the first lines have 2"),
        (PLAIN.replace("Anna", "Anna B"), None, "line 1: the line has 3 columns"),
        (TABBED.replace("won", "won\tx"), None, "line 9: the line has 3 columns"),
        (TABBED.replace("won", ""), None, "line 9: the word is empty"),
        (CONLLU.replace("\tdet", ""), None, "line 4: the line has 9 columns, but CoNLL-U has 10"),
        (CONLLU.replace("\n\n", "\n"), None, "line 7: a new sentence needs an empty line"),
        (columns("{word} {tag} x"), None, "--label 2 or --label 3"),
        (columns('"{word}" "{tag}"', [["a", "b", "."]] * 2, [["N", "N", "P"]] * 2), None, "in quotes"),
        (columns("{word} {tag} {tag}"), None, "column 2 has the same tags as column 3"),
        (CONLLU, "misc", 'holds only "_"'),
        (CONLLU, "pos", 'no column "pos" for --label'),
        (
            SPELLINGS["json"].replace('"won", ', ""),
            None,
            'line 2: "tokens" has 3 items, but "ner_tags" has 4',
        ),
        (SPELLINGS["json"].replace('"won"', "null"), None, "line 2: .* holds a null"),
        (
            records({"tokens": ["a", "b"], "pos_tags": [1, 1], "ner_tags": [0, 0]}) * 2,
            None,
            "Name one with --label",
        ),
    ],
)
def test_a_fault_is_named(write, text, label, message):
    with pytest.raises(ValueError, match=message):
        read(write(text), label)


def test_batches_hold_whole_sentences_and_every_line(write):
    text = ("-DOCSTART- O\n" + PLAIN) * 7000
    with Source(write(text), batch_size=1) as source:
        passages = list(read_conll(source))
    assert len(passages) > 2
    assert "".join(line for passage in passages for line in passage.text) == text
    lines = text.split("\n")
    starts = [lines[line - 1].split()[0] for passage in passages for line in passage.origin.lines]
    assert starts == ["Anna", "#", "-"] * 7000


NOUNS = [["the", "dog", "runs"], ["a", "cat", "sleeps"], ["the", "old", "bird", "sings"]]
PARTS = [["D", "N", "V"], ["D", "N", "V"], ["D", "A", "N", "V"]]
ROWS = {
    "events": "play sunny warm\nstay rainy cold\nplay sunny cold\n\n" * 4,
    "events of a tagger": columns("{tag} w={word} n={n}"),
    "bare events of a tagger": columns("{tag} {word} {tag}"),
    "one feature": columns("{tag} w={word}"),
    "libsvm": "1 1:2 2:3\n-1 1:4 2:1\n\n" * 4,
    "texts": "a fine film\tgood\na dull one\tbad\n\n" * 4,
    "header": "name\tlabel\n" + columns("{word}\t{tag}", NOUNS, PARTS),
    "a class a run": "ann\tf\neva\tf\n\nbob\tm\ntom\tm\n\nsue\tf\nmay\tf\n",
    "levels": "red\tbig\tyes\nblue\tsmall\tno\ngreen\tbig\tno\n\n" * 9,
    "numbers": "1.5\t2\ta\n2.5\t3\tb\n3.5\t1\ta\n\n" * 4,
    "spaced out": PLAIN.replace("\n", "\n\n"),
    "csv": columns("{word},{tag}"),
    "one label": records(*[{"tokens": ["a", "b"], "pos": ["N", "N"], "label": "x"}] * 3),
    "several labels": records(*({"tokens": list("abc"), "tags": list("xyz"[:n])} for n in (1, 2, 3))),
    "one token": records(*[{"tokens": ["a"], "tags": ["x"]}] * 3),
    "vectors": records(*[{"x": [0.5, 1.5], "labels": [1, 1]}] * 3),
}


@pytest.mark.parametrize("rows", ROWS)
def test_rows_are_not_taken_for_sentences(write, rows):
    with Source(write(ROWS[rows])) as source:
        assert tagged_format(source, None) is None


def test_punctuation_ends_sentences(write):
    words, tags = ([[*each, "."] for each in part] for part in (NOUNS, PARTS))
    assert read(write(columns(words=words, tags=tags)))[:2] == (words, tags)


@pytest.mark.parametrize(
    ("text", "sentences", "rows"),
    [
        (columns("{word}\t{tag}", NOUNS, PARTS), "conll", "tsv"),
        (
            records(*({"tokens": w, "labels": t} for w, t in zip(NOUNS, PARTS, strict=True))),
            "tokens",
            "jsonl",
        ),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_options_that_settle_it(write, text, sentences, rows):
    with pytest.raises(ValueError, match=f"--format {sentences} or --format {rows}"):
        read(path := write(text))
    assert read(path, format=sentences)[:2] == (NOUNS, PARTS)
    with Source(path, ReadOptions(rows)) as source:
        assert tagged_format(source, None) is None


@pytest.mark.parametrize(
    ("training", "text", "tokens"),
    [
        ("some words", "Don't pay $1,200.50 (well-known)...", "Don't pay $ 1,200.50 ( well-known ) ..."),
        ("ca n't 's Dr. - words", "Dr. Li's co-op don’t.", "Dr. Li 's co - op do n’t ."),
        ("l' eau", "L'été, U.S. b", "L' été , U.S. b"),
        ("some words", "नमस्ते दुनिया।", "नमस्ते दुनिया ।"),
        ("我 们 好", "我爱 NY。", "我 爱 N Y 。"),
    ],
)
def test_text_is_cut_as_the_training_tokens_were(training, text, tokens):
    assert Splitting.of(training.split()).split([text, " "]) == [tokens.split(), []]


@pytest.mark.parametrize(
    ("name", "n_tokens", "inputs", "label"),
    [
        ("conll2000/train.txt.gz", 211_727, ["1", "2"], "3"),
        ("anem/train.tsv.gz", 71_697, ["1"], "4"),
        ("ud-chinese/dev.conllu.gz", 12_663, ["form"], "upos"),
    ],
)
def test_public_corpora_need_no_option(data, name, n_tokens, inputs, label):
    sentences, _, file = read(data / name)
    assert (sum(map(len, sentences)), file.inputs, file.label) == (n_tokens, inputs, label)


def test_a_slow_pipe_shows_its_columns_by_the_end_of_the_first_sentence(monkeypatch):
    pieces = [b"-DOCSTART-\n\n", b"Anna B-PER\n", b"flew O\n\n", b"We O\n"]
    stream = SimpleNamespace(peek=lambda _: b"-D", read1=lambda _: pieces.pop(0) if pieces else b"")
    monkeypatch.setattr("sys.stdin", SimpleNamespace(buffer=stream))
    with Source("-", batch_size=1) as source:
        await_sentence(source)
        assert next(read_conll(source)).columns == {"1": ["Anna", "flew"], "2": ["B-PER", "O"]}
    assert pieces == [b"We O\n"]
