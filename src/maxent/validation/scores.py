"""Held-out scores, pooled over every block of every fold."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

from maxent.runtime.blocks import Blocks, add
from maxent.runtime.threads import parallel_map

T = TypeVar("T")


def pooled(folds: Sequence[Blocks[Any]], sums: Callable[..., T], *arguments: Any) -> T:
    """The total of `sums(block, *arguments)`, so that a row counts by its weight, whichever its fold."""
    total: T = reduce(add, parallel_map(lambda fold: fold.sum(sums, *arguments), folds))
    return total


def mean(total: float, weight: float) -> float:
    """NaN where no row could be scored."""
    return total / weight if weight else math.nan


class Loss(NamedTuple):
    """How a fit did on held-out rows."""

    value: float
    """The mean log loss, with the rows weighted as in training. It is NaN if none could be scored."""
    attainable: float
    """The same with all the weights rescaled to suit: about what the best prior would give."""
    scores: dict[str, float]
    """What to tell the user."""
