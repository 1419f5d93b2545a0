"""The search along one number of a prior, such as its variance, for the least held-out loss."""

import math
from collections.abc import Callable

STEP = 4.0
_MOST_STEPS = 12
_LEAPS = (1, 2, 4, 4, 4, 4, 4, 4)
"""In steps. Together they cross all the scales that float64 can tell apart."""
_FLAT = 1e-3


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


class Search:
    """Losses at `start · step^k`. A greater k is a weaker prior, whose fit can start from the one before."""

    def __init__(self, loss: Callable[[float], float], start: float, n_rows: int, step: float = STEP) -> None:
        self._loss, self._start, self._step = loss, start, step
        self._noise = 0.2 / math.sqrt(n_rows)  # with few rows, a small gain may well be chance
        self._losses: dict[int, float] = {}
        self._best = 0
        if not math.isnan(self._at(0)):
            self._descend()

    @property
    def best(self) -> float:
        """The best of the values that were tried."""
        return self._value(self._best)

    @property
    def refined(self) -> float:
        """The vertex of a parabola through the best and its neighbours, to the nearest half step.

        A finer answer would follow the small errors of the fits, which differ from solver to solver.
        """
        below, above = (
            self._losses.get(self._best + side, math.nan) - self._at(self._best) for side in (-1, 1)
        )
        offset = round((below - above) / (below + above)) / 2 if below > 0 and above > 0 else 0.0
        return self._value(self._best + offset)

    def cross_plateau(self) -> None:
        """Where weaker priors have not yet done harm, try far weaker ones.

        What lies in the difference of two large inputs, or in a small one, is learnt only there.
        """
        k = max(self._losses)
        for leap in _LEAPS:
            if not self._at(k) <= (1 + _FLAT) * self._at(self._best):
                break
            if self._gains(self._best, k := k + leap):
                self._best = k
                self._descend()
                k = max(self._losses)

    def _value(self, k: float) -> float:
        return rounded(self._start * self._step**k)

    def _at(self, k: int) -> float:
        if k not in self._losses:
            self._losses[k] = self._loss(self._value(k))
        return self._losses[k]

    def _gains(self, before: int, after: int) -> bool:
        return self._at(after) < (1 - self._noise - _FLAT) * self._at(before) - 1e-3 * self._at(0) - 1e-5

    def _descend(self) -> None:
        """Step towards weaker priors, or else stronger ones, for as long as that pays."""
        origin = self._best
        for direction in (1, -1):
            for _ in range(_MOST_STEPS):
                before, after = self._best, self._best + direction
                self._best = min(before, after, key=self._at)
                if not self._gains(before, after):
                    break
            if self._best != origin:
                return
