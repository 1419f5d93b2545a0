"""Options that several commands take, each declared once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from maxent.data.options import ReadOptions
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


_LABELLING = ("label_separator", "label_position", "real_values")
_READING = [each.name for each in fields(ReadOptions)]


def _reading(names: Sequence[str]) -> Callable[..., ReadOptions]:
    typed = declared(ReadOptions, names, "Reading the file")
    return wraps(typed)(lambda **texts: ReadOptions(**typed(**texts)))


TableReading = Annotated[ReadOptions, _reading([name for name in _READING if name not in _LABELLING])]
"""How to read a table, for any command."""
LabelReading = Annotated[ReadOptions, _reading(_READING)]
"""How to read a classifier's or a tagger's files."""

Fitting = Annotated[
    dict[str, Any], declared(Settings, ("solver", "tol", "max_iter", "n_jobs"), "Fitting", tol=1e-8)
]
"""Keyword arguments for a fit whose candidates each have a row of features."""

_column = panel("Columns")


def _roles(
    text: Annotated[list[str] | None, _column("A column of free text.", "COLUMN")] = None,
    category: Annotated[list[str] | None, _column("A column of categories.", "COLUMN")] = None,
    number: Annotated[list[str] | None, _column("A column of numbers, dates or vectors.", "COLUMN")] = None,
    ignore: Annotated[list[str] | None, _column("A column to leave out.", "COLUMN")] = None,
) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, names in {"text": text, "category": category, "number": number, "ignore": ignore}.items():
        for name in names or ():
            if roles.setdefault(name, role) != role:
                raise ValueError(f'Column "{name}" is given to both --{roles[name]} and --{role}.')
    return roles


Roles = Annotated[dict[str, str], _roles]
LabelledData = Annotated[
    list[Path],
    Argument(
        help="Labelled rows or tagged sentences: files, a folder, a pattern such as 'parts/*.csv', "
        "or - for standard input.",
        metavar="DATA...",
    ),
]
WeightColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column of row weights.")]
ModelFile = Annotated[Path, Argument(help="A model file.", metavar="MODEL")]
AsJson = Annotated[bool, Option("--json", help="Write JSON.")]
LabelColumn = Annotated[str | None, Option(metavar="COLUMN", help="The column of labels or tags.")]


def refuse(model: str, options: Mapping[str, object]) -> None:
    """Refuse the first of these flags that was given a value."""
    for flag, value in options.items():
        if value is not None:
            raise ValueError(f"{flag} does not apply to {model}.")
