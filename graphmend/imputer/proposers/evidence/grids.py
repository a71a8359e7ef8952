"""Votes for the free place of a grid that is left for a row, once the other rows with holes have theirs."""

from collections.abc import Iterator

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.features.grid import Axes, grid_of
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.proposers.seating import Seating
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes


class GridSource(Source, frozen=True):
    axes: Axes

    def votes(self, view: View) -> Votes:
        return Seating.of(view.graph, self.axes).votes(view)


def grid_sources(context: Context, field: Field) -> Iterator[Source]:
    axes = grid_of(context, field.label)
    if any(field in axis for axis in axes):
        names = ", ".join(factor.name for axis in axes for factor in axis)
        yield GridSource(Voter(f"the combination of {names} that no other row has or needs"), field, axes)
