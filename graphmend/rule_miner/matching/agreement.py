"""How well a dependency holds."""

from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt

import numpy as np

from graphmend.graph_schema.columns.coded import count_in, group_ids
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.counts import Counts
from graphmend.graph_schema.rules.rule import Attribute, Strength, Total
from graphmend.rule_miner.matching.evaluation import Matches
from graphmend.rule_miner.matching.pairing import Pairing, shared_codes
from graphmend.rule_miner.matching.plan import Plan

Z = 1.96
"""For a two-sided 95% interval."""
LEAST_SURPRISE = 15.0
"""Chance gives a rule as good as this about once in three million tries."""
LENGTH_PENALTY = 0.1
"""For each constraint and relationship, so that of two rules that say as much the shorter comes first."""


@dataclass(frozen=True)
class Agreement:
    rows: Positions
    matches: Positions
    """For each of one root's rows: in how many matches the premise holds and the conclusion's values are known."""
    agreeing: Positions
    independent: float
    is_complete: bool = True
    sampled: int = 0
    """How many rows were looked at, if not all."""

    @classmethod
    def of_mirror(
        cls, rows: Positions, matches: Positions, agreeing: Positions, is_complete: bool = True
    ) -> "Agreement":
        return cls(rows, matches, agreeing, float((matches / (matches + 1)).sum()), is_complete)

    @property
    def violations(self) -> int:
        return int((self.matches - self.agreeing).sum())

    @cached_property
    def counts(self) -> Counts:
        weights = 1 / (self.matches + 1)
        by_row = float(self.matches @ weights), float(self.agreeing @ weights)
        return Counts(int(self.matches.sum()), int(self.agreeing.sum()), *by_row, self.independent)

    @property
    def share(self) -> float:
        return self.counts.share

    def beats(self, baseline: float) -> bool:
        """Whether it at least halves the errors of a simpler explanation, and by more than chance would."""
        return 1 - self.share <= (1 - baseline) / 2 and self.exceeds(baseline)

    def exceeds(self, baseline: float) -> bool:
        share, baseline = min(self.share, 1 - 1e-12), max(baseline, 1e-6)
        if share <= baseline:
            return False
        divergence = share * log(share / baseline) + (1 - share) * log((1 - share) / (1 - baseline))
        return self.independent * divergence >= LEAST_SURPRISE

    def strength(self, plan: Plan, graph: EncodedGraph, baseline: float = 0.0) -> Strength:
        confidence = wilson_lower_bound(self.share, self.independent)
        counted = (
            plan.label(plan.then.left.var)
            if isinstance(plan.then.left, Attribute) and isinstance(plan.then.right, Total)
            else plan.roots[0]
        )
        coverage = np.count_nonzero(self.matches) / max(self.sampled or graph.size(counted), 1)
        length = len(plan.dependency.given) + len(plan.dependency.pattern.edges)
        usefulness = max(confidence - baseline, 0) * sqrt(coverage) / (1 + LENGTH_PENALTY * length)
        return strength_of(self.counts, round(usefulness, 4))


def strength_of(counts: Counts, usefulness: float) -> Strength:
    confidence = wilson_lower_bound(counts.share, counts.independent)
    return Strength(counts.support, counts.support - counts.agreeing, round(confidence, 4), usefulness)


def wilson_lower_bound(share: float, count: float) -> float:
    """Wilson, "Probable Inference, the Law of Succession, and Statistical Inference", JASA 22, 1927.

    >>> round(wilson_lower_bound(1.0, 35), 2), round(wilson_lower_bound(1.0, 3), 2)
    (0.9, 0.44)
    """
    if count <= 0:
        return 0.0
    margin = Z * sqrt(share * (1 - share) / count + Z**2 / (4 * count**2))
    return max(0.0, (share + Z**2 / (2 * count) - margin) / (1 + Z**2 / count))


def agreement(
    plan: Plan, graph: EncodedGraph, side: int = 0, rows: Positions | None = None, others: EncodedGraph | None = None
) -> Agreement:
    """Test the matches of some rows of one root. The other root's rows come from `others`, if that is given."""
    asking = Matches.of_side(plan, graph, side, rows)
    if len(plan.roots) == 1:
        known, holds = asking.test(plan.then)
        count = known.sum()
        if isinstance(plan.then.right, Total) and rows is None:  # a total is one observation, whatever its terms
            first = np.unique(asking.parents(), return_index=True)[1]
            asking, known, holds, count = asking.take(first), known[first], holds[first], known[first].sum()
        return Agreement(asking.rows, known.astype(np.int64), holds.astype(np.int64), float(count))
    pairing = Pairing.of(asking, Matches.of_side(plan, others or graph, 1 - side))
    if pairing.remaining or not plan.equated(plan.then, asking.side):
        return _by_pairs(plan, pairing)
    return _by_groups(plan, pairing)


def _by_groups(plan: Plan, pairing: Pairing) -> Agreement:
    asking, split = pairing.asking, len(pairing.asking)
    operands = plan.equated(plan.then, asking.side)
    assert operands
    own, theirs = asking.column(operands[0]), pairing.others.column(operands[1])
    groups = np.concatenate([pairing.asking_groups, pairing.other_groups])
    groups[~np.concatenate([own.known, theirs.known])] = -1
    alike = group_ids([groups, shared_codes(own, theirs)], len(groups))
    matches, agreeing = count_in(groups[:split], groups[split:]), count_in(alike[:split], alike[split:])
    if not plan.is_mirror:
        peers = np.maximum(count_in(groups[:split], groups[:split]), 1)
        return Agreement(asking.rows, matches, agreeing, float(np.minimum(matches / peers, 1).sum()))
    for counts, ids in ((matches, groups), (agreeing, alike)):
        as_other = np.full(max(asking.rows.max(initial=0), pairing.others.rows.max(initial=0)) + 1, -1)
        as_other[pairing.others.rows] = ids[split:]
        counts -= (ids[:split] >= 0) & (as_other[asking.rows] == ids[:split])  # the match of a row with itself
    return Agreement.of_mirror(asking.rows, matches, agreeing)


def _by_pairs(plan: Plan, pairing: Pairing) -> Agreement:
    left, right, is_complete = pairing.pairs()
    rows = pairing.asking.rows
    known, holds = pairing.matches(left, right).test(plan.then)
    if plan.is_mirror:
        known &= rows[left] != pairing.others.rows[right]
    matches, agreeing = (np.bincount(left[chosen], minlength=len(rows)) for chosen in (known, known & holds))
    if plan.is_mirror:
        return Agreement.of_mirror(rows, matches, agreeing, is_complete)
    independent = min(int(np.count_nonzero(matches)), len(np.unique(right[known])))
    return Agreement(rows, matches, agreeing, float(independent), is_complete)
