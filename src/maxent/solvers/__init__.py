"""One file for each solver's update rule, and the one loop that drives them."""

from maxent.solvers.choice import SOLVERS
from maxent.solvers.driver import Fit, solve

__all__ = ["SOLVERS", "Fit", "solve"]
