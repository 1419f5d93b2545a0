"""A classifier and files: training on them, and reading new ones for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from maxent.arrays import NamedMatrix
from maxent.batch import Batch
from maxent.classify.classifier import Classifier
from maxent.classify.fitting import Watcher
from maxent.classify.training import train
from maxent.data.documents import TEXT
from maxent.data.labelled import LabelledFiles, read_scored
from maxent.data.levels import Levels, text_of
from maxent.data.matching import Matcher
from maxent.data.options import ReadOptions
from maxent.data.reader import BATCH_SIZE
from maxent.data.source import FileName
from maxent.data.table import Table
from maxent.data.training_file import TrainingFile
from maxent.errors import FileError
from maxent.features.roles import LEFT_OUT
from maxent.settings import Settings
from maxent.wording import listed, quoted


def train_on(files: LabelledFiles, settings: Settings, watch: Watcher, score: bool) -> Classifier:
    if isinstance(settings.class_weight, dict):
        labels = Levels(files.census.labels)
        for unknown in (label for label in settings.class_weight if labels.find(label) < 0):
            problem = (
                f"--class-weight names {quoted(unknown)}, but the labels are {listed(sorted(labels.known))}."
            )
            raise FileError(files.name, problem)
        weights = {labels.matched(label): weight for label, weight in settings.class_weight.items()}
        settings = replace(settings, class_weight=weights)
    model = train(files.batches, settings, roles=files.roles or None, watch=watch, score=score)
    model.source = replace(files.training, inputs=_used_columns(model)).state()
    return model


def _used_columns(model: Classifier) -> list[str]:
    return [column.name for column in model.encoder.describe() if column.role not in LEFT_OUT]


def training_file(model: Classifier) -> TrainingFile:
    """A model that was trained in Python takes the files that its inputs suggest."""
    if model.source:
        return TrainingFile.restore(model.source)
    if model.encoder.kind == "array":
        names = [f"column{number + 1}" for number in range(model.encoder.n_inputs)]
        return TrainingFile(columns=names, inputs=names, has_header=False)
    if model.encoder.kind == "text":
        return TrainingFile(ReadOptions("lines"), inputs=[TEXT])
    return TrainingFile(inputs=_used_columns(model))


def _spellings(model: Classifier) -> set[str]:
    return {spell(label) for spell in (text_of, str) for label in model.classes.tolist()}


def rows_to_predict(
    model: Classifier, path: FileName, options: ReadOptions
) -> Iterator[tuple[Batch, Table | None]]:
    """A batch at a time, each with the table that it was cut from."""
    return Matcher(training_file(model), _spellings(model), options, predicting=True).read(path, BATCH_SIZE)


def rows_to_score(
    model: Classifier, paths: Sequence[FileName], options: ReadOptions, label: str | None, weight: str | None
) -> LabelledFiles:
    matcher = Matcher(training_file(model), _spellings(model), options, label, weight)
    return read_scored(paths, matcher, multilabel=model.decision is not None)


def described(rows: Any, row: int) -> str:
    """One row's inputs, for a person to recognise it by."""
    if isinstance(rows, NamedMatrix):
        cells = rows.matrix[[row]]
        pairs = zip(cells.indices.tolist(), cells.data.tolist(), strict=True)
        return " ".join(rows.names[j] if value == 1 else f"{rows.names[j]}:{value:g}" for j, value in pairs)
    texts = {name: text_of(column.value(row)).strip() for name, column in rows.columns.items()}
    return "".join(texts.values()) if len(texts) == 1 else ", ".join(map("=".join, texts.items()))
