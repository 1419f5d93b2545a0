"""What `maxent train` says: what it read, how the fit ended, and the held-out score."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from maxent.arrays import Array
from maxent.classify.classifier import Classifier
from maxent.classify.evaluation import Evaluation
from maxent.classify.summaries import headline
from maxent.data.labelled import LabelledFiles
from maxent.data.writers import CsvWriter, inert_column
from maxent.features import ColumnSummary
from maxent.features.roles import MAGNITUDES
from maxent.wording import counted, listed, paragraph, printable, quoted, text_table

if TYPE_CHECKING:
    from maxent.tag.tagger import Tagger

_MOST_COLUMNS = 20
_MISSING = {
    **dict.fromkeys(MAGNITUDES, "missing, taken as the mean and flagged"),
    "category": "empty",
    "text": "empty",
}


@dataclass(frozen=True)
class TrainReport:
    model: Classifier
    files: LabelledFiles
    test: LabelledFiles | None
    scores: Evaluation | dict[str, float] | None
    output: Path | None
    counts: dict[str, Array] | None

    def as_dict(self) -> dict[str, Any]:
        model, scores = self.model, self.scores
        summary = {
            "format": self.files.training.options.format,
            "rows": self.files.census.n_rows,
            "unlabelled_rows": self.files.census.unlabelled,
            "labels": model.classes,
            "columns": self._columns(),
            **fit_dict(model, self.output),
        }
        if isinstance(scores, Evaluation):
            summary["test"] = scores.to_dict()
            scores = {name: getattr(scores, name) for name in ("accuracy", "log_loss", "micro_f1", "rows")}
        return {**summary, "held_out": scores or None, **({"counts": self.counts} if self.counts else {})}

    def as_text(self) -> str:
        sections = [self._what_was_read(), fit_text(self.model, self.output)]
        if self.counts:
            cells = _count_cells(self.counts, slice(None), ".4f")
            sections.append(text_table("<<>>>", [list(cells), *zip(*cells.values(), strict=True)]))
        if self.scores is not None:
            sections.append(self._scores(self.scores))
        return "\n\n".join(sections)

    def _columns(self) -> list[dict[str, Any]]:
        """Each column of the file with its role."""
        training = self.files.training
        columns = {name: ColumnSummary(name, "ignore", 0, 0) for name in training.columns}
        for name, role, missing in (
            (training.label, "label", self.files.census.unlabelled),
            (training.weight, "weight", 0),
        ):
            columns |= {name: ColumnSummary(name, role, 0, missing)} if name else {}
        columns |= {column.name: column for column in self.model.encoder.describe()}
        return [column._asdict() for column in columns.values()]

    def _what_was_read(self) -> str:
        training, census, columns = self.files.training, self.files.census, self._columns()
        form = f"{training.options.format}{'' if training.has_header else ', no header'}"
        form += ", several labels a row" if census.multilabel else ""
        size = f"{counted(census.n_rows, 'row')} and {counted(len(census.labels), 'label')}"
        lines = [printable(f"Read {size} from {self.files.name} ({form}).")]
        if census.unlabelled:
            lines.append(f"Left out {counted(census.unlabelled, 'row')} with no label.")
        if len(columns) <= _MOST_COLUMNS:
            rows = []
            for name, role, inputs, missing in (column.values() for column in columns):
                notes = [counted(inputs, "input")] if role in ("category", "text", "vector") else []
                notes += [f"{missing:,} {_MISSING[role]}"] if missing and role in _MISSING else []
                rows.append(
                    (name, {"id": "ID, left out", "ignore": "left out"}.get(role, role), "; ".join(notes))
                )
            return "\n".join([*lines, text_table("<<<", rows)]).rstrip()
        for role in dict.fromkeys(column["role"] for column in columns):
            names = [column["name"] for column in columns if column["role"] == role]
            missing = sum(column["missing"] for column in columns if column["role"] == role)
            note = f" ({counted(missing, 'cell')} {_MISSING[role]})" if missing and role in _MISSING else ""
            lines.append(paragraph(f"  {role}: {listed(names)}{note}"))
        return "\n".join(lines)

    def _scores(self, scores: Evaluation | dict[str, float]) -> str:
        if isinstance(scores, Evaluation):
            assert self.test
            unlabelled = self.test.census.unlabelled
            left_out = f", leaving out {unlabelled:,} with no label" if unlabelled else ""
            title = f"Scores on {counted(scores.rows, 'row')} of {self.test.name}{left_out}"
            return f"{printable(title)}\n{headline(scores)}"
        if not scores:
            return "There are too few rows to hold any out for a score."
        totals, multilabel = self.model.class_totals, self.files.census.multilabel
        commonest = quoted(str(self.model.classes[totals.argmax()]))
        baseline = (
            "" if multilabel else f"always answering {commonest} gets {totals.max() / totals.sum():.2%}"
        )
        rows = [("All labels right" if multilabel else "Accuracy", f"{scores['accuracy']:.2%}", baseline)]
        rows += [("Micro F1", f"{scores['micro_f1']:.2%}", "")] if "micro_f1" in scores else []
        rows.append(("Log loss", f"{scores['log_loss']:.4f}", ""))
        return "Scores on rows held out from training\n" + text_table("<><", rows)


def _sizes(model: "Classifier | Tagger") -> tuple[int, int]:
    """The number of weights, and of those that are not zero."""
    coef = model.linear.coef
    parts = [coef if isinstance(coef, np.ndarray) else coef.data]
    parts += [] if isinstance(model, Classifier) else [model.transitions]
    return sum(part.size for part in parts), int(sum(map(np.count_nonzero, parts)))


def fit_dict(model: "Classifier | Tagger", output: Path | None) -> dict[str, Any]:
    report, (weights, nonzero) = model.report, _sizes(model)
    return {
        "inputs": model.encoder.n_inputs,
        "weights": weights,
        "nonzero_weights": nonzero,
        "prior_variance": model.prior_variance,
        "report": {
            "converged": report.converged,
            **vars(report),
            "history": [s._asdict() for s in report.history],
        },
        "model": output and str(output),
    }


def fit_text(model: "Classifier | Tagger", output: Path | None) -> str:
    weights, nonzero = _sizes(model)
    size = f"{counted(weights, 'weight')} for {counted(model.encoder.n_inputs, 'input')}"
    zeros = f", of which {nonzero:,} are not zero" if model.settings.l1 else ""
    saved = printable(f"Saved to {output}.") if output else "Not saved: pass -o MODEL to keep it."
    return "\n".join([*map(paragraph, [f"Fitted {size}{zeros}.", *str(model.report).split("\n")]), saved])


def _count_cells(counts: dict[str, Array], part: slice, number: str) -> dict[str, list[str]]:
    return {
        name: [
            format(value, number) if column.dtype.kind == "f" else str(value)
            for value in column[part].tolist()
        ]
        for name, column in counts.items()
    }


def write_counts(counts: dict[str, Array], stream: TextIO) -> None:
    writer, step = CsvWriter(stream), 100_000
    for start in range(0, len(counts["weight"]), step):
        cells = _count_cells(counts, slice(start, start + step), ".10g")
        writer.write(cells | {name: inert_column(cells[name]) for name in ("input", "label")})
