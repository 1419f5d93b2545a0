"""The search for the prior with the least held-out loss, one of its numbers at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

Name: TypeAlias = Literal["variance", "l1", "number_variance"]

_STEPS = {"variance": 4.0, "l1": 1 / 3, "number_variance": 4.0}
"""Towards a weaker prior, whose fit can start from the one before."""
_MOST_STEPS = 12
_LEAPS = (3, 3, 4, 4, 4, 4, 4)
"""In steps. Together they cross all the scales that float64 can tell apart."""
_LOST = 1.25
"""Once the loss is this many times the least, no further leap is made."""
_NEGLIGIBLE = 2e-3
"""A share of the loss that is within the error of a rough fit."""
_TOLL = 1.0
"""The nats, over all the rows, that each step from the natural variance must gain. It keeps a small sample
from following a few lucky rows."""


class Penalty(NamedTuple):
    variance: float
    l1: float
    number_variance: float | None = None
    """The variance for columns of numbers, where they need a weaker prior than the other inputs can bear."""

    def __str__(self) -> str:
        return f"prior variance {self.variance:.3g}" + (f", l1 {self.l1:.3g}" if self.l1 else "")


class Choice(NamedTuple):
    tried: Penalty
    """The best that was scored."""
    refined: Penalty
    """The one to use: within half a step of that."""


def rounded(value: float) -> float:
    return float(f"{value:.3g}")


@dataclass(frozen=True)
class Search:
    n_rows: int
    natural_variance: float
    """That under which a row's scores have a variance of about 1."""
    plateaus: bool
    """Whether the loss may fall again, long after it has levelled off."""
    most_variance: float = math.inf

    @property
    def first_variance(self) -> float:
        return rounded(_STEPS["variance"] * self.natural_variance)

    def vary(self, loss: Callable[[Penalty], float], start: Penalty, names: Sequence[Name]) -> Choice:
        """Find the best value of each named number in turn. A loss of NaN leaves the start as it is."""
        choice = Choice(start, start)
        for turn, name in enumerate(names):
            line = _Line(self, loss, choice.tried, name)
            line.descend()
            if self.plateaus and not turn:
                line.cross_plateau()
            choice = Choice(line.penalty(line.best), line.penalty(line.best + line.offset()))
        return choice

    def free_numbers(self, loss: Callable[[Penalty], float], start: Penalty) -> Penalty:
        """Give the numbers a variance of their own, if a far larger one pays."""
        line = _Line(self, loss, start._replace(number_variance=start.variance), "number_variance")
        line.cross_plateau()
        return line.penalty(line.best) if line.best else start


class _Line:
    """The penalties that are k steps from a start in one of its numbers."""

    def __init__(self, search: Search, loss: Callable[[Penalty], float], start: Penalty, name: Name) -> None:
        self._search, self._loss, self._start, self._name = search, loss, start, name
        self._losses: dict[int, float] = {}
        self.best = 0
        self._promising = _NEGLIGIBLE + 0.2 / math.sqrt(search.n_rows)  # a gain that is more than luck

    def penalty(self, k: float) -> Penalty:
        value = rounded(getattr(self._start, self._name) * _STEPS[self._name] ** k)
        return self._start._replace(**{self._name: value})

    def descend(self) -> None:
        """Step towards weaker priors, or else stronger ones, for as long as that pays."""
        origin = self.best
        direction = 1 if self._allows(origin + 1) and self._cost(origin) > self._cost(origin + 1) else -1
        for before in range(origin, origin + direction * _MOST_STEPS, direction):
            if not (self._allows(after := before + direction) and self._gains(before, after, _NEGLIGIBLE)):
                break
            self.best = after

    def cross_plateau(self) -> None:
        """Where weaker priors have done little harm, try far weaker ones.

        What lies in a small input, or in the difference of two large ones, is learnt only there.
        """
        k = max(self._losses, default=0)
        for leap in _LEAPS:
            if not self._at(k) <= _LOST * min(self._losses.values()):
                break
            if self._gains(self.best, k := k + leap, self._promising):
                self.best = k
                self.descend()
                k = max(self._losses)

    def offset(self) -> float:
        """To the vertex of a parabola through the best and its neighbours, to the nearest half step.

        A finer answer would follow the small errors of the fits, which differ from solver to solver.
        """
        if not {self.best - 1, self.best + 1} <= self._losses.keys():
            return 0.0
        below, above = (self._cost(self.best + side) - self._cost(self.best) for side in (-1, 1))
        return round((below - above) / (below + above)) / 2 if below > 0 and above > 0 else 0.0

    def _at(self, k: int) -> float:
        if k not in self._losses:
            self._losses[k] = self._loss(self.penalty(k))
        return self._losses[k]

    def _cost(self, k: int) -> float:
        if self._name != "variance":
            return self._at(k)
        steps = math.log(self.penalty(k).variance / self._search.natural_variance, _STEPS["variance"])
        return self._at(k) + _TOLL * abs(steps) / self._search.n_rows

    def _allows(self, k: int) -> bool:
        return self._name != "variance" or self.penalty(k).variance <= self._search.most_variance

    def _gains(self, before: int, after: int, share: float) -> bool:
        return self._cost(before) - self._cost(after) > share * self._at(before)
