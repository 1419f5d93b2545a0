"""maxent reweight"""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maxent.cli.options import Fitting, TableReading, panel

_target = panel("Targets")


def _targets(
    mean: Annotated[list[str] | None, _target("A column's mean: age=48.", "COLUMN=V")] = None,
    total: Annotated[
        list[str] | None,
        _target(
            '"sex: f=510, m=490"; crossed, "sex*age: f*old=200, ..."; or of numbers, income=9e6.', "TOTALS"
        ),
    ] = None,
    totals: Annotated[
        list[Path] | None, _target("A table of categories, and a last column of totals.", "FILE")
    ] = None,
    like: Annotated[Path | None, _target("Match this table in the columns of --on.", "FILE")] = None,
    like_rows: Annotated[
        str | None, _target("Match the other rows of DATA to these: treated=1.", "COLUMN=TEXT")
    ] = None,
    like_weights: Annotated[
        str | None, _target("The column that weights the rows of --like.", "COLUMN")
    ] = None,
    on: Annotated[
        list[str] | None, _target("What to match: age,race, or crossed, sex*race.", "COLUMNS")
    ] = None,
    category: Annotated[
        list[str] | None, _target("In --on, a column whose numbers are categories.", "COLUMN")
    ] = None,
) -> dict[str, Any]:
    if like and like_rows:
        raise ValueError("--like and --like-rows each say what to match. Pass one of them.")
    if bool(like or like_rows) != bool(on):
        raise ValueError("--like or --like-rows gives the rows to match, and --on the columns. Pass both.")
    if (like_weights and not like) or (category and not on):
        raise ValueError("--like-weights needs --like, and --category needs --on.")
    if like_rows and (total or totals):
        raise ValueError("With --like-rows the weights sum to those rows' own, so no totals can be given.")
    if not (mean or total or totals or on):
        raise ValueError("There is nothing to match. Pass --mean, --total, --totals, or --like with --on.")
    return {name: value for name, value in locals().items() if value}


def reweight(
    data: Annotated[Path, Argument(help="The sample: a table, or - for standard input.", metavar="DATA")],
    *,
    targets: Annotated[dict[str, Any], _targets],
    base: Annotated[str | None, Option(metavar="COLUMN", help="The weights to stay near.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write the rows here.")
    ] = None,
    weight_column: Annotated[
        str | None, Option(metavar="NAME", help="The new column. By default, weight.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the report and the weights as JSON.")] = False,
    fitting: Fitting,
    reading: TableReading,
) -> None:
    """Weight a sample's rows to match a population, by entropy balancing or raking."""
    from maxent.cli import console
    from maxent.constrain.files import TypedTargets, weigh
    from maxent.data.beside import free_name, separator_for, write_beside
    from maxent.data.writers import check_outputs
    from maxent.errors import FileError
    from maxent.wording import quoted

    typed = TypedTargets(**targets)
    inputs = [data, typed.like, *typed.totals]
    if list(map(str, inputs)).count("-") > 1:
        raise ValueError("Only one file can be standard input.")
    output = None if str(output) == "-" and not as_json else output
    if str(output) == "-" or (weight_column and as_json and not output):
        raise ValueError("With --json, the rows are written only to a file. Give -o its name.")
    check_outputs([output], inputs)
    separator = separator_for(output)
    with console.announcing_compilation():
        table, weights, report, rows = weigh(data, typed, base, reading, fitting)
    name = free_name(table, weight_column or "weight")
    if weight_column and name != weight_column:
        raise FileError(
            table.origin.name, f"there is already a column {quoted(weight_column)}. Choose another name."
        )
    if output or not as_json:
        if name != (weight_column or "weight"):
            console.say(f'warning: there is already a column "weight", so the new one is {quoted(name)}.')
        with console.output(output) as stream:
            write_beside(table, name, weights, stream, separator)
    if as_json:
        summary = report.to_json()
        for extreme in (*summary["smallest"], *summary["largest"]):
            extreme[table.origin.unit] = table.origin.line(rows[extreme.pop("row")])
        console.print_json({**summary, "row_weights": weights})
    else:
        print(report, file=sys.stdout if output else sys.stderr)
