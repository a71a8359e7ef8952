"""Votes from the rows that are nearest on the globe."""

import numpy as np

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.features.places import nearest, points
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes, tally
from graphmend.rule_miner.patterns.terms import Term


class PlaceSource(Source, frozen=True):
    point: tuple[Term, Term]

    def votes(self, view: View) -> Votes:
        column, label = view.graph.column(self.field), self.field.label
        asked, donors, weights = nearest(view.graph, self.point, view.cells, np.flatnonzero(column.known))
        return tally(np.arange(len(view.cells)), asked, column.take(donors), donors, label, weights)


def place_sources(context: Context, field: Field) -> list[Source]:
    return [PlaceSource(Voter("the nearest places"), field, point) for point in points(context, field)]
