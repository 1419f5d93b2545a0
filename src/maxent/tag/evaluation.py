"""How well a tagger does on tagged sentences."""

import numpy as np

from maxent.arrays import Array, Floats
from maxent.tag.schemes import SpanTags


def _span_counts(reader: SpanTags, true: Array, found: Array, ends: Array, weights: Array) -> list[Array]:
    """For each type, the weight of the spans that are there, that were found, and both."""
    held, given = reader.read(true, ends), reader.read(found, ends)
    keys = np.full(len(true), -1)
    keys[held.starts] = held.stops * len(reader.names) + held.types
    right = keys[given.starts] == given.stops * len(reader.names) + given.types
    each = np.repeat(weights, np.diff(ends))
    parts = (held, each[held.starts]), (given, each[given.starts]), (given, each[given.starts] * right)
    return [np.bincount(spans.types, mass, len(reader.names)) for spans, mass in parts]


def span_f1(classes: Array, true: Array, found: Array, ends: Array, weights: Floats) -> float:
    """Over the spans of every type. Tags are positions in `classes`, and each sentence has a weight."""
    held, given, hits = _span_counts(SpanTags(classes.tolist()), true, found, ends, weights)
    return float(2 * hits.sum() / ((held + given).sum() or 1))
