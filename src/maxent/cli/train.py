"""maxent train"""

from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelColumn, LabelReading, TableReading, declared, panel
from maxent.settings import Settings

_column, _large = panel("Columns"), panel("Large data")
_DEFAULTS = {"prior_variance": "auto"}
_FITTING = ("solver", "tol", "max_iter", "n_jobs", "random_state")
_MODEL = [each.name for each in fields(Settings) if each.name not in _FITTING]
_model = declared(Settings, _MODEL, "The model", **_DEFAULTS)
_fitting = declared(Settings, _FITTING, "Fitting")


def _roles(
    text: Annotated[list[str] | None, _column("A column of free text.", "COLUMN")] = None,
    category: Annotated[list[str] | None, _column("A column of categories.", "COLUMN")] = None,
    number: Annotated[list[str] | None, _column("A column of numbers.", "COLUMN")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out.", "COLUMN")] = None,
) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, names in {"text": text, "category": category, "number": number, "ignore": ignore}.items():
        for name in names or ():
            if roles.setdefault(name, role) != role:
                raise ValueError(f'Column "{name}" is given to both --{roles[name]} and --{role}.')
    return roles


Roles = Annotated[dict[str, str], _roles]


def train(
    data: Annotated[
        Path,
        Argument(
            help="Labelled rows: a file, a folder, a pattern such as 'parts/*.csv', or - for standard input.",
            metavar="DATA",
        ),
    ],
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Save the model here.")
    ] = None,
    test: Annotated[Path | None, Option(metavar="FILE", help="Score the model on these rows.")] = None,
    score: Annotated[bool, Option(help="Without --test, hold rows out to score the model.")] = True,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the fit's convergence.")] = None,
    counts: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write each feature's observed and expected count as CSV; - prints them."
        ),
    ] = None,
    as_json: AsJson = False,
    scheduler: Annotated[str | None, _large("Train on this running Dask cluster.", "ADDRESS")] = None,
    memory_limit: Annotated[
        str | None, _large("Train within this much memory, such as 2GB, with the rows on disk.", "SIZE")
    ] = None,
    label: LabelColumn = None,
    roles: Roles,
    model: Annotated[dict[str, Any], _model],
    fitting: Annotated[dict[str, Any], _fitting],
    reading: TableReading,
    labelling: LabelReading,
) -> None:
    """Train a classifier, and say how well it does on rows that it has not seen."""
    from maxent.classify import plots
    from maxent.cli import console, train_report, training
    from maxent.cli.process import cleaning_up
    from maxent.data import storage
    from maxent.data.figures import check_plot
    from maxent.data.patterns import is_pattern, matching
    from maxent.data.writers import check_outputs

    settings = Settings(**_DEFAULTS | model | fitting)
    print_counts = str(counts) == "-"
    if str(output) == "-":
        raise ValueError("A model is not written to standard output. Give -o a file's name.")
    if str(data) == str(test) == "-":
        raise ValueError("DATA and --test cannot both be standard input.")
    if test and not score:
        raise ValueError("--test asks for a score, and --no-score for none. Pass one of them.")
    in_parts = scheduler is not None or memory_limit is not None or is_pattern(data)
    paths = matching(data) if in_parts else [data]
    check_outputs([output, plot, counts], [*paths, test])
    if plot:
        check_plot(plot)

    with console.announcing_compilation(), console.progress(f"reading {data}") as watch, ExitStack() as stack:
        arguments = data, test, reading.over(labelling), label, roles, watch
        if in_parts:
            from maxent.cli.partitioned import PartitionedRun, crew_for

            crew = stack.enter_context(crew_for(paths, scheduler, memory_limit, settings))
            run: training.Run = PartitionedRun(crew, paths, *arguments)
        else:
            run = training.Run(*arguments)
        run.fit(settings, score)
        if output:
            with cleaning_up():
                storage.save(run.model, output)
        scores = run.scores() if score else None
        table = run.feature_counts() if counts else None
    if not run.model.report.converged:
        console.say(f"warning: {run.model.report.message}")
    if plot:
        with cleaning_up():
            plots.plot_convergence(run.model.report, plot)
    if table and not print_counts:
        with console.output(counts) as stream:
            train_report.write_counts(table, stream)
    summary = run, scores, output, table if print_counts else None
    if as_json:
        console.print_json(train_report.as_dict(*summary))
    else:
        print(train_report.as_text(*summary))
