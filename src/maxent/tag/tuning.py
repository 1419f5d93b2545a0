"""Choosing a tagger's prior, and scoring it, on held-out sentences."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.designs.chain import Tagged
from maxent.designs.lattice import Lattice
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.threads import parallel_map
from maxent.settings import Settings
from maxent.solvers.base import Iterate
from maxent.solvers.driver import approach
from maxent.tag.chain import Chain
from maxent.tag.evaluation import span_f1
from maxent.tag.schemes import Scheme
from maxent.tag.tagger import decode
from maxent.validation.folds import Rows, deal
from maxent.validation.keys import identify
from maxent.validation.search import Name, Penalty, Search, rounded

_ENOUGH_HELD_OUT = 8000
"""Tokens."""
_ROUGH_TOL = 0.1
_SLOTS = 1 << 14
_FIRST_L1 = 0.1
_START, _MOST_VARIANCE = 8, 5000
"""Times the variance under which a typical token's scores have a variance of 1."""


class _Fold(NamedTuple):
    chain: Chain
    held: Tagged
    iterates: dict[Penalty, Iterate]
    """The last fit, from which the next starts."""


def _held_shares(tagged: Tagged, seed: int) -> tuple[Floats, int]:
    """Sentences × the folds to fit; and the sentences' number, with copies counted once."""
    matrix, n_sentences = tagged.matrix, len(tagged.counts)
    keys = (matrix @ np.random.default_rng(0).random(matrix.shape[1])).view(np.uint64) >> np.uint64(12)
    parts = np.ones(len(keys)), (keys % np.uint64(_SLOTS)).astype(np.int32), tagged.ends
    bags = scipy.sparse.csr_array(parts, (n_sentences, _SLOTS), copy=True)  # of tokens, each with its context
    bags.sum_duplicates()
    blocks = LocalBlocks([Batch(bags, np.zeros(n_sentences, int), tagged.counts)])
    [found] = identify(blocks, map(str, range(_SLOTS))).gather(lambda identities: identities)
    strata = np.zeros(n_sentences, np.uint64)
    rows = Rows(**found._asdict(), wordings=found.keys, strata=strata, weights=tagged.counts)
    folds = deal(LocalBlocks([rows]), seed)
    [shares] = folds.shares.gather(lambda shares: shares.held)
    enough = folds.enough_for(-(-_ENOUGH_HELD_OUT * n_sentences // len(tagged.tags)))
    return shares[:, enough], folds.n_rows


class Validation:
    def __init__(
        self, whole: Chain, classes: Array, scheme: Scheme | None, watch: Callable[[str], None] | None
    ) -> None:
        self.whole, self.classes, self.scheme, self.watch = whole, classes, scheme, watch
        tagged = whole.design.tagged
        shares, self.n_rows = _held_shares(tagged, whole.settings.seed)
        self.folds = [
            _Fold(
                whole.reweighted(tagged.counts * (1 - held)),
                tagged._replace(counts=tagged.counts * held).take(held > 0),
                {},
            )
            for held in shares.T
            if held.any() and (held < 1).any()
        ]
        self._scores: dict[Penalty, dict[str, float]] = {}

    def _trial(self, fold: _Fold, penalty: Penalty) -> tuple[float, Array]:
        """The held-out sentences' loss, and their best tags."""
        previous, held = next(iter(fold.iterates.values()), None), fold.held
        fold.iterates.clear()
        problem = fold.chain.problem(penalty)
        fold.iterates[penalty] = iterate = approach(
            problem, previous, tol=_ROUGH_TOL, seed=fold.chain.settings.seed
        )
        linear, transitions = fold.chain.model(iterate.weights)
        scores = linear.scores(held.matrix)
        losses = Lattice(scores, transitions, held.ends).log_partitions - held.totals(scores, transitions)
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

    def choose(self, settings: Settings) -> tuple[Penalty, dict[str, float]]:
        """The prior, with the scores of the nearest that was tried."""
        tagged = self.whole.design.tagged
        squares = np.square(tagged.matrix.data[:: tagged.matrix.nnz // 100_000 + 1])
        length = (
            np.median(squares[squares > 0]) * tagged.matrix.nnz / len(tagged.tags) if squares.any() else 1
        )
        unit = float(
            tagged.counts.sum() / self.n_rows
        )  # heavier sentences need less variance for the same fit
        natural = 1 / float(length * unit)
        search = Search(len(tagged.tags), _START * natural, False, _MOST_VARIANCE * natural)
        variance = search.first_variance if settings.tuned else float(settings.prior_variance)
        start = Penalty(variance, rounded(_FIRST_L1 * unit) if settings.chooses_l1 else float(settings.l1))
        names: list[Name] = ["variance"] if settings.tuned else []
        names += ["l1"] if settings.chooses_l1 else []
        choice = search.vary(lambda tried: self.scores(tried).get("log_loss", np.nan), start, names)
        return choice.refined, self.scores(choice.tried)
