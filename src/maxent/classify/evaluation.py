"""How well a classifier does on labelled rows, and where it fails."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.classify.classifier import Classifier
from maxent.data.source import FileName
from maxent.features.label_sets import as_targets, form_of_targets, labels_in, memberships
from maxent.features.labels import class_numbers, distinct_labels
from maxent.runtime.blocks import even_slices
from maxent.wording import listed

N_BINS = 15
_CELLS_AT_ONCE = 1 << 22


class LabelScore(NamedTuple):
    label: Any
    precision: float
    recall: float
    f1: float
    rows: int
    predicted: int


class Confusion(NamedTuple):
    label: Any
    predicted: Any
    rows: int


class Threshold(NamedTuple):
    """Answers at least this probable have this precision, and are this share of all answers."""

    min_probability: float
    precision: float
    coverage: float


class Disagreement(NamedTuple):
    """A row, counted from 0, whose label the model finds unlikely."""

    row: int
    label: Any
    predicted: Any
    probability: float


class Bin(NamedTuple):
    """Answers of like confidence: its mean, the share that are right, and their number."""

    confidence: float
    accuracy: float
    answers: int


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Print it for a report. In a multi-label model, a row is right only if all of its labels are."""

    rows: int
    multilabel: bool
    accuracy: float
    baseline: float
    """The accuracy of always answering `baseline_label`, the commonest in training."""
    baseline_label: Any
    log_loss: float
    """The mean, in nats, over the rows whose label the model knows."""
    calibration_error: float
    """The mean gap between confidence and accuracy, over 15 bins of equal width."""
    micro_f1: float
    macro_f1: float
    labels: list[LabelScore]
    confusions: list[Confusion]
    """Every pair of a missed label and a wrong answer, commonest first."""
    never_predicted: list[Any]
    unseen: dict[Any, int]
    """Labels that the model does not have, and their rows. They count as errors."""
    wanted_precision: float
    threshold: Threshold | None
    disagreements: list[Disagreement]
    reliability: list[Bin]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain dicts and lists."""

        def plain(value: Any) -> Any:
            if isinstance(value, list):
                return list(map(plain, value))
            return value._asdict() if hasattr(value, "_asdict") else value

        return {name: plain(value) for name, value in vars(self).items()}

    def plot(self, path: FileName | None = None) -> Any:
        """The confusion matrix and the reliability diagram, as a Matplotlib figure, saved to any `path`."""
        from maxent.classify.plots import plot_evaluation

        return plot_evaluation(self, path)

    def __repr__(self) -> str:
        from maxent.classify.summaries import evaluation_text

        return evaluation_text(self)


class _Outcomes(NamedTuple):
    """What the scores are computed from. Labels are numbers, and unseen ones come after the model's own."""

    right: Array
    baseline: float
    baseline_label: Any
    losses: Floats
    counts: tuple[Array, Array, Array]
    """For each label: the rows that have it, that were given it, and both."""
    confused: Counter[tuple[int, int]]
    answers: tuple[Floats, Array]
    """Each answer's probability, and whether it is right."""
    disagreements: list[Disagreement]


def evaluate(
    model: Classifier, rows: Any, labels: Any, *, precision: float = 0.95, disagreements: int = 10
) -> Evaluation:
    """Score `model`. `precision` is what the threshold should reach; `disagreements`, how many to list."""
    if not 0 < precision <= 1:
        raise ValueError(f"precision must be above 0 and at most 1, as in 0.95, not {precision!r}.")
    if disagreements < 0:
        raise ValueError(f"disagreements must be 0 or more, not {disagreements!r}.")
    matrix, labels = model.encode(rows), as_targets(labels)
    if matrix.shape[0] != (n_rows := len(labels)):
        raise ValueError(f"There are {matrix.shape[0]:,} rows but {n_rows:,} labels.")
    if not n_rows:
        raise ValueError("There are no rows to evaluate.")
    multilabel = model.linear.link == "independent"
    if not multilabel and form_of_targets(labels) != "single":
        raise ValueError("The model gives one label to a row, but these rows have lists of labels.")
    found = (labels_in if multilabel else distinct_labels)(labels)
    classes, names = model.classes, model.classes.tolist()
    if labels.ndim == 1 and (new := found[class_numbers(found, classes) < 0].tolist()):
        names += new
        classes = np.fromiter(names, object, len(names))
    outcomes = (_multi_label if multilabel else _single_label)(model, matrix, labels, classes, disagreements)

    held, given, hits = outcomes.counts
    unseen = dict(zip(names[len(model.classes) :], held[len(model.classes) :].tolist(), strict=True))
    if unseen and not held[: len(model.classes)].any():
        raise ValueError(
            f"None of these labels ({listed(map(str, unseen), 5)}) is one of the model's "
            f"({listed(map(str, model.classes), 5)})."
        )
    scores = [
        LabelScore(name, both / max(said, 1), both / max(has, 1), 2 * both / (has + said), has, said)
        for name, has, said, both in zip(names, held.tolist(), given.tolist(), hits.tolist(), strict=True)
        if has or said
    ]
    bins = reliability(*outcomes.answers)
    gaps = sum(part.answers * abs(part.accuracy - part.confidence) for part in bins)
    return Evaluation(
        rows=n_rows,
        multilabel=multilabel,
        accuracy=float(outcomes.right.mean()),
        baseline=outcomes.baseline,
        baseline_label=outcomes.baseline_label,
        log_loss=float(outcomes.losses.mean()),
        calibration_error=gaps / max(1, sum(part.answers for part in bins)),
        micro_f1=float(2 * hits.sum() / max(1, held.sum() + given.sum())),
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
        disagreements=outcomes.disagreements,
        reliability=bins,
    )


def reliability(confidence: Floats, right: Array) -> list[Bin]:
    """The bins (0, 1/15], (1/15, 2/15], ... that hold any answer."""
    bins = np.clip(np.ceil(confidence * N_BINS).astype(np.intp) - 1, 0, N_BINS - 1)
    sums = (np.bincount(bins, weights, N_BINS).tolist() for weights in (confidence, right, None))
    return [
        Bin(total / count, hits / count, count) for total, hits, count in zip(*sums, strict=True) if count
    ]


def threshold(confidence: Floats, right: Array, wanted: float) -> Threshold | None:
    """The lowest cut that reaches the `wanted` precision, in as few digits as keep the same answers."""
    order = np.argsort(-confidence, kind="stable")
    confidence = np.append(confidence[order], -1.0)
    precisions = np.cumsum(right[order]) / np.arange(1, len(order) + 1)
    cuts = np.flatnonzero((precisions >= wanted) & (confidence[:-1] > confidence[1:]))
    if not len(cuts):
        return None
    last = int(cuts[-1])
    lowest, below = confidence[last : last + 2].tolist()
    floors = (int(lowest * 10**digits) / 10**digits for digits in range(2, 16))
    cut = next((floor for floor in floors if below < floor <= lowest), lowest) if below >= 0 else 0.0
    return Threshold(cut, float(precisions[last]), (last + 1) / len(order))


def _single_label(model: Classifier, matrix: Any, labels: Array, classes: Array, limit: int) -> _Outcomes:
    truth, names, n_classes = class_numbers(labels, classes), classes.tolist(), len(model.classes)
    answers, confidence, losses = np.empty_like(truth), np.empty(len(truth)), np.empty(len(truth))
    for part in even_slices(len(truth), len(truth) * n_classes // _CELLS_AT_ONCE):
        log_p = model.linear.log_probabilities(matrix[part])
        answers[part], confidence[part] = log_p.argmax(axis=1), np.exp(log_p.max(axis=1))
        losses[part] = -log_p[np.arange(len(log_p)), np.minimum(truth[part], n_classes - 1)]
    right, known = answers == truth, truth < n_classes
    wrong, commonest = np.flatnonzero(~right & known), int(model.class_totals.argmax())
    firmest = wrong[np.lexsort((-losses[wrong], -confidence[wrong]))[:limit]].tolist()
    held, given, hits = (np.bincount(part, minlength=len(names)) for part in (truth, answers, truth[right]))
    return _Outcomes(
        right=right,
        baseline=float(np.mean(truth == commonest)),
        baseline_label=names[commonest],
        losses=losses[known],
        counts=(held, given, hits),
        confused=Counter(zip(truth[~right].tolist(), answers[~right].tolist(), strict=True)),
        answers=(confidence, right),
        disagreements=[
            Disagreement(row, names[truth[row]], names[answers[row]], float(confidence[row]))
            for row in firmest
        ],
    )


def _multi_label(model: Classifier, matrix: Any, labels: Array, classes: Array, limit: int) -> _Outcomes:
    truth, names, n_classes = memberships(labels, classes)[:, :-1], classes.tolist(), len(model.classes)
    scores, known = model.linear.scores(matrix), truth[:, :n_classes]
    p = np.exp(-np.logaddexp(0.0, -scores))
    given = np.zeros_like(truth)
    given[:, :n_classes] = chosen = model.decide(scores)
    losses = np.logaddexp(0.0, np.where(known, -scores, scores))
    right, commonest = (given == truth).all(axis=1), int(model.class_totals.argmax())
    firmness = np.where(chosen != known, losses, -1.0).max(axis=1)

    def named(row: Array) -> list[Any]:
        return [names[number] for number in np.flatnonzero(row)]

    confused: Counter[tuple[int, int]] = Counter()
    for has, said in zip(truth[~right], given[~right], strict=True):
        missed, extra = np.flatnonzero(has & ~said).tolist(), np.flatnonzero(said & ~has).tolist()
        confused.update((label, answer) for label in missed for answer in extra)
    return _Outcomes(
        right=right,
        baseline=float(np.mean(truth[:, commonest] & (truth.sum(axis=1) == 1))),
        baseline_label=names[commonest],
        losses=losses.sum(axis=1),
        counts=(truth.sum(axis=0), given.sum(axis=0), (truth & given).sum(axis=0)),
        confused=confused,
        answers=(p[chosen], known[chosen]),
        disagreements=[
            Disagreement(row, named(truth[row]), named(given[row]), float(-np.expm1(-firmness[row])))
            for row in np.argsort(-firmness, kind="stable")[:limit].tolist()
            if firmness[row] >= 0
        ],
    )
