"""Whether rows vary in a direction so slight that only a very weak prior lets a model use it."""

import numpy as np

from maxent.arrays import Array, Floats
from maxent.batch import Batch
from maxent.designs.survey import dense_columns

_SLIGHT = 0.01
_SAMPLE, _MOST_NUMBERS = 1000, 200


def has_slight_direction(batch: Batch, standardized: Array | None, has_text: bool) -> bool:
    """The rows are in random order. The `standardized` inputs have a prior in units of their spread."""
    if len(batch) < 2:
        return False
    if not has_text and _has_small_input(batch, standardized):
        return True
    if standardized is not None and len(standardized):
        return _has_slight_spread(dense_columns(batch.rows, standardized[:_MOST_NUMBERS]))
    return isinstance(batch.rows, np.ndarray) and _has_slight_spread(batch.rows[:, :_MOST_NUMBERS])


def _has_small_input(batch: Batch, standardized: Array | None) -> bool:
    if standardized is not None and len(standardized) == batch.rows.shape[1]:
        return False
    largest = abs(batch.rows).max(axis=0)
    largest = largest if isinstance(largest, np.ndarray) else largest.toarray().ravel()
    if standardized is not None:
        largest[standardized] = 1.0
    return bool(((largest > 0) & (largest < _SLIGHT * largest.max())).any())


def _has_slight_spread(numbers: Floats) -> bool:
    """As an input has that a few outliers dwarf, or the difference of two that almost agree."""
    spreads = numbers.std(axis=0)
    sample = numbers[:_SAMPLE, spreads > 0] / spreads[spreads > 0]
    if not sample.size:
        return False
    sample -= sample.mean(axis=0)
    middles = np.ptp(np.quantile(sample, [0.25, 0.75], axis=0), axis=0)
    directions = np.linalg.svd(sample, compute_uv=False) / np.sqrt(len(sample))
    sizes = np.concatenate([middles, directions])
    return bool(((sizes > 1e-12) & (sizes < _SLIGHT)).any())
