"""A classifier together with the way that files are read for it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from maxent.classify.classifier import Classifier
from maxent.data import storage
from maxent.data.cells import cell_text
from maxent.data.documents import TEXT
from maxent.data.examples import Examples, Layout
from maxent.data.labels import Label
from maxent.data.matching import read_like
from maxent.data.options import ReadOptions
from maxent.data.source import FileName
from maxent.errors import FileError, RowError
from maxent.features.columns import TextColumn
from maxent.features.roles import LEFT_OUT


def needed_columns(model: Classifier) -> dict[str, str]:
    """The role of each column that the model reads."""
    return {column.name: column.role for column in model.encoder.describe() if column.role not in LEFT_OUT}


def _layout_of(model: Classifier) -> Layout:
    """A model that was trained in Python takes the files that its inputs suggest."""
    if model.source:
        return Layout.from_json(model.source)
    if model.encoder.kind == "array":
        names = [f"column{number + 1}" for number in range(model.encoder.n_inputs)]
        return Layout(columns=names, inputs=names, roles=dict.fromkeys(names, "number"), has_header=False)
    if model.encoder.kind == "text":
        return Layout(ReadOptions("lines"), inputs=[TEXT], roles={TEXT: "text"})
    roles = needed_columns(model)
    return Layout(inputs=list(roles), roles=roles)


class Served:
    """Brings files to a model, and the labels in them to the model's own."""

    def __init__(self, model: Classifier) -> None:
        self.model, self.layout = model, _layout_of(model)
        self.multilabel = model.linear.link == "independent"
        labels = model.classes.tolist()
        self.labels = {spell(label): label for spell in (cell_text, str) for label in labels}

    @classmethod
    def load(cls, path: Path) -> "Served":
        model = storage.load(path)
        if not isinstance(model, Classifier):
            raise FileError(str(path), f"this is a {model.kind} model, and the command takes a classifier.")
        return cls(model)

    def batches(self, path: FileName, options: ReadOptions) -> Iterator[Examples]:
        """Rows to predict, a batch at a time."""
        return read_like(path, self.layout, self.labels, options, predicting=True)

    def rows(self, examples: Examples) -> Any:
        """The examples' inputs in the form that the model was trained on."""
        inputs, kind = examples.inputs, self.model.encoder.kind
        if kind == "text" and isinstance(inputs, dict):
            return next(iter(inputs.values()))
        if kind == "array" and isinstance(inputs, dict):
            return np.column_stack([TextColumn(name, cells).numbers() for name, cells in inputs.items()])
        return inputs

    def truth(self, examples: Examples) -> list[Any]:
        """Each row's label, or list of labels, in the model's own type."""

        def convert(row: int, label: Label | None) -> Any:
            labels = [
                self.labels.get(text, text) for text in ([label] if isinstance(label, str) else label or [])
            ]
            if not self.multilabel and len(labels) != 1:
                raise RowError(row, f"it has {len(labels)} labels, but the model gives one label to a row.")
            return labels if self.multilabel else labels[0]

        return [convert(row, label) for row, label in enumerate(examples.labels)]
