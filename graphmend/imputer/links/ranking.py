"""Which candidates answer a question, learned from hidden links by boosted trees and by GIG."""

import logging

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.links.contests import Contests
from graphmend.imputer.links.evidence import END_LINKS, FUSED, OWN_LINKS, STEP, Candidates
from graphmend.imputer.links.knowledge import for_each
from graphmend.rule_miner.links.network import Array

log = logging.getLogger(__name__)

MEMBERS = 2
"""Each learns from the links of half the start nodes, so the other half shows how right it is."""
HUB_LINKS = 200
"""A start with more has its links shared out by their ends. Otherwise one member may learn from no such start."""
KEPT_FROM, LEAST_KEPT = 0.35, 0.15
"""Wrong candidates with a lower fused rank are sampled, as they are many and teach little."""
ROWS_PER_TREE, TREES = 150, (20, 300)
TREE_OPTIONS = {
    "objective": "binary",
    "learning_rate": 0.06,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "lambda_l2": 10,
    "feature_fraction": 0.4,
    "max_bin": 127,
    "cat_smooth": 30,
    "cat_l2": 30,
}
LEAST_LINKS_FOR_GIG = 500
"""For each member."""
GIG_SHARES = (0.0, 0.25, 0.5, 0.75)
FIRST_SLOPE, FIRST_BIAS = 2.0, -1.0
"""Before any tree, the log odds follow the log of the fused rank."""


def member_of(rows: Candidates) -> Positions:
    """The member that has not learned from each link."""
    is_back = rows.steps & 1 == 1
    is_at_hub = np.where(is_back, rows.features[:, END_LINKS], rows.features[:, OWN_LINKS]) > HUB_LINKS
    nodes: Positions = np.where(is_back == is_at_hub, rows.nodes, rows.ends)
    return (nodes * 2_654_435_761 >> 16) % MEMBERS


class Ranking(Struct, frozen=True):
    """It gives a candidate's log odds, given that its question has an answer."""

    trees: list[Trees]
    gigs: list[dict[str, Array]] = []
    quantiles: Array | None = None
    gig_share: float = 0.0

    @classmethod
    def fit(cls, rows: Candidates, is_link: Mask, steps: int, with_gig: bool, seed: int) -> "Ranking":
        chances = np.clip(rows.features[:, FUSED] / KEPT_FROM, LEAST_KEPT, 1)
        kept = np.flatnonzero(is_link | (np.random.default_rng(seed).random(len(is_link)) < chances))
        rows, is_link, offsets = rows.take(kept), is_link[kept], -np.log(chances[kept])
        halves = [np.flatnonzero(member_of(rows) != member) for member in range(MEMBERS)]
        if not all(0 < is_link[half].sum() < len(half) for half in halves):
            return cls([])

        def grow(member: int) -> Trees:
            half = halves[member]
            start, rounds = _first_score(rows)[half] + offsets[half], int(np.clip(len(half) // ROWS_PER_TREE, *TREES))
            options = TREE_OPTIONS | {"categorical_column": [STEP], "seed": seed + member}
            return Trees.fit(rows.features[half], is_link[half].astype(float), rounds, start, **options)

        alone = cls(for_each(grow, range(MEMBERS)))
        if not with_gig:
            return alone
        contests = [Contests(rows.take(half), is_link[half], offsets[half]) for half in halves]
        if min(len(own.links) for own in contests) < LEAST_LINKS_FOR_GIG:
            return alone
        from graphmend.imputer.links.gig import ask_gig, quantiles_of, train_gig

        quantiles = quantiles_of(rows.features)
        gigs = [train_gig(rows.take(half), contests[i], quantiles, steps, seed + i) for i, half in enumerate(halves)]
        by_trees, by_gig, members = alone.held_out(rows), np.zeros(len(is_link)), member_of(rows)
        for member, gig in enumerate(gigs):
            by_gig[members == member] = ask_gig(gig, rows.take(members == member), quantiles)
        losses = [_loss(contests, halves, (1 - share) * by_trees + share * by_gig) for share in GIG_SHARES]
        share = GIG_SHARES[int(np.argmin(losses))]
        log.info(
            "links: GIG gets a share of %s; the loss is %.4f with it and %.4f without", share, min(losses), losses[0]
        )
        return cls(alone.trees, gigs, quantiles, share) if share else alone

    def scores(self, rows: Candidates) -> Floats:
        return np.asarray(np.mean([self._scores(member, rows) for member in range(MEMBERS)], axis=0))

    def held_out(self, rows: Candidates) -> Floats:
        """By the member that has not seen them, as hidden links or as wrong candidates."""
        scores, members = np.zeros(len(rows.nodes)), member_of(rows)
        for member in range(MEMBERS):
            scores[members == member] = self._scores(member, rows.take(members == member))
        return scores

    def _scores(self, member: int, rows: Candidates) -> Floats:
        return _first_score(rows) + (self.trees[member].score(rows.features) if self.trees else 0)

    def with_gig(self, rows: Candidates, scores: Floats) -> Floats:
        """For the order of a question's answers. GIG has seen no question without one, so no confidence rests on it."""
        if self.quantiles is None:
            return scores
        from graphmend.imputer.links.gig import ask_gig

        by_gig = np.mean([ask_gig(gig, rows, self.quantiles) for gig in self.gigs], axis=0)
        return np.asarray(scores + self.gig_share * (by_gig - scores))


def _first_score(rows: Candidates) -> Floats:
    return np.asarray(FIRST_BIAS + FIRST_SLOPE * np.log(rows.features[:, FUSED].astype(float) + 0.01))


def _loss(contests: list[Contests], halves: list[Positions], scores: Floats) -> float:
    return float(np.mean([own.loss(scores[half]) for own, half in zip(contests, halves, strict=True)]))
