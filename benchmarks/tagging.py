"""Sequence tagging, beside python-crfsuite.

python -m benchmarks.tagging [optimum] [defaults] [growth]
"""

import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

from benchmarks import corpora
from benchmarks.timing import against, duration, header, median_seconds, row
from maxent import SequenceTagger
from maxent.designs.chain import Tagged
from maxent.settings import Settings
from maxent.solvers import solve
from maxent.tag.chain import Chain
from maxent.validation.search import Penalty

FITS = {
    "Observed pairs, variance 0.5": ("observed", 0.5, 0.0, 20),
    "All pairs, variance 0.5": ("all", 0.5, 0.0, None),
    "Observed pairs, variance 10": ("observed", 10.0, 0.0, 10),
    "Observed pairs, variance 5, l1 0.1": ("observed", 5.0, 0.1, 10),
}
CORPORA = {
    "CoNLL-2000 chunks, span F1": (corpora.chunks, 94.0, 2),
    "English UPOS, accuracy": (corpora.parts_of_speech, 95.1, 2),
    "AnEM entities, span F1": (corpora.entities, 55.0, 2),
    "Chinese words, span F1": (corpora.segments, 84.5, 1),
}
MOST_ITERATIONS = 600


def objective(tagged, coef, transitions, variance, l1):
    """By the forward algorithm in logs, a position of all the sentences at a time."""
    coef = coef if isinstance(coef, np.ndarray) else coef.toarray()
    scores, tags, starts, lengths = tagged.matrix @ coef, tagged.tags, tagged.ends[:-1], np.diff(tagged.ends)
    forward, own = scores[starts], scores[np.arange(len(tags)), tags].sum()
    for t in range(1, lengths.max()):
        at = starts[going := lengths > t] + t
        forward[going] = logsumexp(forward[going][:, :, None] + transitions, axis=1) + scores[at]
        own += transitions[tags[at - 1], tags[at]].sum()
    weights = np.r_[coef.ravel(), transitions.ravel()]
    return (
        logsumexp(forward, axis=1).sum() - own + weights @ weights / (2 * variance) + l1 * abs(weights).sum()
    )


def crfsuite(sentences, tags, path, **options):
    """Train, and return the seconds and the objective after each iteration, and the seconds in all."""
    import pycrfsuite

    steps = []

    class Trainer(pycrfsuite.Trainer):
        def message(self, text):
            if text.startswith("Loss:"):
                steps.append((time.perf_counter() - start, float(text[5:])))

    trainer = Trainer(params={"feature.possible_transitions": True, **options})
    for pair in zip(sentences, tags, strict=True):
        trainer.append(*pair)
    start = time.perf_counter()
    trainer.train(path)
    return steps, time.perf_counter() - start


def optimum():
    events, labels = corpora.conll2000()
    events, ends = [[*event, "bias"] for event in events], np.cumsum([0, *map(len, corpora.chunks()[1])])
    classes, tags = np.unique(labels, return_inverse=True)
    tagged = Tagged(corpora.event_matrix(events), tags.astype(np.int32), ends, np.ones(len(ends) - 1))
    lists = [[items[first:stop] for first, stop in pairwise(ends)] for items in (events, labels)]
    header("CoNLL-2000", "Least objective", "maxent (distance)", "CRFsuite to 1e-4", "Speed-up")
    for name, (pairs, variance, l1, target) in FITS.items():

        def fit(tol=1e-4, pairs=pairs, penalty=Penalty(variance, l1)):  # noqa: B008
            chain = Chain(tagged, classes, str, Settings(pairs=pairs))
            return chain.model(solve(chain.problem(penalty), tol=tol).point.weights)

        ours, best = (objective(tagged, m[0].coef, m[1], variance, l1) for m in (fit(), fit(2e-6)))
        taken, peer, speed = median_seconds(fit)[0], "", ""
        if target:
            options = {"c1": l1, "c2": 1 / (2 * variance), "delta": 1e-5, "max_iterations": MOST_ITERATIONS}
            with tempfile.NamedTemporaryFile() as file:
                steps, _ = crfsuite(*lists, file.name, **options)
            best = min(best, steps[-1][1])
            n = next((n for n, (_, value) in enumerate(steps, 1) if value <= best * (1 + 1e-4)), None)
            at, value = steps[(n or len(steps)) - 1]
            peer = (
                f"{duration(at)}, {n} iterations"
                if n
                else f"stopped at {value / best - 1:.0e}, {duration(at)}"
            )
            speed = ("" if n else "over ") + against(at / taken, target)
        row(name, f"{best:.3f}", f"{duration(taken)} ({ours / best - 1:.0e})", peer, speed)


def tutorial_features(sentence):
    """The lower-cased word, two suffixes, case and digit flags, any part of speech; and the neighbours'."""

    def facts(token, prefix):
        word, *rest = (token,) if isinstance(token, str) else token
        found = {"lower": word.lower(), "upper": word.isupper(), "title": word.istitle()}
        found |= (
            {} if prefix else {"end2": word[-2:], "end3": word[-3:], "digit": word.isdigit(), "bias": 1.0}
        )
        found |= {"pos": rest[0], "pos2": rest[0][:2]} if rest else {}
        return {prefix + name: value for name, value in found.items()}

    return [
        facts(token, "")
        | (facts(sentence[t - 1], "-1:") if t else {"first": True})
        | (facts(sentence[t + 1], "+1:") if t + 1 < len(sentence) else {"last": True})
        for t, token in enumerate(sentence)
    ]


def score(true, found):
    from seqeval.metrics import accuracy_score, f1_score

    return 100 * (f1_score if any(tag[:2] == "B-" for tags in true for tag in tags) else accuracy_score)(
        true, found
    )


def defaults():
    import pycrfsuite

    header("Corpus", "maxent (target)", "CRFsuite", "Training", "Words a second", "Tagging")
    for name, (corpus, least, target) in CORPORA.items():
        (sentences, tags), (new, true) = corpus(), corpus("test")
        SequenceTagger().fit(sentences[:500], tags[:500]).predict(new)
        taken, tagger = median_seconds(lambda data=(sentences, tags): SequenceTagger().fit(*data))
        with tempfile.NamedTemporaryFile() as file:
            start = time.perf_counter()
            crfsuite(map(tutorial_features, sentences), tags, file.name, c1=0.1, c2=0.1, max_iterations=100)
            theirs, peer = time.perf_counter() - start, pycrfsuite.Tagger()
            peer.open(file.name)
        calls = (
            lambda tagger=tagger, new=new: tagger.predict(new),
            lambda peer=peer, new=new: [peer.tag(tutorial_features(sentence)) for sentence in new],
        )
        times, found = zip(*map(median_seconds, calls), strict=True)
        scores, rates = [score(true, each) for each in found], [sum(map(len, new)) / t for t in times]
        row(
            name,
            f"{scores[0]:.2f} ({least}), {duration(taken)}",
            f"{scores[1]:.2f}, {duration(theirs)}",
            against(theirs / taken, target),
            f"{rates[0]:,.0f} against {rates[1]:,.0f}",
            against(rates[0] / rates[1], 5),
        )


def grown(copies, n_tags):
    """CoNLL-2000, with a fifth of each further copy's words new; or with tags split by part of speech."""
    (given, tags), random, sentences = corpora.chunks(), np.random.default_rng(0), []
    for copy in range(copies):
        sentences += [[(w + str(copy) * (copy and random.random() < 0.2), p) for w, p in s] for s in given]
    if n_tags:
        tags = [
            [f"{tag}/{p}" for tag, (_, p) in zip(*pair, strict=True)]
            for pair in zip(tags, given, strict=True)
        ]
        names, counts = np.unique(np.concatenate(tags), return_counts=True)
        kept = set(names[np.argsort(-counts)[: n_tags - 1]])
        tags = [[tag.replace("-", "_") if tag in kept else "other" for tag in some] for some in tags]
    SequenceTagger(1.0).fit(sentences[:500], tags[:500])
    start = time.perf_counter()
    tagger = SequenceTagger(1.0).fit(sentences, tags * copies)
    taken, peak = (
        time.perf_counter() - start,
        int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]),
    )
    sizes = sum(map(len, sentences)), len(tagger.classes_), tagger.coef_.shape[1], tagger.n_iter_
    row(*(f"{size:,}" for size in sizes), duration(taken), f"{peak * 1024 / 1e9:.1f} GB")


def growth():
    header("Tokens", "Tags", "Inputs", "Iterations", "Time", "Peak of the process")
    for call in ("grown(1, 0)", "grown(10, 0)", "grown(1, 200)"):
        subprocess.run([sys.executable, "-c", f"from benchmarks.tagging import grown; {call}"], check=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("optimum", "defaults", "growth"):
        globals()[part]()
