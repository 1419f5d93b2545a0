"""maxent choices"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maxent.cli.options import AsJson, Fitting, TableReading, panel
from maxent.typed import number, pairs

_column, _prior = panel("Columns of a long table"), panel("Priors and bounds")


def _columns(
    group: Annotated[list[str] | None, _column("Rows that agree in these columns compete.", "COLUMN")] = None,
    chosen: Annotated[
        str | None, _column("0 or 1, no or yes, or how often a row was chosen.", "COLUMN")
    ] = None,
    offset: Annotated[str | None, _column("Added to the score, with no weight.", "COLUMN")] = None,
    feature: Annotated[
        list[str] | None, _column("Use only these columns. By default, all others.", "COLUMN")
    ] = None,
    category: Annotated[list[str] | None, _column("A column whose numbers are categories.", "COLUMN")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out.", "COLUMN")] = None,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value}


def _priors(
    prior_variance: Annotated[list[str] | None, _prior("For all weights, or NAME=V for one.", "V")] = None,
    prior_mean: Annotated[list[str] | None, _prior("For all weights, or NAME=V for one.", "V")] = None,
    lower: Annotated[list[str] | None, _prior("A lower bound, or NAME=V. For tableaux it is 0.", "V")] = None,
    upper: Annotated[list[str] | None, _prior("An upper bound, or NAME=V.", "V")] = None,
) -> dict[str, dict[Any, float]]:
    """For each option, its value for each name, and under None its value for the rest."""
    found: dict[str, dict[Any, float]] = {}
    given = {
        "--prior-variance": prior_variance,
        "--prior-mean": prior_mean,
        "--lower": lower,
        "--upper": upper,
    }
    for flag, texts in given.items():
        values: dict[Any, float] = dict(
            pairs(flag, [text for text in texts or () if "=" in text], "V or NAME=V")
        )
        if len(plain := [number(flag, text) for text in texts or () if "=" not in text]) > 1:
            raise ValueError(f"{flag} takes one number for all weights, or NAME=V for each.")
        values |= dict.fromkeys([None], *plain) if plain else {}
        found[flag.rpartition("-")[2]] = values
    return found


def choices(
    data: Annotated[
        Path, Argument(help="A row for each candidate: a long table, or OTSoft tableaux.", metavar="DATA")
    ],
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Save the model; with --model, the rows.")
    ] = None,
    predict: Annotated[
        Path | None, Option(metavar="FILE", help="After the fit, give these rows probabilities.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Fit nothing: predict DATA with this model.")
    ] = None,
    tableaux: Annotated[
        bool | None, Option(help="Whether DATA holds tableaux. By default its header tells.")
    ] = None,
    as_json: AsJson = False,
    columns: Annotated[dict[str, Any], _columns],
    priors: Annotated[dict[str, dict[Any, float]], _priors],
    prior: Annotated[
        Path | None, _prior("Lines of name, mean and sigma, a standard deviation.", "FILE")
    ] = None,
    variances: Annotated[
        bool,
        _prior(
            "The third column of --prior is sigma squared, as in the MaxEnt Grammar Tool's files.",
            None,
            "--variances",
        ),
    ] = False,
    fitting: Fitting,
    reading: TableReading,
) -> None:
    """Fit or apply a model of choices among candidates: conditional logit, or a MaxEnt grammar."""
    from maxent.choose import files
    from maxent.cli import console
    from maxent.cli.interrupts import cleaning_up
    from maxent.data.beside import free_name, separator_for, write_beside
    from maxent.data.options import UNSTATED
    from maxent.data.tableaux import read_priors
    from maxent.data.writers import check_outputs

    inputs, named = [data, predict, model, prior], files.LongTable(**columns)
    if list(map(str, inputs)).count("-") > 1:
        raise ValueError("Only one file can be standard input.")
    for_fitting = [
        predict,
        prior,
        fitting,
        tableaux is not None,
        *priors.values(),
        columns.keys() - {"group", "offset"},
    ]
    if model and any(for_fitting):
        raise ValueError("With --model nothing is fitted, so only --group, --offset and how to read apply.")
    if variances and not prior:
        raise ValueError("--variances says how to read the file of --prior. Pass both.")
    if str(output) == "-" and (as_json or not model):
        raise ValueError("Standard output is taken. Give -o a file's name.")
    check_outputs([output], inputs)
    separator = separator_for(output if model else None)
    with console.announcing_compilation():
        if model:
            fitted, predict = files.load(model, named), data
        else:
            from_file = read_priors(prior, reading.only("encoding", "decimal"), variances) if prior else []
            fitted = files.fit(data, reading, tableaux, named, priors, from_file, fitting)
            if not fitted.report_.converged:
                console.say(f"warning: {fitted.report_.message}")
            if output:
                with cleaning_up():
                    fitted.save(output)
            reading = reading.shape() if predict and predict.suffix == data.suffix else UNSTATED
        predicted = files.predict(fitted, predict, reading) if predict else None

    if predicted and (not as_json or (model and output)):
        table, p = predicted
        with console.output(output if model else None) as stream:
            write_beside(table, free_name(table, "probability"), p, stream, separator)
    if as_json:
        summary = {} if model else fitted.summary().to_json()
        console.print_json({**summary, **({"probabilities": predicted[1]} if predicted else {})})
    elif not model:
        heading = "Tableaux: p ∝ exp(-weights · violations)\n\n" if fitted.penalties else ""
        print(f"{heading}{fitted.summary()}", file=sys.stderr if predict else sys.stdout)
