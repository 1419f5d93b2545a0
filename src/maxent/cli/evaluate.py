"""maxent evaluate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelColumn, LabelReading, ModelFile, TableReading


def evaluate(
    model: ModelFile,
    data: Annotated[Path, Argument(help="Labelled rows, or - for standard input.", metavar="DATA")],
    *,
    precision: Annotated[
        float, Option(metavar="P", help="Find the threshold that reaches this precision.")
    ] = 0.95,
    disagreements: Annotated[int, Option(metavar="N", help="List this many of the firmest errors.")] = 10,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the confusion matrix and a reliability diagram.")
    ] = None,
    as_json: AsJson = False,
    label: LabelColumn = None,
    reading: TableReading,
    labelling: LabelReading,
) -> None:
    """Score a model on labelled rows, and show where it fails."""
    from maxent.classify import evaluation, summaries
    from maxent.cli import console
    from maxent.cli.process import cleaning_up
    from maxent.cli.served import Served
    from maxent.data.figures import check_plot
    from maxent.data.matching import read_labelled
    from maxent.data.writers import check_outputs
    from maxent.wording import counted

    check_outputs([plot], [model, data])
    if plot:
        check_plot(plot)
    with console.announcing_compilation():
        served = Served.load(model)
        options = reading.over(labelling)
        examples = read_labelled(data, served.layout, served.labels, options, label, served.multilabel)
        origin = examples.origin
        with origin.naming_rows():
            rows, truth = served.rows(examples), served.truth(examples)
            result = evaluation.evaluate(
                served.model, rows, truth, precision=precision, disagreements=disagreements
            )
    if examples.unlabelled:
        console.say(f"warning: {origin.file}: left out {counted(examples.unlabelled, 'row')} with no label.")
    if plot:
        with cleaning_up():
            result.plot(plot)
    if as_json:
        summary = result.to_dict()
        for entry in summary["disagreements"]:
            row = entry.pop("row")
            entry |= {origin.unit: origin.lines[row], "input": examples.describe(row)}
        console.print_json({**summary, "unlabelled_rows": examples.unlabelled})
    else:
        print(summaries.evaluation_text(result, lambda row: (origin.where(row), examples.describe(row))))
