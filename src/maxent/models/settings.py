"""The training options, declared and validated once."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

SOLVER_NAMES = ("auto", "iis", "gis", "cd", "lbfgs", "bfgs", "newton", "dual")


@dataclass(frozen=True)
class Settings:
    prior_variance: float | Literal["auto"] = 1.0
    """The variance of the Gaussian prior on each weight: a number, inf for no prior, or "auto"."""
    l1: float = 0.0
    solver: str = "auto"
    pairs: str = "all"
    multiclass: str = "multinomial"
    standardize: bool | Literal["auto"] = "auto"
    fit_intercept: bool = True
    min_count: float = 1
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    tol: float = 1e-4
    max_iter: int | None = None
    n_jobs: int | None = None
    random_state: int | None = 0
    features: str | None = None
    """The recipe for text, or "auto". None is "auto" when the variance is, and otherwise "words"."""

    def __post_init__(self) -> None:
        for name, (accepts, wanted) in _RULES.items():
            if not accepts(value := getattr(self, name)):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")
        if self.features is not None and not _word(self.features, "auto"):
            from maxent.features import Recipe  # the command's help reads this file, and must not load Numba

            Recipe.parse(self.features)

    @property
    def tuned(self) -> bool:
        return isinstance(self.prior_variance, str)

    @property
    def chooses_recipe(self) -> bool:
        return self.tuned if self.features is None else self.features == "auto"

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(value: Any) -> bool:
    return _number(value) and isinstance(value, Integral)


def _word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def _flag(value: Any) -> bool:
    return type(value).__name__ == "bool"  # Python's or NumPy's


def _one_of(*words: str) -> tuple[Callable[[Any], bool], str]:
    return lambda value: _word(value, *words), "one of " + ", ".join(f'"{word}"' for word in words)


def _class_weights(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(_number(weight) and 0 <= weight < math.inf for weight in value.values())
    return value is None or _word(value, "balanced")


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "prior_variance": (
        lambda value: _word(value, "auto") or (_number(value) and value >= 1e-100),
        'a positive number, inf or "auto"',
    ),
    "l1": (lambda value: _number(value) and 0 <= value < math.inf, "a finite number, 0 or more"),
    "solver": _one_of(*SOLVER_NAMES),
    "pairs": _one_of("all", "observed"),
    "multiclass": _one_of("multinomial", "ovr"),
    "standardize": (lambda value: _flag(value) or _word(value, "auto"), 'True, False or "auto"'),
    "fit_intercept": (_flag, "True or False"),
    "min_count": (lambda value: _number(value) and 0 <= value < math.inf, "a finite number, 0 or more"),
    "class_weight": (_class_weights, 'None, "balanced" or a dict of finite weights, 0 or more'),
    "tol": (lambda value: _number(value) and 0 <= value < 1, "a number from 0 to below 1"),
    "max_iter": (
        lambda value: value is None or (_whole(value) and value >= 0),
        "None or a whole number, 0 or more",
    ),
    "n_jobs": (
        lambda value: value is None or (_whole(value) and value != 0),
        "None or a whole number other than 0",
    ),
    "random_state": (
        lambda value: value is None or (_whole(value) and value >= 0),
        "None or a whole number, 0 or more",
    ),
}
