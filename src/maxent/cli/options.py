"""Options that several commands take, each declared once."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from maxent.data.options import Format, ReadOptions
from maxent.settings import Settings


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a parameter `Annotated[Result, group]` stand for all the options of the function `group`.

    The command gets what `group` returns for them.
    """
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        group = get_args(parameter.annotation)[-1:]
        if group and inspect.isfunction(group[0]):
            groups[name] = group[0], inspect.signature(group[0]).parameters
            parameters += groups[name][1].values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def expanded(**values: Any) -> None:
        for name, (group, members) in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members})
        command(**values)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    vars(expanded).update(__signature__=signature)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def panel(title: str) -> Callable[..., Any]:
    """A maker of options that the help shows under `title`."""

    def option(help: str, metavar: str | None = None, *flags: str) -> Any:
        return Option(*flags, help=help, metavar=metavar, rich_help_panel=title)

    return option


def declared(
    options: Any, names: Sequence[str], title: str, **defaults: Any
) -> Callable[..., dict[str, Any]]:
    """The group for some fields of a dataclass of options. It returns the values that were typed.

    `defaults` are for the help to show, where the caller has others than the fields do.
    """
    chosen = {each.name: each for each in fields(options) if each.name in names}
    rules = {name: each.metadata["declaration"].rule for name, each in chosen.items()}

    def parameter(name: str) -> inspect.Parameter:
        rule, help, flag = chosen[name].metadata["declaration"]
        flag, default = (flag or name).replace("_", "-"), defaults.get(name, chosen[name].default)
        kind: Any = bool if rule.metavar is None else list[str] if rule.repeated else str
        typed = Option(
            f"--{flag}" if rule.metavar else f"--{flag}/--no-{flag}",
            help=help,
            metavar=rule.metavar,
            rich_help_panel=title,
            show_default=default is not None and rule.metavar is not None and str(default),
        )
        annotation = Annotated[kind | None, typed]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    def group(**typed: Any) -> dict[str, Any]:
        return {name: rules[name].parse(text) for name, text in typed.items() if text is not None}

    vars(group).update(__signature__=inspect.Signature(list(map(parameter, chosen))))
    return group


def one_of(flag: str, value: Any, choices: tuple[str, ...]) -> Any:
    if value is not None and value not in choices:
        raise ValueError(f'{flag} is one of {", ".join(choices)}, not "{value}".')
    return value


_reading = panel("Reading the file")
_FORMATS = get_args(Format)


def _read_options(
    format: Annotated[str | None, _reading(f"One of {', '.join(_FORMATS)}.", "NAME")] = None,
    encoding: Annotated[
        str | None, _reading("If it is not UTF-8: cp1252, utf-16, gb18030...", "NAME")
    ] = None,
    separator: Annotated[str | None, _reading("The character between cells, or tab.", "CHAR")] = None,
    quotes: Annotated[
        bool | None, _reading("Whether quote marks enclose cells.", None, "--quotes/--no-quotes")
    ] = None,
    header: Annotated[
        bool | None, _reading("Whether the first row holds names.", None, "--header/--no-header")
    ] = None,
    skip: Annotated[int | None, _reading("Lines to leave out above the header.", "N")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark: a point or a comma.", "CHAR")] = None,
    sheet: Annotated[str | None, _reading("The worksheet to read.", "NAME")] = None,
) -> ReadOptions:
    separator = "\t" if separator in ("tab", "\\t") else separator
    format = one_of("--format", format and format.lower(), _FORMATS)
    return ReadOptions(format, encoding, separator, quotes, header, skip, decimal, sheet)


def _label_options(
    label_separator: Annotated[str | None, _reading("What joins several labels in one cell.", "TEXT")] = None,
    label_position: Annotated[str | None, _reading("In events: first, last or none.", "PLACE")] = None,
    real_values: Annotated[
        bool, _reading("In events: name=1.5 gives a value.", None, "--real-values")
    ] = False,
) -> ReadOptions:
    position = one_of("--label-position", label_position, ("first", "last", "none"))
    return ReadOptions(
        label_separator=label_separator, label_position=position, real_values=real_values or None
    )


TableReading = Annotated[ReadOptions, _read_options]
"""How to read a table, for any command."""
LabelReading = Annotated[ReadOptions, _label_options]
"""What a classifier's files need besides."""

Fitting = Annotated[
    dict[str, Any], declared(Settings, ("solver", "tol", "max_iter", "n_jobs"), "Fitting", tol=1e-8)
]
"""Keyword arguments for a fit whose candidates each have a row of features."""

ModelFile = Annotated[Path, Argument(help="A model file.", metavar="MODEL")]
AsJson = Annotated[bool, Option("--json", help="Write JSON.")]
LabelColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column of labels.")]
