"""Rank columns, words or named features by their mutual information with a label."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from maxent.arrays import Array, Floats, Sparse
from maxent.batch import Batch
from maxent.data.column import numbered
from maxent.data.levels import level_of
from maxent.data.table import Table
from maxent.features import fit_encoder
from maxent.features.columns import magnitudes
from maxent.features.roles import LEFT_OUT, roles_in
from maxent.information import divergence_terms, entropy, mutual_informations
from maxent.runtime.blocks import LocalBlocks, even_slices

_CELLS_AT_ONCE = 1 << 16


class Ranked(NamedTuple):
    name: str
    kind: str
    """"number", "category", "word" or "feature". The last two count as present or absent."""
    information: float
    """In nats, between the sample's own frequencies."""
    chance: float
    """About what an unrelated input with as many values would score: (values - 1)(labels - 1) / 2 rows."""


class Ranking(NamedTuple):
    label_entropy: float
    inputs: list[Ranked]
    left_out: list[str]


def rank(rows: Any, labels: list[str], roles: Mapping[str, str], bins: int) -> Ranking:
    """`rows` are a table or a named matrix. Numbers go into `bins` bins of about equal size."""
    classes, _ = numbered(labels, len(labels))
    totals = np.bincount(classes).astype(np.float64)
    found: list[Ranked] = []
    left_out = []
    if isinstance(rows, Table):
        assigned = roles_in(rows, roles)
        n_texts = sum(role == "text" for role, _ in assigned.values())
        for name, (role, scale) in assigned.items():
            if role in LEFT_OUT:
                left_out.append(name)
            elif role == "text":
                names, _, matrix = _encoded(rows.columns[name].texts(), features="words:binary")
                names = names if n_texts == 1 else [f"{name}:{word}" for word in names]
                found += _by_presence(names, "word", matrix, classes, totals)
            elif role == "category":
                codes, _ = numbered(rows.columns[name].mapped(level_of), len(rows))
                found.append(_by_value(name, role, codes, classes, totals))
            else:
                for place, values in enumerate(magnitudes(rows, name, scale).T):
                    own = f"{name}[{place}]" if role == "vector" else name
                    found.append(_by_value(own, "number", _binned(values, bins), classes, totals))
    else:
        names, measured, matrix = _encoded(rows)
        found += _by_presence(
            np.array(names, object)[~measured], "feature", matrix[:, ~measured], classes, totals
        )
        for name, values in zip(
            np.array(names, object)[measured], matrix[:, measured].T.tocsr(), strict=True
        ):
            found.append(_by_value(name, "number", _binned(values.toarray().ravel(), bins), classes, totals))
    found.sort(key=lambda each: (-round(each.information, 13), each.name))
    return Ranking(entropy(totals, normalize=True), found, left_out)


def _encoded(rows: Any, **recipe: Any) -> tuple[list[str], Array, Sparse]:
    encoder, matrices = fit_encoder(
        LocalBlocks([Batch(rows, np.zeros(len(rows)), np.ones(len(rows)))]), **recipe
    )
    (matrix,) = matrices.gather(scipy.sparse.csr_array)
    return encoder.names(), encoder.numeric, matrix


def _binned(values: Floats, bins: int) -> Array:
    """Few distinct values are each a bin. Otherwise a value's bin follows its rank, and NaN has its own."""
    distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    known = ~np.isnan(distinct)
    if known.sum() <= bins:
        return codes
    places = (bins * (np.cumsum(counts) - counts / 2) / counts[known].sum()).astype(np.intp)
    return np.unique(np.where(known, places, -1), return_inverse=True)[1][codes]


def _chance(n_values: int, totals: Floats) -> float:
    return float((n_values - 1) * (len(totals) - 1) / (2 * totals.sum()))


def _by_value(name: str, kind: str, codes: Array, classes: Array, totals: Floats) -> Ranked:
    """Only the pairs that occur are listed. Each other pair adds its expected share to the divergence."""
    pairs, counts = np.unique(codes.astype(np.int64) * len(totals) + classes, return_counts=True)
    sizes, n = np.bincount(codes), totals.sum()
    expected = sizes[pairs // len(totals)] * totals[pairs % len(totals)]
    information = (divergence_terms(counts * n, expected).sum() + (n * n - expected.sum())) / (n * n)
    return Ranked(name, kind, max(float(information), 0.0), _chance(len(sizes), totals))


def _by_presence(names: Any, kind: str, matrix: Sparse, classes: Array, totals: Floats) -> Iterator[Ranked]:
    members = scipy.sparse.csr_array((np.ones(len(classes)), classes, np.arange(len(classes) + 1)))
    holders, chance = ((matrix != 0).T @ members).tocsr(), _chance(2, totals)
    for part in even_slices(len(names), len(names) * len(totals) // _CELLS_AT_ONCE):
        present = holders[part].toarray()
        values = mutual_informations(np.stack([present, totals - present], axis=1)).tolist()
        yield from (
            Ranked(name, kind, value, chance) for name, value in zip(names[part], values, strict=True)
        )
