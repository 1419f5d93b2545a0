"""A choice model's weights, with their standard errors and the criteria for comparing models."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from maxent.arrays import Floats
from maxent.core.report import Report
from maxent.wording import counted, paragraph, text_table

MOST_STANDARD_ERRORS = 2_000
"""Standard errors need the whole Hessian, so they are given for at most this many weights."""


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """It prints as a table. The log-likelihood leaves out the prior."""

    names: list[str]
    weights: Floats
    standard_errors: Floats
    """From the Hessian, with the prior's. NaN where there is none, and then the weight's note says why."""
    notes: list[str]
    n_parameters: int
    n_choices: float
    """The sum of the counts, which is the sample size in the BIC."""
    n_groups: int
    remarks: list[str]
    report: Report

    @property
    def log_likelihood(self) -> float:
        return self.report.log_likelihood

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_choices) - 2 * self.log_likelihood

    def _rows(self) -> list[tuple[str, float, float, str]]:
        return list(
            zip(self.names, self.weights.tolist(), self.standard_errors.tolist(), self.notes, strict=True)
        )

    def __str__(self) -> str:
        def tested(weight: float, error: float) -> tuple[str, str, str]:
            if not error > 0:
                return "", "", ""
            p = math.erfc(abs(weight / error) / math.sqrt(2))
            return f"{error:#.6g}", f"{weight / error:.2f}", f"{p:.4f}" if p >= 1e-4 else "<0.0001"

        rows = [(name, f"{w + 0.0:#.6g}", *tested(w, error), note) for name, w, error, note in self._rows()]
        sizes = f"{self.n_choices:,.10g} choices in {counted(self.n_groups, 'group')}"
        lines = [
            text_table("<>>>><", [("feature", "weight", "std. error", "z", "p", ""), *rows]),
            "",
            f"Log-likelihood {self.log_likelihood:.6f}, AIC {self.aic:.4f}, BIC {self.bic:.4f}",
            f"{sizes}, {counted(self.n_parameters, 'parameter')}",
            *map(paragraph, [*self.remarks, self.report.message]),
        ]
        if len(self.names) > MOST_STANDARD_ERRORS:
            lines.append(f"Standard errors are given for at most {MOST_STANDARD_ERRORS:,} weights.")
        return "\n".join(lines)

    __repr__ = __str__

    def to_json(self) -> dict[str, Any]:
        keys = "name", "weight", "standard_error", "note"
        sums = "log_likelihood", "aic", "bic", "n_parameters", "n_choices", "n_groups", "remarks"
        return {
            "features": [dict(zip(keys, row, strict=True)) for row in self._rows()],
            **{name: getattr(self, name) for name in sums},
            **{
                name: getattr(self.report, name)
                for name in ("objective", "converged", "status", "solver", "n_iter")
            },
        }

    def state(self) -> dict[str, Any]:
        return {**vars(self), "names": None, "report": self.report.state()}

    @classmethod
    def restore(cls, state: dict[str, Any], names: list[str]) -> Self:
        summary = cls(**{**state, "names": names, "report": Report.restore(state["report"])})
        for values in (summary.weights, summary.standard_errors):
            if (
                values.shape != (len(names),)
                or values.dtype != np.float64
                or len(summary.notes) != len(names)
            ):
                raise ValueError("its weights do not match its features")
        if not np.isfinite(summary.weights).all():
            raise ValueError("a weight is not finite")
        return summary
