"""What a solver may ask of a model's features f(i, y): sums over the contexts i and their candidates y.

Nothing here lists the candidates, so they may be too many to list, as the tag sequences of a sentence are.
"""

from abc import abstractmethod
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from maxent.arrays import Array, Floats, Sparse
from maxent.core.linalg import Operator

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
    rounding: float = 0.0
    """The noise in `log_partition`, if that is a small difference of large sums."""


class Design(Protocol):
    """The Hessian here is that of Σ_i c_i log Z_i, without the prior. A subclass inherits the defaults."""

    size: int
    """The number of weights."""
    work: int
    """The multiplications in one product with the weights."""
    n_intercepts: int = 0
    """The last so many weights have no prior. Without `balanced`, only Newton's step proves their fit."""
    suits: Method = "gradient"
    """What is fastest, unless the problem is tiny."""
    in_memory: bool = True
    lists_cells: bool = False
    """Whether it has the `blocks` and `layout` of a softmax over listed cells."""
    labelled: bool = False
    """Whether it also has `batches`: rows of inputs, each with a label."""
    chained: bool = False
    """Whether it has `tagged` sentences, whose tags depend on their neighbours."""
    axes: Sparse | None = None
    """If `hessian` is in other coordinates than the weights: the direction of each, as a column."""
    into_axes: Sparse | None = None
    """From the weights to those coordinates."""
    references: Array | None = None
    """Those coordinates may have left out one weight of each of the `shifts`: these."""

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

    def slope_errors(self, observed: Floats) -> Floats:
        """The rounding in `expected - observed`, in the coordinates of `hessian`."""
        return 1e-15 * np.abs(observed)

    def orthogonal_axes(self, fitted: Any) -> tuple[Sparse, Floats] | None:
        """If it has found directions in which the Hessian is nearer diagonal: those, and that diagonal."""
        return None

    def resolution(self, weights: Floats) -> float:
        """What rounding these weights may add to the objective, if their terms cancel in the scores."""
        return 0.0

    def mixable(self) -> "Mixable | None":
        """Itself, if it can change its basis."""
        return None

    def balanced(self, fitted: Any, totals: Floats, passes: int) -> tuple[Floats, float] | None:
        """`expected` and the entropy, for nearby distributions under which the intercepts' are `totals`."""
        return None

    def shifts(self) -> Array | None:
        """Rows of weights, one for each class, to which a number can be added with no change in p."""
        return None

    def without_redundancy(self, direction: Floats) -> Floats:
        """A direction, which may be overwritten, less any part that is known to change no probability."""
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


class Mixable(Design, Protocol):
    """A design whose features come from columns of numbers, which it can combine into others."""

    def mixable(self) -> "Mixable":
        return self

    def listed(self) -> tuple["Mixable", Floats] | None:
        """The design with a column for each weight, and its `observed`; if it has fewer and has room."""
        return None

    @abstractmethod
    def suspects(self) -> tuple[Array, Array]:
        """The columns worth examining, in order; and for each and each class, its weight's number or -1."""

    @abstractmethod
    def gram(self, weights: Floats, columns: Array) -> tuple[Floats, Floats]:
        """The columns' products, with each row weighted by its doubt; and their lengths before centring."""

    @abstractmethod
    def mixed(self, columns: Array, matrix: Floats) -> tuple["Mixable", Floats]:
        """The design with X @ matrix in place of those columns X, and its `observed`."""


def damped_inverse(design: Design, diagonal: Floats, gradient: Floats, precision: Floats) -> Operator:
    """A diagonal preconditioner, from the diagonal of the Hessian plus `precision`."""
    # A weight whose rows are all certain has almost no curvature, until a long step makes them doubtful.
    damped = design.diagonal_scales(diagonal + np.minimum(np.abs(gradient), 1e3 * diagonal), precision)
    first = design.size - design.n_intercepts
    damped[first:] += np.abs(gradient[first:])  # no prior bounds an intercept's step
    inverse = 1 / np.where(damped > 1e-200, damped, np.inf)
    return lambda vector: vector * inverse
