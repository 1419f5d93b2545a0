"""A choice model and files: from long tables or tableaux to a model, and to its probabilities."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.choose.model import ChoiceModel
from maxent.data import model_file
from maxent.data.levels import level_of
from maxent.data.options import ReadOptions
from maxent.data.source import FileName
from maxent.data.table import Table, name_key
from maxent.data.tableaux import FREQUENCY, Tableaux, WeightPrior, read_candidates
from maxent.errors import FileError, FitWarning, warn
from maxent.features.roles import LEFT_OUT
from maxent.wording import listed, quoted

_GROUP_NAMES = ("group", "situation", "chid", "case", "trial", "choice_id", "choice_set")
_CHOSEN_NAMES = ("chosen", "choice", "selected", "count", "counts", "frequency")
_ANSWERS = {"yes": 1.0, "no": 0.0}

ByName = dict[Any, float]
"""A value for each name, and under None its value for the rest."""


@dataclass(frozen=True)
class LongTable:
    """What the user said of a long table's columns."""

    group: Sequence[str] = ()
    chosen: str | None = None
    offset: str | None = None
    feature: Sequence[str] = ()
    category: Sequence[str] = ()
    ignore: Sequence[str] = ()


def fit(
    data: FileName,
    reading: ReadOptions,
    tableaux: bool | None,
    columns: LongTable,
    priors: dict[str, ByName],
    from_file: Sequence[WeightPrior],
    fitting: dict[str, Any],
) -> ChoiceModel:
    """`priors` has the keys "variance", "mean", "lower" and "upper"."""
    only_long = columns.group or columns.chosen or columns.offset or columns.category
    if only_long and tableaux:
        raise ValueError("--group, --chosen, --offset and --category are for a long table, not for tableaux.")
    hints = [*(columns.group or _GROUP_NAMES), *([columns.chosen] if columns.chosen else _CHOSEN_NAMES)]
    found = read_candidates(data, reading, hints, False if only_long else tableaux)
    table, aliases = (found.table, found.aliases) if isinstance(found, Tableaux) else (found, {})
    source: dict[str, Any] = {"options": {**reading.given(), "separator": table.separator}}
    if isinstance(found, Tableaux):
        chosen, free = FREQUENCY, found.constraints
        priors["lower"].setdefault(None, 0.0)
    else:
        group = [table.require(name, "--group") for name in columns.group]
        source["group"] = group or [_conventional(table, _GROUP_NAMES, "--group", "which rows compete")]
        source["offset"] = columns.offset and table.require(columns.offset, "--offset")
        chosen = columns.chosen or _conventional(table, _CHOSEN_NAMES, "--chosen", "which rows were chosen")
        chosen = table.require(chosen, "--chosen")
        free = [name for name in table.columns if name not in (*source["group"], source["offset"], chosen)]
    roles = {table.require(name, "--category"): "category" for name in columns.category}
    names = _features(table, free, columns, roles, aliases)
    for name, mean, variance in from_file:
        if name in priors["mean"] or name in priors["variance"]:
            raise ValueError(f"{quoted(name)} has a prior in the file, and another in the options.")
        priors["mean"][name], priors["variance"][name] = mean, variance
    named = {
        option: {
            (name and table.find(name)) or aliases.get(name, name): value for name, value in given.items()
        }
        for option, given in priors.items()
    }
    is_tableaux, bounds = isinstance(found, Tableaux), (named["lower"], named["upper"])
    model = ChoiceModel(
        named["variance"], named["mean"], bounds, penalties=is_tableaux, roles=roles, **fitting
    )
    model.source = source
    with table.origin.naming_rows(), warnings.catch_warnings(action="ignore", category=FitWarning):
        rows, where = _inputs(found, names, source)
        return model.fit(rows, _counts(table, chosen), **where)


def load(path: FileName, columns: LongTable) -> ChoiceModel:
    """The model, which will look for groups and offsets in any columns that the user names."""
    model: ChoiceModel = model_file.load(path, ChoiceModel)
    if model.encoder_.kind != "table":
        raise FileError(str(path), "this choice model was not fitted to a table's columns.")
    model.source |= {name: getattr(columns, name) for name in ("group", "offset") if getattr(columns, name)}
    if not (model.source.get("group") or model.penalties):
        raise ValueError("This model was fitted in Python. Name the column of groups with --group.")
    return model


def predict(model: ChoiceModel, data: FileName, reading: ReadOptions) -> tuple[Table, Floats]:
    """A file's rows and their probabilities. Columns are matched by name."""
    names = [column.name for column in model.encoder_.describe() if column.role not in LEFT_OUT]
    groups, habits = model.source.get("group") or (), ReadOptions(**model.source.get("options", {}))
    found = read_candidates(data, reading, [*names, *groups], not groups, habits)
    table, known = found.table if isinstance(found, Tableaux) else found, set(map(name_key, names))
    if isinstance(found, Tableaux) and (
        new := [name for name in found.constraints if name_key(name) not in known]
    ):
        warn(table.origin.name, f"the model has no weight for {listed(new)}, so they count for nothing.")
    with table.origin.naming_rows():
        rows, where = _inputs(found, names, model.source)
        return table, model.predict_proba(rows, **where)


def _conventional(table: Table, names: tuple[str, ...], flag: str, question: str) -> str:
    named = [name for name in table.columns if name_key(name) in names]
    if len(named) != 1:
        raise table.origin.refusal(f"{question}? Pass {flag} with one of {listed(table.columns, 30)}.")
    return named[0]


def _features(
    table: Table, free: list[str], columns: LongTable, roles: dict[str, str], aliases: dict[str, str]
) -> list[str]:
    wanted, ignored = (
        [table.find(name) or aliases.get(name) or table.require(name, flag) for name in names]
        for names, flag in ((columns.feature, "--feature"), (columns.ignore, "--ignore"))
    )
    for name in (*wanted, *roles):
        if name not in free or name in ignored:
            raise table.origin.refusal(f"{quoted(name)} has another role, so it cannot be a feature.")
    wanted = wanted or list(set(free) - table.fillers())
    if not (names := [name for name in free if name not in ignored and name in (*wanted, *roles)]):
        raise table.origin.refusal("there is no column of features.")
    return names


def _inputs(found: Table | Tableaux, names: list[str], source: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The features, and the groups and offsets."""
    if isinstance(found, Tableaux):
        violations = {
            name: found.table.complete_numbers(found.table.require(name, "the model")) for name in names
        }
        return violations, {"groups": found.trials}
    keys = (found.columns[found.require(name, "--group")].mapped(found.level_of) for name in source["group"])
    where: dict[str, Any] = {"groups": [key if all(key) else None for key in zip(*keys, strict=True)]}
    if source.get("offset"):
        where["offsets"] = found.complete_numbers(found.require(source["offset"], "--offset"), finite=False)
    return found.matched(names, complete=True), where


def _counts(table: Table, name: str) -> Floats:
    answers = (
        table.columns[name].mapped(lambda value: _ANSWERS.get(level_of(value).lower(), np.nan)).astype(float)
    )
    return table.complete_numbers(name) if np.isnan(answers).any() else answers
