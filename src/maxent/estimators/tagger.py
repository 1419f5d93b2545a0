"""The tagger of sequences."""

from typing import Any, Literal, Self

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Matrix
from maxent.estimators.base import (
    LinearEstimator,
    progress_line,
    read_only,
    settings_of,
    warn_unless_converged,
)
from maxent.inspection.explanation import Weight
from maxent.runtime.threads import threads
from maxent.tag.evaluation import TagEvaluation, accuracy, evaluate
from maxent.tag.explanation import TagExplanation, explain, strongest_features
from maxent.tag.fitting import train
from maxent.tag.spans import Span
from maxent.tag.tagger import Tagger


class SequenceTagger(LinearEstimator[Tagger]):
    """A linear-chain CRF, p(tags | sentence) ∝ exp(Σ_t W[tag_t] · x_t + T[tag_t-1, tag_t]), at the verified
    minimum of

        Σ_i weight_i · -log p(tags_i | sentence_i) + (|W|² + |T|²) / (2 prior_variance) + l1 (|W|₁ + |T|₁)

    A sentence is a list of tokens, or a string of characters. A token is a word; a tuple of a word and more
    columns; or your own features, as a dict or a list of names.

    Parameters
    ----------
    prior_variance : a number, inf for no prior, or "auto" to choose it on held-out sentences.
    l1 : the weight of an L1 term, which gives exact zeros.
    pairs : "all", or "observed" for weights only on the (input, tag) pairs seen in training.
    solver : "auto", "dual", "lbfgs", "newton", "gis" or "iis".
    tol : the relative distance from the optimum that the fit must verify.
    max_iter : the most updates to make. None is each solver's own cap.
    n_jobs : threads. None is every core.
    random_state : the seed for the held-out sentences, and for the order in which sentences are visited.
    progress : whether to show progress on standard error.

    Attributes
    ----------
    classes_, coef_ (tags × inputs), transitions_ (from × to), scheme_, n_iter_, prior_variance_, l1_, report_
    """

    def __init__(
        self,
        prior_variance: float | Literal["auto"] = "auto",
        *,
        l1: float = 0.0,
        pairs: str = "all",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.required = False, True
        return tags

    def fit(self, sentences: Any, tags: Any, sample_weight: Any = None) -> Self:
        """Train. A weight of 2 equals a repeated sentence, and a weight of 0 a missing one."""
        settings = settings_of(self)
        with progress_line(self.progress) as watch:
            self.model_ = train(sentences, tags, sample_weight, settings, watch)
        warn_unless_converged(self.report_)
        return self

    @property
    def coef_(self) -> Matrix:
        """Tags × inputs, read-only. With observed pairs it is a sparse array."""
        return read_only(self._model.linear.coef.T)

    @property
    def transitions_(self) -> Floats:
        """The weight of each tag (a row) being followed by each tag (a column), read-only."""
        return np.asarray(read_only(self._model.transitions))

    @property
    def scheme_(self) -> str | None:
        """How the training tags mark spans, such as "IOB2", or None if they mark none."""
        return scheme.name if (scheme := self._model.scheme) else None

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each column of `coef_`."""
        if input_features is not None:
            raise ValueError("A tagger's features have their own names, so input_features must be None.")
        encoder = self._model.encoder
        return np.fromiter(map(encoder.name, range(encoder.n_inputs)), object, encoder.n_inputs)

    def predict(self, sentences: Any) -> list[list[Any]]:
        """For each sentence, the most probable list of tags that the training data's scheme allows."""
        with threads(self.n_jobs):
            return self._model.predict(sentences)

    def predict_proba(self, sentences: Any) -> list[Floats]:
        """For each sentence, tokens × `classes_`: the model's marginals, with no scheme applied."""
        with threads(self.n_jobs):
            return self._model.probabilities(sentences)

    def predict_spans(self, sentences: Any) -> list[list[Span]]:
        """For each sentence, the spans that `predict` marks, with the probability of exactly each."""
        with threads(self.n_jobs):
            return self._model.spans(sentences)

    def score(self, sentences: Any, tags: Any, sample_weight: Any = None) -> float:
        """The share of tokens that get the right tag."""
        with threads(self.n_jobs):
            return accuracy(self._model, sentences, tags, sample_weight)

    def evaluate(self, sentences: Any, tags: Any, sample_weight: Any = None) -> TagEvaluation:
        """Token accuracy, and precision, recall and F1 for each type of span, or else for each tag."""
        with threads(self.n_jobs):
            return evaluate(self._model, sentences, tags, sample_weight)

    def explain(self, sentence: Any, position: int, tag: Any = None) -> TagExplanation:
        """Each feature's and neighbour's share of a token's log-odds: its tag, or `tag`, against a rival."""
        with threads(self.n_jobs):
            return explain(self._model, sentence, position, tag)

    def strongest_features(self, top: int = 10) -> dict[Any, list[Weight]]:
        """For each tag, the `top` features with the largest weights in its favour."""
        return strongest_features(self._model, top)

    # The names that scripts written for sklearn-crfsuite use.

    def predict_single(self, sentence: Any) -> list[Any]:
        return self.predict([sentence])[0]

    def predict_marginals(self, sentences: Any) -> list[list[dict[Any, float]]]:
        """As `predict_proba`, with a dict from tag to probability for each token."""
        names = self.classes_.tolist()
        return [
            [dict(zip(names, row, strict=True)) for row in p.tolist()] for p in self.predict_proba(sentences)
        ]

    def predict_marginals_single(self, sentence: Any) -> list[dict[Any, float]]:
        return self.predict_marginals([sentence])[0]

    @property
    def state_features_(self) -> dict[tuple[str, Any], float]:
        """The weight of each (feature, tag), where it is not zero."""
        return _weights_by_name(self._model.linear.coef, self.get_feature_names_out(), self.classes_)

    @property
    def transition_features_(self) -> dict[tuple[Any, Any], float]:
        """The weight of each (tag, next tag), where it is not zero."""
        return _weights_by_name(self._model.transitions, self.classes_, self.classes_)


def _weights_by_name(weights: Matrix, rows: Array, columns: Array) -> dict[tuple[Any, Any], float]:
    i, j, values = scipy.sparse.find(weights)
    return dict(zip(zip(rows[i].tolist(), columns[j].tolist(), strict=True), values.tolist(), strict=True))
