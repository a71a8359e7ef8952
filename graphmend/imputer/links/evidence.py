"""Everything that speaks for or against a candidate link, as numbers for the ranking."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.capacity import available
from graphmend.graph_schema.columns.coded import Floats, distinct, ranks_within, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.links.knowledge import Reasoner
from graphmend.imputer.links.ridge import MOST_SCORED, Ridge
from graphmend.imputer.links.sources import DenseScores, Scores, SparseScores, by_question
from graphmend.imputer.settings import threads
from graphmend.rule_miner.links.bounds import open_ends
from graphmend.rule_miner.links.constants import ConstantRules
from graphmend.rule_miner.links.network import Array, find, rows_of
from graphmend.rule_miner.links.walks import MOST_STEPS, NO_STEP, Firings

CANDIDATES = 48
"""Of each question. The sources' ranks choose them, as in Cormack et al., "Reciprocal Rank Fusion", SIGIR 2009."""
FUSION_OFFSET, POPULAR_WEIGHT = 5, 0.3
READ_PATHS = 4
"""The most confident path rules that fire. With the best constant rule for each end, they are what GIG reads."""
SLOTS = READ_PATHS + 2
RULE_SIGNS = 4
"""Of a rule that fires: its confidence, its hits, its walks, and their share of those from the start."""
STEP, FUSED, OWN_LINKS, END_LINKS, OWN_NEED, END_NEED, PATH_SCORE = range(7)
"""The first columns of the features."""
SCORES_SHARE = 1 / 40
"""Of the memory, for the scores of every end of the questions in hand. Several such arrays are held at once."""


class Candidates(NamedTuple):
    """Links that a step might make."""

    nodes: Positions
    ends: Positions
    features: Array
    rules: Array
    """Places in the step's path rules, its constant rules, and the opposite step's; or -1. shape: (rows, SLOTS)"""
    rule_steps: Array
    """shape: (rows, SLOTS, MOST_STEPS)"""
    rule_signs: Array
    """shape: (rows, SLOTS, RULE_SIGNS)"""

    @property
    def steps(self) -> Positions:
        return self.features[:, STEP].astype(np.int64)

    @property
    def starts(self) -> Positions:
        """Of the links, whichever way they were asked for."""
        return np.where(self.steps & 1, self.ends, self.nodes)

    def take(self, rows: Array) -> "Candidates":
        return Candidates(*(array[rows] for array in self))

    @classmethod
    def joined(cls, parts: list["Candidates"]) -> "Candidates":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Evidence:
    """About one predicate, in either direction."""

    def __init__(self, reasoner: Reasoner, predicate: int) -> None:
        self.reasoner, self._network = reasoner, reasoner.network
        self._steps = 2 * predicate, 2 * predicate + 1
        self.open = {step: open_ends(self._network, step) for step in self._steps}
        self._most_at_once = (
            int(SCORES_SHARE * available() / (4 * threads() * min(self._network.size + 1, MOST_SCORED))) + 1
        )

    @cached_property
    def constants(self) -> dict[int, ConstantRules]:
        return {step: ConstantRules(self._network, step) for step in self._steps}

    @cached_property
    def _ridges(self) -> dict[int, Ridge]:
        return {step: Ridge(self._network, step, self.reasoner.knowledge.ridge_rows) for step in self._steps}

    @cached_property
    def _needs(self) -> dict[int, Floats]:
        return {step: self.reasoner.need(step) for step in self._steps}

    def ask(self, step: int, nodes: Positions, most: int = CANDIDATES) -> Iterator[Candidates]:
        """The likeliest new ends of each of these distinct nodes, in batches."""
        walked = self.reasoner.walker.in_batches(self.reasoner.knowledge.rules[step].paths, nodes, self._most_at_once)
        return self._in_turn(partial(self._candidates, step, batch, firings, None, most) for batch, firings in walked)

    def examine(self, step: int, nodes: Positions, ends: Positions) -> Iterator[Candidates]:
        """These links, in batches. `nodes` must be in order."""

        def examined(batch: Positions, firings: Firings) -> Candidates:
            rows = slice(np.searchsorted(nodes, batch[0]), np.searchsorted(nodes, batch[-1], "right"))
            pairs = find(nodes[rows], batch) * self._network.size + ends[rows]
            return self._candidates(step, batch, firings, pairs, CANDIDATES)

        walked = self.reasoner.walker.in_batches(
            self.reasoner.knowledge.rules[step].paths, np.unique(nodes), self._most_at_once
        )
        return self._in_turn(partial(examined, *batch) for batch in walked)

    def _in_turn(self, batches: Iterator[Callable[[], Candidates]]) -> Iterator[Candidates]:
        """Where the predicates are too few to keep the threads busy, the batches of one share them."""
        at_once = threads() // max(len(self._network.asked), 1)
        if at_once < 2:
            yield from (batch() for batch in batches)
            return
        with ThreadPoolExecutor(at_once) as pool:
            pending = deque[Future[Candidates]]()
            for batch in batches:
                pending.append(pool.submit(batch))
                if len(pending) >= at_once:  # each holds its walks in memory
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _sources(self, step: int, nodes: Positions, firings: Firings) -> list[Scores]:
        size, reasoner = self._network.size, self.reasoner
        ahead, back = self._ridges[step], self._ridges[step ^ 1]
        sources = [
            SparseScores(size, firings.pairs, reasoner.knowledge.rules[step].scores(firings, size)),
            DenseScores(size, ahead.ends, ahead.ends_of(nodes)),
            DenseScores(size, back.starts, back.starts_of(nodes)),
        ]
        if embeddings := reasoner.knowledge.embeddings:
            return [*sources, DenseScores(size, np.arange(size), embeddings.queries(step, nodes) @ embeddings.nodes.T)]
        return [*sources, *map(SparseScores.of, reasoner.nearness.of(step, nodes))]

    def _candidates(
        self, step: int, nodes: Positions, firings: Firings, pairs: Positions | None, most: int
    ) -> Candidates:
        network, size = self._network, self._network.size
        owners, known = network.follow(step, nodes)
        known += owners * size
        sources = self._sources(step, nodes, firings)
        bests = [source.best(max(most, CANDIDATES), self.open[step], known) for source in sources]
        offered, fused = self._fused(step, nodes, [(pairs, ranks) for pairs, _, ranks in bests], known)
        if pairs is None:
            order = by_question(offered // size, fused)
            pairs = np.sort(offered[order[ranks_within(offered[order] // size) < most]])
        places, ends = np.divmod(pairs, size)
        own = nodes[places]
        columns = [np.full(len(pairs), step), np.append(fused, 0)[find(pairs, offered)]]
        columns += [network.degree(step, own), network.degree(step ^ 1, ends)]
        columns += [self._needs[step][own], self._needs[step ^ 1][ends]]
        for source, best in zip(sources, bests, strict=True):
            columns += _standing(source.at(pairs), pairs, *best, len(nodes), size)
        columns += self.reasoner.about_pairs(step, nodes, places, ends)
        rules, steps, signs, summary = self._fired(step, nodes, firings, pairs)
        features = np.stack([*columns, *summary, *signs[:, :, 0].T, *signs[:, 0, 1:].T], axis=1, dtype=np.float32)
        return Candidates(own, ends, features, rules, steps, signs)

    def _fused(
        self, step: int, nodes: Positions, ranked: list[tuple[Positions, Positions]], known: Positions
    ) -> tuple[Positions, Floats]:
        """The sources' best pairs, those with the step's commonest ends, and each node with itself."""
        network, size, places = self._network, self._network.size, np.arange(len(nodes))
        ends = network.sources(step ^ 1)
        ends = ends[np.argsort(-network.degree(step ^ 1, ends), kind="stable")[:CANDIDATES]]
        pairs = [*(pairs for pairs, _ in ranked), (places[:, None] * size + ends).ravel()]
        votes = [1 / (FUSION_OFFSET + ranks) for _, ranks in ranked]
        votes.append(np.tile(POPULAR_WEIGHT / (FUSION_OFFSET + np.arange(len(ends))), len(nodes)))
        if np.equal(*network.facts_of(step >> 1)).any():
            pairs.append(places * size + nodes)
            votes.append(np.full(len(nodes), 1 / FUSION_OFFSET))
        firsts, numbers = distinct(offered := np.concatenate(pairs))
        offered = offered[firsts]
        kept = self.open[step][offered % size] & (find(offered, known) < 0)
        return offered[kept], sum_by(numbers, np.concatenate(votes))[kept]

    def _fired(
        self, step: int, nodes: Positions, firings: Firings, pairs: Positions
    ) -> tuple[Array, Array, Array, list[Floats]]:
        size, paths = self._network.size, self.reasoner.knowledge.rules[step]
        rules = np.full((len(pairs), SLOTS), -1, np.int32)
        steps = np.full((len(pairs), SLOTS, MOST_STEPS), NO_STEP, np.int32)
        signs = np.zeros((len(pairs), SLOTS, RULE_SIGNS), np.float32)
        found = find(pairs, firings.pairs)
        reached = np.flatnonzero(found >= 0)
        fired = Firings(pairs[reached], firings.weights[found[reached]], firings.totals)
        rows, which = reached[rows_of(fired.weights)], fired.weights.indices
        confidences, (_, walks, shares) = paths.confidences[which], paths.signs(fired, size)
        is_read = (slots := ranks_within(rows)) < READ_PATHS
        at = rows[is_read], slots[is_read]
        rules[at], steps[at] = which[is_read], paths.paths[which[is_read]]
        signs[at] = np.column_stack([confidences, paths.hits[which], walks, shares])[is_read]
        parts = np.ones(len(rows)), -np.log1p(-confidences), confidences * walks, confidences * shares
        places, ends = np.divmod(pairs, size)
        ahead, back = self.constants[step], self.constants[step ^ 1]
        named = (ahead, ahead.best_from(nodes, places, ends)), (back, back.best_to(nodes, places, ends))
        for slot, (constants, best) in enumerate(named, READ_PATHS):
            rules[:, slot], fires = best, best >= 0
            steps[fires, slot, 0] = self._network.trait_steps[constants.traits[best[fires]]]
            signs[fires, slot, :2] = np.column_stack([constants.confidences[best[fires]], constants.hits[best[fires]]])
        return rules, steps, signs, [sum_by(rows, part, len(pairs)) for part in parts]


def _standing(
    scores: Floats, pairs: Positions, best: Positions, best_scores: Floats, ranks: Positions, count: int, size: int
) -> list[Floats]:
    """A source's score, its lead over the best rival, and its rank."""
    leaders = np.full((count, 2), np.nan)
    leaders[best[ranks < 2] // size, ranks[ranks < 2]] = best_scores[ranks < 2]
    order = np.argsort(best)
    rank = np.minimum(np.append(ranks[order], CANDIDATES)[find(pairs, best[order])], CANDIDATES)
    return [scores, scores - leaders[pairs // size, (rank == 0).astype(int)], rank.astype(float)]
