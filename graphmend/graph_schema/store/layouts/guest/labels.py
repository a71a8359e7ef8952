"""Giving each node one table, although it may have several labels.

If a node stood in two tables, a value that is hidden in one would show in the other, and confidence would be too high.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

LabelSet = tuple[str, ...]
EXPECTED_SHARE = 0.5
"""A property that more than this share of a table has is expected of the rest."""
LEAST_NODES = 10
"""Fewer nodes than this may have a property of their own by chance, and make no table."""


@dataclass
class Census:
    """Of some nodes or relationships: how many there are, and how many have each property in each type."""

    size: int = 0
    types: dict[str, Counter[str]] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: Iterable["Census"]) -> "Census":
        whole = cls()
        for part in parts:
            whole.size += part.size
            for name, counts in part.types.items():
                whole.types.setdefault(name, Counter()).update(counts)
        return whole

    @property
    def expected(self) -> set[str]:
        return {name for name, counts in self.types.items() if counts.total() > EXPECTED_SHARE * self.size}


def choose_tables(groups: dict[LabelSet, Census]) -> dict[LabelSet, str]:
    """For each set of labels: the rarest that brings properties of its own, or else the commonest.

    So employees with a salary are a table apart from other persons, but a label that only flags some is not.
    """
    sizes: Counter[str] = Counter()
    for labels, census in groups.items():
        sizes.update(dict.fromkeys(labels, census.size))

    def sets_apart(label: str, within: str) -> bool:
        sides = [
            Census.joined(census for labels, census in groups.items() if within in labels and (label in labels) == has)
            for has in (True, False)
        ]
        return min(side.size for side in sides) >= LEAST_NODES and sides[0].expected != sides[1].expected

    def table(labels: LabelSet) -> str:
        chosen, *rarer = sorted(labels, key=lambda label: (-sizes[label], label))
        for label in rarer:
            if sets_apart(label, chosen):
                chosen = label
        return chosen

    return {labels: table(labels) for labels in groups}
