"""Dividing more links than fit in memory. Each node is asked about in one region, amid as much of its graph as fits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, matrix_of

OWN_SHARE = 0.35
"""Of a region's links. The others are the paths that speak for a new one."""
ROUNDS = 8
"""In each, every node takes the commonest community of its neighbours (Raghavan, Albert and Kumara 2007)."""
STEPS = 2
"""A path of three links has its last from a node that is so many steps away."""
NODES_AT_ONCE = 100_000


class Region(NamedTuple):
    """All the links that start at these nodes are read."""

    own: Positions
    near: Positions


def regions(starts: Positions, ends: Positions, costs: Floats, is_asked: Mask, most: float) -> Iterator[Region]:
    """`costs` has what each node brings besides the links that start at it, counted in links."""
    size = len(costs)
    costs = costs + np.bincount(starts, minlength=size)
    if costs.sum() <= most:
        yield Region(np.flatnonzero(is_asked), np.flatnonzero(~is_asked))
        return
    graph = matrix_of(starts, ends, (size, size))
    graph += graph.T
    order = np.argsort(_communities(graph), kind="stable")
    order = order[(is_asked & (costs <= most))[order]]
    totals, degrees = np.cumsum(costs[order]), np.maximum(graph.sum(axis=1), 1)
    count = int(np.ceil(totals.max(initial=0) / (OWN_SHARE * most)))
    for own in filter(
        len, np.split(order, np.searchsorted(totals, np.linspace(0, costs[order].sum(), count + 1)[1:-1]))
    ):
        # A walk from its own nodes shows whose links their paths use most.
        walk, visits = np.bincount(own, minlength=size).astype(np.float32), np.zeros(size)
        for _ in range(STEPS):
            visits += (walk := graph @ (walk / degrees))
        visits[own] = 0
        near = np.flatnonzero(visits)
        near = near[np.argsort(-visits[near] / costs[near], kind="stable")]
        yield Region(np.sort(own), np.sort(near[np.cumsum(costs[near]) <= most - costs[own].sum()]))


def _communities(graph: Matrix) -> Positions:
    size, random = graph.shape[0], np.random.default_rng(0)
    community = np.arange(size)
    for _ in range(ROUNDS):
        luck = 1 + random.random(size, np.float32) / 1000  # it settles ties
        # A share of the nodes at a time, or those of a link table's two sides would only swap.
        for nodes in np.array_split(random.permutation(size), size // NODES_AT_ONCE + 4):
            votes = graph[nodes] @ matrix_of(np.arange(size), community, (size, size), luck[community])
            voters = np.flatnonzero(counts := np.diff(votes.indptr))
            is_best = votes.data == np.repeat(np.maximum.reduceat(votes.data, votes.indptr[voters]), counts[voters])
            community[np.repeat(nodes, counts)[is_best]] = votes.indices[is_best]
    return community
