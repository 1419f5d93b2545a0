"""The public data sets, read from the folder that MAXENT_DATA names with none of maxent's code."""

import csv
import gzip
import json
import os
from collections import Counter
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("MAXENT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def lines(name):
    path = DATA / name
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(file)


def labelled_lines(name):
    """Texts and labels from `label<TAB>text` lines."""
    labels, texts = zip(*(line.rstrip("\n").split("\t", 1) for line in lines(name)), strict=True)
    return list(texts), list(labels)


def newsgroups(part="train"):
    return labelled_lines(f"newsgroups20/{part}.tsv.gz")


def banking77(part="train"):
    texts, labels = zip(*list(csv.reader(lines(f"banking77/{part}.csv.gz")))[1:], strict=True)
    return list(texts), list(labels)


def reuters_stories(part):
    return [json.loads(line) for line in lines(f"reuters21578/{part}.jsonl.gz")]


def reuters(part="train", topics=None):
    """Stories with exactly one topic: one of `topics`, or by default one of the 52 found in both parts."""
    single = {name: [s for s in reuters_stories(name) if len(s["labels"]) == 1] for name in ("train", "test")}
    topics = topics or set.intersection(*({s["labels"][0] for s in stories} for stories in single.values()))
    stories = [story for story in single[part] if story["labels"][0] in topics]
    return [story["text"] for story in stories], [story["labels"][0] for story in stories]


def letter(name="train.csv.gz"):
    table = np.array(list(csv.reader(lines(f"letter/{name}")))[1:])
    return table[:, 1:].astype(float), table[:, 0]


def pp_attachment(name="training.gz"):
    """Events, as lists of feature names, and their labels."""
    rows = [line.split() for line in lines(f"ppattach/{name}")]
    roles = ("verb", "noun", "prep", "prep_obj")
    return [[f"{role}={word}" for role, word in zip(roles, row[1:5], strict=True)] for row in rows], [
        r[5] for r in rows
    ]


def conll2000():
    """An event of 19 features for each token: words, tags and their n-grams in a window of five."""
    events, labels = [], []
    for sentence in "".join(lines("conll2000/train.txt.gz")).strip().split("\n\n"):
        words, tags, chunks = zip(*(line.split() for line in sentence.splitlines()), strict=True)
        words, tags = (["<s>", "<s>", *items, "</s>", "</s>"] for items in (map(str.lower, words), tags))
        grams = [("w", words, at, 1) for at in range(5)] + [("w", words, at, 2) for at in (1, 2)]
        grams += [("t", tags, at, n) for n in (1, 2, 3) for at in range(6 - n)]
        for i in range(len(chunks)):
            events.append(
                [f"{kind}{at}{n}={'|'.join(items[i + at : i + at + n])}" for kind, items, at, n in grams]
            )
        labels.extend(chunks)
    return events, labels


def event_matrix(events):
    from sklearn.feature_extraction import DictVectorizer

    matrix = DictVectorizer().fit_transform(map(Counter, events))
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def reuters_r8(part="train"):
    return reuters(part, {"acq", "crude", "earn", "grain", "interest", "money-fx", "ship", "trade"})


def reuters_topics(part="train"):
    """Stories with any of the 90 topics found in both parts, and a list of those topics for each."""
    stories = {name: reuters_stories(name) for name in ("train", "test")}
    topics = set.intersection(*({topic for s in some for topic in s["labels"]} for some in stories.values()))
    kept = [story for story in stories[part] if topics.intersection(story["labels"])]
    return [story["text"] for story in kept], [sorted(topics.intersection(story["labels"])) for story in kept]


def thucnews(part="train"):
    return labelled_lines(f"thucnews-titles/{'dev' if part == 'train' else part}.tsv.gz")


def hotel_reviews(part="train"):
    """The reviews that are not empty. Every fifth, from the first, is in the test part."""
    rows = [row for row in csv.reader(lines("chnsenticorp-hotel/ChnSentiCorp_htl_all.csv.gz")) if row[1]][1:]
    kept = [row for number, row in enumerate(rows) if (number % 5 == 0) == (part == "test")]
    return [text for _, text in kept], [label for label, _ in kept]


def _token_rows(name):
    blocks = (block.splitlines() for block in "".join(lines(name)).split("\n\n"))
    return [rows for block in blocks if (rows := [line for line in block if line.strip()])]


def _treebank(name):
    sentences = ([line.split("\t") for line in rows] for rows in _token_rows(name))
    return [[row for row in rows if row[0].isdigit()] for rows in sentences]


def _columns(sentences, token, tag):
    return [[token(row) for row in rows] for rows in sentences], [
        [row[tag] for row in rows] for rows in sentences
    ]


def chunks(part="train"):
    """Sentences of (word, part of speech), and their chunk tags."""
    sentences = [[line.split() for line in rows] for rows in _token_rows(f"conll2000/{part}.txt.gz")]
    return _columns(sentences, lambda row: (row[0], row[1]), 2)


def parts_of_speech(part="train"):
    return _columns(_treebank(f"ud-ewt/{part}.conllu.gz"), lambda row: row[1], 3)


def entities(part="train"):
    sentences = [[line.split("\t") for line in rows] for rows in _token_rows(f"anem/{part}.tsv.gz")]
    return _columns(sentences, lambda row: row[0], 3)


def segments(part="train"):
    """Chinese characters, each tagged by whether it starts a word."""
    sentences = _treebank(f"ud-chinese/{'dev' if part == 'train' else part}.conllu.gz")
    tagged = [
        [(c, "I-W" if at else "B-W") for row in rows for at, c in enumerate(row[1])] for rows in sentences
    ]
    return _columns(tagged, lambda pair: pair[0], 1)
