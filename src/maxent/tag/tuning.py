"""Choosing a tagger's prior, and scoring it, on held-out sentences."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maxent.arrays import Array
from maxent.designs.chain import Tagged
from maxent.designs.lattice import path_losses
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach
from maxent.tag.chain import Chain
from maxent.tag.evaluation import span_f1
from maxent.tag.schemes import Scheme
from maxent.tag.tagger import decode
from maxent.validation.folds import N_FOLDS
from maxent.validation.keys import mixed
from maxent.validation.search import Name, Penalty, Search, rounded

_ENOUGH_HELD_OUT = 8000
"""Tokens."""
_MOST_HELD_OUT = 2 / 3
"""A share of the tokens. A fit without more than this says little about the fit to them all."""
_ROUGH_TOL = 0.1
_RUN = 100
"""The most neighbouring sentences that are dealt together."""
_SHORT = 5
"""A sentence of no more tokens may well come again in new text."""
_FIRST_L1 = 0.1
_START, _MOST_VARIANCE = 8, 5000
"""Times the variance under which a typical token's scores have a variance of 1."""


@dataclass
class _Fold:
    chain: Chain
    held: Tagged
    last: Iterate | None = None
    """The fit from which the next starts."""


def _folds_of(tagged: Tagged, seed: int) -> Array:
    """Each sentence's fold. Neighbours share one, since a document repeats its names; and so do copies."""
    matrix, numbers = tagged.matrix, np.arange(len(tagged.counts))
    tokens = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    keys = np.add.reduceat(mixed(tokens.view(np.uint64)), tagged.ends[:-1])
    _, first, copies = np.unique(keys, return_index=True, return_inverse=True)
    originals, is_short = first[copies], np.diff(tagged.ends) <= _SHORT
    dealt = (originals == numbers) | is_short
    # Copies take no room in a run, or else a few runs would hold all that is different.
    runs = (dealt.cumsum() - 1) // min(max(len(first) // (4 * N_FOLDS), 1), _RUN)
    folds = np.random.default_rng(seed).permutation(runs[-1] + 1)[runs] % N_FOLDS
    return np.asarray(np.where(is_short, folds, folds[originals]))


class TagValidation:
    def __init__(
        self, whole: Chain, classes: Array, scheme: Scheme | None, watch: Callable[[str], None] | None
    ) -> None:
        self.whole, self.classes, self.scheme, self.watch = whole, classes, scheme, watch
        tagged = whole.design.tagged
        folds = _folds_of(tagged, whole.settings.seed)
        sizes = np.bincount(folds, np.diff(tagged.ends))
        sizes[sizes > _MOST_HELD_OUT * sizes.sum()] = 0
        wanted = (sizes > 0) & (sizes.cumsum() - sizes < _ENOUGH_HELD_OUT)
        self.folds = [
            _Fold(
                whole.reweighted(tagged.counts * (folds != fold)), tagged.take(np.flatnonzero(folds == fold))
            )
            for fold in np.flatnonzero(wanted)
        ]
        self._scores: dict[Penalty, dict[str, float]] = {}

    def _trial(self, fold: _Fold, penalty: Penalty) -> tuple[float, Array]:
        """The held-out sentences' loss, and their best tags."""
        problem, held = fold.chain.problem(penalty), fold.held
        fold.last = iterate = approach(problem, fold.last, tol=_ROUGH_TOL, seed=fold.chain.settings.seed)
        linear, transitions = fold.chain.model(iterate.weights)
        scores = linear.evidence(held.matrix)
        losses = path_losses(scores, transitions, held.ends, held.tags)
        return float(losses @ held.counts), decode(scores, transitions, held.ends, self.scheme)

    def scores(self, penalty: Penalty) -> dict[str, float]:
        """None can be given for a single sentence."""
        if penalty not in self._scores and self.folds:
            if self.watch:
                self.watch(f"cross-validating {penalty}")
            losses, paths = zip(*parallel_map(self._trial, self.folds, penalty), strict=True)
            held, found = [fold.held for fold in self.folds], np.concatenate(paths)
            true, counts = np.concatenate([h.tags for h in held]), np.concatenate([h.counts for h in held])
            lengths = np.concatenate([np.diff(h.ends) for h in held])
            weights = np.repeat(counts, lengths)
            scores = {
                "log_loss": sum(losses) / weights.sum(),
                "accuracy": np.average(found == true, 0, weights),
            }
            if self.scheme:
                scores["micro_f1"] = span_f1(
                    self.classes, true, found, np.append(0, lengths.cumsum()), counts
                )
            self._scores[penalty] = {name: float(value) for name, value in scores.items()}
        return self._scores.get(penalty, {})

    def _cost(self, penalty: Penalty) -> float:
        """The geometric mean of the log loss and the share of errors, in spans if there are any.

        The log loss is flat near its least, and there a weaker prior can find many more spans.
        """
        if not (scores := self.scores(penalty)):
            return math.nan
        errors = 1 - scores.get("micro_f1", scores["accuracy"])
        doubt = 1 / sum(len(fold.held.counts) for fold in self.folds)  # so that a few errors decide little
        return math.sqrt(scores["log_loss"] * (errors + doubt))

    def choose(self, settings: Settings) -> tuple[Penalty, dict[str, float]]:
        """The prior, with the scores of the nearest that was tried."""
        tagged = self.whole.design.tagged
        squares = np.square(tagged.matrix.data[:: tagged.matrix.nnz // 100_000 + 1])
        typical = np.median(squares[squares > 0]) if squares.any() else 1.0
        unit = float(tagged.counts.mean())  # heavier sentences need less variance for the same fit
        n_features = tagged.matrix.nnz / len(tagged.tags) * np.count_nonzero(squares) / len(squares)
        natural = 1 / float(typical * max(n_features, 1.0) * unit)
        skew = max(unit / float(np.median(tagged.counts)), 1.0)  # a few heavy ones must not bind the rest
        search = Search(len(tagged.tags), _START * natural, False, _MOST_VARIANCE * natural * skew)
        variance = search.first_variance if settings.tuned else float(settings.prior_variance)
        start = Penalty(variance, rounded(_FIRST_L1 * unit) if settings.chooses_l1 else float(settings.l1))
        names: list[Name] = ["variance"] if settings.tuned else []
        names += ["l1"] if settings.chooses_l1 else []
        choice = search.vary(self._cost, start, names)
        return choice.refined, self.scores(choice.tried)
