"""The ends that nodes like this one have, by a ridge regression on everything that is known of a node.

It weighs all the rules with constants at once. Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019,
here in its dual form, since a step has far fewer nodes than they have traits.
"""

import numpy as np
from scipy import linalg

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, Network, find, matrix_of, rows_of

MOST_ROWS = 2_500
"""The time grows with the cube of the rows."""
LEAST_COVERED = 0.5
"""A sample of rows is of no use if most links end at nodes that it never saw."""
PENALTY = 0.7
RARITY = 0.15
"""A trait's weight falls with this power of the number of its holders."""
LEAST_LINKS_EACH = 1.2
"""With fewer, a node's other ends only say that it has no room for this one, which hides what else is known."""
COMMON = 0.04
"""Traits of this share of the rows are multiplied as a dense matrix."""
MOST_SCORED = 50_000
"""In a graph with more nodes, only the sampled rows are scored as starts."""


class Ridge:
    """Of one step. It is fitted in closed form when it is needed, and never saved."""

    def __init__(self, network: Network, step: int, most_rows: int) -> None:
        sources, groups = network.sources(step), network.groups_of(step)
        chosen = np.sort(sample(len(sources), most_rows))
        fans = network.fans[groups][chosen]
        if network.degree(step ^ 1, np.unique(fans.indices)).sum() < LEAST_COVERED * network.counts[step >> 1]:
            chosen, fans = chosen[:0], fans[:0]
        self.rows, self.ends = sources[chosen], np.unique(fans.indices).astype(np.int64)
        self.starts = np.arange(network.size) if network.size <= MOST_SCORED and len(chosen) else self.rows
        weights = np.maximum(np.diff(network.trait_holders.indptr), 1).astype(np.float32) ** -RARITY
        if network.counts[step >> 1] < LEAST_LINKS_EACH * len(sources):
            weights[network.trait_steps == step] = 0
        weights[len(network.groups) + step] = 0
        self._scales = (network.traits @ weights**2 + 1) ** -0.5
        used = np.unique(network.traits[self.rows].indices)
        self._traits = network.traits[:, used]
        self._traits.data = self._scales[rows_of(self._traits)] * weights[used][self._traits.indices]
        self._holders = self._traits[self.rows].T.tocsr()
        inverse = self._inverse_kernel()
        at = rows_of(fans)
        shape = (len(self.ends), len(self.rows))
        targets = matrix_of(find(fans.indices, self.ends), at, shape, self._scales[self.rows][at])
        self._duals = targets @ inverse
        """shape: (ends, rows)"""
        # Each end is predicted without its own trait, and each row as if it had been left out.
        own = weights[network.group(step ^ 1, self.ends)] ** 2 * targets.multiply(self._duals).sum(axis=1)
        self._duals /= np.maximum(1 - own, 1e-3)[:, None]
        self._scales[self.rows] *= PENALTY * inverse.diagonal()

    def _inverse_kernel(self) -> Floats:
        if not len(self.rows):
            return np.zeros((0, 0), np.float32)
        is_common = np.diff(self._holders.indptr) > COMMON * len(self.rows)
        common, rare = self._holders[is_common].toarray(), self._holders[~is_common]
        kernel = common.T @ common + (rare.T @ rare).toarray()
        kernel[np.diag_indices_from(kernel)] += PENALTY
        lower = linalg.lapack.spotri(linalg.cholesky(kernel.T, lower=True, overwrite_a=True), lower=True)[0]
        inverse = lower + lower.T
        inverse[np.diag_indices_from(inverse)] /= 2
        return np.ascontiguousarray(inverse)

    def ends_of(self, nodes: Positions) -> Floats:
        """shape: (nodes, ends)"""
        return np.asarray((self._traits[nodes] @ self._holders).toarray() @ self._duals.T / self._scales[nodes, None])

    def starts_of(self, nodes: Positions) -> Floats:
        """shape: (nodes, starts)"""
        places, scores = find(nodes, self.ends), np.zeros((len(nodes), len(self.starts)), np.float32)
        traits: Matrix = self._traits if len(self.starts) == len(self._scales) else self._traits[self.starts]
        weights = self._holders @ self._duals[places[places >= 0]].T
        scores[places >= 0] = (traits @ weights).T / self._scales[self.starts]
        return scores
