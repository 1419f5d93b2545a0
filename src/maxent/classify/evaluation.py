"""How well a classifier does on labelled rows, and where it fails."""

from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.classify.plots import plot_evaluation
from maxent.classify.scorecard import N_BINS, Bin, Confusion, Disagreement, LabelScore, Scorecard, Threshold
from maxent.classify.summaries import evaluation_text
from maxent.data.source import FileName
from maxent.features.coverage import Coverage
from maxent.features.label_sets import form_of_targets, labels_in, memberships
from maxent.features.labels import distinct_labels, known_numbers
from maxent.features.sparse import stacked
from maxent.options import spelled
from maxent.runtime.blocks import even_slices
from maxent.wording import listed

_CELLS_AT_ONCE = 1 << 22


class Evaluation(Scorecard):
    """Print it for a report."""

    def plot(self, path: FileName | None = None) -> Any:
        """The confusion matrix and the reliability diagram, as a Matplotlib figure, saved to any `path`."""
        return plot_evaluation(self, path)

    def __repr__(self) -> str:
        return evaluation_text(self)


class _Outcomes(NamedTuple):
    """What the scores are computed from. Labels are numbers, and unseen ones come after the model's own."""

    right: Array
    commonest: Array
    """Which rows have just the label that was commonest in training."""
    losses: Floats
    """NaN for a row whose label is unseen."""
    counts: tuple[Array, Array, Array]
    """For each label: the rows that have it, that were given it, and both."""
    confused: Counter[tuple[int, int]]
    answers: tuple[Floats, Array, Array]
    """Each answer's probability, whether it is right, and its row's weight."""
    disagreements: list[Disagreement]


def evaluate(
    model: Classifier, batches: Sequence[Batch], *, precision: float = 0.95, disagreements: int = 10
) -> Evaluation:
    """Score `model`. `precision` is what the threshold should reach; `disagreements`, how many to list."""
    if not 0 < precision <= 1:
        raise ValueError(
            f"{spelled('precision')} must be above 0 and at most 1, as in 0.95, not {precision!r}."
        )
    if disagreements < 0:
        raise ValueError(f"{spelled('disagreements')} must be 0 or more, not {disagreements!r}.")
    with Coverage(batches[0].origin.name if len(batches) == 1 else "") as coverage:
        matrices = [model.encode_batch(batch, coverage) for batch in batches]
    labels, weights = (
        np.concatenate([getattr(batch, name) for batch in batches]) for name in ("targets", "weights")
    )
    matrix = (
        np.vstack(matrices) if isinstance(matrices[0], np.ndarray) and matrices[1:] else stacked(matrices)
    )
    if not len(rows := np.flatnonzero(weights)):
        raise ValueError("There are no rows to evaluate.")
    if len(rows) < len(weights):
        matrix, labels, weights = matrix[rows], labels[rows], weights[rows]
    if weights.sum() < 2**53 and (weights % 1 == 0).all():
        weights = weights.astype(np.int64)
    multilabel = model.linear.link == "independent"
    if not multilabel and form_of_targets(labels) != "single":
        raise ValueError("The model gives one label to a row, but these rows have lists of labels.")
    found = (labels_in if multilabel else distinct_labels)(labels)
    classes, names = model.classes, model.classes.tolist()
    if labels.ndim == 1 and (new := found[known_numbers(found, classes) < 0].tolist()):
        names += new
        classes = np.fromiter(names, object, len(names))
    outcomes = (_multi_label if multilabel else _single_label)(
        model, Batch(matrix, labels, weights), classes, disagreements
    )

    held, given, hits = outcomes.counts
    unseen = dict(zip(names[len(model.classes) :], held[len(model.classes) :].tolist(), strict=True))
    if unseen and not held[: len(model.classes)].any():
        theirs, ours = (listed(map(str, each), 5) for each in (unseen, model.classes))
        raise batches[0].origin.refusal(f"none of these labels ({theirs}) is one of the model's ({ours}).")
    scores = [
        LabelScore(name, both / (said or 1), both / (has or 1), 2 * both / (has + said), has, said)
        for name, has, said, both in zip(names, held.tolist(), given.tolist(), hits.tolist(), strict=True)
        if has or said
    ]
    known = ~np.isnan(outcomes.losses)
    bins = reliability(*outcomes.answers)
    gaps = sum(part.answers * abs(part.accuracy - part.confidence) for part in bins)
    return Evaluation(
        rows=len(rows),
        multilabel=multilabel,
        accuracy=float(np.average(outcomes.right, weights=weights)),
        baseline=float(np.average(outcomes.commonest, weights=weights)),
        baseline_label=names[int(model.class_totals.argmax())],
        log_loss=float(np.average(outcomes.losses[known], weights=weights[known])),
        calibration_error=gaps / (sum(part.answers for part in bins) or 1),
        micro_f1=float(2 * hits.sum() / ((held + given).sum() or 1)),
        macro_f1=sum(score.f1 for score in scores) / max(1, len(scores)),
        labels=scores,
        confusions=[
            Confusion(names[label], names[answer], count)
            for (label, answer), count in sorted(
                outcomes.confused.items(), key=lambda item: (-item[1], item[0])
            )
        ],
        never_predicted=[names[number] for number in np.flatnonzero(given[: len(model.classes)] == 0)],
        unseen=unseen,
        wanted_precision=precision,
        threshold=threshold(*outcomes.answers, precision),
        disagreements=[each._replace(row=int(rows[each.row])) for each in outcomes.disagreements],
        reliability=bins,
    )


def _totals(numbers: Array, weights: Array, size: int) -> Array:
    """Whole weights give whole totals."""
    return np.bincount(numbers, weights, size).astype(weights.dtype)


def reliability(confidence: Floats, right: Array, weights: Array) -> list[Bin]:
    """The bins (0, 1/15], (1/15, 2/15], ... that hold any answer."""
    bins = np.clip(np.ceil(confidence * N_BINS).astype(np.intp) - 1, 0, N_BINS - 1)
    sums = (_totals(bins, part, N_BINS).tolist() for part in (confidence * weights, right * weights, weights))
    return [
        Bin(total / count, hits / count, count) for total, hits, count in zip(*sums, strict=True) if count
    ]


def threshold(confidence: Floats, right: Array, weights: Array, wanted: float) -> Threshold | None:
    """The lowest cut that reaches the `wanted` precision, in as few digits as keep the same answers."""
    order = np.argsort(-confidence, kind="stable")
    confidence = np.append(confidence[order], -1.0)
    precisions = np.cumsum((right * weights)[order]) / (answered := np.cumsum(weights[order]))
    cuts = np.flatnonzero((precisions >= wanted) & (confidence[:-1] > confidence[1:]))
    if not len(cuts):
        return None
    last = int(cuts[-1])
    lowest, below = confidence[last : last + 2].tolist()
    floors = (int(lowest * 10**digits) / 10**digits for digits in range(2, 16))
    cut = next((floor for floor in floors if below < floor <= lowest), lowest) if below >= 0 else 0.0
    return Threshold(cut, float(precisions[last]), float(answered[last] / answered[-1]))


def _single_label(model: Classifier, batch: Batch, classes: Array, limit: int) -> _Outcomes:
    truth, names, n_classes = known_numbers(batch.targets, classes), classes.tolist(), len(model.classes)
    matrix, weights = batch.rows, batch.weights
    answers, confidence, losses = np.empty_like(truth), np.empty(len(truth)), np.empty(len(truth))
    for part in even_slices(len(truth), len(truth) * n_classes // _CELLS_AT_ONCE):
        log_p = model.linear.log_probabilities(matrix[part])
        answers[part], confidence[part] = log_p.argmax(axis=1), np.exp(log_p.max(axis=1))
        losses[part] = -log_p[np.arange(len(log_p)), np.minimum(truth[part], n_classes - 1)]
    right, known = answers == truth, truth < n_classes
    wrong, commonest = np.flatnonzero(~right & known), int(model.class_totals.argmax())
    firmest = wrong[np.lexsort((-losses[wrong], -confidence[wrong]))[:limit]].tolist()
    held, given, hits = (
        _totals(numbers, mass, len(names))
        for numbers, mass in ((truth, weights), (answers, weights), (truth, weights * right))
    )
    pairs, places = np.unique((truth * len(names) + answers)[~right], return_inverse=True)
    counts = _totals(places, weights[~right], len(pairs)).tolist()
    return _Outcomes(
        right=right,
        commonest=truth == commonest,
        losses=np.where(known, losses, np.nan),
        counts=(held, given, hits),
        confused=Counter(
            {divmod(pair, len(names)): count for pair, count in zip(pairs.tolist(), counts, strict=True)}
        ),
        answers=(confidence, right, weights),
        disagreements=[
            Disagreement(row, names[truth[row]], names[answers[row]], float(confidence[row]))
            for row in firmest
        ],
    )


def _multi_label(model: Classifier, batch: Batch, classes: Array, limit: int) -> _Outcomes:
    truth, names, n_classes = (
        memberships(batch.targets, classes)[:, :-1],
        classes.tolist(),
        len(model.classes),
    )
    scores, known, weights = model.linear.scores(batch.rows), truth[:, :n_classes], batch.weights
    p = np.exp(-np.logaddexp(0.0, -scores))
    given = np.zeros_like(truth)
    given[:, :n_classes] = chosen = model.decide(scores)
    losses = np.logaddexp(0.0, np.where(known, -scores, scores))
    right, commonest = (given == truth).all(axis=1), int(model.class_totals.argmax())
    firmness = np.where(chosen != known, losses, -1.0).max(axis=1)

    def named(row: Array) -> list[Any]:
        return [names[number] for number in np.flatnonzero(row)]

    confused: Counter[tuple[int, int]] = Counter()
    for has, said, weight in zip(truth[~right], given[~right], weights[~right].tolist(), strict=True):
        missed, extra = np.flatnonzero(has & ~said).tolist(), np.flatnonzero(said & ~has).tolist()
        confused.update(dict.fromkeys(product(missed, extra), weight))
    return _Outcomes(
        right=right,
        commonest=truth[:, commonest] & (truth.sum(axis=1) == 1),
        losses=losses.sum(axis=1),
        counts=(weights @ truth, weights @ given, weights @ (truth & given)),
        confused=confused,
        answers=(p[chosen], known[chosen], weights[chosen.nonzero()[0]]),
        disagreements=[
            Disagreement(row, named(truth[row]), named(given[row]), float(-np.expm1(-firmness[row])))
            for row in np.argsort(-firmness, kind="stable")[:limit].tolist()
            if firmness[row] >= 0
        ],
    )
