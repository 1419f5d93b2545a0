"""Labelled files, read as one: to train on, or to score a model on."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from maxent.batch import Batch
from maxent.data.labels import implausibility, report_lookalikes
from maxent.data.levels import level_of
from maxent.data.matching import Matcher
from maxent.data.options import SPARSE, UNSTATED, ReadOptions
from maxent.data.reader import BATCH_SIZE
from maxent.data.source import FileName, Source, absolute
from maxent.data.table import name_key
from maxent.data.training_file import TrainingFile, read_first
from maxent.errors import FileError, NoRows
from maxent.options import number_or_word
from maxent.runtime.blocks import Blocks, LocalBlocks
from maxent.wording import counted, listed, quoted

Loader = Callable[..., Blocks[Batch]]
"""`load(function, sources, *arguments, sizes=...)` of a fit's workers."""


def _canonical(label: str) -> str:
    return level_of(label, decimal_commas=True)


@dataclass
class Census:
    """What some batches hold. Those of all the batches add up."""

    n_rows: int = 0
    unlabelled: int = 0
    labels: dict[str, None] = field(default_factory=dict)
    """In order of first appearance."""
    multilabel: bool = False
    apart: set[str] = field(default_factory=set)
    """The canonical forms that one batch spells in several ways, as codes such as 250 and 250.0 are."""

    @classmethod
    def of(cls, batch: Batch) -> Self:
        targets = batch.targets.tolist()
        unlabelled, multilabel = targets.count(None), list in set(map(type, targets))
        labels = dict.fromkeys(chain.from_iterable(map(_listed, targets)) if multilabel else targets)
        labels.pop(None, None)
        apart = {level for level, uses in Counter(map(_canonical, labels)).items() if uses > 1}
        return cls(len(targets) - unlabelled, unlabelled, labels, multilabel, apart)

    def __iadd__(self, other: "Census") -> Self:
        self.n_rows += other.n_rows
        self.unlabelled += other.unlabelled
        self.labels |= other.labels
        self.multilabel |= other.multilabel
        self.apart |= other.apart
        return self


@dataclass(frozen=True)
class LabelledFiles:
    name: str
    batches: Blocks[Batch]
    """The rows that have a label, which is a list in every row if any row has several."""
    census: Census
    training: TrainingFile
    roles: dict[str, str] = field(default_factory=dict)
    """Those of the inputs' roles that the user or the format settles."""


def read_training(
    paths: Sequence[FileName],
    options: ReadOptions,
    label: str | None,
    weight: str | None,
    stated: Mapping[str, str],
    load: Loader | None = None,
    opened: Source | None = None,
) -> LabelledFiles:
    """The first file with rows settles the columns. With `load`, workers read the files, in batches.

    `opened` is the first file, if its start has been looked at: a pipe cannot be opened again.
    """
    name, first = joint_name(paths), None
    while first is None:
        if not paths:
            raise NoRows(name)
        try:
            with opened or Source(paths[0], options) as source:
                opened, source.batch_size = None, BATCH_SIZE if load else None
                first = read_first(source, label, weight, stated)
        except NoRows:
            pass
        paths = paths if first and load else paths[1:]
    batch, training, roles = first
    known = Census.of(batch).labels
    matcher = Matcher(training, known, options, weight=training.weight, more_training=True)
    if load:
        sizes = [Path(path).stat().st_size + 1 for path in paths]
        batches = load(
            _batches,
            list(map(absolute, paths)),
            matcher,
            BATCH_SIZE * (1 if training.inputs else 2),
            sizes=sizes,
        )
    else:
        batches = LocalBlocks([batch, *(each for path in paths for each in _batches(path, matcher))])
    files = _finished(name, batches, training, merging=True)
    census, as_classes = (
        files.census,
        roles.get(training.label or "") or options.format in (*SPARSE, "fasttext"),
    )
    if not (census.multilabel or as_classes or options.label_position) and (
        why := implausibility(census.labels, census.n_rows, training.options.format)
    ):
        raise FileError(name, f"{why} {_override(training)}")
    report_lookalikes(name, census.labels)
    if later := [name for name in roles if name not in training.columns]:
        held = {name_key(column) for columns in files.batches.gather(_columns) for column in columns}
        for absent in (column for column in later if name_key(column) not in held):
            problem = f"there is no column {quoted(absent)} for --{roles[absent]}."
            raise FileError(name, f"{problem} The first rows have {listed(training.columns, 20)}.")
    return replace(files, roles={name: roles[name] for name in roles if name in (*training.inputs, *later)})


def _columns(batch: Batch) -> list[str]:
    return list(batch.rows.columns)


def read_test(
    paths: Sequence[FileName], first: FileName, options: ReadOptions, files: LabelledFiles
) -> LabelledFiles:
    """Test files take the options that shape the `first` training file, if they are named like it."""
    alike = Path(paths[0]).suffixes[-2:] == Path(first).suffixes[-2:]
    shared = options.shape() if alike else UNSTATED
    training = files.training
    matcher = Matcher(training, files.census.labels, shared, weight=training.weight, needs_weight=False)
    return read_scored(paths, matcher, files.census.multilabel)


def read_scored(paths: Sequence[FileName], matcher: Matcher, multilabel: bool) -> LabelledFiles:
    """Files to score a model on, in memory, with labels in the model's form: lists, or one to a row."""
    batches = [batch for path in paths for batch in _batches(path, matcher)]
    if not batches:
        raise NoRows(joint_name(paths))
    files = _finished(joint_name(paths), LocalBlocks(batches), matcher.training, multilabel=multilabel)
    return (
        files
        if files.census.multilabel == multilabel
        else replace(files, batches=files.batches.map(_one_label_each))
    )


def _one_label_each(batch: Batch) -> Batch:
    for row, labels in enumerate(batch.targets):
        if len(labels) != 1:
            raise batch.origin.error(
                row, f"it has {len(labels)} labels, but the model gives one label to a row."
            )
    return replace(batch, targets=np.fromiter((label for (label,) in batch.targets), object, len(batch)))


def joint_name(paths: Sequence[FileName]) -> str:
    first = Source(paths[0]).name
    return first if len(paths) == 1 else f"{first} and {counted(len(paths) - 1, 'more file')}"


def _override(training: TrainingFile) -> str:
    if training.label and training.options.format != "fasttext":
        label = quoted(training.label)
        return f"Choose another --label, or if they are classes, pass --label {label} --category {label}."
    mallet = "A file of MALLET's, with a name before each label, needs the names cut off. "
    return (
        mallet * (training.options.format == "events")
        + f"If they are classes, pass --format {training.options.format}."
    )


def _batches(path: FileName, matcher: Matcher, batch_size: int | None = None) -> Iterator[Batch]:
    """An empty file among many is no fault."""
    try:
        yield from (batch for batch, _ in matcher.read(path, batch_size) if len(batch))
    except NoRows:
        return


def _finished(
    name: str,
    batches: Blocks[Batch],
    training: TrainingFile,
    *,
    multilabel: bool = False,
    merging: bool = False,
) -> LabelledFiles:
    census, libsvm = batches.sum(Census.of), training.options.format == "libsvm"
    census.multilabel |= multilabel

    def meaning(label: str) -> Any:
        """LIBSVM's labels are numbers. Elsewhere one training file's 1.0 or TRUE is another's 1 or true."""
        if libsvm:
            return number_or_word(label)
        return _canonical(label) if merging and _canonical(label) not in census.apart else (label,)

    firsts: dict[Any, str] = {}
    for label in census.labels if libsvm else sorted(census.labels, key=lambda label: (len(label), label)):
        firsts.setdefault(meaning(label), label)
    spellings = {label: firsts[meaning(label)] for label in census.labels}
    census.labels = dict.fromkeys(spellings.values())
    if none_apply := libsvm and census.multilabel:  # that is how LIBSVM writes an empty list
        census.n_rows, census.unlabelled = census.n_rows + census.unlabelled, 0
    if not census.n_rows:
        raise FileError(name, "no row has a label.")
    if census.unlabelled or census.multilabel or len(firsts) < len(spellings):
        batches = batches.map(_labelled, spellings, census.multilabel, none_apply)
    return LabelledFiles(name, batches, census, training)


def _listed(target: str | list[str] | None) -> Iterable[str]:
    return [target] if isinstance(target, str) else target or ()


def _labelled(batch: Batch, spellings: dict[str, str], multilabel: bool, none_apply: bool) -> Batch:
    if not none_apply and len(rows := np.flatnonzero([target is not None for target in batch.targets])) < len(
        batch
    ):
        batch = batch.take(rows)
    spell = spellings.__getitem__
    labels = (
        list(dict.fromkeys(map(spell, _listed(each)))) if multilabel else spell(each)
        for each in batch.targets
    )
    return replace(batch, targets=np.fromiter(labels, object, len(batch)))
