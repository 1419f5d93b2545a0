"""Entropy balancing and raking: the row weights nearest to a base that meet a population's targets."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from maxent.arrays import Floats
from maxent.batch import IN_MEMORY, Origin
from maxent.constrain.margins import Categories, Crossing, Totals, check_agreement
from maxent.constrain.projection import project
from maxent.constrain.report import ConstraintReport
from maxent.constrain.system import Margin, Mean, System, checked_base, checked_target
from maxent.data.cells import Kind, read_cell
from maxent.data.frames import as_table, from_records, is_table
from maxent.data.table import Scale, Table
from maxent.features.forms import are_dicts
from maxent.features.roles import MAGNITUDES, roles_in
from maxent.settings import Settings
from maxent.wording import text_table

_EXTREMES = 5


@dataclass(frozen=True)
class ReweightingReport(ConstraintReport):
    n_rows: int = 0
    effective_size: float = 0.0
    """Kish's (Σ w)² / Σ w²: how many rows of equal weight would be as informative."""
    mean_weight: float = 0.0
    smallest: tuple[tuple[int, float], ...] = ()
    """The rows with the smallest weights, as (row, weight), the most extreme first."""
    largest: tuple[tuple[int, float], ...] = ()

    def with_weights_times(self, factor: float) -> Self:
        """The report for weights that were rescaled. Targets that are totals stay as they were."""
        smallest, largest = (
            tuple((row, weight * factor) for row, weight in rows) for rows in (self.smallest, self.largest)
        )
        return replace(self, mean_weight=self.mean_weight * factor, smallest=smallest, largest=largest)

    def __str__(self) -> str:
        def line(name: str, extremes: tuple[tuple[int, float], ...]) -> tuple[str, str]:
            weights = ", ".join(f"{weight:.4g}" for _, weight in extremes)
            return name, f"{weights} (the first is {extremes[0][1] / self.mean_weight:.3g} × the mean)"

        share = self.effective_size / self.n_rows
        size = "Effective size", f"{self.effective_size:,.2f} of {self.n_rows:,} rows ({share:.1%})"
        lines = [size, line("Smallest weights", self.smallest), line("Largest weights", self.largest)]
        return f"{super().__str__()}\n\n{text_table('<<', lines, indent='')}"

    def to_json(self) -> dict[str, Any]:
        extremes = {
            name: [{"row": row, "weight": weight} for row, weight in getattr(self, name)]
            for name in ("smallest", "largest")
        }
        return {**super().to_json(), "n_rows": self.n_rows, "effective_size": self.effective_size, **extremes}


@dataclass(frozen=True, eq=False)
class Reweighting:
    row_weights: Floats
    """They sum to the total when totals are given, and otherwise to 1."""
    effective_size: float
    report: ReweightingReport = field(repr=False)

    def __str__(self) -> str:
        return str(self.report)


def reweight(
    sample: Any,
    *,
    means: Mapping[Any, Any] | None = None,
    totals: Mapping[Any, Any] | None = None,
    like: Any = None,
    on: Sequence[Any] | None = None,
    like_weights: Any = None,
    base: Any = None,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iter: int | None = None,
    n_jobs: int | None = None,
) -> Reweighting:
    """Minimise Σ_i w_i log(w_i / base_i) over the weights that meet every target.

    Parameters
    ----------
    sample : a pandas or Polars frame, a dict of columns, records, or a 2D array, whose columns are 0, 1, ...
    means : `{column: mean}`. The mean of a column of dates is a date.
    totals : `{column: {category: total}}`, or `{(column, column): {(category, category): total}}` to cross
        them. Shares are totals that sum to 1. Beside a margin, `{column: total}` is a numeric column's total.
    like, on : another table, and the columns to match: in mean for numbers, and in shares for categories.
        A tuple of columns is matched in the shares of its crossed categories, even a tuple of one.
    like_weights : the weights of the rows of `like`, as a column's name or an array.
    base : the weights to stay near, as a column's name or an array. None is equal weights.
    solver, max_iter, n_jobs : as for `fit_distribution`.
    tol : each target holds to this many standard deviations of its column.

    Impossible targets raise `InfeasibleError`, which is a `ValueError`.
    """
    settings = Settings(solver=solver, tol=tol, max_iter=max_iter, n_jobs=n_jobs)
    if (like is None) != (on is None) or (like is None and like_weights is not None):
        raise ValueError("like, the table to match, and on, the columns to match in, must be given together.")
    rows = _table(sample)
    wanted = [_mean(rows, key, target) for key, target in _pairs(means, "means")]
    margins, sums, total = _from_totals(rows, totals)
    if like is not None:
        keys = [on] if isinstance(on, str) else () if on is None else on
        matched = _from_table(rows, _table(like, Origin("like")), keys, like_weights, total)
        wanted, margins = wanted + matched[0], margins + matched[1]
    if not (wanted or margins):
        raise ValueError("There is nothing to match. Give means, totals, or like with on.")
    system = System(wanted + sums, margins, _weights(rows, base, "base weight"), "No weighting of the sample")
    with rows.origin.naming_rows():
        p, _, report = project(system, settings)
    effective_size, weights = 1 / float(np.square(p).sum()), p * total
    extremes = {"smallest": _foremost(weights, weights), "largest": _foremost(-weights, weights)}
    facts = {"n_rows": len(p), "effective_size": effective_size, "mean_weight": total / len(p), **extremes}
    return Reweighting(weights, effective_size, ReweightingReport(**{**vars(report), **facts}))


def _foremost(keys: Floats, weights: Floats) -> tuple[tuple[int, float], ...]:
    rows = np.argpartition(keys, min(_EXTREMES, len(keys)) - 1)[:_EXTREMES]
    return tuple((int(row), float(weights[row])) for row in sorted(rows, key=lambda row: (keys[row], row)))


def _pairs(given: Any, what: str) -> list[tuple[Any, Any]]:
    if given is not None and not hasattr(given, "items"):
        raise ValueError(f"{what} must be a dict, not {type(given).__name__}.")
    return [] if given is None else list(given.items())


def _table(rows: Any, origin: Origin = IN_MEMORY) -> Table:
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        rows = dict(enumerate(rows.T))
    if not (is_table(rows) or are_dicts(rows)):
        raise ValueError(
            f"Expected a data frame, a dict of columns, records or a 2D array, not {type(rows).__name__}."
        )
    if not (table := as_table(rows, origin) if is_table(rows) else from_records(rows, origin)):
        raise ValueError("The table has no rows.")
    return table


def _weights(table: Table, given: Any, what: str) -> Floats:
    with table.origin.naming_rows():
        weights = table.complete_numbers(table.require(given)) if isinstance(given, str) else given
        return checked_base(weights, len(table), what)


def _mean(rows: Table, key: object, target: object, total: float | None = None) -> Mean:
    """NumPy's own numbers are handed on unread: the fit's first pass checks them."""
    values = rows.columns[column := rows.require(key)].array
    values = (
        values if isinstance(values, np.ndarray) and values.dtype != object else rows.complete_numbers(column)
    )
    name = f"{'mean' if total is None else 'total'} {column}"
    if isinstance(target, str | datetime.date | np.datetime64) and total is None:
        target = _day(rows, column, target)
    return Mean(name, values, checked_target(name, target) / (total or 1.0), total or 1.0)


def _day(rows: Table, column: str, target: object) -> object:
    """For a column of dates, the number of the target's day."""
    kind, first, second, _ = read_cell(target)
    if kind != Kind.DATE or rows.columns[column].cells.kinds[0] != Kind.DATE:
        return target
    if first < second or first > second:
        raise ValueError(f"The date {target} can be read in two ways. Put the year first, as in 2024-03-01.")
    return np.fmax(first, second)


def _stated(crossing: Crossing, cells: Any) -> Totals:
    totals = Totals(crossing.columns, found := dict[Categories, float]())
    for key, value in _pairs(cells, f"The totals for {totals.name}"):
        if len(values := key if isinstance(key, tuple) else [key]) != len(totals.columns):
            raise ValueError(
                f"In the totals for {totals.name}, {key!r} must have one category for each column."
            )
        if (cell := crossing.cell_of(values)) in found:
            raise ValueError(f"In the totals for {totals.name}, {key!r} is listed twice.")
        found[cell] = checked_target(f"{totals.name} {key!r}", value)
        if found[cell] < 0:
            raise ValueError(f"In the totals for {totals.name}, {key!r} is {value}, which is negative.")
    if not totals.total:
        raise ValueError(f"The totals for {totals.name} sum to 0.")
    return totals


def _from_totals(rows: Table, totals: Any) -> tuple[list[Margin], list[Mean], float]:
    """The margins, the totals of numeric columns, and what the weights are to sum to."""
    pairs = _pairs(totals, "totals")
    sums = [(key, value) for key, value in pairs if np.isscalar(value)]
    crossed = [(Crossing(rows, key), value) for key, value in pairs if not np.isscalar(value)]
    if sums and not crossed:
        raise ValueError(
            f"A total for {sums[0][0]} does not say how large the population is. "
            "Give the totals of some categories too, or give its mean."
        )
    check_agreement(stated := [_stated(*each) for each in crossed])
    total = stated[0].total if stated else 1.0
    margins = [
        own.margin(each, total, complete=False) for (own, _), each in zip(crossed, stated, strict=True)
    ]
    return margins, [_mean(rows, key, value, total) for key, value in sums], total


def scale_of(rows: Table, key: object) -> Scale | None:
    """What a column that is matched in mean holds. It is None for categories."""
    if isinstance(key, tuple | list):
        return None
    ((role, scale),) = roles_in(rows.matched([rows.require(key)]), {}).values()
    return scale if role in MAGNITUDES else None


def _from_table(
    rows: Table, other: Table, on: Iterable[Any], like_weights: Any, total: float
) -> tuple[list[Mean], list[Margin]]:
    means, margins, weights = [], [], _weights(other, like_weights, "weight")
    for key in on:
        if scale := scale_of(rows, key):
            if scale.kind != Kind.BOOLEAN:  # refuses pounds for kilograms, or numbers for dates
                other.numbers(other.require(key), scale._replace(habit=None))
            values = other.complete_numbers(other.require(key))
            means.append(_mean(rows, key, values[0] + np.average(values - values[0], weights=weights)))
            continue
        own, theirs, cells = Crossing(rows, key), Crossing(other, key), defaultdict[Categories, float](float)
        for cell, weight in sorted(
            zip(theirs.cells, np.bincount(theirs.codes, weights).tolist(), strict=True)
        ):
            cells[own.cell_of(cell)] += weight
        margins.append(own.margin(Totals(own.columns, cells), total, complete=True))
    return means, margins
