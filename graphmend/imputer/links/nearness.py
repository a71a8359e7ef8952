"""How near two nodes are by random walks, which reach further than the rules do in a sparse graph.

Andersen, Chung and Lang, "Local Graph Partitioning using PageRank Vectors", FOCS 2006.
"""

import numpy as np

from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, matrix_of, rows_of
from graphmend.rule_miner.links.walks import Walker

STEPS, FADING = 6, 0.7
LEAST_FLOW = 3e-4
"""A walk ends where less would go down each link. That bounds the work of a step, however large the hubs are."""


class Nearness:
    def __init__(self, walker: Walker) -> None:
        self._network, size = walker.network, walker.network.size
        self._links = matrix_of(walker.pairs // size, walker.pairs % size, (size, size))
        self._degrees = np.maximum(self._links.sum(axis=1), 1)

    def of(self, step: int, nodes: Positions) -> list[Matrix]:
        """What is near the nodes, where the step leads from there, and what is near the ends that they have.

        shape: (nodes, size)
        """
        network, shape = self._network, (len(nodes), self._network.size)
        near = self._spread(matrix_of(np.arange(len(nodes)), nodes, shape))
        owners, ends = network.follow(step, near.indices)
        theirs = matrix_of(rows_of(near)[owners], ends, shape, near.data[owners])
        owners, ends = network.follow(step, nodes)
        shares = 1 / np.bincount(owners)[owners].astype(np.float32)
        return [near, theirs, self._spread(matrix_of(owners, ends, shape, shares))]

    def _spread(self, mass: Matrix) -> Matrix:
        total = mass * 0
        for step in range(STEPS):
            mass.data /= self._degrees[mass.indices]
            mass.data[mass.data < LEAST_FLOW] = 0
            mass.eliminate_zeros()
            mass = mass @ self._links
            total += FADING**step * mass
        total.data /= self._degrees[total.indices]
        return total
