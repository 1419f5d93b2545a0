"""What a solver may ask of a model's features f(i, y): sums over the contexts i and their candidates y.

Nothing here lists the candidates, so they may be too many to list, as the tag sequences of a sentence are.
"""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.linalg import Operator, factorise

Method: TypeAlias = Literal["hessian", "gradient", "rows"]
"""A fit can go by Hessians and their products, by gradients alone, or by one context at a time."""


class Moments(NamedTuple):
    fitted: Any
    """The distributions p(y | i), in whatever form the design wants them back."""
    expected: Floats
    log_partition: float
    """Σ_i c_i log Z_i"""
    log_base: float
    """Σ_i c_i E_p log q(i, ·)"""


class Design(Protocol):
    """The Hessian here is that of Σ_i c_i log Z_i, without the prior. A subclass inherits the defaults."""

    size: int
    """The number of weights."""
    work: int
    """The multiplications in one product with the weights."""
    n_intercepts: int = 0
    """The last so many weights have no prior. A design that has some supplies `balanced`."""
    suits: Method = "gradient"
    """What is fastest, unless the problem is tiny."""
    in_memory: bool = True
    lists_cells: bool = False
    """Whether it has the `blocks` and `layout` of a softmax over listed cells."""
    labelled: bool = False
    """Whether it also has `batches`: rows of inputs, each with a label."""

    @abstractmethod
    def moments(self, weights: Floats) -> Moments: ...

    @abstractmethod
    def diagonal(self, fitted: Any) -> Floats:
        """Σ_i c_i Var_p f_j(i, ·), in a new array."""

    @abstractmethod
    def hessian_product(self, fitted: Any, direction: Floats) -> Floats: ...

    @abstractmethod
    def steepest_fall(self, fitted: Any, direction: Floats) -> float:
        """The fastest rate at which any log probability falls along a direction."""

    @abstractmethod
    def feature_total_range(self) -> tuple[float, float]:
        """The least and the greatest f#(i, y) = Σ_j f_j(i, y)."""

    @abstractmethod
    def first_negative(self) -> tuple[int, int, float] | None:
        """The row, column and value of the first negative input."""

    def pair(self, weight: int) -> tuple[int, int]:
        """The column and the class by which messages name a weight."""
        return weight, 0

    def hessian(self, fitted: Any) -> Floats:
        return np.array([self.hessian_product(fitted, axis) for axis in np.eye(self.size)])

    def hessian_cost(self) -> float:
        """Roughly the multiplications needed to form and factorise the Hessian."""
        return self.work * self.size / 2 + self.size**3 / 3

    def invert(self, hessian: Floats) -> Operator:
        """Solves with the Hessian, the prior's included, up to what `without_redundancy` removes."""
        return factorise(hessian)

    def balanced(self, fitted: Any, totals: Floats) -> tuple[Floats, float] | None:
        """`expected` and the entropy, for nearby distributions under which the intercepts' are `totals`."""
        return None

    def without_redundancy(self, direction: Floats) -> Floats:
        """Remove, in place, any part of a direction that is known to change no probability."""
        return direction

    def whitener(self, fitted: Any, precision: Floats) -> Operator | None:
        """An approximate inverse of the Hessian plus `precision` that beats its diagonal, if there is one."""
        return None

    def diagonal_scales(self, diagonal: Floats, precision: Floats) -> Floats:
        """A diagonal preconditioner, given the diagonal of the Hessian plus `precision`."""
        return diagonal

    def runaways(self, observed: Floats) -> Array:
        """Weights that plainly grow without limit under no prior. There may be others."""
        return np.zeros(0, np.intp)
