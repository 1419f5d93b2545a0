"""maxent evaluate"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from maxent.cli.options import (
    AsJson,
    LabelColumn,
    LabelledData,
    LabelReading,
    ModelFile,
    WeightColumn,
    refuse,
)

_PRECISION, _DISAGREEMENTS = 0.95, 10


def evaluate(
    model: ModelFile,
    data: LabelledData,
    *,
    precision: Annotated[
        float | None,
        Option(
            metavar="P", help="Find the threshold that reaches this precision.", show_default=str(_PRECISION)
        ),
    ] = None,
    disagreements: Annotated[
        int | None,
        Option(metavar="N", help="List this many of the firmest errors.", show_default=str(_DISAGREEMENTS)),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the confusion matrix and a reliability diagram.")
    ] = None,
    as_json: AsJson = False,
    label: LabelColumn = None,
    weight: WeightColumn = None,
    reading: LabelReading,
) -> None:
    """Score a model on labelled rows or tagged sentences, and show where it fails."""
    from maxent.classify import evaluation, summaries
    from maxent.classify.files import described, rows_to_score, training_file
    from maxent.cli import console, models
    from maxent.cli.interrupts import cleaning_up
    from maxent.data.figures import check_plot
    from maxent.data.patterns import matching
    from maxent.data.writers import check_outputs, json_text
    from maxent.wording import counted, quoted

    check_outputs([plot], [model, *(paths := matching(data))])
    if plot:
        check_plot(plot)
    with console.announcing_compilation():
        fitted = models.load(model)
        if fitted.kind == "tagger":
            from maxent.tag.files import evaluate_files

            given = {"--precision": precision, "--disagreements": disagreements, "--plot": plot}
            refuse("a tagger", given | {"--weight": weight})
            scores = evaluate_files(fitted, paths, reading, label)
            print(json_text(scores.to_dict(), 2) if as_json else scores)
            return
        files = rows_to_score(fitted, paths, reading, label, weight)
        batches = files.batches.gather(lambda batch: batch)
        result = evaluation.evaluate(
            fitted,
            batches,
            precision=_PRECISION if precision is None else precision,
            disagreements=_DISAGREEMENTS if disagreements is None else disagreements,
        )
    if files.census.unlabelled:
        console.say(
            f"warning: {files.name}: left out {counted(files.census.unlabelled, 'row')} with no label."
        )
    if (trained := training_file(fitted).weight) and not weight:
        console.say(
            f"warning: every row counts once. For the training weights, pass --weight {quoted(trained)}."
        )
    if plot:
        with cleaning_up():
            result.plot(plot)

    def locate(row: int) -> tuple[dict[str, Any], str]:
        for batch in batches:
            if row < len(batch):
                break
            row -= len(batch)
        place = {"data": batch.origin.name} if len(paths) > 1 else {}
        return {**place, batch.origin.unit: batch.origin.line(row)}, described(batch.rows, row)

    if as_json:
        summary = result.to_dict()
        for entry in summary["disagreements"]:
            place, text = locate(entry.pop("row"))
            entry |= {**place, "input": text}
        console.print_json({**summary, "unlabelled_rows": files.census.unlabelled})
    else:
        print(summaries.evaluation_text(result, locate))
