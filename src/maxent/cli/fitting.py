"""The fitting options of the commands whose problems have a row of features for each candidate."""

from typing import Annotated, Any

from maxent.cli.options import panel
from maxent.models.settings import SOLVER_NAMES

_fitting = panel("Fitting")
_SOLVERS = ", ".join(name for name in SOLVER_NAMES if name != "dual")


def _fit_options(
    solver: Annotated[str | None, _fitting(f"One of {_SOLVERS}.", "S")] = None,
    tol: Annotated[float | None, _fitting("How exact the fit must be. By default, 1e-8.", "V")] = None,
    max_iter: Annotated[int | None, _fitting("Stop after this many iterations.", "N")] = None,
    jobs: Annotated[int | None, _fitting("Threads to use. By default, every core.", "N")] = None,
) -> dict[str, Any]:
    options = {"solver": solver, "tol": tol, "max_iter": max_iter, "n_jobs": jobs}
    return {name: value for name, value in options.items() if value is not None}


Fitting = Annotated[dict[str, Any], _fit_options]
"""Keyword arguments for the fit: only those that were given."""
