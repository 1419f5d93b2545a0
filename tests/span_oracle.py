"""Spans written as tags and read back a token at a time, and taggers with random weights."""

from itertools import product

import numpy as np
from scipy.special import softmax

from maxent.core.report import Report
from maxent.designs.linear import Linear
from maxent.features.sentences import as_sentences
from maxent.features.token_encoders import fit_tokens
from maxent.settings import Settings
from maxent.tag.schemes import Scheme
from maxent.tag.tagger import Tagger

SCHEMES = ("IOB1", "IOB2", "IOE1", "IOE2", "BIOES", "BILOU", "BMES")
_LETTERS = {"IOB2": "BIIB", "IOE2": "IIEE", "BIOES": "BIES", "BILOU": "BILU", "BMES": "BMES"}


def write(spans, length, scheme):
    """The one legal way to tag these (start, stop, type)."""
    tags = ["O"] * length
    for start, stop, kind in spans:
        first, middle, last, single = _LETTERS.get(scheme, "IIII")
        letters = [single] if stop == start + 1 else [first, *middle * (stop - start - 2), last]
        if scheme == "IOB1" and any(other[1:] == (start, kind) for other in spans):
            letters[0] = "B"
        if scheme == "IOE1" and any(other[::2] == (stop, kind) for other in spans):
            letters[-1] = "E"
        tags[start:stop] = [f"{letter}-{kind}" if kind else letter for letter in letters]
    return tags


def read(tags):
    spans, is_open = [], False
    for place, tag in enumerate(tags):
        if tag[0] in "IMEL" and is_open and spans[-1][2] == tag[2:]:
            spans[-1] = (spans[-1][0], place + 1, tag[2:])
        elif tag != "O":
            spans.append((place, place + 1, tag[2:]))
        is_open = tag[0] in "BIM"
    return spans


def corpus(scheme, types, n=60):
    g, tags = np.random.default_rng(0), []
    for _ in range(n):
        ends = np.cumsum([0, *g.integers(1, 4, g.integers(0, 6))]).tolist()
        spans = [(*ends[i : i + 2], str(g.choice(types))) for i in range(len(ends) - 1) if g.random() < 0.7]
        tags.append(write(spans, ends[-1], scheme))
    return tags


def numbered(tags):
    """The classes, each token's class, and the sentences' ends."""
    classes, numbers = np.unique([tag for run in tags for tag in run], return_inverse=True)
    return classes, numbers, np.cumsum([0, *map(len, tags)])


def random_tagger(tags, seed=0, scale=1.5):
    """It has the scheme of `tags`, and its tokens are dicts of the numbers a, b and c."""
    g, (classes, numbers, ends) = np.random.default_rng(seed), numbered(tags)
    encoder, _ = fit_tokens(as_sentences([[dict.fromkeys("abc", 1.0)]]))
    linear = Linear(g.normal(0, scale, (3, len(classes))), np.zeros(len(classes)))
    transitions = g.normal(0, scale, (len(classes),) * 2)
    report = Report("converged", "dual", 0, 0.0, 0.0, 0.0, 0.0, True, 0.0)
    scheme = Scheme.of(classes, numbers, ends)
    return Tagger(encoder, classes, linear, transitions, scheme, Settings(), 1.0, report)


def random_sentences(lengths, seed=0):
    g = np.random.default_rng(seed)
    return [[dict(zip("abc", g.normal(size=3).tolist(), strict=True)) for _ in range(n)] for n in lengths]


def every_path(model, sentence):
    """Each sequence of tags, with its score and its probability."""
    names = [model.encoder.name(j) for j in range(3)]
    scores = np.reshape([[token[name] for name in names] for token in sentence], (-1, 3)) @ model.linear.coef
    paths = np.array(list(product(range(len(model.classes)), repeat=len(sentence))), int)
    totals = scores[range(len(sentence)), paths].sum(1) + model.transitions[paths[:, :-1], paths[:, 1:]].sum(
        1
    )
    return model.classes[paths].tolist(), totals, softmax(totals)
