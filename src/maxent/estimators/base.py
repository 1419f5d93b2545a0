"""What the estimators share: scikit-learn's conventions around a trained model."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning, DataConversionWarning, NotFittedError

from maxent.arrays import Array, Floats, Matrix
from maxent.choose.functions import FunctionModel
from maxent.classify import partitions as partitioned
from maxent.classify.accuracy import hits, share_right
from maxent.classify.classifier import Classifier
from maxent.classify.counts import feature_counts
from maxent.classify.evaluation import Evaluation, evaluate
from maxent.classify.explanation import explain, strongest_features
from maxent.classify.fitting import Watcher
from maxent.classify.training import labelled, train
from maxent.core.report import Report
from maxent.data import model_file
from maxent.errors import FitWarning
from maxent.features.label_sets import as_targets
from maxent.features.labels import refuse_fractions
from maxent.inspection.convergence import plot_convergence
from maxent.inspection.explanation import Explanation, Weight
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.dask import is_dask
from maxent.runtime.threads import threads
from maxent.settings import Settings

if TYPE_CHECKING:
    from maxent.tag.tagger import Tagger


class NotConvergedWarning(FitWarning, ConvergenceWarning):  # type: ignore[misc]
    """A `FitWarning` that scikit-learn's filters catch too."""


def warn_unless_converged(report: Report) -> None:
    if not report.converged:
        warnings.warn(report.message, NotConvergedWarning, stacklevel=3)


@contextmanager
def progress_line(wanted: bool) -> Iterator[Watcher | None]:
    """A watcher that keeps one line on standard error up to date."""

    def show(text: str) -> None:
        print(f"\r{text:<79}", end="", file=sys.stderr, flush=True)

    try:
        yield show if wanted else None
    finally:
        if wanted:
            print(file=sys.stderr)


def settings_of(estimator: Any) -> Settings:
    """The estimator's parameters that are training options, validated."""
    parameters = vars(estimator)
    return Settings(
        **{field.name: parameters[field.name] for field in fields(Settings) if field.name in parameters}
    )


def checked_labels(estimator: Any, y: Any) -> Array:
    """Labels by scikit-learn's rules: a column is flattened with a warning, and fractions are refused."""
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    if len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
        y = np.asarray(y)[:, 0]
    labels = as_targets(y)
    refuse_fractions(labels)
    return labels


def read_only(weights: Matrix) -> Matrix:
    """The model keeps its weights in more than one form, so a change to one could not be honoured."""
    if not isinstance(weights, np.ndarray):
        weights = weights.tocsr()
        weights.data = read_only(weights.data)
        return weights
    view = weights.view()
    view.flags.writeable = False
    return view


Model = TypeVar("Model", bound="Classifier | FunctionModel | Tagger")
LinearModel = TypeVar("LinearModel", bound="Classifier | Tagger")


class ModelEstimator(BaseEstimator, Generic[Model]):  # type: ignore[misc]
    """An estimator whose fitted state is one model."""

    model_: Model

    @property
    def _model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    @property
    def classes_(self) -> Array:
        """The labels seen in training."""
        return self._model.classes

    @property
    def report_(self) -> Report:
        return self._model.report

    @property
    def n_iter_(self) -> int:
        return self._model.report.n_iter

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file. It holds no functions, so `maxent.load` asks for any of yours again."""
        model_file.save(self._model, path)


class LinearEstimator(ModelEstimator[LinearModel]):
    """An estimator whose model has a weight for each input and class, and keeps its settings."""

    progress: bool
    n_jobs: int | None

    def _adopt(self, model: LinearModel) -> None:
        self.model_ = model

    @classmethod
    def wrapping(cls, model: LinearModel) -> Self:
        """The fitted estimator for a model that was loaded."""
        accepted = cls._get_param_names()
        estimator = cls(**{name: value for name, value in vars(model.settings).items() if name in accepted})
        estimator._adopt(model)
        return estimator

    @property
    def prior_variance_(self) -> float:
        """The variance of the final fit, whether given or chosen."""
        return self._model.prior_variance

    @property
    def l1_(self) -> float:
        """The L1 term of the final fit, whether given or chosen."""
        return float(self.report_.choices.get("l1", self._model.settings.l1))

    def plot_convergence(self, path: str | os.PathLike[str] | None = None) -> Any:
        """The fit's history as a Matplotlib figure, saved to any `path`."""
        return plot_convergence(self.report_, path)


class BaseClassifier(ClassifierMixin, LinearEstimator[Classifier]):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train. A weight of 2 equals a repeated row, and a weight of 0 a missing one."""
        settings = settings_of(self)
        labels = y if is_dask(X) and is_dask(y) else checked_labels(self, y)
        reading: dict[str, Any] = {name: vars(self).get(name) for name in ("roles", "tokenizer")}
        with progress_line(self.progress) as watch:
            if is_dask(X):
                model = partitioned.train(X, labels, sample_weight, settings, watch=watch, **reading)
            else:
                model = train(
                    LocalBlocks([labelled(X, labels, sample_weight)]), settings, watch=watch, **reading
                )
        self._adopt(model)
        warn_unless_converged(model.report)
        return self

    def _adopt(self, model: Classifier) -> None:
        self.model_ = model
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("n_features_in_", None)
        if columns := model.encoder.describe():
            self.feature_names_in_ = np.array([column.name for column in columns], object)
        if columns or model.encoder.kind == "array":
            self.n_features_in_ = len(columns) or model.encoder.n_inputs

    @classmethod
    def wrapping(cls, model: Classifier) -> Self:
        return super().wrapping(model).set_params(roles=dict(model.encoder.stated) or None)  # type: ignore[no-any-return]

    @property
    def coef_(self) -> Matrix:
        """Classes × inputs, in the user's units, read-only. With observed pairs it is a sparse array."""
        columns, coef = self._model.encoder.describe(), self._model.linear.coef.T
        if sys._getframe(1).f_globals.get("__name__", "").startswith("sklearn.feature_selection") and any(
            column.inputs != 1 for column in columns
        ):
            # A selector takes `coef_` to have one column for each of X's. Without it, it asks for the next.
            raise AttributeError("coef_ has a column for each input. Use feature_importances_.")
        return read_only(coef)

    @property
    def feature_importances_(self) -> Floats:
        """For each column of X, the greatest Σ over the classes of |weight| among its inputs."""
        sizes, columns = abs(self._model.linear.coef).sum(axis=1), self._model.encoder.describe()
        if not columns:
            return np.asarray(sizes)
        parts = np.split(sizes, np.cumsum([column.inputs for column in columns])[:-1])
        return np.array([part.max(initial=0.0) for part in parts])

    @property
    def roles_(self) -> dict[str, str]:
        """What each column of a table was taken to be. Other rows have no columns."""
        return {column.name: column.role for column in self._model.encoder.describe()}

    @property
    def intercept_(self) -> Floats:
        return np.asarray(read_only(self._model.linear.intercept))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The name of each column of `coef_`. An array's columns can be given `input_features` as names."""
        encoder = self._model.encoder
        if input_features is None:
            return np.array(encoder.names(), object)
        if encoder.kind == "array" and len(input_features) == encoder.n_inputs:
            return np.array(input_features, object)
        if list(input_features) != list(getattr(self, "feature_names_in_", ())):
            raise ValueError("input_features must name the columns that the model was trained on.")
        return self.get_feature_names_out()

    def _using(self, X: Any) -> AbstractContextManager[None]:
        """The thread limit for work on X, once its width has been checked in scikit-learn's words."""
        encoder = self._model.encoder
        shape: tuple[int, ...] = getattr(X, "shape", ()) if encoder.kind == "array" else ()
        if len(shape) == 2 and shape[1] != encoder.n_inputs:
            name = type(self).__name__
            raise ValueError(
                f"X has {shape[1]} features, but {name} is expecting {encoder.n_inputs} features as input."
            )
        return nullcontext() if self.n_jobs is None else threads(self.n_jobs)

    def _answer(self, method: str, X: Any) -> Any:
        """One of the model's methods on X. For a Dask collection, the answer is a lazy Dask array."""
        if is_dask(X):
            return partitioned.answers(self._model, method, X)
        with self._using(X):
            return getattr(self._model, method)(X)

    def predict(self, X: Any) -> Any:
        """A label for each row. A multi-label model gives lists, or an indicator matrix if y was one."""
        return self._answer("predict", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that get exactly the right label, or labels."""
        model = self._model
        if is_dask(X):
            return partitioned.accuracy(model, X, y, sample_weight)
        with self._using(X):
            return share_right([hits(labelled(X, checked_labels(self, y), sample_weight), model)])

    def decision_function(self, X: Any) -> Any:
        """Rows × classes of scores. As in scikit-learn, two classes give just the second's log-odds."""
        if len(self.classes_) > 2 or self._model.decision:
            return self._answer("scores", X)
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0]

    def predict_proba(self, X: Any) -> Any:
        """Rows × classes, in the order of `classes_`."""
        return self._answer("probabilities", X)

    def predict_log_proba(self, X: Any) -> Any:
        """Finite even where a probability is too small for a float."""
        return self._answer("log_probabilities", X)

    def feature_counts(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, Array]:
        """A table of each feature's observed and expected count in these rows, as a dict of columns."""
        return feature_counts(self._model, LocalBlocks([labelled(X, y, sample_weight)]))

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, precision: float = 0.95, disagreements: int = 10
    ) -> Evaluation:
        """Scores, the threshold that reaches `precision`, and the rows where the model most disagrees."""
        with threads(self.n_jobs):
            return evaluate(
                self._model, [labelled(X, y, sample_weight)], precision=precision, disagreements=disagreements
            )

    def explain(self, x: Any, label: Any = None) -> Explanation:
        """Each feature's share of one input's log-odds: its top label, or `label`, against the next."""
        return explain(self._model, x, label)

    def strongest_features(self, top: int = 10) -> dict[Any, list[Weight]]:
        """For each label, the `top` features with the largest weights in its favour."""
        return strongest_features(self._model, top)
