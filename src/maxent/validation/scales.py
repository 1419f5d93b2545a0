"""Whether rows vary in a direction so slight that only a very weak prior lets a model use it."""

import numpy as np

from maxent.arrays import Array, Floats, Matrix
from maxent.batch import Batch
from maxent.designs.survey import dense_columns
from maxent.runtime.blocks import even_slices

_SLIGHT = 0.01
_SAMPLE, _MOST_NUMBERS, _MOST_PAIRED = 1000, 200, 2000


def has_slight_direction(batch: Batch, standardized: Array | None, has_text: bool) -> bool:
    """The rows are in random order. The `standardized` inputs have a prior in units of their spread."""
    if len(batch) < 2:
        return False
    if not has_text and _has_small_input(batch, standardized):
        return True
    if standardized is not None and len(standardized):
        return _has_slight_spread(batch.rows, standardized[:_MOST_PAIRED])
    return not has_text and _has_slight_spread(batch.rows, _measures(batch.rows)[:_MOST_PAIRED])


def _measures(rows: Matrix) -> Array:
    """The inputs that can be nearly dependent: those that hold more than 0 and 1, in more than a few rows."""
    if isinstance(rows, np.ndarray):
        return np.arange(rows.shape[1])
    held = np.bincount(rows.indices[rows.data != 1], minlength=rows.shape[1])
    return np.flatnonzero(held >= 0.1 * rows.shape[0])


def _has_small_input(batch: Batch, standardized: Array | None) -> bool:
    if standardized is not None and len(standardized) == batch.rows.shape[1]:
        return False
    largest = abs(batch.rows).max(axis=0)
    largest = largest if isinstance(largest, np.ndarray) else largest.toarray().ravel()
    if standardized is not None:
        largest[standardized] = 1.0
    return bool(((largest > 0) & (largest < _SLIGHT * largest.max())).any())


def _has_slight_spread(rows: Matrix, inputs: Array) -> bool:
    """As an input has that a few outliers dwarf, or the difference of two that almost agree."""
    parts = even_slices(len(inputs), len(inputs) // _MOST_NUMBERS)
    spreads = np.concatenate([dense_columns(rows, inputs[part]).std(axis=0) for part in parts])
    sample = dense_columns(rows[:_SAMPLE], inputs)[:, spreads > 0] / spreads[spreads > 0]
    if not sample.size:
        return False
    sample -= sample.mean(axis=0)
    middles = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    if sample.shape[1] > _MOST_NUMBERS:
        sample = sample[:, _most_alike(sample[:_MOST_NUMBERS])]
    directions = np.linalg.svd(sample, compute_uv=False) / np.sqrt(len(sample))
    sizes = np.concatenate([middles, directions])
    return bool(((sizes > 1e-12) & (sizes < _SLIGHT)).any())


def _most_alike(sample: Floats) -> Array:
    """The columns that come nearest to a multiple of another."""
    units = sample / np.maximum(np.linalg.norm(sample, axis=0), 1e-300)
    cosines = np.abs(units.T @ units)
    np.fill_diagonal(cosines, 0.0)
    return np.argsort(-cosines.max(axis=0), kind="stable")[:_MOST_NUMBERS]
