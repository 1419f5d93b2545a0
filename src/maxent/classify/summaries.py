"""An evaluation as text for people."""

from collections.abc import Callable
from typing import Any

from maxent.classify.scorecard import Scorecard
from maxent.wording import counted, listed, paragraph, quoted, shown, text_table

_PAIRS_SHOWN = 10


def _label(label: Any) -> str:
    return (", ".join(map(str, label)) or "(none)") if isinstance(label, list) else str(label)


def headline(evaluation: Scorecard) -> str:
    """The scores of the whole, and any labels that the model lacks."""
    e = evaluation
    baseline = f"always answering {quoted(str(e.baseline_label))} gets {e.baseline:.2%}"
    rows = [
        ("All labels right" if e.multilabel else "Accuracy", f"{e.accuracy:.2%}", baseline),
        *([("Micro F1", f"{e.micro_f1:.2%}", "")] if e.multilabel else []),
        ("Macro F1", f"{e.macro_f1:.2%}", ""),
        ("Log loss", f"{e.log_loss:.4f}", "without the unseen labels" if e.unseen else ""),
        ("Calibration error", f"{e.calibration_error:.4f}", ""),
    ]
    text = text_table("<><", rows)
    if e.unseen:
        errors = counted(round(sum(e.unseen.values())), "error")
        text += "\n" + paragraph(f"Unseen labels count as {errors}: {listed(map(str, e.unseen))}.")
    return text


def _threshold(e: Scorecard) -> str:
    wanted = f"a precision of {100 * e.wanted_precision:g}%"
    if e.threshold is None:
        return f"No threshold on the probability reaches {wanted}."
    if e.threshold.coverage == 1:
        return f"No threshold is needed for {wanted}: {e.threshold.precision:.1%} of all answers are right."
    return (
        f"For {wanted}, keep the answers with a probability of {e.threshold.min_probability} or more: "
        f"they are {e.threshold.coverage:.1%} of all, and {e.threshold.precision:.1%} of them are right."
    )


def evaluation_text(
    evaluation: Scorecard, locate: Callable[[int], tuple[dict[str, Any], str]] | None = None
) -> str:
    """`locate` gives a row's place in its file, and its input."""
    e = evaluation
    scores = [
        (
            s.label,
            f"{s.precision:.1%}" if s.predicted else "-",
            f"{s.recall:.1%}" if s.rows else "-",
            f"{s.f1:.1%}",
            f"{s.rows:,.10g}",
        )
        for s in sorted(e.labels, key=lambda score: (-score.f1, -score.rows))
    ]
    sections = [
        f"Scores on {counted(e.rows, 'row')}\n{headline(e)}",
        paragraph(_threshold(e)),
        "Labels, best first\n"
        + text_table("<>>>>", [("label", "precision", "recall", "F1", "rows"), *scores]),
    ]
    if e.never_predicted:
        sections.append(paragraph(f"Never predicted: {listed(map(str, e.never_predicted), 30)}."))
    if e.confusions:
        pairs = [(pair.label, pair.predicted, f"{pair.rows:,.10g}") for pair in e.confusions[:_PAIRS_SHOWN]]
        sections.append("Most confused\n" + text_table("<<>", [("label", "predicted", "rows"), *pairs]))
    if e.disagreements:
        lines = ["Where the model most firmly disagrees with the label"]
        for row, label, predicted, probability in e.disagreements:
            place, text = locate(row) if locate else ({"row": row}, "")
            where = ", ".join(str(at) if unit == "data" else f"{unit} {at}" for unit, at in place.items())
            verdict = (
                f"labelled {shown(_label(label))}, predicted {shown(_label(predicted))} ({probability:.1%})"
            )
            lines.append(f"  {shown(where)}: {verdict}")
            lines += [f"      {shown(' '.join(text.split()), 94)}"] if text else []
        sections.append("\n".join(lines))
    return "\n\n".join(sections)
