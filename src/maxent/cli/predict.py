"""maxent predict"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maxent.cli.options import LabelReading, ModelFile, TableReading


def predict(
    model: ModelFile,
    data: Annotated[
        Path,
        Argument(help="Rows to label. By default, standard input.", metavar="[DATA]", show_default=False),
    ] = Path("-"),
    *,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Give the N most probable labels.")] = None,
    min_probability: Annotated[float, Option(metavar="P", help="Give no label that is less probable.")] = 0.0,
    keep: Annotated[bool, Option("--keep", help="Keep the input's columns beside the answer.")] = False,
    as_json: Annotated[bool, Option("--json", help="Write a line of JSON for each row, not CSV.")] = False,
    reading: TableReading,
    labelling: LabelReading,
) -> None:
    """Label new rows: one answer for each, in order, as they arrive."""
    from maxent.cli import console
    from maxent.cli.answers import Answers
    from maxent.cli.served import Served
    from maxent.data.writers import check_outputs

    if top is not None and top < 1:
        raise ValueError(f"--top is 1 or more, not {top}.")
    if not 0 <= min_probability <= 1:
        raise ValueError(f"--min-probability is from 0 to 1, not {min_probability:g}.")
    check_outputs([output], [model, data])
    with console.announcing_compilation():
        served = Served.load(model)
        if keep and not served.layout.inputs:
            raise ValueError("--keep needs columns, and this model reads events or LIBSVM lines.")
        if str(data) == "-" and sys.stdin.isatty():
            console.say("Type one input a line. Ctrl-D ends.")
        with console.output(output) as stream:
            answers = Answers(served, stream, top, min_probability, keep, as_json)
            for examples in served.batches(data, reading.over(labelling)):
                with examples.origin.naming_rows():
                    answers.write(examples)
            answers.finish()
