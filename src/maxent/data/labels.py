"""Which column holds the labels, and what each label cell says."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeAlias

from maxent.data.cells import ListCell
from maxent.data.rows import Table, name_key
from maxent.errors import FileError, warn
from maxent.wording import listed

Label: TypeAlias = str | list[str]
"""One label, or all of a row's labels in multi-label data."""

LABEL_NAMES = (
    *("label", "labels", "class", "classes", "category", "categories", "target", "targets"),
    *("y", "outcome", "intent", "sentiment", "topic", "topics", "tag", "tags"),
)


def label_column(table: Table, taken: Collection[str] = ()) -> str:
    """The one column with a conventional name, or the short one of two. `taken` columns have other roles."""
    free = [name for name in table.columns if name not in taken]
    named = [name for name in free if name_key(name) in LABEL_NAMES]
    if len(named) > 1:  # "label" is a stronger claim than "category" or "y"
        named = [name for name in named if name_key(name) in LABEL_NAMES[:2]] or named
    if len(named) == 1:
        return named[0]
    if len(free) == 1 and taken:
        return free[0]
    if len(free) == 2 and not named and not taken:
        short, long = sorted(free, key=lambda name: sum(map(len, table.columns[name])))
        if len(set(table.columns[short])) <= len(set(table.columns[long])):
            return short
    problem = f"which column is the label? Pass --label with one of {listed(table.columns, 30)}."
    raise FileError(table.origin.file, problem)


def parse_labels(cells: list[str], separator: str | None) -> list[Label | None]:
    """Each cell's label without the spaces around it, or its list of labels, or `None` if it is empty."""

    def parse(cell: str) -> Label | None:
        if isinstance(cell, ListCell):
            items = cell.items
        elif separator is not None and cell.strip():
            items = cell.split(separator)
        else:
            return cell.strip() or None
        return list(dict.fromkeys(filter(None, map(str.strip, items))))

    return list(map(parse, cells))


def distinct(labels: Iterable[Label | None]) -> set[str]:
    """Every label that occurs."""
    found: set[str] = set()
    for label in labels:
        if isinstance(label, str):
            found.add(label)
        elif label:
            found.update(label)
    return found


def report_lookalikes(file: str, labels: Iterable[str]) -> None:
    """Warn of labels that differ only in letter case, or in how Unicode spells them."""
    groups = defaultdict(list)
    for label in sorted(labels):
        groups[unicodedata.normalize("NFKC", label).casefold()].append(label)
    if alike := [" and ".join(listed([label]) for label in group) for group in groups.values() if group[1:]]:
        more = f"; and {len(alike) - 5} more" if len(alike) > 5 else ""
        warn(
            file,
            f"labels that differ only in letter case or form were kept apart: {'; '.join(alike[:5])}{more}.",
        )
