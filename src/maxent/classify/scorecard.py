"""What an evaluation finds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

N_BINS = 15


class LabelScore(NamedTuple):
    label: Any
    precision: float
    recall: float
    f1: float
    rows: float
    predicted: float


class Confusion(NamedTuple):
    label: Any
    predicted: Any
    rows: float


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
    answers: float


@dataclass(frozen=True, repr=False)
class Scorecard:
    """In a multi-label model, a row is right only if all of its labels are. Rows count by their weights."""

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
    unseen: dict[Any, float]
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
