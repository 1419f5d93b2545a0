"""The general classifier."""

from collections.abc import Mapping
from typing import Any, Literal

from maxent.estimators.base import BaseClassifier


class MaxEntClassifier(BaseClassifier):
    """p(y | x) ∝ exp(W[y] · x + b[y]), at the verified minimum of

        Σ_i weight_i · -log p(y_i | x_i) + |W|² / (2 prior_variance) + l1 |W|₁

    X is an array, a sparse matrix, a pandas or Polars frame, or a list of dicts or of token lists.

    Parameters
    ----------
    prior_variance : a number, inf for no prior, or "auto" to minimise cross-validated log loss.
    l1 : the weight of an L1 term, which gives exact zeros.
    solver : "auto", "iis", "gis", "cd", "lbfgs", "bfgs", "newton" or "dual".
    pairs : "all", or "observed" for weights only on the (input, class) pairs seen in training.
    multiclass : "multinomial", or "ovr" for one two-class model a label.
    standardize : whether the prior is in units of each numeric column's standard deviation.
        "auto" is on when the variance is "auto". Weights are always reported in the user's units.
    fit_intercept : whether each class has an intercept, which has no prior.
    min_count : inputs held by fewer (weighted) rows get no weights.
    class_weight : None, "balanced", or a dict from label to a factor for its rows' weights.
    tol : the relative distance from the optimum that the fit must verify.
    max_iter : the most updates to make. None is each solver's own cap.
    n_jobs : threads. None is every core. The result does not depend on it.
    random_state : the seed for the folds, and for the order in which rows or weights are visited.
    progress : whether to show progress on standard error.
    roles : a dict from a frame's column to "number", "category", "text" or "ignore", to overrule the guess.

    Attributes
    ----------
    classes_, coef_ (classes × inputs), intercept_, n_iter_, prior_variance_, l1_, roles_, report_
    """

    def __init__(
        self,
        prior_variance: float | Literal["auto"] = 1.0,
        *,
        l1: float = 0.0,
        solver: str = "auto",
        pairs: str = "all",
        multiclass: str = "multinomial",
        standardize: bool | Literal["auto"] = "auto",
        fit_intercept: bool = True,
        min_count: float = 1,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        progress: bool = False,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.dict = True
        tags.input_tags.positive_only = self.solver in ("iis", "gis")
        return tags
