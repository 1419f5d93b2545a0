"""The one problem behind every model.

    p(y | i) = q(i, y) exp(w · f(i, y)) / Z_i(w)
    J(w) = Σ_i c_i log Z_i(w) - w · observed + prior(w)

The design holds c, q and f. The gradient of the first two terms is `expected - observed`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.design import Design
from maxent.core.linalg import Operator, conjugate_gradients, factorise
from maxent.core.prior import Prior
from maxent.runtime.cached import cached_property

_CHEAP_HESSIAN = 2e7


def safe_log(counts: Floats) -> Floats:
    """The log, made finite for counts that are zero or have underflowed."""
    return np.log(np.maximum(counts, 1e-304))


@dataclass(frozen=True)
class Problem:
    design: Design
    observed: Floats
    prior: Prior
    observed_log_base: float = 0.0
    """Σ log q over the observed choices: the constant that makes J's first terms a log-likelihood."""
    spread: Floats | None = None
    """When given, `observed` are constraints, and a fit must meet each to `tol` times its spread."""
    name_column: Callable[[int], str] = "column {}".format
    """How messages name a column of `Design.pair`."""
    name_class: Callable[[int], str] | None = None

    @cached_property
    def small(self) -> bool:
        """Whether forming and factorising the Hessian is nearly free, or costs only a few passes."""
        return self.design.hessian_cost() <= _CHEAP_HESSIAN + 25 * self.design.work

    @cached_property
    def passes_per_hessian(self) -> float:
        """What forming and factorising the Hessian costs. Dense products run far faster than a pass does."""
        return self.design.hessian_cost() / (10 * self.design.work) if self.design.size <= 4000 else np.inf

    @cached_property
    def log_observed(self) -> Floats:
        return safe_log(self.observed)

    def name_feature(self, feature: int) -> str:
        column, position = self.design.pair(feature)
        name = "the intercept" if feature >= self.prior.size else self.name_column(column)
        return name if self.name_class is None else f"{name} (class {self.name_class(position)})"

    def origin(self) -> Floats:
        """All zeros, or as near as the bounds allow."""
        return self.prior.clip(np.zeros(self.design.size))

    def guess(self) -> Floats:
        """The origin, but with the intercepts that are best there."""
        weights = self.origin()
        if n_intercepts := self.design.n_intercepts:
            intercepts = np.log(self.observed[-n_intercepts:])
            weights[-n_intercepts:] = intercepts - intercepts.mean()
        return weights

    def evaluate(self, weights: Floats) -> "Point":
        return Point(self, weights)


class Point:
    """The objective and its derivatives at one weight vector. The derivatives leave out the L1 term."""

    borrowed: Operator | None = None
    """The `inverse` of a point so near that `newton_step` may use it instead."""

    def __init__(self, problem: Problem, weights: Floats) -> None:
        self.problem, self.weights = problem, weights
        self.fitted, self.expected, log_partition, self.log_base = problem.design.moments(weights)
        self.log_partition = log_partition = float(log_partition)
        self.gradient = self.expected - problem.observed
        score = float(weights @ problem.observed)
        self.log_likelihood = score + problem.observed_log_base - log_partition
        self.entropy = log_partition - float(weights @ self.expected) - float(self.log_base)
        penalty = problem.prior.smooth_part(weights, self.gradient) + problem.prior.l1_part(weights)
        self.objective = penalty - self.log_likelihood
        self.rounding = 1e-14 * (abs(log_partition) + abs(score) + penalty)
        """Changes in the objective below this are noise."""

    @cached_property
    def residual(self) -> Floats:
        """What stands between this point and the optimum: the gradient, allowing for bounds and L1."""
        return self.problem.prior.residual(self.weights, self.gradient)

    @cached_property
    def diagonal(self) -> Floats:
        diagonal, prior = self.problem.design.diagonal(self.fitted), self.problem.prior
        diagonal[: prior.size] += prior.precision
        return diagonal

    @cached_property
    def hessian(self) -> Floats:
        hessian, prior = self.problem.design.hessian(self.fitted), self.problem.prior
        np.einsum("ii->i", hessian)[: prior.size] += prior.precision
        return hessian

    def hessian_product(self, direction: Floats) -> Floats:
        product, prior = self.problem.design.hessian_product(self.fitted, direction), self.problem.prior
        product[: prior.size] += prior.precision * direction[: prior.size]
        return product

    @cached_property
    def held(self) -> Array | None:
        """Which weights press against a bound, and so take no part in the next step."""
        return None if self.residual is self.gradient else (self.residual == 0) & (self.gradient != 0)

    def restricted(self, solve: Operator) -> Operator:
        """`solve`, confined to the directions worth moving in."""
        design, held = self.problem.design, self.held
        if held is not None:
            return lambda vector: np.where(held, 0.0, solve(np.where(held, 0.0, vector)))
        return lambda vector: design.without_redundancy(solve(vector))

    def preconditioner(self, *, exact: bool = False) -> Operator:
        """An approximate inverse of the Hessian. It does not keep this point alive."""
        design, prior = self.problem.design, self.problem.prior
        if exact and self.held is None:
            return self.inverse
        if whitener := design.whitener(self.fitted, prior.precision):
            return whitener
        # A weight whose rows are all certain has almost no curvature, until a long step makes them doubtful.
        damped = self.diagonal + np.minimum(np.abs(self.gradient), 1e3 * self.diagonal)
        damped = design.diagonal_scales(damped, prior.precision)
        damped[prior.size :] += np.abs(self.gradient[prior.size :])  # no prior bounds an intercept's step
        inverse = 1 / np.where(damped > 1e-200, damped, np.inf)
        return lambda vector: vector * inverse

    @cached_property
    def inverse(self) -> Operator:
        """Solves with the Hessian, among the weights that are free to move."""
        if self.held is None:
            return self.problem.design.invert(self.hessian)
        return factorise(self.hessian * np.outer(~self.held, ~self.held))

    @cached_property
    def newton_step(self) -> Floats:
        """The step to the minimum of the local quadratic."""
        return self.restricted(self.borrowed or self.inverse)(-self.residual)

    def approximate_newton_step(self, forcing: float, max_steps: int) -> Floats:
        precondition = self.restricted(self.preconditioner())
        return conjugate_gradients(
            self.hessian_product, precondition, -self.residual, forcing=forcing, max_steps=max_steps
        )
