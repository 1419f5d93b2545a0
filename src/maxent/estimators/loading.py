"""A model file as the public class that would have trained it."""

import os
from typing import Any

from maxent.choose.functions import FunctionModel
from maxent.choose.model import ChoiceModel
from maxent.classify.classifier import Classifier
from maxent.data import model_file
from maxent.features import Tokenizer, restore_encoder
from maxent.tag.tagger import Tagger


def load(
    path: str | os.PathLike[str],
    *,
    tokenizer: Tokenizer | None = None,
    features: Any = None,
    candidates: Any = None,
) -> Any:
    """Open a model that `save` or the command line wrote. No code in the file is run.

    So a text model that was trained with its own `tokenizer` needs it again here, and a
    `FeatureFunctionClassifier` needs its `features` and any `candidates`.
    """
    model = model_file.load(path, Classifier, ChoiceModel, FunctionModel, Tagger)
    if model.kind != "functions" and (features is not None or candidates is not None):
        raise ValueError(f"Functions were given, but {path} does not hold a FeatureFunctionClassifier.")
    if isinstance(model, Classifier) and model.encoder.recipe and (model.settings.features or model.source):
        from maxent.estimators.text import TextClassifier

        if tokenizer is not None:
            model.encoder = restore_encoder(model.encoder.state(), tokenizer)
        return TextClassifier.wrapping(model).set_params(tokenizer=tokenizer)
    if tokenizer is not None:
        raise ValueError(f"A tokenizer was given, but {path} does not hold a text classifier.")
    if isinstance(model, Classifier):
        from maxent.estimators.classifier import MaxEntClassifier

        return MaxEntClassifier.wrapping(model)
    if isinstance(model, Tagger):
        from maxent.estimators.tagger import SequenceTagger

        return SequenceTagger.wrapping(model)
    if model.kind == "functions":
        from maxent.estimators.functions import FeatureFunctionClassifier

        return FeatureFunctionClassifier.wrapping(model, features, candidates)
    return model
