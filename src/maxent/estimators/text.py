"""The classifier of raw text."""

from collections.abc import Mapping
from typing import Any, Literal

from maxent.estimators.base import BaseClassifier
from maxent.features import Tokenizer


class TextClassifier(BaseClassifier):
    """A maximum-entropy classifier of strings, which chooses its own features and prior.

    X is a list of strings in any script, or a table with a text column beside any categories and numbers.
    y holds a label for each row. A list of labels for each, or an indicator matrix, makes it multi-label.

    Parameters
    ----------
    prior_variance : a number, inf for no prior, or "auto" to minimise cross-validated log loss.
    features : "auto" to cross-validate, or a recipe such as "words" or "words+bigrams:binary".
        The families are words, bigrams, trigrams, stems, characters and opening.
        The weightings are tfidf (the default), entropy, binary and count.
    tokenizer : a function from a string to its tokens, in place of the built-in normalising and splitting.

    The other parameters are those of `MaxEntClassifier`.

    Attributes
    ----------
    classes_, coef_ (classes × inputs), features_, intercept_, n_iter_, prior_variance_, report_
    """

    def __init__(
        self,
        prior_variance: float | Literal["auto"] = "auto",
        *,
        features: str = "auto",
        tokenizer: Tokenizer | None = None,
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

    @property
    def features_(self) -> str:
        """The recipe of the final fit, whether given or chosen."""
        return str(self._model.encoder.recipe)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags
