"""What a dependency expects a cell to hold, and which records say so."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, distinct, ranks_within, spread, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.columns.times import MICROSECONDS_IN, microseconds, written_like
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.places import Read, is_computed
from graphmend.graph_schema.rules.rule import Arithmetic, Operand, Point, Reference, Span, Total, references
from graphmend.rule_miner.matching.evaluation import Matches
from graphmend.rule_miner.matching.pairing import Pairing
from graphmend.rule_miner.matching.plan import Plan

VALUES_PER_CELL = 4
"""A source's rarer values are seldom right, and each costs a row in every later table."""
MOST_PAIRS = 500_000
"""Fewer than for measuring a rule, since each round of trials asks again."""
VOTES_OF_A_MODEL = 100.0
"""So many that a model's chances are taken as they are, and not as a small sample."""


class Votes(NamedTuple):
    """A row for each value that is named for a cell. Only the commonest values of each cell are listed."""

    cells: Positions
    """Indices into the cells that were asked about."""
    values: Column
    tallies: Floats
    total: Floats
    """The votes for all the cell's values."""
    donors: Positions
    donor_label: str

    @classmethod
    def of_chances(cls, cells: Positions, values: Column, chances: Floats) -> "Votes":
        """A model's chances, as votes."""
        return cls(
            cells,
            values,
            VOTES_OF_A_MODEL * chances,
            np.full(len(cells), VOTES_OF_A_MODEL),
            np.full(len(cells), -1),
            "",
        )


def tally(
    asking: Positions, groups: Positions, values: Column, donors: Positions, label: str, weights: Floats | None = None
) -> Votes:
    """Each of `asking` names a group, and gets the votes of the donors in that group."""
    is_asked = np.zeros(max(asking.max(initial=0), groups.max(initial=0)) + 2, bool)
    is_asked[asking[asking >= 0]] = True
    voters = np.flatnonzero(is_asked[groups] & values.known)
    first, ballot = distinct(groups[voters] * len(values.domain) + values.codes[voters])
    counts = np.bincount(ballot, None if weights is None else weights[voters]).astype(float)
    first = voters[first]
    of_group = groups[first]
    totals = sum_by(of_group, counts, len(is_asked))
    order = np.lexsort((-counts, of_group))
    order = order[ranks_within(of_group) < VALUES_PER_CELL]
    first, counts, sizes = first[order], counts[order], np.bincount(of_group[order], minlength=len(is_asked))
    cells, chosen = spread((np.cumsum(sizes) - sizes)[asking], sizes[asking])
    return Votes(cells, values.take(first[chosen]), counts[chosen], totals[asking[cells]], donors[first[chosen]], label)


@dataclass(frozen=True)
class Expectation:
    """A dependency's conclusion, solved for one cell."""

    plan: Plan
    unknown: Reference
    cell: Read
    within: Operand
    """The side of the conclusion that holds the unknown."""
    source: Operand

    @property
    def field(self) -> Field:
        return self.cell.field

    @property
    def is_copy(self) -> bool:
        """A linked record holds the value as its own."""
        if self.within != self.unknown or not isinstance(self.source, Reference) or self.plan.is_mirror:
            return False
        holder = self.plan.cell(self.source) or self.plan.read(self.source)
        return holder[:2] != self.cell[:2] and bool(self.plan.dependency.pattern.edges)

    def votes(self, graph: EncodedGraph, cells: Positions) -> Votes:
        asking, asked = self.matches_at(graph, cells)
        everyone = np.arange(len(cells))
        if len(self.plan.roots) == 1:
            donors, label = self._donors(asking)
            return tally(everyone, asked, self._solved(asking), donors, label)
        pairing = Pairing.of(asking, Matches.of_side(self.plan, graph, 1 - self.cell.side))
        if pairing.remaining or self.within != self.unknown or self.cell.side in self.plan.sides(self.source):
            left, right, _ = pairing.pairs(MOST_PAIRS)
            if self.plan.is_mirror:
                left, right = (side[asking.rows[left] != pairing.others.rows[right]] for side in (left, right))
            pairs = pairing.matches(left, right)
            return tally(everyone, asked[left], self._solved(pairs), *self._donors(pairs))
        others = pairing.others
        votes = tally(pairing.asking_groups, pairing.other_groups, others.column(self.source), *self._donors(others))
        if self.cell.path:  # several matches may speak for one cell
            return tally(everyone, asked[votes.cells], votes.values, votes.donors, votes.donor_label, votes.tallies)
        return votes._replace(cells=asked[votes.cells])

    def matches_at(self, graph: EncodedGraph, cells: Positions) -> tuple[Matches, Positions]:
        """The rows of the cell's side that lead to the cells, and to which of them each leads."""
        index = np.full(graph.size(self.field.label), -1)
        index[cells] = np.arange(len(cells))
        matches = Matches.of_side(self.plan, graph, self.cell.side, rows_at(self.plan, graph, self.cell, cells))
        return matches, index[matches.nodes(self.cell.side, self.cell.path)]

    def _donors(self, matches: Matches) -> tuple[Positions, str]:
        """The record that the value is read from."""
        reads = [self.plan.cell(r) or self.plan.read(r) for r in references(self.source)]
        side, path = reads[0][:2] if reads else (next(iter(matches.sides)), ())
        return matches.nodes(side, path), path[-1].target if path else self.plan.roots[side]

    def _solved(self, matches: Matches) -> Column:
        if self.within == self.unknown:
            return matches.column(self.source)
        operand, wanted = self.within, matches.numbers(self.source)
        with np.errstate(all="ignore"):
            while operand != self.unknown:
                if isinstance(operand, Span):
                    return self._time(matches, operand, wanted)
                operand, wanted = self._unwrap(matches, operand, wanted)
        return Column.of_numbers(wanted)

    def _time(self, matches: Matches, span: Span, wanted: Floats) -> Column:
        other, sign = (span.start, 1) if span.end == self.unknown else (span.end, -1)
        time = microseconds(matches.column(other)) + sign * wanted * MICROSECONDS_IN[span.unit]
        return written_like(matches.column(self.unknown), time)

    def _unwrap(self, matches: Matches, operand: Operand, wanted: Floats) -> tuple[Operand, Floats]:
        """Undo the outermost operation: give the part that holds the unknown, and the value that it must have."""
        if isinstance(operand, Total):
            assert operand.of
            known_part, unknown_terms = matches.totals(operand)
            return operand.of, np.where(unknown_terms == 1, wanted - known_part, np.nan)
        assert isinstance(operand, Arithmetic)
        is_left = self.unknown in references(operand.left)
        part, other = (operand.left, operand.right) if is_left else (operand.right, operand.left)
        value = matches.numbers(other)
        match operand.operator:
            case "+":
                return part, wanted - value
            case "*":
                return part, wanted / value
            case "-":
                return part, wanted + value if is_left else value - wanted
            case "/":
                return part, wanted * value if is_left else value / wanted


def rows_at(plan: Plan, graph: EncodedGraph, read: Read, cells: Positions) -> Positions:
    """The rows of a root from which a path leads to one of the cells."""
    if not read.path:
        return cells
    is_cell: Mask = np.zeros(graph.size(read.field.label) + 1, bool)
    is_cell[cells] = True
    return np.flatnonzero(is_cell[graph.walk(np.arange(graph.size(plan.roots[read.side])), read.path)])


def expectations(plan: Plan) -> Iterator[Expectation]:
    """Solve a conclusion for each cell that it pins down."""
    then = plan.then
    is_near_formula = then.distance == "diff" and is_computed(then.right)  # equal, once it is rounded
    if (then.distance and not is_near_formula) or isinstance(then.left, Point):
        return
    used = [*references(then.left), *references(then.right)]
    for within, source in [(then.left, then.right), (then.right, then.left)][: 1 if plan.is_mirror else 2]:
        for unknown in _solvable(within):
            if used.count(unknown) == 1 and (cell := plan.cell(unknown)):
                yield Expectation(plan, unknown, cell, within, source)


def _solvable(operand: Operand | None) -> Iterator[Reference]:
    if isinstance(operand, Reference):
        yield operand
    elif isinstance(operand, Total):
        yield from _solvable(operand.of)
    elif isinstance(operand, Arithmetic):
        yield from _solvable(operand.left)
        yield from _solvable(operand.right)
    elif isinstance(operand, Span):
        yield from references(operand)
