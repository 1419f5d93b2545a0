"""The conditional logit model, which linguists know as a maximum-entropy grammar."""

import math
import os
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.choose.estimates import Summary, uncertainty
from maxent.choose.fitting import fit_choices
from maxent.choose.priors import prior_of
from maxent.choose.sets import ChoiceSets, one_for_each_row
from maxent.core.prior import Prior
from maxent.core.report import Report
from maxent.data import model_file
from maxent.data.table import Table
from maxent.designs.survey import check_matrix
from maxent.errors import FitWarning
from maxent.features import Encoder, count_rows, fit_encoder, restore_encoder
from maxent.features.encoder import InputNamer
from maxent.features.forms import settled
from maxent.features.roles import MAGNITUDES, roles_in
from maxent.features.table import TableEncoder
from maxent.runtime.blocks import LocalBlocks
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings
from maxent.wording import counted, quoted

_SAVED = ("prior_variance", "prior_mean", "bounds", "penalties", "solver", "tol", "max_iter", "roles")


class ChoiceModel:
    """p(row | its group) ∝ exp(w · F[row] + offset[row]), at the verified minimum of

        Σ_rows counts · -log p + Σ_j (w_j - prior_mean_j)² / (2 prior_variance_j)

    F has a row for each candidate: an array, a sparse matrix, a frame, a dict of columns or a list of dicts.

    Parameters
    ----------
    prior_variance, prior_mean : a number, one for each weight, or a dict by name, in which the key None
        stands for the rest. A variance of inf is no prior.
    bounds : `(low, high)` for every weight, or a list or a dict of such pairs. None is no bound.
    penalties : whether features count against a candidate, as violations do: p ∝ exp(-w · F[row]).
    solver : "auto", "newton", "lbfgs", "bfgs", "cd", or for non-negative features "iis" or "gis".
    tol, max_iter, n_jobs, roles : as for `MaxEntClassifier`.

    Attributes
    ----------
    coef_, standard_errors_, feature_names_, roles_, report_
    """

    kind: ClassVar[str] = "choices"

    def __init__(
        self,
        prior_variance: Any = math.inf,
        prior_mean: Any = 0.0,
        bounds: Any = None,
        *,
        penalties: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> None:
        self.prior_variance, self.prior_mean, self.bounds = prior_variance, prior_mean, bounds
        self.penalties, self.roles = penalties, roles
        self.solver, self.tol, self.max_iter, self.n_jobs = solver, tol, max_iter, n_jobs
        self.source: dict[str, Any] = {}
        """How the training file was read, if there was one."""
        self._fitted: tuple[Encoder, Summary] | None = None

    def fit(self, F: Any, counts: Any, *, groups: Any, offsets: Any = None) -> Self:
        """`counts` are 0/1 or frequencies. The rows that share a value of `groups` compete, in any order.

        `offsets` are added to the scores, and -inf makes a candidate unavailable.
        """
        settings = Settings(solver=self.solver, tol=self.tol, max_iter=self.max_iter, n_jobs=self.n_jobs)
        rows = settled(F)
        if not (n_rows := count_rows(rows)):
            raise ValueError("There are no rows to fit.")
        sets, counts = ChoiceSets.of(groups, n_rows), one_for_each_row(counts, n_rows, "counts")
        if len(sets) == n_rows:
            raise ValueError(
                "Every group has one candidate, so there is no choice to learn from. Check the groups."
            )
        with threads(self.n_jobs), serial_blas:
            encoder, matrices = fit_encoder(
                LocalBlocks([Batch(rows, counts, np.ones(n_rows))]), roles=_roles(rows, self.roles)
            )
            (matrix,), names, name_input = matrices.gather(_itself), encoder.names(), InputNamer(encoder)
            check_matrix(matrix, name_input)
            prior = prior_of(names, self.prior_variance, self.prior_mean, self.bounds)
            reference = _reference_levels(encoder, prior)
            if reference.any():
                matrix = matrix * ~reference
                matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
            # With penalties it is the weights that change sign, so that iterative scaling can be used.
            prior = _mirrored(prior) if self.penalties else prior
            fit = fit_choices(
                matrix, sets, counts, sets.checked_offsets(offsets), prior, settings, name_input
            )
            errors, notes, n_parameters, remarks = uncertainty(fit, reference)
        weights = self._sign * fit.point.weights + 0.0
        summary = Summary(
            names,
            weights,
            errors,
            notes,
            n_parameters,
            float(counts.sum()),
            len(sets),
            remarks + _remarks(encoder),
            fit.report,
        )
        self._fitted = encoder, summary
        if not fit.report.converged:
            warnings.warn(fit.report.message, FitWarning, stacklevel=2)
        return self

    @property
    def _sign(self) -> float:
        return -1.0 if self.penalties else 1.0

    def _parts(self) -> tuple[Encoder, Summary]:
        if self._fitted is None:
            raise ValueError("This ChoiceModel is not fitted yet. Call fit first.")
        return self._fitted

    def summary(self) -> Summary:
        """The weights, standard errors, log-likelihood, AIC and BIC. It prints as a table."""
        return self._parts()[1]

    @property
    def encoder_(self) -> Encoder:
        return self._parts()[0]

    @property
    def roles_(self) -> dict[str, str]:
        """What each column of a table was taken to be."""
        return {column.name: column.role for column in self.encoder_.describe()}

    @property
    def coef_(self) -> Floats:
        return self.summary().weights

    @property
    def standard_errors_(self) -> Floats:
        """NaN for a weight that is at a bound, or that the data do not determine."""
        return self.summary().require_standard_errors()

    @property
    def feature_names_(self) -> list[str]:
        return self.summary().names

    @property
    def report_(self) -> Report:
        return self.summary().report

    def _scores(self, F: Any, groups: Any, offsets: Any) -> tuple[ChoiceSets, Floats]:
        with threads(self.n_jobs):
            matrix = self.encoder_.encode(F)
        check_matrix(matrix, InputNamer(self.encoder_))
        sets, scores = ChoiceSets.of(groups, matrix.shape[0]), matrix @ (self._sign * self.coef_)
        return sets, scores if offsets is None else scores + sets.checked_offsets(offsets)

    def predict_proba(self, F: Any, *, groups: Any, offsets: Any = None) -> Floats:
        """Each row's probability within its group."""
        sets, scores = self._scores(F, groups, offsets)
        return sets.probabilities(scores)

    def predict_log_proba(self, F: Any, *, groups: Any, offsets: Any = None) -> Floats:
        sets, scores = self._scores(F, groups, offsets)
        return sets.log_probabilities(scores)

    def predict(self, F: Any, *, groups: Any, offsets: Any = None) -> Array:
        """True for the likeliest row of each group."""
        sets, scores = self._scores(F, groups, offsets)
        return np.bincount(sets.best(scores), minlength=len(scores)) > 0

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `maxent.load` and `maxent choices --model`."""
        model_file.save(self, path)

    def state(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in _SAVED}
        options |= {name: dict(value.items()) for name, value in options.items() if hasattr(value, "items")}
        parts = {"encoder": self.encoder_.state(), "summary": self.summary().state()}
        return {"options": options, "source": self.source, **parts}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        model, encoder = cls(**state["options"]), restore_encoder(state["encoder"])
        if encoder.n_inputs != len(state["summary"]["weights"]):
            raise ValueError("its weights do not match its features")
        model._fitted = encoder, Summary.restore(state["summary"], encoder.names())
        model.source = dict(state["source"])
        return model


def _itself(matrix: Matrix) -> Matrix:
    return matrix


def _roles(rows: Any, stated: Mapping[str, str] | None) -> Mapping[str, str] | None:
    """A lone column of words names the candidates, where a classifier would take it for free text."""
    if stated or not isinstance(rows, Table) or len(rows.columns) != 1:
        return stated
    return {name: "category" for name, (role, _) in roles_in(rows, {}).items() if role == "text"}


def _remarks(encoder: Encoder) -> list[str]:
    """What became of a table's columns, where that may be a surprise."""
    remarks = []
    for name, role, _, missing in encoder.describe():
        if role == "id":
            remarks.append(f"{quoted(name)} looks like an ID, and was left out.")
        elif role in MAGNITUDES and missing:
            remarks.append(f"{quoted(name)} has {counted(missing, 'missing number')}, filled with its mean.")
    return remarks


def _mirrored(prior: Prior) -> Prior:
    """The prior on -w."""
    bounds = prior.bounds and (-prior.bounds[1], -prior.bounds[0])
    return Prior(prior.size, prior.variance, -prior.mean, bounds=bounds)


def _reference_levels(encoder: Encoder, prior: Prior) -> Array:
    """The first level of each category whose weights could all shift together. It is held at 0."""
    free = np.isinf(prior.variance) & np.isinf(prior.bounds or np.full((2, prior.size), np.inf)).all(axis=0)
    reference, start = np.zeros(prior.size, bool), 0
    for _, role, missing, column, _ in encoder.used if isinstance(encoder, TableEncoder) else ():
        if role == "category" and not missing and free[start : start + column.n_inputs].all():
            reference[start + column.reference] = True
        start += column.n_inputs
    return reference
