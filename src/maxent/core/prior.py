"""The prior: Σ_j (w_j - mean_j)² / (2 variance_j) + l1 Σ_j |w_j|, within optional bounds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.runtime.cached import cached_property


@dataclass(frozen=True)
class Prior:
    """It covers the first `size` weights, which leaves out intercepts. Each array has that length."""

    size: int
    variance: float | Floats = np.inf
    mean: float | Floats = 0.0
    l1: float | Floats = 0.0
    bounds: tuple[Floats, Floats] | None = None

    @cached_property
    def precision(self) -> Any:
        return 1 / self.variance

    @cached_property
    def gaussian(self) -> bool:
        """Whether every weight has a finite variance."""
        return bool(np.all(np.isfinite(self.variance)))

    @cached_property
    def sparse(self) -> bool:
        return bool(np.any(self.l1))

    @property
    def kinked(self) -> bool:
        return self.sparse or self.bounds is not None

    @cached_property
    def flat(self) -> bool:
        """Whether there is no penalty at all."""
        return not (self.sparse or np.any(self.precision))

    @cached_property
    def centred(self) -> bool:
        return not np.any(self.mean)

    @property
    def proper(self) -> bool:
        """Whether the prior alone guarantees a finite optimum."""
        return self.gaussian or self.sparse

    def smooth_part(self, weights: Floats, gradient: Floats) -> float:
        """The Gaussian term. Its gradient, the prior's pull, is added to `gradient`."""
        if self.flat:
            return 0.0
        deviation = weights[: self.size] if self.centred else weights[: self.size] - self.mean
        pull = deviation * self.precision
        gradient[: self.size] += pull
        return float(deviation @ pull) / 2

    def l1_part(self, weights: Floats) -> float:
        return float(np.sum(self.l1 * np.abs(weights[: self.size]))) if self.sparse else 0.0

    def clip(self, weights: Floats) -> Floats:
        """Move the weights inside the bounds, in place."""
        if self.bounds is not None:
            np.clip(weights[: self.size], *self.bounds, out=weights[: self.size])
        return weights

    def residual(self, weights: Floats, gradient: Floats) -> Floats:
        """The subgradient of least size: zero at the optimum, also at a bound or at the kink of |w|."""
        if not self.kinked:
            return gradient
        residual = gradient.copy()
        w, g = weights[: self.size], residual[: self.size]
        if self.sparse:
            moved = np.flatnonzero(w != 0)
            slopes = g[moved] + np.sign(w[moved]) * np.broadcast_to(self.l1, w.shape)[moved]
            g -= np.clip(g, -self.l1, self.l1)
            g[moved] = slopes
        if self.bounds is not None:
            g[((w <= self.bounds[0]) & (g > 0)) | ((w >= self.bounds[1]) & (g < 0))] = 0.0
        return residual

    def lower_bound(self, entropy: float, surplus: Floats) -> float:
        """The dual value of distributions with this entropy, whose `observed - expected` is `surplus`.

        Since log Z_i >= H(p_i) + w · E f, the optimum is at least entropy - max_w (surplus · w - prior(w)).
        """
        surplus = surplus[: self.size]
        if not self.gaussian:
            # That maximum is finite only once |surplus| <= l1. Mixing the distributions with the labels
            # shrinks the surplus, and by concavity shrinks the entropy no faster.
            return entropy / max(1.0, float(np.max(np.abs(surplus) / self.l1, initial=0.0)))
        if self.centred and self.bounds is None:
            excess = surplus - np.clip(surplus, -self.l1, self.l1) if self.sparse else surplus
            if isinstance(self.variance, np.ndarray):
                return entropy - float(excess @ (excess * self.variance)) / 2
            return entropy - self.variance * float(excess @ excess) / 2
        best = self.mean + self.variance * surplus
        best = self.clip(best - np.clip(best, -self.l1 * self.variance, self.l1 * self.variance))
        return (
            entropy - float(surplus @ best) + self.smooth_part(best, np.zeros(self.size)) + self.l1_part(best)
        )
