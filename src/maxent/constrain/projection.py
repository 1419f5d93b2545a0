"""The distribution nearest to the base, in KL divergence, among those that meet the constraints.

A target on the boundary of what is possible forces some rows to zero, and its multiplier is infinite. Those
rows are found and left out, so that the rest is an ordinary problem with a finite optimum.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent.arrays import Array, Floats
from maxent.constrain.basis import ROUNDING, Basis
from maxent.constrain.boundary import at_ends, beneath, inward
from maxent.constrain.conflicts import conflict_among, find_conflict, joined, out_of_range
from maxent.constrain.descent import Descent, Tilt, descend
from maxent.constrain.face import EPSILON, SLACK, Face
from maxent.constrain.named_solver import refit
from maxent.constrain.report import ConstraintReport, Target
from maxent.constrain.system import System, numeral
from maxent.errors import FitWarning, InfeasibleError
from maxent.options import spelled
from maxent.runtime.threads import serial_blas, threads
from maxent.settings import Settings


class Projection(NamedTuple):
    probabilities: Floats
    weights: Floats
    """The multipliers, in the user's units."""
    report: ConstraintReport


def project(system: System, settings: Settings) -> Projection:
    """Meet every combination of the constraints to `settings.tol` of its spread, or say why that fails."""
    sizes = [len(margin.shares) for margin in system.margins]
    if sizes and not system.means and 2 * math.prod(sizes) <= len(system.base) and system.base.max() < 1e290:
        return _by_cells(system, sizes, settings)
    with threads(settings.n_jobs), serial_blas:
        whole = Face.of(system)
        for feature in whole.outside()[:1]:
            raise out_of_range(whole, feature)
        # Only Newton's method gets near enough to a boundary to tell it, so it goes first for any solver.
        leads = settings.solver in ("auto", "newton")
        if not (outcome := _attempt(whole, settings.tol, settings.max_iter if leads else None)):
            raise find_conflict(whole) or _conflict_by_fits(whole, settings.tol)
        basis, fit = outcome
        if not fit.report.converged:
            raise find_conflict(whole) or _failure(basis.face, fit)
        if not (leads or (fit := refit(basis, fit, settings)).report.converged):
            raise _failure(basis.face, fit)
        _warn_of_rounding(basis, fit)
        return _projection(basis, fit)


def _by_cells(system: System, sizes: list[int], settings: Settings) -> Projection:
    """With only margins, the rows that share all their categories are as one, and divide its weight."""
    places = np.ravel_multi_index([margin.codes for margin in system.margins], sizes)
    sums = np.asarray(np.bincount(places, system.base), np.float64)
    held = np.flatnonzero(np.bincount(places))
    codes = np.unravel_index(held, sizes)
    margins = [margin._replace(codes=own) for margin, own in zip(system.margins, codes, strict=True)]
    tol = settings.tol * math.sqrt(len(held) / len(places))  # a spread over the rows may be so much less
    p, shares = np.zeros(len(sums)), system.base / np.where(sums > 0, sums, 1.0).take(places)
    p[held], weights, report = project(
        replace(system, margins=margins, base=sums[held]), replace(settings, tol=tol)
    )
    shares *= p.take(places)
    n_excluded = report.n_excluded and int(np.count_nonzero(system.base) - np.count_nonzero(shares))
    return Projection(shares, weights, replace(report, n_excluded=n_excluded))


def _attempt(whole: Face, tol: float, max_iter: int | None) -> tuple[Basis, Descent] | None:
    """None if the targets are impossible, by more than their rounding."""
    if not (face := at_ends(whole)):
        return None
    basis, fit = _fit(face, tol, max_iter, np.zeros(len(face.signs), bool))
    normals: list[Floats] = []  # each is a direction in which a fit found the targets just out of reach
    while len(face.numbers) and len(normals) < 8 and (near := _near_miss(basis.face, fit)):
        normals.append(near.weights)
        shifts = inward(face, np.array(normals), ROUNDING * len(normals) * basis.face.sizes(near.p))
        if not (nudged := at_ends(face.shifted(shifts))):
            break
        basis, fit = _fit(nudged, tol, max_iter, basis.independent)
    return None if fit.report.status == "unbounded" else (basis, fit)


def _near_miss(face: Face, fit: Descent) -> Tilt | None:
    """Where a fit ended, if it failed by so little that the targets' rounding may be the cause."""
    if fit.report.status not in ("unbounded", "stalled") or fit.last is None:
        return None
    outward = fit.last.weights
    distance = outward @ face.observed - face.piece.scores(outward).max()
    return fit.last if abs(distance) < 16 * ROUNDING * face.sizes(fit.last.p) @ np.abs(outward) else None


def _fit(face: Face, tol: float, max_iter: int | None, strict: Array) -> tuple[Basis, Descent]:
    """The fit on the smallest face that holds the targets.

    The `strict` features were independent on a larger face, so on this one they may miss only by rounding.
    """
    basis = Basis.of(face)
    fit = descend(basis, tol, max_iter)
    if fit.report.converged and not _implied_hold(basis, fit, tol, strict):
        return basis, fit._replace(report=replace(fit.report, status="unbounded"))
    if len(face.system.constraints) == 1:
        return basis, fit
    for heavy in _heavy_rows(face, fit):
        if smaller := beneath(basis, heavy, fit.weights):
            inner = _fit(smaller, tol, max_iter, strict | basis.independent)
            if inner[1].report.converged:
                return inner
    return basis, fit


def _heavy_rows(face: Face, fit: Descent) -> Iterator[Array]:
    """Sets of rows that may lie on a smaller face with the targets."""
    if fit.report.converged:
        heavy = fit.p >= 1e-5 * fit.p.max()
        for cells in () if heavy.all() else face.cells:  # however small its share, a cell keeps some rows
            heavy |= fit.p >= 1e-3 * face.shares[cells]
        if not heavy.all():
            yield heavy
            if heavy.sum() <= len(face.numbers):  # too few to span the face
                yield heavy | (fit.p >= 1e-10 * fit.p.max())
        return
    # Rounding can put a target just beyond the boundary. The fit then fails, with some weight still off it.
    guesses = [fit.p] if fit.miss < 0.1 else []
    if near := _near_miss(face, fit):
        guesses.append(near.p)
    for p in guesses:
        for count in np.unique([np.sum(p >= light * p.max()) for light in np.logspace(-11, -1, 6)])[::-1]:
            if count < len(p):
                yield p >= np.partition(p, -count)[-count]


def _implied_hold(basis: Basis, fit: Descent, tol: float, strict: Array) -> bool:
    """Whether the targets of the features that follow from others agree with theirs."""
    face, implied = basis.face, ~basis.independent
    if not implied.any():
        return True
    sizes, n = face.sizes(fit.p), len(face.numbers)
    lengths = sizes - face.target_sizes
    spread = np.append((np.minimum(face.spread, lengths) * ~strict)[:n], face.spread[n:])
    rounding = SLACK * np.append(sizes[:n], np.full(len(face.shares), 100))  # a share is a sum of many others
    allowed = tol * spread + 2 * fit.miss * lengths + rounding
    if found := basis.implied:
        noise = ROUNDING * np.linalg.norm(found.mix * sizes[:, None], axis=0)
        allowed[found.leads[found.rank :]] += 16 * noise[found.rank :]
    return bool((np.abs(fit.misses) <= allowed)[implied].all())


def _warn_of_rounding(basis: Basis, fit: Descent) -> None:
    """Warn if the features cancel each other so nearly that float64 cannot hold the answer."""
    names, found = basis.face.system.names, basis.implied
    errors = EPSILON * np.abs(fit.weights) * basis.face.target_sizes
    if found and found.rank < len(found.leads) and (found.lengths < 3e4 * found.noise)[: found.rank].any():
        # A column that is lost in rounding looks redundant, but for the others that are nearly lost too.
        lost = joined([names[feature] for feature in found.leads[found.rank :]])
        problem = f"Whatever {lost} may add to the other constraints is lost in rounding"
    elif (error := float(np.linalg.norm(errors))) > 0.01:
        problem = f"Rounding in {names[errors.argmax()]} may change each weight by {min(error, 1):.0%}"
    else:
        return
    remedy = "Measure each variable from near its mean, as central moments do."
    warnings.warn(f"{problem}. {remedy}", FitWarning, stacklevel=4)


def _projection(basis: Basis, fit: Descent) -> Projection:
    face, system = basis.face, basis.face.system
    achieved = np.append(system.targets[: len(system.means)], face.shares) + fit.misses * face.scales
    targets = zip(*((values * system.units).tolist() for values in (system.targets, achieved)), strict=True)
    found = basis.implied
    report = ConstraintReport(
        **vars(fit.report),
        targets=tuple(Target(name, *pair) for name, pair in zip(system.names, targets, strict=True)),
        boundary=tuple(system.names[feature] for feature in np.flatnonzero(face.signs)),
        n_excluded=int(np.count_nonzero(system.base) - face.n_rows),
        implied=tuple(
            system.names[j] for j in (found.leads[found.rank :] if found else ()) if not face.signs[j]
        ),
    )
    p = fit.p
    if face.n_rows < len(face.kept):
        p = np.zeros(len(face.kept))
        p[face.kept] = fit.p
    return Projection(
        p, np.where(face.signs, np.copysign(np.inf, face.signs), fit.weights / face.scales), report
    )


def _conflict_by_fits(whole: Face, tol: float) -> InfeasibleError:
    """For targets that are impossible by too little for a linear program to see, or in too many cells."""
    system = whole.system
    blamed = list(range(len(system.constraints)))
    for owner in blamed[::-1]:
        others = [other for other in blamed if other != owner]
        if len(others) > 1 and not _attempt(Face.of(system.only(others)), tol, None):
            blamed = others
    return conflict_among(whole, blamed, np.zeros(len(system.targets)))


def _failure(face: Face, fit: Descent) -> ValueError:
    """For a fit that ended before it met the constraints."""
    report, misses = fit.report, np.abs(fit.misses) / np.where(face.spread > 0, face.spread, np.inf)
    remedy = f"Raise {spelled('max_iter' if report.status == 'max_iter' else 'tol')}"
    remedy += "." if report.solver == "newton" else f", or use {spelled('solver', 'auto')}."
    worst = face.system.stated(int(misses.argmax()))
    return ValueError(
        f"After {report.n_iter:,} iterations of {report.solver}, {worst} is still missed by "
        f"{numeral(misses.max(), 2)} of its feature's spread, and some combination of the constraints by "
        f"{numeral(fit.miss, 2)}. {remedy}"
    )
