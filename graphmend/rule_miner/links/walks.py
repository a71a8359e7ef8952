"""Following many paths from many nodes at once, by sparse matrix products.

A walk never comes to a node twice. So it cannot use the link that it concludes, and rules can be measured on the links
that the graph has. Meilicke et al., "Reinforced Anytime Bottom Up Rule Learning for Knowledge Graph Completion", 2020.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphmend.graph_schema.capacity import available
from graphmend.graph_schema.columns.coded import Floats, distinct, spread, sum_by
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, Network, find, matrix_of, rows_of

MOST_STEPS, NO_STEP = 3, -1
FULL_WEIGHT = 256
"""A walk through a hub says less. Weights are whole numbers, so that walks which are taken back cancel exactly."""
FIRST_BATCH, LARGEST_BATCH, ENTRIES_PER_BATCH = 16, 512, 1_500_000
"""Batches grow until their matrices take about 100 MB."""
MEMORY_PER_ENTRY = 3_000
"""With less, batches are smaller. Each thread's then takes about a twentieth of it."""


class Firings(NamedTuple):
    """Which paths lead from some nodes to which others."""

    pairs: Positions
    """Each `place among the nodes * size + end`, in order."""
    weights: Matrix
    """Of the walks. shape: (pairs, paths)"""
    totals: Floats
    """Over all ends. shape: (paths, nodes)"""


def reversed_paths(paths: Positions) -> Positions:
    """
    >>> reversed_paths(np.array([[4, 7, -1]])).tolist()
    [[6, 5, -1]]
    """
    places = (paths != NO_STEP).sum(axis=1, keepdims=True) - 1 - np.arange(MOST_STEPS)
    return np.where(places < 0, NO_STEP, np.take_along_axis(paths, places, axis=1) ^ 1)


class Walker:
    def __init__(self, network: Network) -> None:
        self.network = network
        groups, ends = rows_of(network.fans), network.fans.indices.astype(np.int64)
        steps, starts = network.group_steps[groups], network.group_nodes[groups]
        # A label is shared by too many nodes to lead anywhere.
        kept = (starts != ends) & ~network.has_form(Form.LABEL)[steps >> 1]
        self._fans = matrix_of(groups[kept], ends[kept], network.fans.shape, np.ones(kept.sum()))
        self._weights = np.ceil(FULL_WEIGHT / np.sqrt(network.degrees + 1))
        keys = starts[kept] * network.size + ends[kept]
        order = np.argsort(keys, kind="stable")
        self.pairs, self.pair_steps = keys[order], steps[kept][order]
        """Each `start * size + end` that a step joins, in order, and that step."""

    def between(self, starts: Positions, ends: Positions) -> tuple[Positions, Positions]:
        """For each step that joins one of these pairs: the pair's place, and the step."""
        keys = starts * self.network.size + ends
        joined = np.flatnonzero(find(keys, self.pairs) >= 0)
        first = np.searchsorted(self.pairs, keys[joined])
        owners, places = spread(first, np.searchsorted(self.pairs, keys[joined], "right") - first)
        return joined[owners], self.pair_steps[places]

    def in_batches(
        self, paths: Positions, nodes: Positions, most: int = LARGEST_BATCH
    ) -> Iterator[tuple[Positions, Firings]]:
        done, size, entries = 0, FIRST_BATCH, min(ENTRIES_PER_BATCH, int(available() / MEMORY_PER_ENTRY))
        while done < len(nodes):
            batch = nodes[done : done + size]
            firings, work = self._walk(paths, batch)
            yield batch, firings
            done += size
            size = int(np.clip(entries * size // (work + 1), 1, min(8 * size, most, LARGEST_BATCH)))

    def _walk(self, paths: Positions, nodes: Positions) -> tuple[Firings, int]:
        """Paths that begin alike share their work. A matrix has a row for each such beginning and each node."""
        size, count = self.network.size, len(nodes)
        reached = matrix_of(np.arange(count), nodes, (count, size), np.ones(count))
        beginning, work = np.zeros(len(paths), np.int64), 0
        found: list[tuple[Positions, Positions, Floats]] = []
        for length in range(1, MOST_STEPS + 1):
            going = np.flatnonzero(paths[:, length - 1] != NO_STEP)
            firsts, numbers = distinct(beginning[going] * self.network.steps + paths[going, length - 1])
            leaders = going[firsts]
            reached = self._advance(reached[_block_rows(beginning[leaders], count)], paths[leaders, length - 1], length)
            beginning[going] = numbers
            if length == 1:
                after_one, first_beginning = reached, beginning.copy()
            if length == MOST_STEPS:
                first = after_one[_block_rows(first_beginning[leaders], count)]
                reached = reached - self._round_trips(first, paths[leaders], nodes)
            reached.data[reached.indices == nodes[rows_of(reached) % count]] = 0
            reached.eliminate_zeros()
            work += reached.nnz
            ending = going if length == MOST_STEPS else going[paths[going, length] == NO_STEP]
            ended = reached[_block_rows(beginning[ending], count)]
            blocks, places = np.divmod(rows_of(ended), count)
            found.append((ending[blocks], places * size + ended.indices, ended.data / FULL_WEIGHT ** (length - 1)))
        which, keys, weights = map(np.concatenate, zip(*found, strict=True))
        firsts, pair_of = distinct(keys)
        totals = sum_by(which * count + keys // size, weights, len(paths) * count).reshape(len(paths), count)
        return Firings(keys[firsts], matrix_of(pair_of, which, (len(firsts), len(paths)), weights), totals), work

    def _advance(self, reached: Matrix, steps: Positions, length: int) -> Matrix:
        if not len(steps):
            return reached
        row_steps = np.repeat(steps, reached.shape[0] // len(steps))
        groups = self.network.group(np.repeat(row_steps, np.diff(reached.indptr)), reached.indices)
        leads = groups >= 0
        weights = reached.data[leads] * (self._weights[reached.indices[leads]] if length > 1 else 1)
        bounds = np.append(0, np.cumsum(leads))[reached.indptr]
        return sparse.csr_array((weights, groups[leads], bounds), (reached.shape[0], self._fans.shape[0])) @ self._fans

    def _round_trips(self, first: Matrix, paths: Positions, nodes: Positions) -> Matrix:
        """The walks whose second and third steps come back to where the first had led."""
        network, (keys, totals) = self.network, self._loops
        blocks, places = np.divmod(rows_of(first), len(nodes))
        second, third, starts, ends = paths[blocks, 1], paths[blocks, 2], nodes[places], first.indices
        weights = totals[find((second * network.steps + third) * network.size + ends, keys)]
        looped = np.flatnonzero(weights)
        second, third, starts, ends = second[looped], third[looped], starts[looped], ends[looped]
        # Those by way of the start were dropped after the second step.
        weights[looped] -= self._weights[starts] * (
            network.has(second, ends, starts) & network.has(third, starts, ends)
        )
        return sparse.csr_array((weights * self._weights[first.indices], first.indices, first.indptr), first.shape)

    @cached_property
    def _loops(self) -> tuple[Positions, Floats]:
        """By two steps and a node, the weight of the walks there and back. A last 0 serves all others."""
        size = self.network.size
        starts, ends = np.divmod(self.pairs, size)
        owners, parallel = self.between(starts, ends)
        keys = (self.pair_steps[owners] * self.network.steps + (parallel ^ 1)) * size + starts[owners]
        firsts, numbers = distinct(keys)
        return keys[firsts], sum_by(numbers, self._weights[ends[owners]], len(firsts) + 1)

    def witness(self, path: list[int], start: int, end: int) -> list[int]:
        """The nodes of one walk along the path, by way of the least common nodes. There must be such a walk."""
        if len(path) == 1:
            return [start, end]
        network = self.network
        firsts, lasts = (network.fan(step, node) for step, node in ((path[0], start), (path[-1] ^ 1, end)))
        firsts, lasts = (nodes[(nodes != start) & (nodes != end)] for nodes in (firsts, lasts))
        if len(path) == 2:
            shared = firsts[find(firsts, lasts) >= 0]
            return [start, int(shared[network.degrees[shared].argmin()]), end]
        owners, seconds = network.follow(path[1], firsts)
        joined = (find(seconds, lasts) >= 0) & (seconds != firsts[owners])
        firsts, seconds = firsts[owners[joined]], seconds[joined]
        best = (network.degrees[firsts] * network.degrees[seconds]).argmin()
        return [start, int(firsts[best]), int(seconds[best]), end]


def _block_rows(blocks: Positions, count: int) -> Positions:
    return (blocks[:, None] * count + np.arange(count)).ravel()
