"""Whether there is memory enough for a solver, asked before it starts."""

from typing import cast

from maxent.core.problem import Problem
from maxent.designs.chain import ChainDesign
from maxent.designs.labels import LabelDesign
from maxent.options import spelled
from maxent.runtime.memory import require_memory

_COPIES = {"dual": 8, "gis": 11, "newton": 14, "cd": 14, "iis": 20, "lbfgs": 28, "bfgs": 28}
"""How many vectors of the weights' size each holds at its peak, at the least."""


def require_room(problem: Problem, solver: str) -> None:
    design, remedy = problem.design, "Use fewer features."
    if design.chained:
        remedy = f"Use {spelled('pairs', 'observed')}, or fewer features."
    if design.labelled:
        remedy = f"Use {spelled('pairs', 'observed')}, or raise {spelled('min_count')}."
    table = 8 * design.size
    needed = _COPIES[solver] * table
    if solver == "dual":
        probabilities = cast("LabelDesign | ChainDesign", design).dual_bytes
        if probabilities > 3 * needed:
            remedy = f"Use {spelled('solver', 'lbfgs')}, which keeps no probabilities."
        needed += probabilities
    require_memory(needed, f"Fitting {design.size:,} weights by {solver}", remedy, table)
