"""The classifier of the textbooks, with feature functions f(x, y)."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from maxent.arrays import Array, Floats
from maxent.choose.functions import FunctionModel, train_functions
from maxent.choose.sets import ChoiceSets
from maxent.estimators.base import ModelEstimator, warn_unless_converged
from maxent.features.functions import Candidates, FeatureFunctions
from maxent.features.labels import as_labels
from maxent.settings import Settings

_SETTINGS = ("prior_variance", "l1", "pairs", "solver", "tol", "max_iter", "n_jobs")


def _listed(X: Any) -> list[Any]:
    """The inputs one by one. A table's are its rows, as dicts."""
    if hasattr(X, "columns"):
        import narwhals

        return list(narwhals.from_native(X, eager_only=True).iter_rows(named=True))
    if isinstance(X, str | bytes | Mapping):
        raise ValueError(f"Expected a list of inputs, but got one {type(X).__name__}. Put it in a list.")
    return list(X)


class FeatureFunctionClassifier(ClassifierMixin, ModelEstimator[FunctionModel]):  # type: ignore[misc]
    """p(y | x) ∝ exp(Σ_j w_j f_j(x, y)), at the verified minimum of

        Σ_i weight_i · -log p(y_i | x_i) + |w|² / (2 prior_variance) + l1 |w|₁

    Each x is any Python object, and each y any hashable one. There is no intercept but those you write.

    Parameters
    ----------
    features : a list or a dict of functions f(x, y) that return numbers, or one function that returns a dict
        or a list of names. Each is called once for each x and candidate.
    candidates : a function that gives the labels that an x can have. By default, all those seen in training.
    prior_variance : a number, or inf for no prior.
    pairs : "observed" keeps only the named features that some x has with its own label.
    solver : "auto", "newton", "lbfgs", "bfgs", "cd", or for non-negative features "iis" or "gis".
    l1, tol, max_iter, n_jobs : as for `MaxEntClassifier`.

    Attributes
    ----------
    classes_, coef_ (a weight for each feature), n_iter_, report_
    """

    def __init__(
        self,
        features: Any,
        *,
        candidates: Callable[[Any], Iterable[Any]] | None = None,
        prior_variance: float = 1.0,
        l1: float = 0.0,
        pairs: str = "all",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.candidates = candidates
        self.prior_variance = prior_variance
        self.l1 = l1
        self.pairs = pairs
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[Any], y: Any, sample_weight: Any = None) -> Self:
        functions = FeatureFunctions(self.features, self.candidates)
        settings = Settings(**{name: getattr(self, name) for name in _SETTINGS})
        self.model_ = train_functions(functions, _listed(X), as_labels(y), sample_weight, settings)
        warn_unless_converged(self.model_.report)
        return self

    @classmethod
    def wrapping(cls, model: FunctionModel, features: Any, candidates: Any) -> Self:
        """The fitted estimator for a model that was loaded, and its functions."""
        if features is None:
            raise ValueError("A model file holds no functions. Pass them again: load(path, features=...).")
        model.check(FeatureFunctions(features, candidates))
        options = {name: getattr(model.settings, name) for name in _SETTINGS}
        estimator = cls(features, candidates=candidates, **options)
        estimator.model_ = model
        return estimator

    @property
    def coef_(self) -> Floats:
        return self._model.weights

    def get_feature_names_out(self, input_features: None = None) -> Array:
        """The name of each weight in `coef_`."""
        return np.array(self._model.encoder.names(), object)

    def _scores(self, X: Iterable[Any]) -> tuple[Candidates, ChoiceSets, Floats]:
        self._model.check(functions := FeatureFunctions(self.features, self.candidates))
        pairs, scores = self._model.scores(functions, _listed(X))
        return pairs, ChoiceSets(pairs.ends), scores

    def predict(self, X: Iterable[Any]) -> Array:
        """The likeliest candidate of each x, whether or not training saw it."""
        pairs, sets, scores = self._scores(X)
        return as_labels([pairs.ys[pair] for pair in sets.best(scores)])

    def predict_candidates(self, X: Iterable[Any]) -> list[dict[Any, float]]:
        """For each x, the probability of each of its candidates."""
        pairs, sets, scores = self._scores(X)
        p = iter(sets.probabilities(scores).tolist())
        return [dict(zip(options, p, strict=False)) for options in pairs.options]

    def predict_log_proba(self, X: Iterable[Any]) -> Floats:
        """Rows × `classes_`, with -inf for a label that is not among an x's candidates."""
        pairs, sets, scores = self._scores(X)
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        columns = np.array([places.get(label, -1) for label in pairs.ys], np.intp)
        for pair in np.flatnonzero(columns < 0)[:1]:
            raise pairs.error(int(pair), "which is not in classes_, use predict_candidates.")
        table = np.full((len(sets), len(places)), -np.inf)
        table[np.repeat(np.arange(len(sets)), np.diff(sets.ends)), columns] = sets.log_probabilities(scores)
        return table

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """Rows × `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def score(self, X: Iterable[Any], y: Any, sample_weight: Any = None) -> float:
        """The share of right answers. Labels may be any objects."""
        pairs = zip(self.predict(X).tolist(), as_labels(y).tolist(), strict=True)
        return float(np.average([answer == label for answer, label in pairs], weights=sample_weight))
