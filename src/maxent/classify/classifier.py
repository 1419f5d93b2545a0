"""A trained classifier: an encoder, weights and labels."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.classify.decision import Decision
from maxent.core.report import Report
from maxent.designs.linear import Linear
from maxent.designs.survey import check_matrix
from maxent.features import Encoder, restore_encoder
from maxent.features.coverage import Coverage
from maxent.features.encoder import InputNamer
from maxent.settings import Settings


@dataclass(eq=False)
class Classifier:
    kind: ClassVar[str] = "classifier"

    encoder: Encoder
    classes: Array
    linear: Linear
    settings: Settings
    prior_variance: float
    """The variance of the final fit, whether given or chosen."""
    report: Report
    class_totals: Floats
    """The weight of each class's training rows."""
    held_out: dict[str, float] = field(default_factory=dict)
    """The cross-validated "log_loss" and "accuracy", if anything was chosen. Multi-label adds F1."""
    source: dict[str, Any] = field(default_factory=dict)
    """How the training file was read, if there was one."""
    decision: Decision | None = None
    """Which labels to give, in a multi-label model."""

    def encode(self, rows: Any, coverage: Coverage | None = None) -> Matrix:
        matrix = self.encoder.encode(rows) if coverage is None else self.encoder.cover(rows, coverage)
        if not self.encoder.takes_text:  # those values come from counts, not from the user
            check_matrix(matrix, InputNamer(self.encoder))
        return matrix

    def encode_batch(self, batch: Batch, coverage: Coverage | None = None) -> Matrix:
        """As `encode`, with any error placed where the batch came from."""
        with batch.origin.naming_rows():
            return self.encode(batch.rows, coverage)

    def scores(self, rows: Any) -> Floats:
        return self.linear.scores(self.encode(rows))

    def log_probabilities(self, rows: Any) -> Floats:
        return self.linear.log_probabilities(self.encode(rows))

    def probabilities(self, rows: Any) -> Floats:
        return self.linear.probabilities(self.encode(rows))

    def decide(self, scores: Floats) -> Array:
        """The labels that a multi-label model gives for these scores, as rows × classes of booleans."""
        assert self.decision is not None
        return self.decision(scores)

    def predict(self, rows: Any) -> Any:
        """A label for each row. A multi-label model answers in the form that it was trained on."""
        scores = self.scores(rows)
        if self.decision is None:
            return self.classes.take(scores.argmax(axis=1))
        given = self.decision(scores)
        return given.astype(int) if self.decision.indicator else [self.classes[row].tolist() for row in given]

    def state(self) -> dict[str, Any]:
        parts = {
            "encoder": self.encoder.state(),
            "linear": self.linear.state(),
            "report": self.report.state(),
            "decision": self.decision and vars(self.decision),
        }
        return {**vars(self), **parts, "settings": self.settings.state()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Classifier":
        encoder, classes = restore_encoder(state["encoder"]), state["classes"]
        if (
            not isinstance(classes, np.ndarray)
            or classes.ndim != 1
            or state["class_totals"].shape != classes.shape
        ):
            raise ValueError("its labels are not a list")
        linear = Linear.restore(state["linear"], encoder.n_inputs, len(classes))
        parts: dict[str, Any] = {
            "settings": Settings(**state["settings"]),
            "report": Report.restore(state["report"]),
            "decision": Decision.restore(state["decision"], len(classes))
            if linear.link == "independent"
            else None,
        }
        return cls(**{**state, **parts, "encoder": encoder, "linear": linear})
