"""A chain's expected counts, split by the feature total f# of the sentences, where tags do not change it."""

from itertools import pairwise

import numpy as np
import scipy.sparse

from maxent.arrays import Floats
from maxent.designs.chain import ChainDesign
from maxent.designs.lattice import Lattice


class ByTotal:
    """Weight j meets the values `totals[ends[j] : ends[j + 1]]` of f#."""

    def __init__(self, design: ChainDesign) -> None:
        self.design, layout = design, design.layout
        values, levels = np.unique(design.total_ranges[1], return_inverse=True)
        numbers = scipy.sparse.csr_array(layout.as_matrix(np.arange(1.0, layout.size + 1)))
        order = np.argsort(levels, kind="stable")
        self._groups, owners = [], []
        for first, stop in pairwise(levels[order].searchsorted(np.arange(len(values) + 1))):
            tagged = design.tagged.take(order[first:stop])
            inputs = np.unique(tagged.matrix.indices)
            pairs = numbers[inputs].tocoo()
            self._groups.append((tagged, tagged.matrix[:, inputs].T.tocsr(), pairs.coords))
            owners.append(np.r_[pairs.data.astype(np.intp) - 1, layout.size : design.size])
        weights = np.concatenate(owners)
        self._order = np.argsort(weights, kind="stable")
        self.ends = weights[self._order].searchsorted(np.arange(design.size + 1)).astype(np.uint64)
        self.totals = np.repeat(values, list(map(len, owners)))[self._order]

    def masses(self, weights: Floats) -> Floats:
        """The part of each weight's expected count that has each of its `totals`."""
        (pairs, transitions), parts = self.design.split(weights), []
        coef = self.design.layout.as_matrix(pairs)
        for tagged, columns, places in self._groups:
            scores, counts = tagged.matrix @ coef, tagged.per_token(tagged.counts)
            scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
            lattice = Lattice(scores, transitions, tagged.ends)
            parts += [
                (columns @ (lattice.marginals * counts[:, None]))[places],
                lattice.moves(counts).ravel(),
            ]
        return np.concatenate(parts)[self._order]
