"""Maximum-entropy models, fitted to a verified optimum.

Names are imported on first use, so that the command line does not pay for scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maxent.choose.model import ChoiceModel as ChoiceModel
    from maxent.constrain.distribution import fit_distribution as fit_distribution
    from maxent.constrain.reweighting import reweight as reweight
    from maxent.errors import FitWarning as FitWarning
    from maxent.errors import InfeasibleError as InfeasibleError
    from maxent.estimators.classifier import MaxEntClassifier as MaxEntClassifier
    from maxent.estimators.functions import FeatureFunctionClassifier as FeatureFunctionClassifier
    from maxent.estimators.loading import load as load
    from maxent.estimators.tagger import SequenceTagger as SequenceTagger
    from maxent.estimators.text import TextClassifier as TextClassifier

_HOMES = {
    "ChoiceModel": "choose.model",
    "FeatureFunctionClassifier": "estimators.functions",
    "FitWarning": "errors",
    "InfeasibleError": "errors",
    "MaxEntClassifier": "estimators.classifier",
    "SequenceTagger": "estimators.tagger",
    "TextClassifier": "estimators.text",
    "fit_distribution": "constrain.distribution",
    "load": "estimators.loading",
    "reweight": "constrain.reweighting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("maxent")
    if name == "information":
        return import_module("maxent.information")
    if name not in _HOMES:
        raise AttributeError(f"module 'maxent' has no attribute {name!r}")
    return getattr(import_module(f"maxent.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
