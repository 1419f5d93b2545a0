"""Libraries that only some features need."""

import importlib
from typing import Any


class MissingExtra(ImportError):
    """An optional library is not installed."""


def require(module: str, extra: str, purpose: str) -> Any:
    """Import `module`, or say how to install the extra that holds it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f'{purpose} needs {module.partition(".")[0]}. In a clone of maxent, run: pip install ".[{extra}]"'
        ) from error
