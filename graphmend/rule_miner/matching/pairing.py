"""Joining the two sides of a pattern."""

from dataclasses import dataclass

import numpy as np

from graphmend.graph_schema.columns.coded import Column, group_ids, spread
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Constraint
from graphmend.rule_miner.matching.evaluation import Matches

MOST_PAIRS = 4_000_000
"""It bounds the memory and the time of one rule."""
LEAST_WINDOW = 16
"""Each row meets at least this many of its nearest, however many rows there are."""


@dataclass(frozen=True)
class Pairing:
    """Rows of both sides, in groups that agree on the premise's equalities."""

    asking: Matches
    others: Matches
    asking_groups: Positions
    other_groups: Positions
    remaining: list[Constraint]
    """The premise's other constraints between the sides, which must be tested pair by pair."""

    @classmethod
    def of(cls, asking: Matches, others: Matches) -> "Pairing":
        plan, keys, remaining = asking.plan, [], []
        for constraint in plan.given:
            if len(plan.sides(constraint.left, constraint.right)) == 2:
                if (operands := plan.equated(constraint, asking.side)) is None:
                    remaining.append(constraint)
                else:
                    keys.append(shared_codes(asking.column(operands[0]), others.column(operands[1])))
        if len(asking) == len(others) and all(np.array_equal(key[: len(asking)], key[len(asking) :]) for key in keys):
            groups = np.tile(group_ids([key[: len(asking)] for key in keys], len(asking)), 2)  # half the sorting
        else:
            groups = group_ids(keys, len(asking) + len(others))
        return cls(asking, others, groups[: len(asking)], groups[len(asking) :], remaining)

    def pairs(self, most: int = MOST_PAIRS) -> tuple[Positions, Positions, bool]:
        """The pairs that meet the premise, as indices into both sides, and whether they are all of them.

        Past `most` pairs, each row meets only the rows that sort nearest to it by the first distance's value.
        """
        asking_order, other_order = self._sort_keys()
        by_key = np.argsort(other_order, kind="stable")
        groups = self.other_groups[by_key]
        first, end = (np.searchsorted(groups, self.asking_groups, side) for side in ("left", "right"))
        sizes = np.where(self.asking_groups < 0, 0, end - first)
        is_complete = bool(sizes.sum() <= most)
        if not is_complete:
            sizes = np.minimum(sizes, max(LEAST_WINDOW, most // len(sizes)))
            first = np.clip(np.searchsorted(other_order[by_key], asking_order) - sizes // 2, first, end - sizes)
        left, right = spread(first, sizes)
        right = by_key[right]
        for constraint in self.remaining:
            holds = self.matches(left, right).test(constraint)[1]
            left, right = left[holds], right[holds]
        return left, right, is_complete

    def matches(self, left: Positions, right: Positions) -> Matches:
        return self.asking.take(left).beside(self.others.take(right))

    def _sort_keys(self) -> tuple[Positions, Positions]:
        groups = np.concatenate([self.asking_groups, self.other_groups])
        if self.remaining and (operands := self.asking.plan.by_side(self.remaining[0], self.asking.side)):
            first, second = self.asking.values(operands[0])[0], self.others.values(operands[1])[0]
            order = shared_codes(first, second) + 1
            groups = groups * (order.max(initial=0) + 1) + order
        return groups[: len(self.asking)], groups[len(self.asking) :]


def shared_codes(first: Column, second: Column) -> Positions:
    """The codes of both columns, one after the other, in the domain of the second."""
    return np.concatenate([first.codes_in(second.domain), second.codes])
