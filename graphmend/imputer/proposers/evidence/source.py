"""A source of evidence. It is plain data, so that a later run can ask the same sources."""

from msgspec import Struct

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.hidden_cells import View
from graphmend.rule_miner.matching.expectation import Votes


class Source(Struct, frozen=True, tag=True):
    voter: Voter
    field: Field

    def votes(self, view: View) -> Votes:
        raise NotImplementedError
