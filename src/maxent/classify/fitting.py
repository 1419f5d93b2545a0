"""Fit a classifier's weights to encoded batches: one multinomial model, or one two-class model a label."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import scipy.sparse

from maxent.batch import Batch
from maxent.classify.regression import Regression, Schema
from maxent.core.report import Report, Step, combine
from maxent.designs.linear import Linear, Link
from maxent.options import spelled
from maxent.runtime.blocks import Blocks
from maxent.runtime.memory import require_memory
from maxent.runtime.threads import parallel_map, serial_blas
from maxent.settings import Settings
from maxent.solvers import solve

Watcher = Callable[[str], None]
"""Receives a line that says how the work is going."""


def link_of(settings: Settings) -> Link:
    return "ovr" if settings.multiclass == "ovr" else "softmax"


def fit_linear(
    batches: Blocks[Batch], schema: Schema, settings: Settings, link: Link, watch: Watcher | None = None
) -> tuple[Linear, Report]:
    """The verified fit at `settings.prior_variance`, which is a number.

    For the link "independent", each block's labels are a dense rows × classes matrix of booleans.
    """

    def show(step: Step) -> None:
        assert watch is not None
        watch(step.progress())

    def fit(part: int) -> tuple[Linear, Report | None]:
        regression = regression_for(part, batches, schema, settings, link)
        if watch and link != "softmax":
            watch(f"label {part + 1} of {schema.n_classes}")
        if not regression.solvable:
            return contribution(regression.linear(None), link), None
        point, report = solve(
            regression.problem(float(settings.prior_variance)),
            settings.solver,
            tol=settings.tol,
            max_iter=settings.max_iter,
            seed=settings.seed,
            watch=show if watch and link == "softmax" else None,
        )
        return contribution(regression.linear(point.weights), link), report

    with serial_blas:
        linears, reports = zip(*parallel_map(fit, parts_of(schema, link)), strict=True)
    if not any(reports):
        raise ValueError("Every row has the same labels, so there is nothing to learn.")
    return joined(linears, link, settings), combine([report for report in reports if report])


def parts_of(schema: Schema, link: Link) -> range:
    """A model's separate problems."""
    return range(1 if link == "softmax" else schema.n_classes)


def regression_for(
    part: int, batches: Blocks[Batch], schema: Schema, settings: Settings, link: Link
) -> Regression:
    if link == "softmax":
        return Regression(batches, schema, settings)
    name = schema.name_class(part)
    two_classes = replace(schema, n_classes=2, name_class=(f"not {name}", name).__getitem__)
    regression = Regression(batches.map(_against_the_rest, part, light=True), two_classes, settings)
    what = f"One model of {regression.n_inputs:,} inputs for each of {schema.n_classes:,} labels"
    if part == 0:
        require_memory(16 * regression.n_inputs * schema.n_classes, what, f"Raise {spelled('min_count')}.")
    return regression


def _against_the_rest(batch: Batch, label: int) -> Batch:
    members = batch.targets == label if batch.targets.ndim == 1 else batch.targets[:, label]
    return replace(batch, targets=members.astype(np.intp))


def contribution(linear: Linear, link: Link) -> Linear:
    """What one problem adds to the model: for a label against the rest, one column of log-odds."""
    if link == "softmax":
        return linear
    return Linear((linear.coef @ np.array([-1.0, 1.0]))[:, None], np.diff(linear.intercept), link)


def joined(contributions: Sequence[Linear], link: Link, settings: Settings) -> Linear:
    if link == "softmax":
        return contributions[0]
    coef = np.vstack([linear.coef.T for linear in contributions]).T
    coef = scipy.sparse.csr_array(coef) if settings.pairs == "observed" else np.ascontiguousarray(coef)
    return Linear(coef, np.concatenate([linear.intercept for linear in contributions]), link)
