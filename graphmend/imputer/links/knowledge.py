"""What is learned from a graph's links before any trial: rules and embeddings."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from msgspec import Struct
from threadpoolctl import threadpool_limits

from graphmend.graph_schema.columns.coded import Floats, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.links.embeddings import Embeddings
from graphmend.imputer.links.likeness import likeness
from graphmend.imputer.links.nearness import Nearness
from graphmend.imputer.settings import threads
from graphmend.rule_miner.links.network import matrix_of
from graphmend.rule_miner.links.path_search import PathSearch
from graphmend.rule_miner.links.paths import PathRules, measure_paths
from graphmend.rule_miner.links.walks import Walker

T = TypeVar("T")
LEAST_EXAMPLES, MOST_EXAMPLES = 300, 6_000
"""Of one predicate's links, for its rules. Within these it gets its share of the budget."""


class Knowledge(Struct, frozen=True):
    rules: dict[int, PathRules]
    """By step."""
    embeddings: Embeddings | None
    ridge_rows: int


def for_each(work: Callable[[int], T], predicates: Sequence[int]) -> list[T]:
    """Predicates are independent, and sparse products leave Python's lock free."""
    with threadpool_limits(1), ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, predicates))


def mine_paths(walker: Walker, predicates: list[int], examples: int) -> dict[int, PathRules]:
    search, counts = PathSearch(walker), walker.network.counts

    def mine(predicate: int) -> dict[int, PathRules]:
        own = int(
            np.clip(examples * counts[predicate] / max(counts[predicates].sum(), 1), LEAST_EXAMPLES, MOST_EXAMPLES)
        )
        paths = enumerate(search.paths(predicate, own), 2 * predicate)
        return {step: measure_paths(walker, step, found, own) for step, found in paths}

    return {step: rules for mined in for_each(mine, predicates) for step, rules in mined.items()}


class Reasoner:
    """Knowledge, applied to a graph."""

    def __init__(self, walker: Walker, knowledge: Knowledge) -> None:
        self.walker, self.knowledge, self.network = walker, knowledge, walker.network
        self.nearness = Nearness(walker)
        network = self.network
        labels = np.flatnonzero(np.isin(network.group_nodes, network.labels.indices))
        self._kinds = network.traits[:, np.concatenate([len(network.groups) + np.arange(network.steps), labels])]
        """The steps that lead from each node, and then its labels."""
        self._kind_sizes = np.bincount(self._kinds.indices, minlength=self._kinds.shape[1])
        if embeddings := knowledge.embeddings:
            self._directions = embeddings.nodes / np.linalg.norm(embeddings.nodes, axis=1, keepdims=True)

    def need(self, step: int) -> Floats:
        """For each node, the share of nodes with the same labels and other steps that have this one."""
        having = np.bincount(self._kinds[self.network.sources(step)].indices, minlength=self._kinds.shape[1])
        shares = having / (self._kind_sizes + 1)
        # A label or step that nearly settles it, either way, counts most.
        weights = (1 / (shares * (1 - shares) + 0.02)) * (np.arange(len(shares)) != step)
        return np.asarray(self._kinds @ (shares * weights) / (self._kinds @ weights + 1e-9))

    def about_pairs(self, step: int, nodes: Positions, places: Positions, ends: Positions) -> list[Floats | Positions]:
        network, own = self.network, nodes[places]
        links = network.counts[step >> 1]
        columns: list[Floats | Positions] = [network.degrees[own], network.degrees[ends], (own == ends).astype(float)]
        columns += [np.full(len(own), links / max(len(network.sources(way)), 1)) for way in (step, step ^ 1)]
        columns += [network.degree(step ^ 1, ends) / max(links, 1), network.degree(step, ends)]
        columns.append(np.bincount(self.walker.between(own, ends)[0], minlength=len(own)))
        if embeddings := self.knowledge.embeddings:
            ahead = np.einsum("ij,ij->i", embeddings.queries(step, nodes)[places], embeddings.nodes[ends])
            others, numbers = np.unique(ends, return_inverse=True)
            back = np.einsum("ij,ij->i", embeddings.queries(step ^ 1, others)[numbers], embeddings.nodes[own])
            ahead -= self._usual_score(embeddings, step, nodes)[places]
            columns += [ahead, back, back - self._usual_score(embeddings, step ^ 1, others)[numbers]]
            columns.append(embeddings.step_log_chances(step, own, ends))
            columns += likeness(network, self._directions, step, own, ends)
            columns += likeness(network, self._directions, step ^ 1, ends, own)
        return columns

    def _usual_score(self, embeddings: Embeddings, step: int, nodes: Positions) -> Floats:
        """The mean of the ends that each node has."""
        owners, ends = self.network.follow(step, nodes)
        counts = sum_by(owners, np.ones(len(owners)), len(nodes))
        summed = matrix_of(owners, ends, (len(nodes), self.network.size)) @ embeddings.nodes
        scores = np.einsum("ij,ij->i", embeddings.queries(step, nodes), summed)
        return np.asarray(scores / np.where(counts, counts, np.nan))
