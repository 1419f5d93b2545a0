"""Entropy balancing and raking: the row weights nearest to a base that meet a population's targets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.margins import Cell, Totals, category, check_agreement, crossed, margin_of
from maxent.constrain.projection import project
from maxent.constrain.report import ConstraintReport
from maxent.constrain.system import Margin, Mean, System, checked_base, checked_target
from maxent.errors import RowError
from maxent.features.columns import Column, NumberColumn, columns_of, find_column
from maxent.features.forms import count_rows, is_table
from maxent.features.roles import role_in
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


class Sample:
    """A table's columns by name, each read once."""

    def __init__(self, table: Any) -> None:
        if isinstance(table, np.ndarray) and table.ndim == 2:
            table = dict(enumerate(table.T))
        if not is_table(table):
            raise ValueError(
                f"Expected a data frame, a dict of columns or a 2D array, not {type(table).__name__}."
            )
        self._readers, self._read = columns_of(table), dict[str, Column]()
        self.n_rows = count_rows(table)
        if not self.n_rows:
            raise ValueError("The table has no rows.")

    def __getitem__(self, key: object) -> Column:
        name = str(key) if str(key) in self._readers else find_column(str(key), self._readers)
        if name not in self._read:
            self._read[name] = column = self._readers[name]()
            if (
                length := len(column.values if isinstance(column, NumberColumn) else column.cells())
            ) != self.n_rows:
                raise ValueError(f'Column "{name}" has {length:,} values, but the first has {self.n_rows:,}.')
        return self._read[name]

    def crossing(self, key: object) -> list[Column]:
        return [self[name] for name in (key if isinstance(key, tuple | list) else [key])]

    def numbers(self, key: object) -> Array:
        column = self[key]
        return column.values if isinstance(column, NumberColumn) else column.complete_numbers()

    def weights(self, given: Any, what: str) -> Floats:
        return checked_base(self.numbers(given) if isinstance(given, str) else given, self.n_rows, what)

    def holds_numbers(self, key: object) -> bool:
        if isinstance(key, tuple | list):
            return False
        column = self[key]
        if isinstance(column, NumberColumn):
            return True
        return role_in(column, alone=True) == "number"


class OtherTableError(RowError):
    """Bad input in a row of `like`."""

    def __str__(self) -> str:
        return f"Row {self.row} of like: {self.problem}"


def reweight(
    sample: Any,
    *,
    means: Mapping[Any, float] | None = None,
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
    sample : a pandas or Polars frame, a dict of columns, or a 2D array, whose columns are 0, 1, ...
    means : `{column: mean}`.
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
    rows = Sample(sample)
    wanted = [_mean(rows, key, target) for key, target in _pairs(means, "means")]
    margins, sums, total = _from_totals(rows, totals)
    if like is not None:
        matched = _from_table(
            rows, Sample(like), [on] if isinstance(on, str) else on or (), like_weights, total
        )
        wanted, margins = wanted + matched[0], margins + matched[1]
    if not (wanted or margins):
        raise ValueError("There is nothing to match. Give means, totals, or like with on.")
    system = System(wanted + sums, margins, rows.weights(base, "base weight"), "No weighting of the sample")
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


def _mean(rows: Sample, key: object, target: object, total: float | None = None) -> Mean:
    name = f"{'mean' if total is None else 'total'} {rows[key].name}"
    return Mean(name, rows.numbers(key), checked_target(name, target) / (total or 1.0), total or 1.0)


def _stated(columns: Sequence[Column], cells: Any) -> Totals:
    totals = Totals(tuple(column.name for column in columns), found := dict[Cell, float]())
    for key, value in _pairs(cells, f"The totals for {totals.name}"):
        cell = tuple(map(category, key if isinstance(key, tuple) else [key]))
        if len(cell) != len(columns) or cell in found:
            problem = "is listed twice" if cell in found else "must have one category for each column"
            raise ValueError(f"In the totals for {totals.name}, {key!r} {problem}.")
        found[cell] = checked_target(f"{totals.name} {key!r}", value)
        if found[cell] < 0:
            raise ValueError(f"In the totals for {totals.name}, {key!r} is {value}, which is negative.")
    if not totals.total:
        raise ValueError(f"The totals for {totals.name} sum to 0.")
    return totals


def _from_totals(rows: Sample, totals: Any) -> tuple[list[Margin], list[Mean], float]:
    """The margins, the totals of numeric columns, and what the weights are to sum to."""
    pairs = _pairs(totals, "totals")
    sums = [(key, value) for key, value in pairs if np.isscalar(value)]
    stated = [_stated(rows.crossing(key), value) for key, value in pairs if not np.isscalar(value)]
    if sums and not stated:
        raise ValueError(
            f"A total for {sums[0][0]} does not say how large the population is. "
            "Give the totals of some categories too, or give its mean."
        )
    check_agreement(stated)
    total = stated[0].total if stated else 1.0
    margins = [margin_of(each, rows.crossing(each.columns), total, complete=False) for each in stated]
    return margins, [_mean(rows, key, value, total) for key, value in sums], total


def _from_table(
    rows: Sample, other: Sample, on: Iterable[Any], like_weights: Any, total: float
) -> tuple[list[Mean], list[Margin]]:
    numeric = [(key, rows.holds_numbers(key)) for key in on]
    means, stated = [], []
    try:
        weights = other.weights(like_weights, "weight")
        for key, holds_numbers in numeric:
            if holds_numbers:
                values = other.numbers(key).astype(np.float64, copy=False)
                for row in np.flatnonzero(~np.isfinite(values))[:1]:
                    raise RowError(int(row), f'column "{key}" is {values[row]}. Fill it in, or drop the row.')
                means.append((key, values[0] + np.average(values - values[0], weights=weights)))
            else:
                codes, cells = crossed(other.crossing(key))
                names = tuple(column.name for column in rows.crossing(key))
                stated.append(
                    Totals(names, dict(sorted(zip(cells, np.bincount(codes, weights), strict=True))))
                )
    except RowError as error:
        raise OtherTableError(error.row, error.problem) from None
    margins = [margin_of(each, rows.crossing(each.columns), total, complete=True) for each in stated]
    return [_mean(rows, key, target) for key, target in means], margins
