"""maxent explain"""

import os
import re
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelReading, ModelFile

if TYPE_CHECKING:
    from maxent.data.source import FileName


def _as_file(text: str, columns: list[str]) -> "FileName":
    """INPUT as something to read: a file, standard input, or the row that it spells."""
    from maxent.data.source import STDIN, Typed
    from maxent.data.writers import json_text
    from maxent.wording import listed

    if text == STDIN or os.path.isfile(text):  # noqa: PTH113  (a Path fails on a long text)
        return text
    if len(columns) == 1:
        return Typed(json_text({columns[0]: text}))
    if not columns or text.lstrip().startswith("{"):
        return Typed(text)
    names = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    before, *parts = re.split(rf"(?i)(?:^|[,\s]\s*)({names})=", text)
    if before.strip() or not parts:
        raise ValueError(
            f"INPUT is a file, or a row as name=value, name=value... The names are {listed(columns)}."
        )
    return Typed(json_text(dict(zip(parts[::2], parts[1::2], strict=True))))


def _show_strongest(model: Any, top: int, label: str | None, as_json: bool) -> None:
    from maxent.cli import console
    from maxent.inspection.explanation import strongest_text

    if model.kind == "tagger":
        from maxent.tag import explanation as tagging

        strongest = tagging.strongest_features(model, top, label)
    else:
        from maxent.classify import explanation

        strongest = explanation.strongest_features(model, top, label)
    if as_json:
        console.print_json({name: [w._asdict() for w in weights] for name, weights in strongest.items()})
        return
    print(strongest_text(strongest))
    if model.kind != "tagger" and model.encoder.numeric.any():
        print("\nA number's weight is for one of its units, so it cannot be compared with the others.")


def explain(
    model: ModelFile,
    text: Annotated[
        str | None,
        Argument(
            help="A text, an event, a row of name=value pairs, a file, or - for standard input.",
            metavar="[INPUT]",
        ),
    ] = None,
    *,
    top: Annotated[int, Option(metavar="N", help="How many features to show.")] = 10,
    label: Annotated[str | None, Option("--for", metavar="LABEL", help="Explain this label.")] = None,
    as_json: AsJson = False,
    reading: LabelReading,
) -> None:
    """Show each label's strongest features, or why an input or each of its tokens gets its answer."""
    from maxent.classify import explanation
    from maxent.classify.files import described, rows_to_predict, training_file
    from maxent.cli import console, models
    from maxent.features.coverage import Coverage
    from maxent.wording import shown

    if top < 1:
        raise ValueError(f"--top is 1 or more, not {top}.")
    if text is None and reading.given():
        raise ValueError("The options for reading a file need an INPUT to read.")
    with console.announcing_compilation():
        fitted = models.load(model)
        if text is None:
            _show_strongest(fitted, top, label, as_json)
            return
        if fitted.kind == "tagger":
            from maxent.cli.explain_tagger import explain_sentences

            explain_sentences(fitted, _as_file(text, []), reading, top, label, as_json)
            return
        source = _as_file(text, list(training_file(fitted).inputs))
        with Coverage() as coverage:
            for batch, _ in rows_to_predict(fitted, source, reading):
                matrix = fitted.encode_batch(batch, coverage)
                for row, found in enumerate(explanation.explain_rows(fitted, matrix, label)):
                    if as_json:
                        console.print_json(found.to_dict(), indent=None)
                    elif source is text:
                        place = shown(f"{batch.origin.where(row)}: {described(batch.rows, row)}", 100)
                        print(place, explanation.explanation_text(found, top), "", sep="\n", flush=True)
                    else:
                        print(explanation.explanation_text(found, top))
