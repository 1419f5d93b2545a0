"""The plot of an evaluation."""

from typing import Any

import numpy as np

from maxent.classify.scorecard import N_BINS, Scorecard
from maxent.data.figures import BLUE, GREY, figure
from maxent.data.source import FileName
from maxent.wording import shown

_MOST_LABELS = 100


def plot_evaluation(evaluation: Scorecard, path: FileName | None = None) -> Any:
    """The confusion matrix, which grows with the number of labels, beside the reliability diagram."""
    errors = [s.rows + s.predicted - 2 * round(s.recall * s.rows) for s in evaluation.labels]
    kept = np.sort(np.argsort(np.negative(errors), kind="stable")[:_MOST_LABELS]).tolist()
    names = [shown(evaluation.labels[index].label, 34) for index in kept]
    side = max(3.8, 0.145 * len(kept)) + 0.06 * max(map(len, names), default=0) + 1
    with figure(side + 5.5, side, path) as drawn:
        left, right = drawn.subfigures(1, 2, width_ratios=[side + 0.7, 4.8])
        _draw_confusion(left.subplots(), evaluation, kept, names)
        spare = max(side - 6.5, 0.01)
        grid = right.add_gridspec(3, 1, height_ratios=[4, 1.2, spare])
        _draw_reliability(right.add_subplot(grid[0]), right.add_subplot(grid[1]), evaluation)
    return drawn


def _draw_confusion(axes: Any, evaluation: Scorecard, kept: list[int], names: list[str]) -> None:
    scores = [evaluation.labels[index] for index in kept]
    places = {score.label: place for place, score in enumerate(scores)}
    counts = np.diag([round(score.recall * score.rows) for score in scores])
    for label, predicted, rows in evaluation.confusions:
        if label in places and predicted in places:
            counts[places[label], places[predicted]] = round(rows)
    # The square root keeps a few errors visible beside a full diagonal.
    shade = np.sqrt(counts / np.maximum([score.rows for score in scores], 1)[:, None])
    diagonal, few = np.eye(len(scores), dtype=bool), len(scores) <= 25
    for colours, hidden in (("Blues", ~diagonal), ("Reds", diagonal)):
        cells = np.ma.masked_where(hidden | (counts == 0), shade)
        axes.imshow(cells, cmap=colours, vmin=-0.1, vmax=1.1, interpolation="nearest")
    size = 10 if len(scores) <= 10 else 7
    for row, column in np.argwhere(counts).tolist():
        count, colour = counts[row, column], "white" if shade[row, column] > 0.6 else "black"
        small = (size if len(scores) <= 10 else 5.5 if few else 5) * min(1, 3 / len(str(count)) + few / 4)
        axes.text(column, row, str(count), ha="center", va="center", fontsize=small, color=colour)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
    axes.set_yticks(range(len(names)), names, fontsize=size)
    for edge in np.arange(0, len(names) + 1, 1 if few else 5) - 0.5:
        axes.axhline(edge, color="#dddddd", linewidth=0.5)
        axes.axvline(edge, color="#dddddd", linewidth=0.5)
    part = f", the {len(kept)} labels with most errors" if len(kept) < len(evaluation.labels) else ""
    score = (
        f"micro F1 {evaluation.micro_f1:.1%}"
        if evaluation.multilabel
        else f"accuracy {evaluation.accuracy:.1%}"
    )
    axes.set(xlabel="predicted", ylabel="label", title=f"Confusion{part} ({score})")


def _draw_reliability(curve: Any, counts: Any, evaluation: Scorecard) -> None:
    confidence, accuracy, answers = np.reshape(evaluation.reliability, (-1, 3)).T
    # Wilson's 95% interval, which stays honest in a bin with few answers.
    z2 = 1.96**2 / answers
    centre, half = (
        (accuracy + z2 / 2) / (1 + z2),
        np.sqrt(z2 * (accuracy * (1 - accuracy) + z2 / 4)) / (1 + z2),
    )
    curve.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfectly calibrated")
    curve.vlines(confidence, centre - half, centre + half, color=BLUE, alpha=0.35, label="95% interval")
    curve.plot(confidence, accuracy, "o-", color=BLUE, markersize=4, clip_on=False)
    title = f"Reliability (calibration error {evaluation.calibration_error:.3f})"
    curve.set(xlim=(0, 1), ylim=(0, 1), ylabel="share of answers that are right", title=title)
    curve.legend(frameon=False, loc="upper left")
    counts.hist(confidence, np.linspace(0, 1, N_BINS + 1), weights=answers, rwidth=0.9, color=BLUE)
    counts.set(xlim=(0, 1), xlabel="probability of the answer", ylabel="answers")
