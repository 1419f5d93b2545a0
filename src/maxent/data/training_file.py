"""The first training file: which of its columns do what. A model keeps that, to read other files alike."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from maxent.batch import Batch
from maxent.data import documents
from maxent.data.grid import SumRow
from maxent.data.labels import LABEL_NAMES, label_column, labels_of, which_label
from maxent.data.options import DOCUMENTS, GRIDS, SPARSE, UNSTATED, ReadOptions
from maxent.data.reader import settle, tables
from maxent.data.sentence_formats import refuse_sentences
from maxent.data.source import Source
from maxent.data.table import Table, name_key
from maxent.errors import FileError
from maxent.wording import quoted


@dataclass(frozen=True)
class TrainingFile:
    """`columns` are all of a table's, and `inputs` those that a model reads. Events have neither."""

    options: ReadOptions = UNSTATED
    label: str | None = None
    columns: Sequence[str] = ()
    inputs: Sequence[str] = ()
    has_header: bool = True
    weight: str | None = None

    def state(self) -> dict[str, Any]:
        return {**asdict(self), "options": self.options.given()}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        try:
            file = cls(**{**state, "options": ReadOptions(**state["options"])})
            if all(isinstance(name, str) for name in (file.label or "", *file.columns, *file.inputs)):
                return file
        except (KeyError, TypeError):
            pass
        raise ValueError("The model's record of its training file is damaged.")


def as_batch(source: Source, table: Table, inputs: Table, label: str | None, weight: str | None) -> Batch:
    """The inputs, with labels and weights from these columns. Only labelled rows need a weight."""
    separator = source.options.label_separator
    targets = labels_of(table, label, separator) if label else np.full(len(table), None)
    labelled, weights = np.flatnonzero(np.not_equal(targets, None)), np.ones(len(table))  # type: ignore[call-overload]
    if weight:
        rows = table if len(labelled) == len(table) else table.take(labelled)
        weights[labelled] = rows.complete_numbers(weight, dates=False)
        for row in np.flatnonzero(weights < 0)[:1]:
            raise table.fault(weight, row, f"is {weights[row]:g}, but a weight cannot be negative.")
    return Batch(inputs, targets, weights, table.origin)


def read_first(
    source: Source, label: str | None, weight: str | None, stated: Mapping[str, str]
) -> tuple[Batch, TrainingFile, dict[str, str]] | None:
    """The file's first batch, how it was read, and the roles that are settled; or None if it has no rows.

    `stated` has what the user said of some columns: "number", "category", "text" or "ignore".
    """
    names, options = (
        [*([label] if label else LABEL_NAMES), *stated, *filter(None, [weight]), documents.TEXT],
        source.options,
    )
    if (format := settle(source, names)) in SPARSE:
        from maxent.data.sparse import check_events, read_sparse  # tables need no compiled code

        if label or weight or stated:
            problem = f"read as {format}, it has no columns to name. If it is a table, pass --format csv."
            raise FileError(source.name, problem)
        if format == "events":
            check_events(source, options)
        batch = next(read_sparse(source), None)
        return (batch, TrainingFile(source.options), {}) if batch else None
    if format == "lines":
        raise FileError(source.name, "plain lines have no labels to train on. Pass another --format.")
    if not (table := next(tables(source, names), None)):
        return None
    roles = {documents.TEXT: "text"} if format in DOCUMENTS else {}
    roles |= {documents.FILE: "ignore"} if format == "folder" else {}
    for given, role in stated.items():  # later records may bring a column that these lack
        roles[table.find(given) or (given if table.of_records else table.require(given, f"--{role}"))] = role
    weight = None if weight is None else table.require(weight, "--weight")
    label = table.require(label, "--label") if label else _find_label(table, roles, weight, format)
    for name, use in ((label, "label"), (weight, "weight")):
        if name in roles and (use, roles[name]) != ("label", "category"):
            raise FileError(
                source.name, f"{quoted(name)} is the {use}, so it cannot be given to --{roles[name]}."
            )
    inputs = [name for name in table.columns if name not in (label, weight) and roles.get(name) != "ignore"]
    fillers = table.fillers() - roles.keys()
    inputs = [name for name in inputs if name not in fillers] or inputs
    if not inputs or label == weight:
        raise FileError(source.name, "there is no column beside the label to learn from.")
    if not options.format and format not in DOCUMENTS:
        refuse_sentences(source, table, label, inputs)
    options = replace(source.options, separator=table.separator)
    file = TrainingFile(options, label, list(table.columns), inputs, table.has_header, weight)
    batch = as_batch(source, table, table.matched(inputs), label, weight)
    if format in GRIDS and not source.batch_size:
        SumRow().add(table, batch.targets).refuse()
    return batch, file, roles


def _find_label(table: Table, roles: Mapping[str, str], weight: str | None, format: str) -> str:
    inputs = [name for name in table.columns if roles.get(name, "ignore") != "ignore"]
    others = [name for name in table.columns if roles.get(name) == "ignore" or name == weight]
    if format == "arff":  # Weka's class is the last attribute, and OpenML's is wherever its name says
        free = [name for name in table.columns if name not in (*inputs, *others)]
        named = [name for name in free if name_key(name) in ("class", "label", "target")]
        if free:
            return (named or free)[-1]
    label = label_column(table, inputs, [*others, *table.unnamed]) or label_column(table, inputs, others)
    if not label:
        raise which_label(table)
    return label
