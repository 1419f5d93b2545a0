"""What passes between the driver and a solver."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from maxent.arrays import Floats
from maxent.core.problem import Point, Problem

GAP_FOR_RESIDUALS = 2000
"""An estimate is checked once its gap is under this many times `tol`: the worst squared residual, in units
of its curvature, is a few times that gap."""


class Estimate(Protocol):
    """An iterate that is known only roughly, until the driver asks for more."""

    objective: float
    log_likelihood: float
    entropy: float
    gap: float

    @property
    def weights(self) -> Floats: ...

    def distributions(self) -> Any:
        """Row distributions from which to prove a lower bound, for `Design.balanced`."""


Iterate: TypeAlias = Point | Estimate


@dataclass(frozen=True)
class Start:
    tol: float
    seed: int = 0
    previous: Iterate | None = None
    """Where another solver, or a fit to the same rows under another prior, left off."""

    def point(self, problem: Problem, *, textbook: bool = False) -> Point:
        if self.previous is not None:
            return problem.evaluate(self.previous.weights)
        return problem.evaluate(problem.origin() if textbook else (problem.given or problem).guess())


Solver: TypeAlias = Callable[[Problem, Start], Iterator[Iterate]]
"""Yields its starting point and then each update. It returns when it can make no more progress."""
