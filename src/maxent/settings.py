"""The options of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from maxent.options import (
    AMOUNT,
    COUNT,
    SWITCH,
    TEXT,
    Rule,
    check,
    is_number,
    is_whole,
    is_word,
    number_or_word,
    one_of,
    option,
)

SOLVER_NAMES = ("auto", "iis", "gis", "cd", "lbfgs", "bfgs", "newton", "dual")


def _are_class_weights(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(map(AMOUNT.accepts, value.values()))
    return is_word(value, "balanced")


def _typed_class_weights(texts: list[str]) -> Any:
    pairs = [text.rpartition("=") for text in texts]
    if not all(label.strip() for label, _, _ in pairs):
        return " ".join(texts)
    return {label.strip(): number_or_word(weight) for label, _, weight in pairs}


def _is_seed(value: Any) -> bool:
    return value is None or COUNT.accepts(value) or type(value).__name__ in ("RandomState", "Generator")


_VARIANCE = Rule(
    lambda value: is_word(value, "auto") or (is_number(value) and value >= 1e-100),
    'a positive number, inf or "auto"',
    "V",
)
_L1 = Rule(lambda value: is_word(value, "auto") or AMOUNT.accepts(value), f'{AMOUNT.wanted}, or "auto"', "V")
_CLASS_WEIGHTS = Rule(
    _are_class_weights,
    '"balanced", or a finite weight, 0 or more, for each label to weight',
    "WEIGHT",
    _typed_class_weights,
    repeated=True,
)
_TOLERANCE = Rule(lambda value: is_number(value) and 0 <= value < 1, "a number from 0 to below 1", "V")
_THREADS = Rule(lambda value: is_whole(value) and value != 0, "a whole number other than 0", "N")


@dataclass(frozen=True)
class Settings:
    prior_variance: float | Literal["auto"] = option(
        1.0,
        _VARIANCE,
        "The Gaussian prior's variance: a number, inf for no prior, or auto to cross-validate.",
    )
    features: str | None = option(
        None,
        TEXT._replace(metavar="RECIPE"),
        "How text becomes features: auto, or a recipe such as words+bigrams:binary. "
        "By default, auto when the variance is, and otherwise words.",
    )
    l1: float | Literal["auto"] = option(
        0.0, _L1, "The L1 penalty, which makes weights exactly zero: a number, or auto to cross-validate."
    )
    pairs: str = option(
        "all", one_of("all", "observed"), "Weights for all (input, label) pairs, or the observed."
    )
    multiclass: str = option(
        "multinomial", one_of("multinomial", "ovr"), "multinomial, or ovr: a two-class model a label."
    )
    fit_intercept: bool = option(True, SWITCH, "Give each label an intercept.", "intercept")
    standardize: bool | Literal["auto"] = option(
        "auto",
        SWITCH._replace(wanted='True, False or "auto"'),
        "Put the prior in units of each number column's spread. On when the variance is auto.",
    )
    min_count: float = option(1, AMOUNT._replace(metavar="N"), "Drop inputs that fewer rows hold.")
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(
        None, _CLASS_WEIGHTS, "balanced, or LABEL=NUMBER."
    )
    solver: str = option("auto", one_of(*SOLVER_NAMES), f"One of {', '.join(SOLVER_NAMES)}.")
    tol: float = option(1e-4, _TOLERANCE, "How exact the fit must be.")
    max_iter: int | None = option(None, COUNT, "Stop after this many iterations.")
    n_jobs: int | None = option(None, _THREADS, "Threads to use. By default, every core.", "jobs")
    random_state: Any = option(
        0, COUNT._replace(accepts=_is_seed), "For the folds and the order of rows.", "seed"
    )

    def __post_init__(self) -> None:
        check(self)
        if hasattr(self.random_state, "bytes"):  # one draw from a NumPy generator seeds the whole fit
            object.__setattr__(self, "random_state", int.from_bytes(self.random_state.bytes(4), "little"))

    @property
    def tuned(self) -> bool:
        return isinstance(self.prior_variance, str)

    @property
    def chooses_l1(self) -> bool:
        return isinstance(self.l1, str)

    @property
    def chooses_recipe(self) -> bool:
        return self.tuned if self.features is None else self.features == "auto"

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)

    def state(self) -> dict[str, Any]:
        """What a model file keeps. The number of threads belongs to the machine."""
        return {name: value for name, value in vars(self).items() if name != "n_jobs"}
