"""Whether "auto" chooses well, and whether its held-out score can be believed, on random splits.

python -m benchmarks.selection [FIRST_SEED [SEEDS [NAME ...]]]

The excess is the default model's test log loss over that of the same recipe at the best fixed variance. The
error is the held-out accuracy less the test accuracy, in standard errors of that difference.
"""

import csv
import io
import sys
import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks import corpora
from benchmarks.timing import header, row
from maxent import FitWarning, MaxEntClassifier, TextClassifier

VARIANCES = 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0
MOST_EXCESS = 0.05
SIZES = 300, 2500
TEST_ROWS = 4000


def table(name, label, dropped=(), **options):
    frame = pd.read_csv(io.StringIO("".join(corpora.lines(name))), skipinitialspace=True, **options)
    return frame.drop(columns=[label, *dropped]), frame[label]


def clinc150():
    return tuple(zip(*list(csv.reader(corpora.lines("clinc150/train.csv.gz")))[1:], strict=True))


def rare_classes():
    """Twenty numbers, and six classes of which the rarest has about one row in a hundred."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 20)) * 10 ** random.uniform(-2, 3, 20)
    scores = rows / rows.std(axis=0) @ random.normal(0, 0.4, (20, 6)) - 1.3 * np.arange(6)
    return rows, (softmax(scores, axis=1).cumsum(axis=1) < random.random((20_000, 1))).sum(axis=1)


def rare_event():
    """A hundred numbers, of which five bear on an event that befalls one row in thirty."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 100))
    return rows, 0.6 * rows[:, :5].sum(axis=1) + random.logistic(size=20_000) > 4.2


def rare_topics():
    """Short texts in eight topics, each half as common as the one before. One label in twenty is wrong."""
    random = np.random.default_rng(0)
    shares = 0.5 ** np.arange(8) / (0.5 ** np.arange(8)).sum()
    topics = random.choice(8, 20_000, p=shares)
    texts = [
        " ".join(
            f"t{topic}x{word % 60}" if random.random() < 0.2 else f"w{word}"
            for word in random.zipf(1.3, random.integers(4, 30)) % 3000
        )
        for topic in topics
    ]
    return texts, np.where(random.random(20_000) < 0.05, random.choice(8, 20_000, p=shares), topics)


def long_spam():
    """13% are spam: long, with half their words from a list of their own. One label in a hundred is wrong."""
    random = np.random.default_rng(0)
    spam = random.random(20_000) < 0.13
    texts = [
        " ".join(
            f"s{word % 300}" if long and random.random() < 0.5 else f"w{word}"
            for word in random.integers(
                3000, size=random.integers(20, 40) if long else random.integers(3, 15)
            )
        )
        for long in spam
    ]
    return texts, spam ^ (random.random(20_000) < 0.01)


SOURCES = {
    "newsgroups": corpora.newsgroups,
    "r52": corpora.reuters,
    "r8": corpora.reuters_r8,
    "banking77": corpora.banking77,
    "clinc150": clinc150,
    "thucnews": corpora.thucnews,
    "hotel": corpora.hotel_reviews,
    "ppattach": corpora.pp_attachment,
    "adult": lambda: table("adult/train.csv.gz", "target"),
    "letter": corpora.letter,
    "lalonde": lambda: table("lalonde/lalonde.csv", "treat"),
    "swissmetro": lambda: table("swissmetro/swissmetro.tsv.gz", "CHOICE", ["ID"], sep="\t"),
    "rare-classes": rare_classes,
    "rare-event": rare_event,
    "rare-topics": rare_topics,
    "long-spam": long_spam,
}


@cache
def loaded(name):
    rows, labels = SOURCES[name]()
    return rows, np.asarray(labels)


def taken(rows, chosen):
    if isinstance(rows, pd.DataFrame):
        return rows.iloc[chosen]
    return rows[chosen] if isinstance(rows, np.ndarray) else [rows[number] for number in chosen]


def log_loss(model, rows, labels):
    """Over the rows whose label occurred in training."""
    return -model.predict_log_proba(rows)[labels[:, None] == model.classes_].mean()


def trial(name, size, seed):
    """The excess and the error on one split."""
    rows, labels = loaded(name)
    order = np.random.default_rng([seed, size]).permutation(len(labels))
    training, test = (
        (taken(rows, part), labels[part]) for part in np.split(order[: size + TEST_ROWS], [size])
    )
    if isinstance(rows, list | tuple) and isinstance(rows[0], str):
        model = TextClassifier().fit(*training)
        rivals = [TextClassifier(variance, features=model.features_) for variance in VARIANCES]
    else:
        model = MaxEntClassifier("auto").fit(*training)
        rivals = [MaxEntClassifier(v, standardize=not isinstance(rows, list)) for v in VARIANCES]
    with warnings.catch_warnings(action="ignore", category=FitWarning):
        best = min(log_loss(rival.fit(*training), *test) for rival in rivals)
    held_out, accuracy = model.model_.held_out["accuracy"], model.score(*test)
    p = np.clip((held_out + accuracy) / 2, 1 / size, 1 - 1 / size)
    error = (held_out - accuracy) / np.sqrt(p * (1 - p) * (1 / size + 1 / len(test[1])))
    return log_loss(model, *test) / best - 1, error


def main(first=0, count=3, *names):
    if unknown := set(names) - set(SOURCES):
        sys.exit(f"There is no source {unknown.pop()}.\n\n{__doc__}")
    header("Source", "Rows", "Excess log loss, %", "Error of the held-out accuracy")
    excesses = []
    for name in names or SOURCES:
        for size in SIZES:
            if 2 * size <= len(loaded(name)[1]):
                found = [trial(name, size, int(first) + seed) for seed in range(int(count))]
                excesses += [excess for excess, _ in found]
                shown = ", ".join(f"{100 * excess:+.1f}" for excess, _ in found)
                row(name, f"{size:,}", shown, ", ".join(f"{error:+.1f}" for _, error in found))
    missed = sum(excess > MOST_EXCESS for excess in excesses)
    print(
        f"\n{missed} of {len(excesses)} splits are over {MOST_EXCESS:.0%}. The worst is {max(excesses):+.1%}."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
