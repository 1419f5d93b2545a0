"""One file for each solver's update rule, and the one loop that drives them."""

from maxent.solvers.driver import Fit, solve
from maxent.solvers.plan import SOLVERS

__all__ = ["SOLVERS", "Fit", "solve"]
