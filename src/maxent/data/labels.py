"""Which column holds the labels, what each label cell says, and whether they look like labels at all."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from maxent.arrays import Array
from maxent.data.cells import Kind, read_cell
from maxent.data.levels import level_of, trimmed
from maxent.data.table import Table, name_key
from maxent.errors import warn
from maxent.wording import listed, quoted

LABEL_NAMES = (
    *("label", "labels", "class", "classes", "category", "categories", "target", "targets"),
    *("y", "outcome", "intent", "sentiment", "topic", "topics", "tag", "tags"),
)


def label_column(table: Table, inputs: Collection[str], others: Collection[str]) -> str | None:
    """The one column with a conventional name, or the short one of two, that is none of these."""
    free = [name for name in table.columns if name not in inputs and name not in others]
    named = [name for name in free if name_key(name) in LABEL_NAMES]
    if len(named) > 1:  # "label" is a stronger claim than "category" or "y"
        named = [name for name in named if name_key(name) in LABEL_NAMES[:2]] or named
    if len(named) == 1:
        return named[0]
    if len(free) == 1 and inputs:
        return free[0]
    if len(free) == 2 and not named and not inputs:
        texts = {name: table.columns[name].texts() for name in free}
        short, long = sorted(free, key=lambda name: sum(map(len, texts[name])))
        if len(set(texts[short])) <= len(set(texts[long])):
            return short
    return None


def which_label(table: Table) -> ValueError:
    return table.origin.refusal(
        f"which column is the label? Pass --label with one of {listed(table.columns, 30)}."
    )


def labels_of(table: Table, name: str, separator: str | None) -> Array:
    """For each row: its label as text, or a list of them, or None."""

    def parse(value: Any) -> str | list[str] | None:
        if not isinstance(value, tuple):
            if separator is None or not trimmed(value):
                return trimmed(value) or None
            value = trimmed(value).split(separator)
        return list(dict.fromkeys(filter(None, map(trimmed, value))))

    codes, values = (column := table.columns[name]).distinct
    for code, value in enumerate(values):
        if read_cell(value).kind == Kind.FAULT and code in codes:
            raise table.misfit(name, int((codes == code).argmax()), "labels")
    return column.mapped(parse)


def implausibility(labels: Collection[str], n_rows: int, format: str | None) -> str | None:
    """Why these labels, one to a row, are most likely no classes."""
    if format == "fasttext" and 2 * sum("," in label for label in labels) > len(labels):
        return "a comma joins the label to its text, where fastText has a space. Pass --format csv."
    examples = f"{len(labels):,} different labels in {n_rows:,} rows, such as {listed(list(labels)[:3])}"
    cells = list(map(read_cell, labels))
    if len(cells) > 50 and sum(cell.kind > Kind.NUMBER for cell in cells) < 3:
        values = [cell.second if math.isnan(cell.first) else cell.first for cell in cells]
        values = [value for value in values if math.isfinite(value)] or [0.0]
        units, rare = {cell.unit for cell in cells}, n_rows < 10 * len(labels)
        amounts = any(value % 1 for value in values) or (len(units) == 1 and any(units))
        if (rare and max(values) > 2 * len(labels)) or (amounts and (rare or len(labels) > 200)):
            return f"there are {examples}. They look like measurements, which a classifier does not predict."
    if n_rows >= 20 and len(labels) > n_rows * (0.5 if len(labels) > 100 else 0.9):
        return f"there are {examples}. They look like names or IDs, not classes."
    return None


def report_lookalikes(file: str, labels: Iterable[str]) -> None:
    """Warn of labels that differ only in letter case, a full stop, or how Unicode spells them."""
    groups = defaultdict(list)
    for label in sorted(labels):
        groups[unicodedata.normalize("NFKC", level_of(label)).casefold().rstrip(".")].append(label)
    if alike := [" and ".join(map(quoted, group)) for group in groups.values() if group[1:]]:
        more = f"; and {len(alike) - 5} more" if len(alike) > 5 else ""
        warn(
            file,
            f"labels that differ only in letter case or form were kept apart: {'; '.join(alike[:5])}{more}.",
        )
