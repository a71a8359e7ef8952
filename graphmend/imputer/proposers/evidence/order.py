"""Votes from the rows before and after a row: files are often sorted, or written as things happened."""

from collections.abc import Iterator
from math import sqrt

import numpy as np

from graphmend.graph_schema.columns.coded import Column, follow, sample, stable_order
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import group_terms
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes
from graphmend.rule_miner.patterns.terms import Term

TELLING_TERMS = 3
"""The terms whose staying the same makes a neighbour's vote stronger."""
VOTES_PER_TERM = 3.0
"""Beside one vote for being the neighbour at all, so that agreeing on a telling term matters most."""
SLOWER_IN_A_SERIES = 4
"""The rows of other series lie between those of one, so distance counts for less there."""
MOST_ROWS = 20_000
"""The first of the file. A sample would lose their order."""
LEAST_GAIN_BY_ORDER, LEAST_CORRELATION = 0.05, 0.1
"""Less is within luck on a short table, and of no use on a long one."""


class OrderSource(Source, frozen=True):
    direction: int
    step: float
    terms: list[Term]
    within: Term | None = None
    """If given, only the rows that agree on this are counted."""

    def votes(self, view: View) -> Votes:
        graph, cells = view.graph, view.cells
        column = graph.column(self.field)
        rows = np.arange(len(column.codes))
        groups = self.within.column(graph, rows).codes if self.within else np.zeros_like(rows)
        places = groups * len(rows) + rows
        known = np.append(np.sort(places[column.known]), -len(rows) - 1)
        found = known[np.searchsorted(known[:-1], places[cells]) - (self.direction < 0)]
        asked, donors = np.flatnonzero((found // len(rows) == groups[cells]) & (groups[cells] >= 0)), found % len(rows)
        cells, donors = cells[asked], donors[asked]
        values = Column(follow(column.codes, donors), column.domain)
        if self.step:
            values = Column.of_numbers(values.numbers + self.step * (cells - donors))
        # The vote is stronger the more the rows have in common, and the nearer they are.
        alike = 1.0 + sum(
            VOTES_PER_TERM * (term.column(graph, cells).codes == term.column(graph, donors).codes)
            for term in self.terms
        )
        total = VOTES_PER_TERM * len(self.terms) + (
            np.log1p(np.abs(cells - donors)) / SLOWER_IN_A_SERIES if self.within else np.sqrt(np.abs(cells - donors))
        )
        return Votes(
            asked, values, np.broadcast_to(alike, len(asked)), np.maximum(total, alike), donors, self.field.label
        )


def order_sources(context: Context, field: Field) -> Iterator[Source]:
    column = context.graph.column(field)
    rows = np.flatnonzero(column.known)[:MOST_ROWS]
    with np.errstate(over="ignore"):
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
    if within := _telling_series(context, field, rows):
        for direction, name in ((-1, "previous"), (1, "next")):
            yield OrderSource(Voter(f"the {name} row with the same {within}"), field, direction, 0.0, [], within)


def _telling_series(context: Context, field: Field, rows: Positions) -> Term | None:
    """The term within whose groups the value stays for a while and then changes, as a driver's team does."""
    values, merits = context.graph.column(field).codes[rows], {}
    shuffling = stable_order(sample(len(rows), len(rows)))
    for term in group_terms(context, field):
        if not term.path and not term.part and context.profile[term.field].kind is Kind.CATEGORY:
            groups = term.column(context.graph, rows).codes
            orders = stable_order(groups + 1), shuffling[stable_order(groups[shuffling] + 1)]
            in_order, shuffled = ((values[order[1:]] == values[order[:-1]]).sum() / len(rows) for order in orders)
            if in_order > shuffled + LEAST_GAIN_BY_ORDER:
                merits[term] = in_order
    return max(merits, key=merits.__getitem__, default=None)


def _telling_terms(context: Context, field: Field, rows: Positions, continues: Positions) -> list[Term]:
    """The terms whose staying the same best tells that the property carries on too, as a race does for positions."""
    merits, pairs, going_on = {}, len(continues), int(np.count_nonzero(continues))
    for term in group_terms(context, field):
        codes = term.column(context.graph, rows).codes
        stays = (codes[1:] == codes[:-1]) & (codes[1:] >= 0)
        staying, both = np.count_nonzero(stays), np.count_nonzero(stays & continues)
        if spread := int(staying) * (pairs - int(staying)) * going_on * (pairs - going_on):
            merits[term] = (pairs * both - staying * going_on) / sqrt(spread)  # the correlation of two flags
    return [
        term
        for term in sorted(merits, key=lambda term: -merits[term])[:TELLING_TERMS]
        if merits[term] > LEAST_CORRELATION
    ]
