"""The distribution of greatest entropy on a finite support, given the means of some features."""

import math
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.exact import decimal_remainders, parts, precise_power
from maxent.constrain.projection import project
from maxent.constrain.report import ConstraintReport
from maxent.constrain.system import Mean, System, checked_base, checked_target, numeral
from maxent.data.source import FileName
from maxent.errors import RowError
from maxent.information import entropy
from maxent.settings import Settings
from maxent.wording import paragraph, shown, text_table

LARGEST_SUPPORT = 10_000_000
_POINTS_SHOWN = 30


@dataclass(frozen=True, eq=False)
class Distribution:
    """p(x) = base(x) exp(Σ_j weights[j] f_j(x) - log_partition), for each x in `support`."""

    support: Array
    probabilities: Floats
    weights: dict[str, float]
    """The Lagrange multipliers by name. One whose target is on the boundary is infinite."""
    log_partition: float
    """NaN on the boundary."""
    entropy: float
    """In nats."""
    report: ConstraintReport = field(repr=False)

    def sample(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        """One point of the support, or an array of them. `random_state` is a seed or a NumPy generator."""
        random = np.random.default_rng(random_state)
        return self.support[random.choice(len(self.support), size, p=self.probabilities)]

    def plot(self, path: FileName | None = None) -> Any:
        """A Matplotlib figure of the probabilities, which is saved if there is a `path`."""
        from maxent.constrain.plots import plot_distribution

        return plot_distribution(self.support, self.probabilities, self.entropy, self.report, path)

    def __str__(self) -> str:
        likeliest = np.sort(np.argsort(-self.probabilities, kind="stable")[:_POINTS_SHOWN])
        rows = [(shown(self.support[i]), f"{self.probabilities[i]:.8g}") for i in likeliest]
        if rest := len(self.support) - len(rows):
            rows.append((f"({rest:,} more)", f"{np.delete(self.probabilities, likeliest).sum():.8g}"))
        sums = f"Entropy {self.entropy:.8g} nats ({self.entropy / math.log(2):.8g} bits)."
        sums += "" if self.report.boundary else f" log Z = {self.log_partition:.8g}."
        table = self.report.table(multiplier=[numeral(weight, 8) for weight in self.weights.values()])
        sections = [text_table("><", [("value", "probability"), *rows]), table if self.weights else ""]
        return "\n\n".join(filter(None, [*sections, f"{sums}\n{paragraph(self.report.message)}"]))


class Power(NamedTuple):
    """The feature (x - centre) ** degree. Given decimal points and a `Fraction` as its target, it is worked
    out in twice the usual digits, since high powers far from 0 differ only in their last ones."""

    centre: Fraction
    degree: int


def fit_distribution(
    support: Iterable[Any],
    constraints: Mapping[str, tuple[Callable[[Any], float] | Any, float]] | None = None,
    *,
    base: Callable[[Any], float] | Any = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    n_jobs: int | None = None,
) -> Distribution:
    """Maximise the entropy, relative to `base`, subject to E f_j(x) = target_j.

    Parameters
    ----------
    support : the possible values, which may be any objects. The rows of a 2D array are points.
    constraints : `{name: (feature, target)}`. A feature is a function of a point, or its values in an array.
    base : the measure to stay near, as a function or an array. It need not sum to 1. None is uniform.
    solver : "auto", "newton", "lbfgs", "bfgs", "cd", "iis" or "gis".
    tol : each constraint holds to this many standard deviations of its feature over the support.
    max_iter, n_jobs : as for `MaxEntClassifier`.

    Impossible targets raise `InfeasibleError`, which is a `ValueError`.
    """
    settings = Settings(solver=solver, tol=tol, max_iter=max_iter, n_jobs=n_jobs)
    points = as_support(support)
    if not isinstance(constraints, Mapping | None):
        raise ValueError("constraints must be a dict of the form {name: (feature, target)}.")
    try:
        means = [_mean(name, constraint, points) for name, constraint in (constraints or {}).items()]
        measure = checked_base(None if base is None else _evaluated("base", base, points), len(points))
        where = f"{points[0]}..{points[-1]}" if _counts_up(points) else "this support"
        system = System(means, (), measure, f"No distribution on {where}")
        p, weights, report = project(system, settings)
    except RowError as error:
        raise ValueError(f"At the point {shown(points[error.row])}, {error.problem}") from None
    top = int(p.argmax())
    score = math.fsum(
        w * float(mean.values[top]) for w, mean in zip(weights, means, strict=True) if abs(w) < np.inf
    )
    log_partition = math.nan if report.boundary else math.log(measure[top]) - math.log(p[top]) + score
    named = dict(zip(constraints or {}, weights.tolist(), strict=True))
    return Distribution(points, p, named, log_partition, entropy(p), replace(report, noun="point"))


def check_support_size(size: int) -> None:
    if size > LARGEST_SUPPORT:
        raise ValueError(f"The support has more than {LARGEST_SUPPORT:,} points, which is the limit.")


def as_support(support: Iterable[Any]) -> Array:
    """The points in an array, in which each keeps its type."""
    if isinstance(support, range):
        check_support_size(len(support[: LARGEST_SUPPORT + 1]))
        points: Array = np.arange(support.start, support.stop, support.step)
    elif hasattr(support, "__array__"):
        points = np.array(support, ndmin=1)
    elif isinstance(support, Iterable):
        check_support_size(len(support) if isinstance(support, Sized) else 0)
        items = list(islice(support, LARGEST_SUPPORT + 1))
        plain = set(map(type, items)) in ({int}, {float}, {int, float}, {np.int64}, {np.float64})
        points = np.array(items) if plain else np.fromiter(items, object, len(items))
    else:
        raise ValueError(f"The support must list its points, as range(1, 7) does, but it is {support!r:.40}.")
    check_support_size(len(points))
    if not len(points):
        raise ValueError("The support is empty.")
    return points


def _counts_up(points: Array) -> bool:
    return points.ndim == 1 and points.dtype.kind == "i" and bool((np.diff(points) == 1).all())


def _mean(name: str, constraint: Any, points: Array) -> Mean:
    if not isinstance(constraint, tuple | list) or len(constraint) != 2:
        raise ValueError(f"The constraint {name} must be a pair, (feature, target), not {constraint!r:.40}.")
    feature, target = constraint[0], checked_target(name, constraint[1])
    if isinstance(feature, Power):
        with np.errstate(over="ignore", invalid="ignore"):
            points = points.astype(np.float64)
            if (remainders := decimal_remainders(points)) is None:
                return Mean(name, (points - float(feature.centre)) ** feature.degree, target)
            values, rest = precise_power(points, remainders, *feature)
        return Mean(name, values, target, remainders=rest - parts(Fraction(constraint[1]))[1])
    return Mean(str(name), _evaluated(name, feature, points), target)


def _evaluated(name: str, feature: Any, points: Array) -> Array:
    if callable(feature):  # Python's own numbers, whose powers cannot overflow
        feature = list(map(feature, points.tolist() if points.ndim == 1 else points))
    try:
        values = np.asarray(feature)
        values = values.astype(np.float64, copy=False) if values.dtype.kind in "biufO" else np.zeros(())
    except (TypeError, ValueError, OverflowError):
        values = np.zeros(())
    if values.shape != (len(points),):
        raise ValueError(f"{name} must give one real number for each of the {len(points):,} points.")
    return values
