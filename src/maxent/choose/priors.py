"""A prior variance, a prior mean and bounds, for all weights at once or for each by position or name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxent.arrays import Floats
from maxent.core.prior import Prior
from maxent.options import spelled
from maxent.wording import listed, quoted


def prior_of(names: list[str], variance: Any, mean: Any, bounds: Any) -> Prior:
    variances = _for_each(names, variance, "prior_variance", np.inf)
    means = _for_each(names, mean, "prior_mean", 0.0)
    low, high = (
        _for_each(names, side, "bounds", end)
        for side, end in zip(_sides(bounds), (-np.inf, np.inf), strict=True)
    )
    checks = [
        (variances >= 1e-100, f"{spelled('prior_variance')} must be a positive number or inf", variances),
        (np.isfinite(means), f"{spelled('prior_mean')} must be a finite number", means),
        (
            (means == 0) | np.isfinite(variances),
            f"{spelled('prior_mean')} has no effect without a {spelled('prior_variance')}",
            means,
        ),
        ((low <= high) & (low < np.inf) & (high > -np.inf), "bounds must be (low, high)", np.c_[low, high]),
    ]
    for passed, rule, values in checks:
        for weight in np.flatnonzero(~passed)[:1]:
            raise ValueError(f"{rule}, but for {quoted(names[weight])} it is {values[weight].tolist()}.")
    bounded = np.isfinite(low).any() or np.isfinite(high).any()
    return Prior(len(names), variances, means, bounds=(low, high) if bounded else None)


def _sides(bounds: Any) -> tuple[Any, Any]:
    """The lower bounds and the upper bounds."""
    try:
        if bounds is None:
            return None, None
        if isinstance(bounds, Mapping):
            return {name: low for name, (low, _) in bounds.items()}, {
                name: pair[1] for name, pair in bounds.items()
            }
        # Two pairs could also be a list of lows and a list of highs, which only a tuple of lists is.
        listing = tuple if isinstance(bounds, tuple) else (tuple, list, np.ndarray)
        low, high = zip(*bounds, strict=True) if all(isinstance(item, listing) for item in bounds) else bounds
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be (low, high), a list of such pairs or a dict of them, not {bounds!r:.60}."
        ) from None
    return low, high


def _for_each(names: list[str], given: Any, option: str, default: float) -> Floats:
    if hasattr(given, "items"):
        given = dict(given.items())
        if unknown := given.keys() - {*names, None}:
            problem = f"{spelled(option)} names {listed(sorted(map(str, unknown)))}"
            raise ValueError(f"{problem}, but the features are {listed(names)}.")
        given = [given.get(name, given.get(None)) for name in names]
    if isinstance(given, list | tuple):
        given = [default if value is None else value for value in given]
    values = np.asarray(default if given is None else given)
    if values.dtype.kind not in "iuf" or values.shape not in ((), (len(names),)):
        raise ValueError(
            f"{option} takes a number, one for each of the {len(names):,} features, or a dict, "
            f"not {given!r:.60}."
        )
    return np.full(len(names), values, np.float64)
