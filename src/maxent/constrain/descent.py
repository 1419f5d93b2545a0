"""Newton's method for constraints, in a basis that is renewed whenever the distribution makes it oblique.

With z the features less their targets, the objective is log Σ base exp(w · z), and its gradient is g = E z.
A step regresses 1 on z. That has the direction of Newton's step, and stays finite when nearly all the weight
is on one row. Its length is then found along the rows' scores, with no further pass over the features.

What is left to do is the miss, √(gᵀ H⁻¹ g): the worst error in any combination of the constraints, in
standard deviations of that combination. No choice of columns changes it. It is believed only if the step,
taken linearly, leaves every row some weight: that gives a distribution which meets the constraints exactly,
and so bounds the KL divergence from the answer by the square of the miss.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from maxent.arrays import Floats
from maxent.constrain.basis import Basis, Products
from maxent.constrain.face import Face
from maxent.core.problem import safe_log
from maxent.core.report import Report, Status, Step
from maxent.runtime.threads import checkpoint

_MOST_STEPS = 2000
_PATIENCE = 500
"""The most steps that may fail to halve the miss."""
FLOOR = 1e-11
"""Rounding may keep a miss from getting below this."""


class Descent(NamedTuple):
    """The nearest that a fit came. Its status is "unbounded" if it proved the targets impossible."""

    p: Floats
    weights: Floats
    """Of the face's features."""
    misses: Floats
    report: Report
    miss: float
    last: "Tilt | None" = None
    """Where it ended. For impossible targets, its weights point from the rows towards them."""


class Tilt(NamedTuple):
    """A distribution, with the multipliers that give it."""

    logs: Floats
    p: Floats
    weights: Floats
    objective: float

    def moved(self, change: Floats, weights: Floats, mass: Floats | None = None) -> "Tilt":
        """With the rows' scores changed. It overwrites `change`, and `mass`, which is exp(logs + change)."""
        logs, top = np.add(self.logs, change, out=change), 0.0
        if mass is None:
            logs -= (top := logs.max())
            mass = np.exp(logs)
        total = mass.sum()
        logs -= math.log(total)
        mass /= total
        return Tilt(logs, mass, self.weights + weights, self.objective + top + math.log(total))


class _Curvature:
    """The inverse Hessian at one distribution, which serves for its neighbours too."""

    def __init__(self, products: Products) -> None:
        self.p, self.reusable, self._solve = products.p, products.whole, products.solver(1e-6)
        self.fresh = True
        self._regression = self._solve(products.misses)
        self._rest = max(1 - float(products.misses @ self._regression), 0.01)

    def step(self, misses: Floats) -> Floats:
        """-H⁻¹ g, by Sherman and Morrison from the products about the targets."""
        if self.fresh:
            return -self._regression / self._rest
        return -self._solve(misses) - self._regression * (self._regression @ misses) / self._rest

    def doubt(self, p: Floats) -> float:
        """The most by which a miss can exceed its measure here, under p or under equal weights."""
        # If p >= r q in every row, then each variance under p is at least r times that under q.
        stale = 1.0 if self.fresh else np.divide(self.p, p, out=np.ones(len(p)), where=self.p > 0).max()
        return math.sqrt(max(stale, len(p) * self.p.max()))


class _Newton:
    """The present distribution, with the basis and the step that go with it."""

    def __init__(self, basis: Basis, base: Floats) -> None:
        self.basis, self.piece = basis, basis.piece()
        self.cheap = self.piece.n_rows * self.piece.width + self.piece.size**3 / 100 < 1e5
        self.tilt = Tilt(base, base, np.zeros(len(basis.independent)), 0.0).moved(
            np.zeros(len(base)), np.zeros(1)
        )
        even = basis.even if base.min() == base.max() else None
        if len(self.piece.cells) and not (self.piece.n_numbers or self.cheap):
            self.tilt, even = _raked(basis.face, self.tilt, 20), None
        self.renew(self.tilt.p, even)

    def renew(self, p: Floats, products: Products | None = None) -> None:
        """Take the step from the curvature under p."""
        products = products or Products(self.piece, p, self.basis.observed, self.basis.free)
        if not products.far_from_dependent():
            self.basis = self.basis.under(products.p)
            self.piece = self.basis.piece()
            products = Products(self.piece, p, self.basis.observed, self.basis.free)
        self.of_all_rows, self.curvature = p is self.tilt.p, _Curvature(products)
        self._aim(products.means - self.basis.observed)

    def _aim(self, misses: Floats) -> None:
        self.misses, self.step = misses, self.curvature.step(misses * self.basis.free)
        self.miss = math.sqrt(abs(misses @ self.step))

    def is_within(self, tol: float) -> bool:
        """Whether the miss is at most `tol`, even without the rows that the step would empty.

        However light, a far row can swell a variance, and so hide what the other rows miss by.
        """
        p = self.tilt.p
        while (light := (p > 0) & (p < (2 * self.miss * self.curvature.doubt(p)) ** 2)).any():
            change = self.piece.scores(self.step) - self.step @ self.basis.observed
            if self.curvature.fresh and not (light := light & (change < -0.5)).any():
                break
            p = np.where(light, 0.0, p) if self.curvature.fresh else p
            self.renew(p)
            if not self.miss <= tol:
                return False
        return True

    def advance(self) -> bool:
        """Take the step, or some multiple of it. It is False if that gains nothing."""
        tilt, step, observed, miss = self.tilt, self.step, self.basis.observed, self.miss
        level = float(step @ observed)
        change, mass, totals = self.piece.tilted(tilt.logs - level if level else tilt.logs, step)
        change -= level
        total = mass.sum()
        misses = totals / total - observed
        if abs(misses @ step) <= 0.1 * miss**2 and 1e-100 < total <= 1 + 1e-14:
            self.tilt = tilt.moved(change, self.basis.multipliers(step), mass)
            if self.curvature.reusable and not self.cheap:
                self.curvature.fresh = False
                self._aim(misses)
                if self.miss <= 0.05 * miss:
                    return True
        elif length := _step_length(tilt, change, mass):
            self.tilt = tilt.moved(
                np.multiply(length, change, out=change), self.basis.multipliers(length * step)
            )
        elif self.curvature.fresh and self.of_all_rows:
            return False
        else:  # the step was stale, or made without some rows
            self.renew(tilt.p)
            return self.advance()
        self.renew(self.tilt.p)
        face, n = self.basis.face, self.piece.n_numbers
        # Newton's steps would take cells that are far from their shares one at a time.
        if len(face.cells) and np.abs(_lacking(face, face.shares + self.misses[n:])).max() > 1:
            self.tilt = _raked(face, self.tilt, 1)
            self.renew(self.tilt.p)
        return True

    def leap(self) -> None:
        """Move towards the answer for the heavy rows and the few others that prove to matter.

        On a wide support, each step is cut short by the far rows that it would raise, a few at a time.
        """
        face, tilt, free = self.basis.face, self.tilt, self.basis.independent
        chosen = tilt.p > 1e-5 * tilt.p.max()
        for _ in range(30):
            part = descend(Basis.of(face.narrowed(chosen, face.signs), free), 1e-8, 100, tilt.logs[chosen])
            (change,) = face.combined(part.weights[:, None])
            logs = tilt.logs + change
            row = int(np.where(chosen, -np.inf, logs).argmax())
            if not part.report.converged or chosen[row] or logs[row] < logs[chosen].max() - 9:
                break
            chosen[row] = True
        if length := _step_length(tilt, change, logs):
            self.tilt = tilt.moved(length * change, length * part.weights)
            self.renew(self.tilt.p)


def descend(basis: Basis, tol: float, max_iter: int | None, start: Floats | None = None) -> Descent:
    """Fit from the face's base, or from the distribution whose logs are `start`."""
    base = basis.face.log_base if start is None else start
    face, started, history = basis.face, time.perf_counter(), list[Step]()
    # Any distribution that meets the constraints bounds the objective below, by H(p) + E log base.
    least, enough = base.min(), max(tol, FLOOR)
    status: Status = "stalled"
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        newton = _Newton(basis, base)
        goal = min(tol, 1e-13) if newton.cheap and newton.curvature.reusable else tol
        best, nearest, idle = (newton.tilt, newton.misses, basis), (True, math.inf), 0
        while True:
            checkpoint()
            tilt, miss, doubt = newton.tilt, newton.miss, 1.0
            state, met = (tilt, newton.misses, newton.basis), False
            if miss <= enough:
                doubt = newton.curvature.doubt(tilt.p)
                met = (newton.curvature.fresh or miss * doubt <= enough) and newton.is_within(enough)
            objective = tilt.objective - least + 1  # as with a base of e or more, which keeps it positive
            sums = objective, -objective, -float(tilt.p @ tilt.logs)
            distance, seconds = miss**2 / 2 / max(objective, 1.0), time.perf_counter() - started
            history.append(Step(len(history), "newton", *sums, distance, seconds))
            idle = 0 if (not met, 2 * miss) < nearest else idle + 1
            if (not met, miss) < nearest:
                best, nearest, last = state, (not met, miss), history[-1]
            if (met and miss * doubt <= goal) or idle > (_PATIENCE if nearest[0] else 1):
                break
            if objective < 0.999 or len(history) > (_MOST_STEPS if max_iter is None else max_iter):
                status = "unbounded" if objective < 0.999 else "max_iter"
                break
            if start is None and len(history) % 16 == 0 and nearest[0] and nearest[1] < 0.1:
                newton.leap()
            elif not newton.advance():
                break

    tilt, misses, basis = best
    if basis.mix is not None:
        misses = face.piece.totals(tilt.p) - face.observed
    status, sums = status if nearest[0] else "converged", (last.objective, last.log_likelihood, last.entropy)
    report = Report(status, "newton", len(history) - 1, *sums, last.distance, False, seconds, (*history,))
    return Descent(tilt.p, tilt.weights, misses, report, nearest[1], newton.tilt)


def _lacking(face: Face, masses: Floats) -> Floats:
    """The log of the factor by which each cell that has rows is short of its share."""
    return np.where(face.fractions > 0, safe_log(face.shares) - safe_log(masses), 0.0)


def _raked(face: Face, tilt: Tilt, sweeps: int) -> Tilt:
    """Scale each margin to its shares in turn, for as long as that gains quickly."""
    n, before = len(face.numbers), math.inf
    for _ in range(sweeps):
        for owner, cells in enumerate(face.cells, n):
            masses = np.asarray(np.bincount(cells, tilt.p, len(face.shares)), np.float64)
            weights = _lacking(face, masses) * (face.system.owners[n:] == owner)
            tilt = tilt.moved((weights - weights @ face.shares).take(cells), np.append(np.zeros(n), weights))
        if not 1e-9 < (largest := np.abs(weights).max()) < before / 4:
            break
        before = largest
    return tilt


def _step_length(tilt: Tilt, change: Floats, mass: Floats) -> float:
    """About where log Σ p exp(length · change) is least, or 0 if it does not fall. `mass` is scratch."""
    first = float(tilt.p @ change)
    low, high, length = 0.0, math.inf, 1.0
    for _ in range(200 if first < 0 else 0):
        mass = np.add(tilt.logs, np.multiply(length, change, out=mass), out=mass)
        mass -= (top := mass.max())
        np.exp(mass, out=mass)
        total = mass.sum()
        slope, rise = float(mass @ change) / total, top + math.log(total)
        if (abs(slope) <= -0.1 * first and rise <= 1e-14) or rise < -1e4:
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        if high - low <= 1e-12 * low:
            break
        length = 4 * low if high == math.inf else high / 16 if low == 0 else math.sqrt(low * high)
    return low
