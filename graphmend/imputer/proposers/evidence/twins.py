"""Votes from a record's sure duplicates."""

import numpy as np

from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally


class TwinSource(Source, frozen=True):
    def votes(self, view: View) -> Votes:
        label, rows = self.field.label, np.arange(view.graph.size(self.field.label))
        entities = view.graph.snapshot.entities.get(label, np.full(len(rows), -1))
        votes = tally(entities[view.cells], entities, view.graph.column(self.field), rows, label)
        # A value that the record has in another column, where its duplicate has not, was only put in the wrong place.
        is_kept = np.ones(len(votes.cells), bool)
        for name, value_type in view.graph.schema.tables[label].properties.items():
            if name != self.field.name and value_type is view.graph.schema.type_of(self.field) is ValueType.TEXT:
                other = view.graph.column(Field(label, name))
                offered = votes.values.codes_in(other.domain)
                is_own = (offered >= 0) & (other.codes[view.cells[votes.cells]] == offered)
                is_kept &= ~is_own | (other.codes[votes.donors] == offered)
        kept = np.flatnonzero(is_kept)
        values = votes.values.take(kept)
        return Votes(votes.cells[kept], values, votes.tallies[kept], votes.total[kept], votes.donors[kept], label)


def twin_sources(context: Context, field: Field) -> list[Source]:
    has_twins = field.label in context.graph.snapshot.entities and not context.profile[field].unique
    return [TwinSource(Voter("the record's duplicates"), field)] if has_twins else []
