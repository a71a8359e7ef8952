"""Votes from the rows before and after a row: files are often sorted, or written as things happened."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.schema import Field, ValueType
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.evidence.source import Source
from graphmend.imputer.proposals import Voter
from graphmend.imputer.trials import View
from graphmend.rule_miner.columns import Column, follow
from graphmend.rule_miner.expectation import Votes
from graphmend.rule_miner.terms import Term

TELLING_TERMS = 3


class OrderSource(Source, frozen=True):
    direction: int
    step: float
    terms: list[Term]

    def votes(self, view: View) -> Votes:
        graph, cells = view.graph, view.cells
        column = graph.column(self.field)
        known = np.flatnonzero(column.known)
        donors = np.append(known, -1)[np.searchsorted(known, cells) - (self.direction < 0)]
        asked = np.flatnonzero(donors >= 0)
        cells, donors = cells[asked], donors[asked]
        values = Column(follow(column.codes, donors), column.domain)
        if self.step:
            values = Column.of_numbers(values.numbers + self.step * (cells - donors))
        # The vote is stronger the more the rows have in common, and the nearer they are.
        alike = 1.0 + sum(
            3.0 * (term.column(graph, cells).codes == term.column(graph, donors).codes) for term in self.terms
        )
        total = 3.0 * len(self.terms) + np.sqrt(np.abs(cells - donors))
        return Votes(asked, values, np.broadcast_to(alike, len(asked)), total, donors, self.field.label)


def order_sources(context: Context, field: Field) -> Iterator[Source]:
    column = context.graph.column(field)
    rows = np.flatnonzero(column.known)[:20_000]
    steps = np.diff(column.take(rows).numbers) / np.diff(rows)
    ways = [(0.0, column.codes[rows[1:]] == column.codes[rows[:-1]])]
    if context.schema.type_of(field) is ValueType.INTEGER and steps.any():
        found, counts = np.unique(steps[steps != 0], return_counts=True)
        ways.append((float(found[counts.argmax()]), steps == found[counts.argmax()]))
    for step, continues in ways:
        terms = _telling_terms(context, field, rows, continues)
        for direction, name in ((-1, "previous"), (1, "next")):
            voter = Voter(f"counting on from the {name} row" if step else f"the {name} row")
            yield OrderSource(voter, field, direction, step, terms)


def _telling_terms(context: Context, field: Field, rows: Positions, continues: Positions) -> list[Term]:
    """The terms whose staying the same best tells that the property carries on too, as a race does for positions."""
    merits = {}
    for term in context.grouping_terms(field):
        codes = term.column(context.graph, rows).codes
        stays = (codes[1:] == codes[:-1]) & (codes[1:] >= 0)
        if len(stays) and stays.std() and continues.std():
            merits[term] = np.corrcoef(stays, continues)[0, 1]
    return [term for term in sorted(merits, key=lambda term: -merits[term])[:TELLING_TERMS] if merits[term] > 0.1]
