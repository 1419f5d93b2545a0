"""The plot of a fit's history."""

from itertools import groupby
from typing import Any

from maxent.core.report import Report
from maxent.data.figures import BLUE, RED, figure
from maxent.data.source import FileName


def _log_scale(axes: Any) -> None:
    """Matplotlib's own labels for a log scale are formulas."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


def plot_convergence(report: Report, path: FileName | None = None) -> Any:
    """The distance to the optimum, and the log-likelihood beside the entropy, at each iteration."""
    steps = report.history
    with figure(11, 4.2, path) as drawn:
        distance, sums = drawn.subplots(1, 2, sharex=True)
        marker, done = "o" if len(steps) <= 60 else "", 0
        for solver, run in groupby(steps, lambda step: step.solver):
            start, done = max(done - 1, 0), done + len(list(run))
            points = [(step.iteration, max(step.distance, 1e-16)) for step in steps[start:done]]
            distance.plot(*zip(*points, strict=True), marker=marker, markersize=3, label=solver)
        _log_scale(distance)
        distance.set_title("Relative distance to the optimum" + ("" if report.proven else " (estimated)"))
        iterations = [step.iteration for step in steps]
        style = {"marker": marker, "markersize": 3}
        sums.plot(
            iterations, [-s.log_likelihood for s in steps], color=BLUE, label="−log-likelihood", **style
        )
        sums.plot(iterations, [s.entropy for s in steps], color=RED, label="conditional entropy", **style)
        sums.set_title("Sums over the rows, in nats")
        if steps[0].entropy > 20 * steps[-1].entropy > 0:
            _log_scale(sums)
        for axes in (distance, sums):
            axes.set_xlabel("iteration")
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.grid(alpha=0.25)
            axes.legend(frameon=False)
    return drawn
