"""The one problem behind every model.

    p(y | i) = q(i, y) exp(w · f(i, y)) / Z_i(w)
    J(w) = Σ_i c_i log Z_i(w) - w · observed + prior(w)

The design holds c, q and f. The gradient of the first two terms is `expected - observed`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from maxent.arrays import Array, Floats
from maxent.core.active_set import kinked_step
from maxent.core.curvature import Curvature
from maxent.core.design import Design, damped_inverse
from maxent.core.linalg import Operator, conjugate_gradients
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
    origins: Floats | None = None
    """For each weight, about how much was subtracted from its feature to centre it."""
    given: "Problem | None" = None
    """The problem that this one restates in a better basis, if it does."""
    hard: bool = False
    """Whether cheaper methods have failed, so that the Hessian is worth its cost."""

    @cached_property
    def small(self) -> bool:
        """Whether to form and factorise the Hessian: it is nearly free, costs a few passes, or is needed."""
        return self.hard or self.design.hessian_cost() <= _CHEAP_HESSIAN + 25 * self.design.work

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

    borrowed: Curvature | None = None
    """The `curvature` of a point so near that `newton_step` may use it instead."""
    floor: float = -np.inf
    """A lower bound on the optimum, if the solver has proved one on its way here."""

    def __init__(self, problem: Problem, weights: Floats) -> None:
        self.problem, self.weights = problem, weights
        self.fitted, self.expected, log_partition, self.log_base, rounding = problem.design.moments(weights)
        self.log_partition = log_partition = float(log_partition)
        self.gradient = self.expected - problem.observed
        score = float(weights @ problem.observed)
        self.log_likelihood = score + problem.observed_log_base - log_partition
        self.entropy = log_partition - float(weights @ self.expected) - float(self.log_base)
        penalty = problem.prior.smooth_part(weights, self.gradient) + problem.prior.l1_part(weights)
        self.objective = penalty - self.log_likelihood
        self.magnitude = abs(log_partition) + abs(score) + penalty
        self.rounding = 1e-14 * self.magnitude + rounding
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
            return self.curvature
        if whitener := design.whitener(self.fitted, prior.precision):
            return whitener
        return damped_inverse(design, self.diagonal, self.gradient, prior.precision)

    @cached_property
    def curvature(self) -> Curvature:
        return Curvature(self.problem.design, self.fitted, self.problem.prior)

    @property
    def has_curvature(self) -> bool:
        """Whether it has been paid for already."""
        return "curvature" in vars(self)

    @cached_property
    def own_step(self) -> tuple[Floats, bool]:
        """The step to the minimum of the local quadratic, with L1 and bounds; and whether it is exact."""
        prior, curvature, weights = self.problem.prior, self.curvature, self.weights
        whole = curvature.factor.least_pivot > 0
        whole = whole or curvature.unexplained(weights, self.gradient) <= 1e-24 * self.magnitude
        if not prior.kinked:
            return curvature.step(weights, self.gradient), whole
        l1, low, high = np.repeat([[0.0], [-np.inf], [np.inf]], len(weights), axis=1)
        l1[: prior.size] = prior.l1
        low[: prior.size], high[: prior.size] = prior.bounds or (-np.inf, np.inf)
        if prior.size < len(weights):  # the intercepts could all drift together
            low[-1] = high[-1] = weights[-1]
        step, exact = kinked_step(*curvature.least_squares(weights, self.gradient), weights, l1, low, high)
        return step, whole and exact and self._gain(step) >= -self.rounding

    @cached_property
    def own_decrement(self) -> float:
        """What `own_step` gains, at most, given the rounding in the gradient."""
        noise = self.curvature.noise(self.problem.design.slope_errors(self.problem.observed))
        return float((self.decrement(self.own_step[0]) ** 0.5 + noise**0.5) ** 2)

    @cached_property
    def own_fall(self) -> float:
        """The most that `own_step` takes off any log probability, to first order."""
        return self.problem.design.steepest_fall(self.fitted, self.own_step[0])

    @cached_property
    def newton_step(self) -> Floats:
        return self.own_step[0] if self.borrowed is None else self.borrowed.step(self.weights, self.gradient)

    def decrement(self, step: Floats) -> float:
        """What a step gains to first order, the L1 term included."""
        return max(self._gain(step), 0.0)

    def _gain(self, step: Floats) -> float:
        prior, gain = self.problem.prior, -float(self.gradient @ step)
        if prior.sparse:
            gain -= float(
                np.sum(prior.l1 * (np.abs(self.weights + step) - np.abs(self.weights))[: prior.size])
            )
        return gain

    def approximate_newton_step(self, forcing: float, max_steps: int) -> Floats:
        precondition = self.restricted(self.preconditioner())
        target = (
            -self.residual
            if self.held is not None
            else self.problem.design.without_redundancy(-self.residual)
        )
        return conjugate_gradients(
            self.hessian_product, precondition, target, forcing=forcing, max_steps=max_steps
        )
