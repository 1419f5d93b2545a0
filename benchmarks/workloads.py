"""The training workloads, as arrays in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from benchmarks import corpora


@cache
def tfidf(corpus, longest=1):
    texts, labels = corpus()
    matrix = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, longest)).fit_transform(texts)
    return matrix, np.unique(labels, return_inverse=True)[1]


def binary_words(corpus):
    texts, labels = corpus()
    matrix = CountVectorizer(binary=True, dtype=np.float64).fit_transform(texts)
    return matrix, np.unique(labels, return_inverse=True)[1]


@cache
def events(corpus):
    rows, labels = corpus()
    return corpora.event_matrix(rows), np.unique(labels, return_inverse=True)[1]


def _letter():
    X, labels = corpora.letter()
    return X, np.unique(labels, return_inverse=True)[1]


def _halves():
    X, y = tfidf(corpora.newsgroups)
    return X, (y < 10).astype(int)


@dataclass(frozen=True)
class Workload:
    load: Callable
    variance: float
    target: float
    """The speed-up over the fastest peer that the project aims for."""
    peers: tuple[str, ...]
    """The scikit-learn solvers that can finish it in reasonable time."""
    intercept: bool = True
    l1: float = 0.0


def _news():
    return tfidf(corpora.newsgroups)


def _r52():
    return tfidf(corpora.reuters)


WORKLOADS = {
    "news": Workload(_news, 10, 10, ("sag", "newton-cg")),
    "news-binary": Workload(lambda: binary_words(corpora.newsgroups), 1, 20, ("newton-cg",)),
    "r52": Workload(_r52, 10, 15, ("newton-cg", "sag")),
    "r52-weak": Workload(_r52, 1000, 8, ("newton-cg",)),
    "banking77": Workload(lambda: tfidf(corpora.banking77, 2), 30, 10, ("sag", "newton-cg")),
    "conll2000": Workload(lambda: events(corpora.conll2000), 1, 20, ("newton-cg",)),
    "letter": Workload(_letter, 1, 10, ("newton-cholesky",)),
    "news-halves": Workload(_halves, 5, 2, ("liblinear-dual", "liblinear", "newton-cg"), intercept=False),
    "news-l1": Workload(_news, np.inf, 3, ("saga",), l1=0.3),
    "news-elastic": Workload(_news, 10, 3, ("saga",), l1=0.1),
    "r52-l1": Workload(_r52, np.inf, 3, ("saga",), l1=0.3),
    "r52-elastic": Workload(_r52, 10, 3, ("saga",), l1=0.1),
}
