"""A model file as the public class that would have trained it."""

import os
from typing import Any

from maxent.models import storage
from maxent.models.classifier import Classifier


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model that `save` or the command line wrote. No code in the file is run."""
    model = storage.load(path)
    if isinstance(model, Classifier):
        from maxent.estimators.classifier import MaxEntClassifier

        return MaxEntClassifier.wrapping(model)
    return model
