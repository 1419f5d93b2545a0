"""maxent train"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maxent.cli.options import AsJson, LabelColumn, LabelReading, TableReading, panel
from maxent.models.settings import SOLVER_NAMES, Settings

_column, _model, _fitting = panel("Columns"), panel("The model"), panel("Fitting")
_large = panel("Large data")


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


def _number_or_word(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return text


def _class_weights(given: list[str] | None) -> Any:
    if not given or given == ["balanced"]:
        return "balanced" if given else None
    pairs = [text.rpartition("=") for text in given]
    weights = {label.strip(): _number_or_word(weight) for label, _, weight in pairs}
    if "" in weights or not all(isinstance(weight, float) for weight in weights.values()):
        raise ValueError("--class-weight is either balanced, or LABEL=NUMBER for each label to weight.")
    return weights


def _settings(
    prior_variance: Annotated[
        str,
        _model("The Gaussian prior's variance: a number, inf for no prior, or auto to cross-validate.", "V"),
    ] = "auto",
    features: Annotated[
        str | None,
        _model("How text becomes features: auto, or a recipe such as words+bigrams:binary.", "RECIPE"),
    ] = None,
    l1: Annotated[float, _model("The L1 penalty, which makes weights exactly zero.", "V")] = Settings.l1,
    pairs: Annotated[
        str, _model("Weights for all (input, label) pairs, or the observed.", "P")
    ] = Settings.pairs,
    multiclass: Annotated[
        str, _model("multinomial, or ovr: a two-class model a label.", "M")
    ] = Settings.multiclass,
    intercept: Annotated[bool, _model("Give each label an intercept.")] = Settings.fit_intercept,
    standardize: Annotated[
        bool | None,
        _model("Put the prior in units of each number column's spread. On when the variance is auto."),
    ] = None,
    min_count: Annotated[int, _model("Drop inputs that fewer rows hold.", "N")] = 1,
    class_weight: Annotated[list[str] | None, _model("balanced, or LABEL=NUMBER.", "WEIGHT")] = None,
    solver: Annotated[str, _fitting(f"One of {', '.join(SOLVER_NAMES)}.", "S")] = Settings.solver,
    tol: Annotated[float, _fitting("How near the optimum, relatively.", "V")] = Settings.tol,
    max_iter: Annotated[int | None, _fitting("Stop after this many iterations.", "N")] = None,
    jobs: Annotated[int | None, _fitting("Threads to use. By default, every core.", "N")] = None,
    seed: Annotated[int, _fitting("For the folds and the order of rows.", "N")] = 0,
) -> Settings:
    return Settings(
        prior_variance=_number_or_word(prior_variance),
        features=features,
        l1=l1,
        solver=solver,
        pairs=pairs,
        multiclass=multiclass,
        standardize="auto" if standardize is None else standardize,
        fit_intercept=intercept,
        min_count=min_count,
        class_weight=_class_weights(class_weight),
        tol=tol,
        max_iter=max_iter,
        n_jobs=jobs,
        random_state=seed,
    )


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
    settings: Annotated[Settings, _settings],
    reading: TableReading,
    labelling: LabelReading,
) -> None:
    """Train a classifier, and say how well it does on rows that it has not seen."""
    from maxent.cli import console, train_report, training
    from maxent.cli.process import as_flags, cleaning_up
    from maxent.io.patterns import is_pattern, matching
    from maxent.io.writers import check_outputs
    from maxent.models import plots, storage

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
        plots.check_plot(plot)

    with console.announcing_compilation(), console.progress(f"reading {data}") as watch, ExitStack() as stack:
        arguments = data, test, reading.over(labelling), label, roles, watch
        if in_parts:
            from maxent.cli.partitioned import PartitionedRun, crew_for

            crew = stack.enter_context(crew_for(paths, scheduler, memory_limit, settings))
            run: training.Run = PartitionedRun(crew, paths, *arguments)
        else:
            run = training.Run(*arguments)
        run.fit(settings)
        if output:
            with cleaning_up():
                storage.save(run.model, output)
        scores = run.scores() if score else None
        table = run.feature_counts() if counts else None
    if not run.model.report.converged:
        console.say(f"warning: {as_flags(run.model.report.message)}")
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
