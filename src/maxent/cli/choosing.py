"""The work behind `maxent choices`: from long tables or tableaux to a model, and to its probabilities."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.choose.model import ChoiceModel
from maxent.cli.choices import Columns
from maxent.cli.tables import cells_of, numbers_of, without_blank_rows
from maxent.data import storage
from maxent.data.options import ReadOptions
from maxent.data.rows import Table, name_key
from maxent.data.tableaux import FREQUENCY, Tableaux, read_candidates, read_priors
from maxent.errors import FileError, FitWarning, warn
from maxent.features.roles import LEFT_OUT
from maxent.wording import listed, quoted

_GROUP_NAMES = ("group", "situation", "chid", "case", "trial", "choice_id", "choice_set")
_CHOSEN_NAMES = ("chosen", "choice", "selected", "count", "counts", "frequency")
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}

Priors = dict[str, dict[Any, float]]


def fit(
    data: Path,
    reading: ReadOptions,
    tableaux: bool | None,
    columns: Columns,
    priors: Priors,
    prior_file: Path | None,
    fitting: dict[str, Any],
) -> ChoiceModel:
    only_long = columns.group or columns.chosen or columns.offset or columns.category
    if only_long and tableaux:
        raise ValueError("--group, --chosen, --offset and --category are for a long table, not for tableaux.")
    hints = [*(columns.group or _GROUP_NAMES), *([columns.chosen] if columns.chosen else _CHOSEN_NAMES)]
    found = _read(data, reading, hints, False if only_long else tableaux)
    table, aliases = (found.table, found.aliases) if isinstance(found, Tableaux) else (found, {})
    source: dict[str, Any] = {"decimal": reading.decimal, "encoding": reading.encoding}
    if isinstance(found, Tableaux):
        chosen, free = FREQUENCY, found.constraints
        priors["--lower"].setdefault(None, 0.0)
    else:
        group = [table.require(name, "--group") for name in columns.group]
        source["group"] = group or [_conventional(table, _GROUP_NAMES, "--group")]
        source["offset"] = columns.offset and table.require(columns.offset, "--offset")
        chosen = (
            table.require(columns.chosen, "--chosen")
            if columns.chosen
            else _conventional(table, _CHOSEN_NAMES, "--chosen")
        )
        free = [name for name in table.columns if name not in (*source["group"], source["offset"], chosen)]
    roles = {table.require(name, "--category"): "category" for name in columns.category}
    names = _features(table, free, columns, roles, aliases)
    if prior_file:
        _add_file(priors, read_priors(prior_file, ReadOptions(encoding=reading.encoding)), reading.decimal)
    variance, mean, lower, upper = (
        {(name and table.find(name)) or aliases.get(name, name): value for name, value in given.items()}
        for given in priors.values()
    )
    model = ChoiceModel(
        variance, mean, (lower, upper), penalties=isinstance(found, Tableaux), roles=roles, **fitting
    )
    model.source = source
    with table.origin.naming_rows(), warnings.catch_warnings(action="ignore", category=FitWarning):
        rows, where = _inputs(found, names, roles, source)
        return model.fit(rows, _counts(table, chosen, reading.decimal), **where)


def load(path: Path, columns: Columns) -> ChoiceModel:
    """The model, which will look for groups and offsets in any columns that the user names."""
    model = storage.load(path)
    if not isinstance(model, ChoiceModel) or model.encoder_.kind != "table":
        raise FileError(str(path), "this is not a choice model that was fitted to a table's columns.")
    model.source |= {
        name: value for name, value in {"group": columns.group, "offset": columns.offset}.items() if value
    }
    if not (model.source.get("group") or model.penalties):
        raise ValueError("This model was fitted in Python. Name the column of groups with --group.")
    return model


def predict(model: ChoiceModel, data: Path, reading: ReadOptions) -> tuple[Table, Floats]:
    """A file's rows and their probabilities. Columns are matched by name."""
    source: dict[str, Any] = model.source | {"decimal": reading.decimal or model.source.get("decimal")}
    roles = {column.name: column.role for column in model.encoder_.describe() if column.role not in LEFT_OUT}
    if data.suffix.lower() not in (".xlsx", ".parquet"):
        reading = reading.over(ReadOptions(encoding=source.get("encoding")))
    found = _read(data, reading, [*roles, *(source.get("group") or ())], not source.get("group"))
    table = found.table if isinstance(found, Tableaux) else found
    with table.origin.naming_rows():
        rows, where = _inputs(found, list(roles), roles, source)
        known = set(map(name_key, roles))
        if isinstance(found, Tableaux) and (
            new := [name for name in found.constraints if name_key(name) not in known]
        ):
            warn(table.origin.file, f"the model has no weight for {listed(new)}, so they count for nothing.")
        return table, model.predict_proba(rows, **where)


def _read(data: Path, reading: ReadOptions, hints: list[str], tableaux: bool | None) -> Table | Tableaux:
    found = read_candidates(data, reading, hints, tableaux)
    return found if isinstance(found, Tableaux) else without_blank_rows(found)


def _conventional(table: Table, names: tuple[str, ...], flag: str) -> str:
    named = [name for name in table.columns if name_key(name) in names]
    if len(named) != 1:
        question = "which rows compete" if flag == "--group" else "which rows were chosen"
        raise FileError(
            table.origin.file, f"{question}? Pass {flag} with one of {listed(table.columns, 30)}."
        )
    return named[0]


def _features(
    table: Table, free: list[str], columns: Columns, roles: dict[str, str], aliases: dict[str, str]
) -> list[str]:
    wanted, ignored = (
        [table.find(name) or aliases.get(name) or table.require(name, flag) for name in names]
        for names, flag in ((columns.feature, "--feature"), (columns.ignore, "--ignore"))
    )
    for name in (*wanted, *roles):
        if name not in free or name in ignored:
            raise FileError(table.origin.file, f"{quoted(name)} has another role, so it cannot be a feature.")
    names = [name for name in free if name not in ignored and (not wanted or name in (*wanted, *roles))]
    if not names:
        raise FileError(table.origin.file, "there is no column of features.")
    return names


def _inputs(
    found: Table | Tableaux, names: list[str], roles: dict[str, str], source: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The features, and the groups and offsets."""
    table, decimal = found.table if isinstance(found, Tableaux) else found, source["decimal"]
    own = {name: table.require(name, "the model") for name in names}
    if isinstance(found, Tableaux):
        return {name: numbers_of(table, own[name], decimal) for name in names}, {"groups": found.trials}
    cells = cells_of(table, own.values(), {own[name]: role for name, role in roles.items()}, decimal)
    keys = zip(
        *(map(str.strip, table.columns[table.require(name, "--group")]) for name in source["group"]),
        strict=True,
    )
    where: dict[str, Any] = {"groups": [key if all(key) else None for key in keys]}
    if source.get("offset"):
        where["offsets"] = numbers_of(table, table.require(source["offset"], "--offset"), decimal)
    return {name: cells[own[name]] for name in names}, where


def _counts(table: Table, name: str, decimal: str | None) -> Floats:
    answers = {cell: _ANSWERS.get(cell.strip().lower()) for cell in set(table.columns[name])}
    if None in answers.values():
        return numbers_of(table, name, decimal)
    return np.array([answers[cell] for cell in table.columns[name]])


def _add_file(priors: Priors, table: Table, decimal: str | None) -> None:
    means, sigmas = (numbers_of(table, name, decimal).tolist() for name in ("mean", "sigma"))
    for row, name in enumerate(map(str.strip, table.columns["name"])):
        if name in priors["--prior-mean"] or name in priors["--prior-variance"] or not sigmas[row] > 0:
            problem = "already has a prior" if sigmas[row] > 0 else "needs a sigma above 0"
            raise FileError(table.origin.place(row), f"{quoted(name)} {problem}.")
        priors["--prior-mean"][name], priors["--prior-variance"][name] = means[row], sigmas[row] * sigmas[row]
