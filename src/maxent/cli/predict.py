"""maxent predict"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maxent.cli.options import LabelReading, ModelFile, refuse


def predict(
    model: ModelFile,
    data: Annotated[
        Path,
        Argument(
            help="Rows to label, or sentences to tag. By default, standard input.",
            metavar="[DATA]",
            show_default=False,
        ),
    ] = Path("-"),
    *,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Write here.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Give the N most probable labels.")] = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", help="Give no label that is less probable.")
    ] = None,
    keep: Annotated[bool, Option("--keep", help="Keep the input's columns beside the answer.")] = False,
    as_json: Annotated[bool, Option("--json", help="Write a line of JSON for each row or sentence.")] = False,
    label: Annotated[str | None, Option(metavar="COLUMN", help="For a tagger: the column to fill.")] = None,
    reading: LabelReading,
) -> None:
    """Label new rows, or tag sentences: one answer for each, in order, as they arrive."""
    from maxent.classify.files import rows_to_predict
    from maxent.cli import console, models
    from maxent.cli.answers import Answers
    from maxent.data.patterns import matching
    from maxent.data.writers import check_outputs
    from maxent.features.coverage import Coverage

    if top is not None and top < 1:
        raise ValueError(f"--top is 1 or more, not {top}.")
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise ValueError(f"--min-probability is from 0 to 1, not {min_probability:g}.")
    check_outputs([output], [model, *(paths := matching([data]))])
    with console.announcing_compilation():
        fitted = models.load(model)
        if fitted.kind == "tagger":
            refuse("a tagger", {"--min-probability": min_probability})
        else:
            refuse("a classifier's predictions", {"--label": label})
        if str(data) == "-" and sys.stdin and sys.stdin.isatty():
            console.say("Type one input a line. Ctrl-D ends.")
        with console.output(output) as stream:
            if fitted.kind == "tagger":
                from maxent.cli.tagged_answers import TaggedAnswers
                from maxent.tag.files import sentences_to_predict

                tagged = TaggedAnswers(fitted, stream, top, keep, as_json)
                for path in paths:
                    for each in sentences_to_predict(fitted, path, reading, label):
                        tagged.write(*each)
                return
            with Coverage("" if str(data) == "-" else str(data)) as coverage:
                answers = Answers(fitted, stream, top, min_probability or 0.0, as_json)
                for batch, table in (
                    each for path in paths for each in rows_to_predict(fitted, path, reading)
                ):
                    if keep and table is None:
                        raise ValueError("--keep needs columns, and these are events or LIBSVM lines.")
                    answers.write(fitted.encode_batch(batch, coverage), table if keep else None)
                answers.finish()
