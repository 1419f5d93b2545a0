"""maxent explain"""

import os
import re
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelReading, ModelFile, TableReading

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
    reading: TableReading,
    labelling: LabelReading,
) -> None:
    """Show each label's strongest features, or why an input gets its answer."""
    from maxent.classify import explanation, summaries
    from maxent.cli import console
    from maxent.cli.served import Served
    from maxent.wording import shown

    options = reading.over(labelling)
    if top < 1:
        raise ValueError(f"--top is 1 or more, not {top}.")
    if text is None and options.given():
        raise ValueError("The options for reading a file need an INPUT to read.")
    with console.announcing_compilation():
        served = Served.load(model)
        wanted = label and served.labels.get(label, label)
        if text is None:
            strongest = explanation.strongest_features(served.model, top, wanted)
            if as_json:
                console.print_json(
                    {name: [w._asdict() for w in weights] for name, weights in strongest.items()}
                )
                return
            print(summaries.strongest_text(strongest))
            if served.model.encoder.numeric.any():
                print(
                    "\nA number's weight is for one of its units, so it cannot be compared with the others."
                )
            return
        source = _as_file(text, list(served.layout.inputs))
        for examples in served.batches(source, options):
            with examples.origin.naming_rows():
                for row, found in enumerate(
                    explanation.explain_rows(served.model, served.rows(examples), wanted)
                ):
                    if as_json:
                        console.print_json(found.to_dict(), indent=None)
                    elif source is text:
                        place = f"{examples.origin.where(row)}: {examples.describe(row)}"
                        print(
                            shown(place, 100),
                            summaries.explanation_text(found, top),
                            "",
                            sep="\n",
                            flush=True,
                        )
                    else:
                        print(summaries.explanation_text(found, top))
