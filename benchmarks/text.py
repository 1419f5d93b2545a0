"""Text classification at default settings, from strings to a model, beside scikit-learn and fastText.

python -m benchmarks.text [newsgroups] [r52] [r8] [banking77] [thucnews] [hotel] [multilabel] [words]
"""

import re
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks import corpora
from benchmarks.timing import against, duration, header, median_seconds, row
from maxent import TextClassifier

CORPORA = {  # how to load it, the accuracy to reach, the speed-up on fastText, and the most calibration error
    "newsgroups": (corpora.newsgroups, 86.0, 3, 0.05),
    "r52": (corpora.reuters, 95.0, 1, 0.03),
    "r8": (corpora.reuters_r8, 97.5, 1, 0.03),
    "banking77": (corpora.banking77, 91.5, 1, 0.03),
    "thucnews": (corpora.thucnews, 86.0, 1, 0.03),
    "hotel": (corpora.hotel_reviews, 90.0, 1, 0.03),
}


def fitted(model, texts, labels):
    return median_seconds(lambda: model.fit(texts, labels), runs=3, budget=8.0)


def at_least(percent, target):
    return f"{percent:.1f} (target {target:g}{'' if percent >= target else ', missed'})"


def calibration_error(p, right):
    """The mean distance of confidence from accuracy, over 15 bins of equal width."""
    confidence = p.max(axis=1)
    bins = np.minimum((15 * confidence).astype(int), 14)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def run_fasttext(texts, labels, test_texts):
    """Its seconds and its answers. It is handed tokens, so splitting the text is not in its time."""
    import fasttext

    def spaced(text):
        return " ".join(re.findall(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+", text.lower()))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "train.txt"
        order = np.random.default_rng(0).permutation(len(texts))  # it reads the rows in the file's order
        path.write_text("".join(f"__label__{labels[i]} {spaced(texts[i])}\n" for i in order), "utf-8")
        options = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "thread": 2, "verbose": 0}
        seconds, model = median_seconds(lambda: fasttext.train_supervised(str(path), **options), 3, 8.0)
    answers = model.predict(list(map(spaced, test_texts)))[0]
    return seconds, [answer[0].removeprefix("__label__") for answer in answers]


def single_label(name):
    load, target, speedup, most_error = CORPORA[name]
    (texts, labels), (test_texts, truth) = load("train"), load("test")

    def score(answers, seconds):
        return f"{100 * accuracy_score(truth, answers):.1f} ({duration(seconds)})"

    seconds, ours = fitted(TextClassifier(), texts, labels)
    p, right = ours.predict_proba(test_texts), ours.predict(test_texts) == np.array(truth)
    cells = [f"{at_least(100 * right.mean(), target)} in {duration(seconds)}"]
    peers = [make_pipeline(TfidfVectorizer(), peer) for peer in (LogisticRegression(), LinearSVC())]
    for peer in peers:
        peer_seconds, _ = median_seconds(lambda peer=peer: peer.fit(texts, labels), runs=1)
        cells.append(score(peer.predict(test_texts), peer_seconds))
    if find_spec("fasttext"):
        peer_seconds, answers = run_fasttext(texts, labels, test_texts)
        cells += [score(answers, peer_seconds), against(peer_seconds / seconds, speedup)]
    else:
        cells += ["skipped: not installed", ""]
    losses = [log_loss(truth, q, labels=ours.classes_) for q in (p, peers[0].predict_proba(test_texts))]
    error = calibration_error(p, right)
    row(
        name,
        *cells,
        f"{losses[0]:.3f} against {losses[1]:.3f}{'' if losses[0] < losses[1] else ', missed'}",
        f"{error:.3f}{'' if error < most_error else ', missed'}",
        ", ".join(map(str, ours.report_.choices.values())),
    )


def multilabel():
    (texts, labels), (test_texts, truth) = corpora.reuters_topics("train"), corpora.reuters_topics("test")
    binarizer = MultiLabelBinarizer().fit(labels)
    labels, truth = binarizer.transform(labels), binarizer.transform(truth)
    header("Reuters, 90 topics", "Micro F1", "Macro F1", "Time")
    peers = {type(peer).__name__: peer for peer in (LogisticRegression(), LinearSVC())}
    models = {
        name: make_pipeline(TfidfVectorizer(), OneVsRestClassifier(peer)) for name, peer in peers.items()
    }
    for name, model in {"maxent": TextClassifier(), **models}.items():
        seconds, _ = fitted(model, texts, labels)
        answers = model.predict(test_texts)
        micro, macro = (100 * f1_score(truth, answers, average=kind) for kind in ("micro", "macro"))
        shown = (
            (at_least(micro, 88.5), at_least(macro, 55))
            if name == "maxent"
            else (f"{micro:.1f}", f"{macro:.1f}")
        )
        row(name, *shown, duration(seconds))


def words():
    (texts, labels), (posts, _) = corpora.newsgroups("train"), corpora.newsgroups("test")
    some = posts[::8]
    models = (
        TextClassifier(prior_variance=10.0, features="words"),
        make_pipeline(TfidfVectorizer(), LinearSVC()),
    )
    jobs = [
        ("Train", lambda model: model.fit(texts, labels), 1, 4),
        (f"Predict {len(posts):,} posts", lambda model: model.predict(posts), 1, 5),
        ("Predict one post", lambda model: [model.predict([post]) for post in some], len(some), 15),
    ]
    header("20 Newsgroups, words, variance 10", "maxent", "LinearSVC pipeline", "Ratio")
    for name, job, calls, target in jobs:
        ours, theirs = (
            median_seconds(lambda job=job, model=model: job(model))[0] / calls for model in models
        )
        row(name, duration(ours), duration(theirs), against(theirs / ours, target))


def main(names):
    tables = {"multilabel": multilabel, "words": words}
    if unknown := set(names) - {*CORPORA, *tables}:
        sys.exit(f"There is no benchmark {unknown.pop()}.\n\n{__doc__}")
    texts, labels = corpora.banking77()
    for step, kept in (5, labels), (5, [label < "d" for label in labels]):  # compiling is not timed
        TextClassifier().fit(texts[::step], kept[::step]).predict_proba(texts[:1])
    if chosen := [name for name in CORPORA if name in names or not names]:
        peers = "LogisticRegression", "LinearSVC", "fastText", "Speed against fastText"
        header(
            "Corpus", "maxent", *peers, "Log loss, against LogisticRegression", "Calibration error", "Chose"
        )
        for name in chosen:
            single_label(name)
    for name, table in tables.items():
        if name in names or not names:
            print()
            table()


if __name__ == "__main__":
    main(sys.argv[1:])
