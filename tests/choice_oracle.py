"""Choices among candidates in plain NumPy and SciPy, group by group, sharing no code with maxent."""

from typing import NamedTuple

import numpy as np
import scipy.optimize
from scipy.special import log_softmax


class Choices(NamedTuple):
    F: np.ndarray
    counts: np.ndarray
    groups: np.ndarray
    offsets: np.ndarray

    def log_p(self, w):
        scores = self.F @ w + self.offsets
        for group in np.unique(self.groups):
            scores[self.groups == group] = log_softmax(scores[self.groups == group])
        return scores

    def mass(self, w):
        """The expected count of each row."""
        return np.exp(self.log_p(w)) * np.bincount(self.groups, self.counts)[self.groups]

    def objective(self, w, variance=np.inf, mean=0.0):
        chosen = self.counts > 0
        return np.sum((w - mean) ** 2 / (2 * variance)) - self.counts[chosen] @ self.log_p(w)[chosen]

    def gradient(self, w, variance=np.inf, mean=0.0):
        return (self.mass(w) - self.counts) @ self.F + (w - mean) / variance

    def hessian(self, w, variance=np.inf):
        steps = 1e-5 * np.eye(len(w))
        return (
            np.array([self.gradient(w + h, variance) - self.gradient(w - h, variance) for h in steps]) / 2e-5
        )

    def optimum(self, variance=np.inf, mean=0.0, bounds=None):
        start, options = np.zeros(self.F.shape[1]), {"ftol": 1e-15, "gtol": 1e-10}
        return scipy.optimize.minimize(
            self.objective, start, (variance, mean), "L-BFGS-B", self.gradient, bounds=bounds, options=options
        )

    def scaling(self, iterations, improved, variance=np.inf, mean=0.0):
        """Iterative scaling as the textbooks give it, with each step found by bisection."""
        size = self.F.shape[1]
        w, totals, observed = np.zeros(size), self.F.sum(axis=1), self.counts @ self.F
        totals = totals if improved else totals.max()
        variance, mean = np.broadcast_to(variance, size), np.broadcast_to(mean, size)

        def excess(step, j, w, mass):
            pull = (w[j] + step - mean[j]) / variance[j]
            return np.sum(mass * self.F[:, j] * np.exp(step * totals)) + pull - observed[j]

        for _ in range(iterations):
            mass = self.mass(w)
            w = w + [scipy.optimize.brentq(excess, -30, 30, (j, w, mass), xtol=1e-14) for j in range(size)]
        return w


def choices(seed=0, n_groups=40, size=5, density=0.6):
    """Groups of 1 to 6 candidates in a random row order, with non-negative features and fractional counts."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(n_groups), random.integers(1, 7, n_groups)))
    F = random.integers(1, 4, (len(groups), size)) * (random.random((len(groups), size)) < density) / 2
    case = Choices(F, np.ones(len(groups)), groups, random.normal(size=len(groups)) / 2)
    counts = random.poisson(2 * case.mass(random.normal(size=size))) / 2
    offsets = np.where((counts == 0) & (np.bincount(groups, counts)[groups] > 3), -np.inf, case.offsets)
    return Choices(F, counts, groups, offsets)
