"""Finding the paths that often join the two ends of a predicate's links."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, distinct, sample, spread, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import matrix_of
from graphmend.rule_miner.links.walks import MOST_STEPS, NO_STEP, Walker, reversed_paths

NEIGHBOURS = 16
"""Of each end of a link. Its square is the number of pairs that are looked up for the path's middle."""
LEAST_SUPPORT = 2
MOST_PATHS = 96
MOST_WALKS, MOST_WALKS_IN_ALL = 3_000, 30_000
"""From one node, along one path and along all that are kept. They bound the time that a question takes."""


class PathSearch:
    def __init__(self, walker: Walker) -> None:
        self._walker, network = walker, walker.network
        self._network = network
        starts, ends = np.divmod(walker.pairs, network.size)
        # A node's rare steps come first, so that a thousand fans do not crowd out its one spouse.
        crowds = network.group_sizes[network.group(walker.pair_steps, starts)]
        order = np.lexsort((crowds * np.random.default_rng(0).random(len(starts)), starts))
        self._steps, self._ends = walker.pair_steps[order], ends[order]
        self._bounds = np.searchsorted(starts, np.arange(network.size + 1))
        shape = (network.size, network.steps)
        self._degrees = matrix_of(network.group_nodes, network.group_steps, shape, network.group_sizes.astype(float))
        self._meetings = (self._degrees.T @ self._degrees).tocsr()
        """For two steps, the pairs of their links that leave one node."""

    def paths(self, predicate: int, examples: int) -> tuple[Positions, Positions]:
        """The likeliest paths for each of its two steps. shape: (paths, MOST_STEPS)"""
        starts, ends = self._network.facts_of(predicate)
        chosen = sample(len(starts), examples)
        paths, support = self._joining(starts[chosen], ends[chosen])
        is_itself = (paths[:, 0] == 2 * predicate) & (paths[:, 1] == NO_STEP)
        kept = (support >= LEAST_SUPPORT) & ~is_itself
        paths, support = paths[kept], support[kept]
        return self._best(2 * predicate, paths, support), self._best(2 * predicate + 1, reversed_paths(paths), support)

    def _joining(self, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        """Paths, and how many of the pairs each joins. One takes a step or none from each end, and one between."""
        owners, first_steps, lefts = self._around(starts, ends)
        end_owners, last_steps, rights = self._around(ends, starts)
        bounds = np.searchsorted(end_owners, np.arange(len(ends) + 1))
        left, right = spread(bounds[owners], np.diff(bounds)[owners])
        joined, middles = self._walker.between(lefts[left], rights[right])
        left, right = left[joined], right[joined]
        last = np.where(last_steps[right] == NO_STEP, NO_STEP, last_steps[right] ^ 1)
        paths = np.column_stack([first_steps[left], middles, last])
        paths = np.where(paths[:, :1] == NO_STEP, np.roll(paths, -1, axis=1), paths)
        firsts, numbers = distinct((paths + 1) @ (self._network.steps + 1) ** np.arange(MOST_STEPS))
        once = distinct(numbers * len(starts) + owners[left])[0]
        return paths[firsts], np.bincount(numbers[once], minlength=len(firsts))

    def _around(self, nodes: Positions, avoided: Positions) -> tuple[Positions, Positions, Positions]:
        """Each node itself and some neighbours: the node's place, the step, and where it leads."""
        first = self._bounds[nodes]
        owners, places = spread(first - 1, np.minimum(self._bounds[nodes + 1] - first, NEIGHBOURS) + 1)
        is_itself = places < first[owners]
        steps, reached = np.full(len(owners), NO_STEP), nodes[owners]
        steps[~is_itself], reached[~is_itself] = self._steps[places[~is_itself]], self._ends[places[~is_itself]]
        kept = reached != avoided[owners]
        return owners[kept], steps[kept], reached[kept]

    def _best(self, step: int, paths: Positions, support: Positions) -> Positions:
        if not len(paths):
            return paths
        walks = self._walks(step, paths)
        links_each = self._network.counts[step >> 1] / len(self._network.sources(step))
        order = np.argsort(-support / np.sqrt(walks + 0.1 * links_each), kind="stable")
        order = order[walks[order] <= MOST_WALKS * np.sqrt(links_each)]
        order = order[np.cumsum(walks[order]) <= MOST_WALKS_IN_ALL * np.sqrt(links_each)]
        return np.asarray(paths[order[:MOST_PATHS]])

    def _walks(self, step: int, paths: Positions) -> Floats:
        """About how many there are along each path, from a node that has the step."""
        network, sources = self._network, self._network.sources(step)
        degrees = self._degrees[sources]
        walks = sum_by(degrees.indices, degrees.data, network.steps)[paths[:, 0]] / len(sources)
        for place in range(1, MOST_STEPS):
            if len(going := np.flatnonzero(paths[:, place] != NO_STEP)):
                before, after = paths[going, place - 1], paths[going, place]
                walks[going] *= self._meetings[before ^ 1, after] / network.counts[before >> 1]
        return walks
