"""Saving and loading every kind of model."""

import os
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol

from maxent.data.atomic import replacing
from maxent.data.model_file import read_model, write_model

_KINDS = {
    "classifier": "maxent.classify.classifier:Classifier",
    "choices": "maxent.choose.model:ChoiceModel",
    "functions": "maxent.choose.functions:FunctionModel",
}
"""The only classes that a file can name. Each has a class method `restore(state)`."""


class Savable(Protocol):
    kind: ClassVar[str]

    def state(self) -> dict[str, Any]: ...


def save(model: Savable, path: str | os.PathLike[str]) -> None:
    """A failed or interrupted save leaves any old file as it was."""
    state = model.state()
    with replacing(path) as file:
        write_model(file, model.kind, state)


def load(path: str | os.PathLike[str]) -> Any:
    kind, state = read_model(path)
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(
            f"{path} holds a kind of model, {kind!r}, that this maxent does not know. Upgrade maxent."
        )
    try:
        return resolve_name(_KINDS[kind]).restore(state)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}.") from None
