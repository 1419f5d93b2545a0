"""maxent train"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from maxent.cli.options import (
    AsJson,
    LabelColumn,
    LabelledData,
    LabelReading,
    Roles,
    WeightColumn,
    declared,
    panel,
    refuse,
)
from maxent.settings import Settings

_large = panel("Large data")
_GROWTH = 20
"""About how many bytes of memory training takes for each byte of a file that is not compressed."""
_DEFAULTS: dict[str, Any] = {"prior_variance": "auto"}
_FITTING = ("solver", "tol", "max_iter", "n_jobs", "random_state")
_MODEL = [each.name for each in fields(Settings) if each.name not in _FITTING]
_TAGGER_MODEL = ("prior_variance", "l1", "pairs")
_model = declared(Settings, _MODEL, "The model", **_DEFAULTS)
_fitting = declared(Settings, _FITTING, "Fitting")


def train(
    data: LabelledData,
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
    weight: WeightColumn = None,
    roles: Roles,
    model: Annotated[dict[str, Any], _model],
    fitting: Annotated[dict[str, Any], _fitting],
    reading: LabelReading,
) -> None:
    """Train a classifier or a tagger, and say how well it does on data that it has not seen."""
    from maxent.classify.counts import feature_counts
    from maxent.classify.evaluation import evaluate
    from maxent.classify.files import train_on
    from maxent.cli import console
    from maxent.cli.interrupts import cleaning_up
    from maxent.cli.train_report import TrainReport, write_counts
    from maxent.data import model_file
    from maxent.data.figures import check_plot
    from maxent.data.labelled import read_test, read_training
    from maxent.data.patterns import matching
    from maxent.data.reader import read_as
    from maxent.data.sentence_formats import tagged_format
    from maxent.data.source import Source
    from maxent.data.writers import check_outputs
    from maxent.features import Recipe
    from maxent.runtime.threads import threads
    from maxent.wording import counted

    settings, paths = Settings(**_DEFAULTS | model | fitting), matching(data)
    if settings.features not in (None, "auto"):
        Recipe.parse(settings.features)
    if str(output) == "-":
        raise ValueError("A model is not written to standard output. Give -o a file's name.")
    if str(test) == "-" and "-" in map(str, paths):
        raise ValueError("DATA and --test cannot both be standard input.")
    if test and not score:
        raise ValueError("--test asks for a score, and --no-score for none. Pass one of them.")
    tests = matching([test] if test else [])
    check_outputs([output, plot, counts], [*paths, *tests])
    if plot:
        check_plot(plot)

    filled = [path for path in paths if not Path(path).is_file() or Path(path).stat().st_size] or paths
    with Source(filled[0], reading) as first:
        if format := tagged_format(first, label):
            from maxent.cli.train_tagger import train_tagger

            given = {"--counts": counts, "--scheduler": scheduler, "--memory-limit": memory_limit}
            refuse(f"a tagger, and {first.name} is {format}", given | _for_classifiers(weight, roles, model))
            read_as(first, format)
            tagged = train_tagger(first, filled[1:], tests, reading, label, roles, settings, score, output)
            _finish(tagged, plot, as_json)
            return
        with (
            console.announcing_compilation(),
            console.progress(f"reading {data[0]}") as watch,
            _loader(paths, scheduler, memory_limit, settings) as load,
            threads(settings.n_jobs),
        ):
            opened = first if filled[0] == paths[0] else None
            files = read_training(paths, reading, label, weight, roles, load, opened)
            held = (
                read_test(tests, paths[0], reading, files) if test else None
            )  # a fault shows before any fitting
            size = f"{counted(files.census.n_rows, 'row')} and {counted(len(files.census.labels), 'label')}"
            fitted = train_on(files, settings, lambda stage: watch(f"{size}: {stage}"), score and not test)
            if output:
                with cleaning_up():
                    model_file.save(fitted, output)
            scores = evaluate(fitted, held.batches.gather(lambda batch: batch)) if held else fitted.held_out
            table = feature_counts(fitted, files.batches, as_trained=True) if counts else None
    if table and str(counts) != "-":
        with console.output(counts) as stream:
            write_counts(table, stream)
    report = TrainReport(
        fitted, files, held, scores if score else None, output, table if str(counts) == "-" else None
    )
    _finish(report, plot, as_json)


def _for_classifiers(weight: str | None, roles: dict[str, str], model: dict[str, Any]) -> dict[str, object]:
    """The flags of columns and of the model that mean nothing to a tagger, with their values."""
    flags: dict[str, object] = {"--weight": weight}
    flags |= {f"--{role}": name for name, role in roles.items() if role in ("text", "number")}
    for each in fields(Settings):
        if each.name in model and each.name not in _TAGGER_MODEL:
            name, value = each.metadata["declaration"].flag or each.name, model[each.name]
            flags[f"--{'no-' * (value is False)}{name.replace('_', '-')}"] = value
    return flags


def _finish(report: Any, plot: Path | None, as_json: bool) -> None:
    from maxent.cli import console
    from maxent.cli.interrupts import cleaning_up
    from maxent.inspection.convergence import plot_convergence

    if not report.model.report.converged:
        console.say(f"warning: {report.model.report.message}")
    if plot:
        with cleaning_up():
            plot_convergence(report.model.report, plot)
    if as_json:
        console.print_json(report.as_dict())
    else:
        print(report.as_text())


@contextmanager
def _loader(
    paths: list[Any], scheduler: str | None, memory_limit: str | None, settings: Settings
) -> Iterator[Any]:
    """Dask's way to load files, if the user asks for it or several would not fit in memory; or None."""
    from maxent.runtime.memory import available_bytes

    if scheduler is None and memory_limit is None:
        files = [path for path in map(Path, paths[1:] and paths) if path.is_file()]
        needed = sum(
            path.stat().st_size * _GROWTH * (4 if path.suffix in (".gz", ".parquet") else 1) for path in files
        )
        if needed < 1e8 or needed < available_bytes():
            yield None
            return
    from maxent.classify.partitions import refuse_local_solvers
    from maxent.cli.interrupts import cleaning_up
    from maxent.runtime.dask.cluster import workers_for

    if "-" in map(str, paths):
        raise ValueError(
            "Workers cannot read standard input. Name a file, or a pattern such as 'parts/*.csv'."
        )
    refuse_local_solvers(settings)
    with cleaning_up(), workers_for(scheduler, memory_limit, settings.n_jobs, len(paths)) as workers:
        yield workers.load
