"""Training files, read in batches by the workers. All are read the way the start of the first one is."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, Self

import numpy as np

from maxent.arrays import Array
from maxent.batch import Batch, Origin
from maxent.data.examples import Examples, Layout, read_examples
from maxent.data.labels import distinct, report_lookalikes
from maxent.data.matching import read_like
from maxent.data.options import ReadOptions
from maxent.data.reader import BATCH_SIZE
from maxent.data.rows import name_key
from maxent.errors import FileError, warn
from maxent.runtime.dask.workers import Workers
from maxent.wording import listed

_NOTHING = ("there are no rows.", "no row has a label.")
_SPARSE_BATCH = 2 * BATCH_SIZE
"""Events are read into arrays, which take far less room than a table's cells."""


@dataclass
class Census:
    """What some batches held. Those of all the batches add up."""

    n_rows: int = 0
    unlabelled: int = 0
    labels: set[str] = field(default_factory=set)
    multilabel: bool = False
    surplus: dict[str, str] = field(default_factory=dict)
    """Columns that the first batch lacks, each with a file that has it."""

    def __iadd__(self, other: "Census") -> Self:
        self.n_rows += other.n_rows
        self.unlabelled += other.unlabelled
        self.labels |= other.labels
        self.multilabel |= other.multilabel
        self.surplus = other.surplus | self.surplus
        return self


@dataclass(frozen=True)
class _Reading:
    layout: Layout
    options: ReadOptions
    known: list[str]
    multilabel: bool


def _first_batch(
    name: str, paths: list[Path], options: ReadOptions, label: str | None, roles: Mapping[str, str]
) -> tuple[Examples, Layout]:
    for path in paths:
        try:
            return read_examples(path, options, label, roles, BATCH_SIZE)
        except FileError as error:
            if error.problem not in _NOTHING or len(paths) == 1:
                raise
    raise FileError(name, "no file has a row with a label.")


def _label_array(labels: list[Any], multilabel: bool) -> Array:
    if multilabel:
        return np.fromiter(([y] if isinstance(y, str) else y for y in labels), object, len(labels))
    same: dict[str, str] = {}  # a pickle then holds each label once
    return np.fromiter((same.setdefault(y, y) for y in labels), object, len(labels))


def _batches(path: Path, reading: _Reading) -> Iterator[Examples]:
    """An empty file among many is no fault."""
    layout, size = reading.layout, BATCH_SIZE if reading.layout.inputs else _SPARSE_BATCH
    try:
        yield from read_like(
            path, layout, reading.known, reading.options, multilabel=reading.multilabel, batch_size=size
        )
    except FileError as error:
        if error.problem not in _NOTHING:
            raise


def _read(path: Path, reading: _Reading) -> Iterator[tuple[Batch, Census]]:
    layout = reading.layout
    expected = set(map(name_key, layout.columns))
    for batch in _batches(path, reading):
        rows = batch.labelled()
        multilabel = reading.multilabel or any(isinstance(label, list) for label in rows.labels)
        census = Census(len(rows), rows.unlabelled, distinct(rows.labels), multilabel)
        if batch.table and batch.table.has_header and layout.has_header:
            census.surplus = {
                name: str(path) for name in batch.table.columns if name_key(name) not in expected
            }
        labels = _label_array(rows.labels, multilabel)
        origin = Origin(rows.origin.file, rows.origin.lines, rows.origin.unit)
        yield Batch(rows.inputs, labels, np.ones(len(rows)), origin), census


class Files:
    """`sample` is the first batch."""

    def __init__(
        self,
        crew: Workers,
        name: str,
        paths: list[Path],
        options: ReadOptions,
        label: str | None,
        roles: Mapping[str, str],
    ) -> None:
        self.sample, self.layout = _first_batch(name, paths, options, label, roles)
        self._crew, self._paths = crew, [path.absolute() for path in paths]
        self._sizes = [path.stat().st_size + 1 for path in paths]

        known = distinct(self.sample.labels)
        reading = _Reading(self.layout, options, sorted(known), isinstance(self.sample.labels[0], list))
        self._load(reading)
        found = self.census.labels
        if self.census.multilabel != reading.multilabel or self._respelled(found):
            # Only later rows showed how the labels are to be read.
            self._load(replace(reading, known=sorted(found), multilabel=self.census.multilabel))
        if new := {text.casefold() for text in self.census.labels - known}:
            report_lookalikes(name, {text for text in self.census.labels if text.casefold() in new})
        if surplus := self.census.surplus:
            reason = f"the first rows of {self.sample.origin.file} have no such column"
            warn(next(iter(surplus.values())), f"left out {listed(surplus)}, since {reason}.")

    def _load(self, reading: _Reading) -> None:
        read = self._crew.load(_read, self._paths, reading, sizes=self._sizes)
        self.blocks, self.census = read.map(itemgetter(0), light=True), read.sum(itemgetter(1))

    def _respelled(self, labels: set[str]) -> bool:
        """Whether LIBSVM files write one number in two ways, such as 1 and +1."""
        numbers = []
        for label in labels if self.layout.options.format == "libsvm" else ():
            with suppress(ValueError):
                numbers.append(float(label))
        return len(set(numbers)) < len(numbers)
