"""The plot of a distribution."""

from typing import Any

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.report import ConstraintReport
from maxent.data.figures import BLUE, figure
from maxent.data.source import FileName
from maxent.wording import shown

_MOST_BARS = 60


def plot_distribution(
    points: Array, p: Floats, entropy: float, report: ConstraintReport, path: FileName | None
) -> Any:
    """Numbers go on an axis. Other points get a bar each, or the likeliest do if there are many."""
    title = f"Maximum entropy: {entropy:.4g} nats"
    with figure(7.5, 4.2, path) as drawn:
        axes = drawn.subplots()
        if points.ndim == 1 and points.dtype.kind in "iuf":
            _draw_numbers(axes, *np.unique(points, return_inverse=True), p)
        else:
            kept = np.sort(np.argsort(-p, kind="stable")[:_MOST_BARS])
            names = [shown(points[index], 20) for index in kept]
            axes.bar(range(len(kept)), p[kept], color=BLUE)
            crowded = len(names) * max(map(len, names)) > 70
            axes.set_xticks(
                range(len(kept)), names, rotation=90 * crowded, fontsize=7 if len(names) > 30 else 10
            )
            title += (
                f" (the {len(kept)} likeliest of {len(points):,} points)" if len(kept) < len(points) else ""
            )
        given = ", ".join(f"{name} = {target:.6g}" for name, target, _ in report.targets)
        axes.set(
            xlabel="value", ylabel="probability", title=f"{title}\n{shown(given or 'no constraints', 75)}"
        )
        axes.set_ylim(bottom=0)
    return drawn


def _draw_numbers(axes: Any, values: Any, places: Any, p: Any) -> None:
    p = np.bincount(places, p)
    if len(values) > _MOST_BARS:  # leave out tails too thin to see
        visible = np.flatnonzero(p > 1e-4 * p.max())
        shown_part = slice(max(visible[0] - 1, 0), visible[-1] + 2)
        values, p = values[shown_part], p[shown_part]
    gap = np.diff(values).min() if len(values) > 1 else 1.0
    if len(values) > _MOST_BARS:
        axes.plot(values, p, color=BLUE)
    elif np.ptp(values) > 2 * _MOST_BARS * gap:
        axes.vlines(values, 0, p, color=BLUE, linewidth=2.5)
    else:
        axes.bar(values, p, width=0.8 * gap, color=BLUE)
        if len(values) <= 12:
            axes.set_xticks(values)
    if len(values) > 12 and values.dtype.kind in "iu":
        axes.xaxis.get_major_locator().set_params(integer=True)
