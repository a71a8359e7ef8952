"""A source of evidence. It is plain data, so that a later run can ask the same sources."""

from typing import Self

from msgspec import Struct

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes


class Source(Struct, frozen=True, tag=True):
    voter: Voter
    field: Field

    def fitted(self, graph: EncodedGraph) -> Self:
        """Ready to vote. Most sources only count what the view holds, and so have nothing to fit."""
        return self

    def votes(self, view: View) -> Votes:
        raise NotImplementedError
