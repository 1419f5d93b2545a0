"""Fitting an encoder on rows in memory, cut into blocks where a test asks."""

from itertools import pairwise

import numpy as np
import scipy.sparse

from maxent.batch import Batch
from maxent.features import count_rows, fit_encoder
from maxent.features.forms import settled
from maxent.runtime.blocks import LocalBlocks


def fitted(rows, weights=None, *, labels=None, cuts=(), **options):
    n_rows = count_rows(settled(rows))

    def blocks(whole):
        if not cuts:
            return LocalBlocks([whole])
        parts = [slice(*ends) for ends in pairwise([0, *cuts, n_rows])]
        if isinstance(whole, dict):
            return LocalBlocks([{name: cells[part] for name, cells in whole.items()} for part in parts])
        return LocalBlocks([whole[part] for part in parts])

    weights = np.ones(n_rows) if weights is None else np.asarray(weights, float)
    labels = np.zeros(n_rows, int) if labels is None else labels
    batches = map(Batch, map(settled, blocks(rows).items), blocks(labels).items, blocks(weights).items)
    encoder, matrices = fit_encoder(LocalBlocks(list(batches)), **options)
    if not cuts:
        return encoder, matrices.items[0]
    return encoder, scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in matrices.items], "csr")


def rows_as_dicts(encoder, matrix):
    names = encoder.names()
    dense = scipy.sparse.csr_array(matrix).toarray()
    return [{names[column]: row[column] for column in np.flatnonzero(row)} for row in dense]
