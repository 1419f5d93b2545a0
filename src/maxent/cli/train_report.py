"""What `maxent train` says: what it read, how the fit ended, and the held-out score."""

from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np

from maxent.arrays import Array
from maxent.classify.evaluation import Evaluation
from maxent.classify.summaries import headline
from maxent.cli.training import Run
from maxent.data.writers import CsvWriter, inert_column
from maxent.wording import counted, listed, paragraph, printable, quoted, text_table

Scores: TypeAlias = Evaluation | dict[str, float] | None
Counts: TypeAlias = dict[str, Array] | None

_MOST_COLUMNS = 20
_MISSING = {"number": "missing, taken as the mean and flagged", "category": "empty", "text": "empty"}


def _columns(run: Run) -> list[dict[str, Any]]:
    """Each column of the file with its role. Those spread from a list of numbers come last."""
    columns = {
        name: {"name": name, "role": "ignore", "inputs": 0, "missing": 0} for name in run.layout.columns
    }
    if run.layout.label:
        columns[run.layout.label] |= {"role": "label", "missing": run.contents.unlabelled}
    for column in run.model.encoder.describe():
        if column.name not in run.layout.columns:
            columns.pop(column.name.rpartition("[")[0], None)
        columns[column.name] = column._asdict()
    return list(columns.values())


def _n_weights(run: Run) -> tuple[int, int]:
    """How many weights the model has, and how many are not zero."""
    coef = run.model.linear.coef
    weights = coef if isinstance(coef, np.ndarray) else coef.data
    return weights.size, int(np.count_nonzero(weights))


def as_dict(run: Run, scores: Scores, output: Path | None, counts: Counts) -> dict[str, Any]:
    model, report = run.model, run.model.report
    summary = {
        "format": run.layout.options.format,
        "rows": run.contents.n_rows,
        "unlabelled_rows": run.contents.unlabelled,
        "labels": model.classes,
        "columns": _columns(run),
        "inputs": model.encoder.n_inputs,
        "weights": _n_weights(run)[0],
        "nonzero_weights": _n_weights(run)[1],
        "prior_variance": model.prior_variance,
        "report": {
            "converged": report.converged,
            **vars(report),
            "history": [s._asdict() for s in report.history],
        },
        "model": output and str(output),
    }
    if isinstance(scores, Evaluation):
        summary["test"] = scores.to_dict()
        scores = {name: getattr(scores, name) for name in ("accuracy", "log_loss", "micro_f1", "rows")}
    return {**summary, "held_out": scores or None, **({"counts": counts} if counts else {})}


def _what_was_read(run: Run) -> str:
    form = f"{run.layout.options.format}{'' if run.layout.has_header else ', no header'}"
    form += ", several labels a row" if run.multilabel else ""
    lines = [printable(f"Read {run.size} from {run.contents.name} ({form}).")]
    if run.contents.unlabelled:
        lines.append(f"Left out {counted(run.contents.unlabelled, 'row')} with no label.")
    columns = _columns(run)
    if len(columns) <= _MOST_COLUMNS:
        rows = []
        for name, role, inputs, missing in (column.values() for column in columns):
            notes = [counted(inputs, "input")] if role in ("category", "text") else []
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


def _fit(run: Run) -> str:
    total, nonzero = _n_weights(run)
    size = f"{counted(total, 'weight')} for {counted(run.model.encoder.n_inputs, 'input')}"
    zeros = f", of which {nonzero:,} are not zero" if run.model.settings.l1 else ""
    lines = [f"Fitted {size}{zeros}.", *str(run.model.report).split("\n")]
    return "\n".join(map(paragraph, lines))


def _scores(run: Run, scores: Evaluation | dict[str, float]) -> str:
    if isinstance(scores, Evaluation):
        assert run.test
        left_out = f", leaving out {run.test.unlabelled:,} with no label" if run.test.unlabelled else ""
        title = f"Scores on {counted(scores.rows, 'row')} of {run.test.origin.file}{left_out}"
        return f"{printable(title)}\n{headline(scores)}"
    if not scores:
        return "There are too few rows to hold any out for a score."
    totals = run.model.class_totals
    commonest = quoted(str(run.model.classes[totals.argmax()]))
    baseline = (
        "" if run.multilabel else f"always answering {commonest} gets {totals.max() / totals.sum():.2%}"
    )
    rows = [("All labels right" if run.multilabel else "Accuracy", f"{scores['accuracy']:.2%}", baseline)]
    rows += [("Micro F1", f"{scores['micro_f1']:.2%}", "")] if "micro_f1" in scores else []
    rows.append(("Log loss", f"{scores['log_loss']:.4f}", ""))
    return "Scores on rows held out from training\n" + text_table("<><", rows)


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


def as_text(run: Run, scores: Scores, output: Path | None, counts: Counts) -> str:
    saved = printable(f"Saved to {output}.") if output else "Not saved: pass -o MODEL to keep it."
    sections = [_what_was_read(run), f"{_fit(run)}\n{saved}"]
    if counts:
        cells = _count_cells(counts, slice(None), ".4f")
        sections.append(text_table("<<>>>", [list(cells), *zip(*cells.values(), strict=True)]))
    if scores is not None:
        sections.append(_scores(run, scores))
    return "\n\n".join(sections)
