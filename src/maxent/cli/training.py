"""The work behind `maxent train`: from files to a model and its scores."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from maxent.arrays import Array
from maxent.classify.classifier import Classifier
from maxent.classify.counts import feature_counts
from maxent.classify.evaluation import Evaluation, evaluate
from maxent.classify.training import labelled, train
from maxent.cli.served import Served, needed_columns
from maxent.data.examples import read_examples
from maxent.data.labels import distinct
from maxent.data.matching import read_labelled
from maxent.data.options import ReadOptions
from maxent.errors import FileError
from maxent.features.labels import as_labels, class_factors, class_numbers
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.threads import threads
from maxent.settings import Settings
from maxent.wording import counted, listed, quoted


class Contents(NamedTuple):
    """What the training data held."""

    name: str
    n_rows: int
    unlabelled: int
    labels: set[str]
    multilabel: bool


class Run:
    """One training run. It reads both files at the start, so that a fault shows before any fitting."""

    model: Classifier

    def __init__(
        self,
        data: Path,
        test: Path | None,
        options: ReadOptions,
        label: str | None,
        roles: dict[str, str],
        watch: Callable[[str], None],
    ) -> None:
        self.contents = self._read(data, options, label, roles)
        self.labels, self.multilabel = self.contents.labels, self.contents.multilabel
        self.size = f"{counted(self.contents.n_rows, 'row')} and {counted(len(self.labels), 'label')}"
        self.watch: Callable[[str], None] = lambda stage: watch(f"{self.size}: {stage}")
        self.test = None
        if test:
            shared = options if test.suffixes[-2:] == data.suffixes[-2:] else ReadOptions()
            self.test = read_labelled(test, self.layout, self.labels, shared, None, self.multilabel)

    def _read(self, data: Path, options: ReadOptions, label: str | None, roles: dict[str, str]) -> Contents:
        examples, self.layout = read_examples(data, options, label, roles)
        self.examples = replace(examples, table=None)
        labels, multilabel = distinct(examples.labels), isinstance(examples.labels[0], list)
        return Contents(examples.origin.file, len(examples), examples.unlabelled, labels, multilabel)

    def _train(self, settings: Settings, score: bool) -> Classifier:
        rows, labels = self.examples.inputs, self.examples.labels
        with self.examples.origin.naming_rows():
            return train(
                LocalBlocks([labelled(rows, labels)]),
                settings,
                roles=self.layout.roles,
                watch=self.watch,
                score=score,
            )

    def fit(self, settings: Settings, score: bool) -> None:
        if isinstance(settings.class_weight, dict) and (
            unknown := settings.class_weight.keys() - self.labels
        ):
            problem = f"--class-weight names {quoted(min(unknown))}, but the labels are"
            raise FileError(self.contents.name, f"{problem} {listed(sorted(self.labels))}.")
        self.model = self._train(settings, score and not self.test)
        roles = needed_columns(self.model)
        self.model.source = replace(self.layout, inputs=list(roles), roles=roles).to_json()

    def scores(self) -> Evaluation | dict[str, float]:
        """The test file's scores; or else the held-out ones, if any."""
        model = self.model
        with threads(model.settings.n_jobs):
            if self.test:
                with self.test.origin.naming_rows():
                    return evaluate(model, self.test.inputs, Served(model).truth(self.test))
        return model.held_out

    def feature_counts(self) -> dict[str, Array]:
        """Each feature's observed and expected count in the training rows, weighted as in the fit."""
        model, labels = self.model, self.examples.labels
        weights = None
        if model.settings.class_weight is not None:
            factors = class_factors(model.settings.class_weight, model.classes, model.class_totals)
            weights = factors[class_numbers(as_labels(labels), model.classes)]
        with threads(model.settings.n_jobs):
            return feature_counts(model, self.examples.inputs, labels, weights)
