"""Opening a model for the commands that serve both a classifier and a tagger."""

from pathlib import Path
from typing import Any, ClassVar

from maxent.classify.classifier import Classifier
from maxent.data import model_file


class _Tagger:
    """Stands for `Tagger`, so that a classifier's commands do not import it."""

    kind: ClassVar[str] = "tagger"

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Any:
        from maxent.tag.tagger import Tagger

        return Tagger.restore(state)


def load(path: Path) -> Any:
    return model_file.load(path, Classifier, _Tagger)  # type: ignore[arg-type]
