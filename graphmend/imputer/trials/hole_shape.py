"""How a property's holes lie, so that hidden cells and rows to learn from can be made to look like them."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.model.profile import run_lengths
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context

COMPANION_EXCESS = 0.15
"""Another property is a companion if its share of blanks is this much higher beside the holes than elsewhere."""
COMPANION_STANDARD_ERRORS = 3
"""With few holes the excess must also be more than luck."""
LONGEST_RUN_IN_MEDIANS = 20
"""One long outage must not make all the hidden runs long."""
LEAST_RUNS = 12
"""The known cells must hold this many of the longest run, so that each round of hidden cells gets about two."""


class Blocks(NamedTuple):
    """A label's rows, cut into runs like the holes."""

    of_row: Positions
    """shape: (rows,)"""
    lacking: dict[Field, Mask]
    """For each companion, the rows that are to be without it. shape: (rows,)"""


@dataclass(frozen=True)
class HoleShape:
    lengths: Positions
    """Of each run of holes. shape: (runs,)"""
    companions: dict[Field, Mask]
    """The properties that tend to be blank with the holes, and the runs in which they are. shape: (runs,)"""

    @classmethod
    def of(cls, context: Context, field: Field, holes: Positions) -> "HoleShape":
        if not len(holes):
            return cls(np.ones(1, np.int64), {})
        lengths = run_lengths(holes)
        middles = holes[np.cumsum(lengths) - (lengths + 1) // 2]
        known = context.graph.column(field).known
        companions = {}
        for other in context.schema.fields:
            if other.label == field.label and other != field and context.profile[other].holes:
                blank = ~context.graph.column(other).known
                usual, with_holes = blank[known].mean(), blank[holes].mean()
                luck = COMPANION_STANDARD_ERRORS * np.sqrt(usual * (1 - usual) / len(holes))
                if with_holes - usual > max(COMPANION_EXCESS, luck):
                    companions[other] = blank[middles]
        longest = min(LONGEST_RUN_IN_MEDIANS * np.median(lengths), max(1, known.sum() // LEAST_RUNS))
        return cls(np.minimum(lengths, int(longest)), companions)

    def cut(self, size: int, random: np.random.Generator) -> Blocks:
        runs = random.integers(len(self.lengths), size=ceil(size / self.lengths.min()))
        blocks = np.searchsorted(np.cumsum(self.lengths[runs]), np.arange(size), "right")
        return Blocks(blocks, {other: blank[runs][blocks] for other, blank in self.companions.items()})

    def blocks_for_models(self, context: Context, field: Field) -> Blocks:
        """The same when a model is fitted and when it is asked, so that it sees its inputs alike both times."""
        return self.cut(context.graph.size(field.label), context.random(field, "cuts"))
