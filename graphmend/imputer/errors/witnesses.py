"""The records that say what a cell should hold: rows that share a key, linked records, and formulas."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, Mask, count_in, group_ids, sum_by
from graphmend.graph_schema.columns.precision import conformed
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import SLACK, Dependency, Reference, Total, references
from graphmend.imputer.errors.case import Case
from graphmend.imputer.errors.keys import Key
from graphmend.rule_miner.matching.evaluation import Matches
from graphmend.rule_miner.matching.expectation import Expectation, Votes, tally
from graphmend.rule_miner.patterns.terms import Term


class Testimony(NamedTuple):
    """For each cell of a property. A cell's own vote is never counted."""

    total: Floats
    """The votes."""
    own: Floats
    """Those for the value that it holds."""
    lead: Floats
    """Those for the commonest value."""


class Rivals(NamedTuple):
    """Other cells that would explain a disagreement just as well by being wrong."""

    cells: Positions
    """Indices into the cells that were asked about."""
    field: Field
    positions: Positions


class Witness(Protocol):
    @property
    def field(self) -> Field: ...

    def testimony(self, case: Case) -> Testimony: ...

    def votes(self, case: Case, cells: Positions) -> Votes:
        """They may include a cell's vote for itself."""

    def rivals(self, case: Case, cells: Positions) -> Iterator[Rivals]:
        """Other than the donors of its votes."""


@dataclass(frozen=True, eq=False)
class GroupWitness:
    field: Field
    key: Key
    also_decides: tuple[tuple[Field, float], ...] = ()
    """Other properties on which the key's groups agree, with how well."""
    entities: Positions | None = None
    """In place of a key: a number for each set of records that are one thing."""

    def testimony(self, case: Case) -> Testimony:
        values, is_voter, groups = case.observed.column(self.field).codes, case.is_voter(self.field), self.groups(case)
        is_voter &= groups >= 0
        alike = group_ids([groups, values], len(groups))
        total, own = count_in(groups, groups[is_voter]) - is_voter, count_in(alike, alike[is_voter]) - is_voter
        most = np.zeros(groups.max(initial=0) + 2, np.int64)
        np.maximum.at(most, groups[is_voter], own[is_voter] + 1)
        lead = most[groups] - (is_voter & (own + 1 == most[groups]) & (own > 0))
        return Testimony(total.astype(float), _beyond_chance(own, total, values), lead.astype(float))

    def votes(self, case: Case, cells: Positions) -> Votes:
        column, groups = case.observed.column(self.field), self.groups(case)
        voters = Column(np.where(case.is_voter(self.field), column.codes, -1), column.domain)
        return tally(groups[cells], groups, voters, np.arange(len(groups)), self.field.label)

    def rivals(self, case: Case, cells: Positions) -> Iterator[Rivals]:
        return (Rivals(np.arange(len(cells)), field, cells) for term in self.key for field in cells_behind(term))

    def groups(self, case: Case) -> Positions:
        if self.entities is not None:
            return self.entities
        rows = np.arange(case.cleaned.size(self.field.label))
        return group_ids([term.column(case.cleaned, rows).codes for term in self.key], len(rows))


@dataclass(frozen=True, eq=False)
class RuleWitness:
    """A rule that copies the value from another property, or computes it."""

    expectation: Expectation
    rule: str
    """Its `rule_id`."""

    @property
    def field(self) -> Field:
        return self.expectation.field

    @property
    def dependency(self) -> Dependency:
        return self.expectation.plan.dependency

    @property
    def copied_field(self) -> Field | None:
        plan, source = self.expectation.plan, self.expectation.source
        return (plan.cell(source) or plan.read(source)).field if isinstance(source, Reference) else None

    def testimony(self, case: Case) -> Testimony:
        column = case.observed.column(self.field)
        votes = self.votes(case, np.arange(len(column.codes)))
        agrees = votes.values.codes_in(column.domain) == column.codes[votes.cells]
        if rounding := self.dependency.then.threshold:
            agrees |= np.abs(votes.values.numbers - column.numbers[votes.cells]) <= rounding * (1 + SLACK) + SLACK
        return _testimony(votes, agrees, len(column.codes))

    def votes(self, case: Case, cells: Positions) -> Votes:
        votes = self.expectation.votes(case.cleaned, cells)
        if isinstance(self.expectation.source, Total):  # it is one witness, whatever its terms
            votes = votes._replace(tallies=votes.tallies / votes.total, total=np.ones(len(votes.cells)))
        values = conformed(votes.values, case.context.profile[self.field], case.cleaned.column(self.field))
        return votes._replace(values=values)

    def rivals(self, case: Case, cells: Positions) -> Iterator[Rivals]:
        plan, expectation = self.expectation.plan, self.expectation
        if len(plan.roots) == 1:
            matches, asked = expectation.matches_at(case.cleaned, cells)
            is_lone = (count_in(asked, asked) == 1) | isinstance(expectation.source, Total)
            yield from self._operands(matches.take(is_lone), asked[is_lone])

    def _operands(self, matches: Matches, asked: Positions) -> Iterator[Rivals]:
        plan = self.expectation.plan
        for reference in (*references(plan.then.left), *references(plan.then.right)):
            read = plan.cell(reference) or plan.read(reference)
            if reference != self.expectation.unknown:
                yield Rivals(asked, read.field, matches.nodes(read.side, read.path))
            for name in read.path[0].columns if read.path else ():
                yield Rivals(asked, Field(plan.roots[0], name), matches.rows)


@dataclass(frozen=True, eq=False)
class TextCopyWitness:
    """A parent's date or number, of which this property holds a copy that slips have turned into text."""

    field: Field
    term: Term

    def testimony(self, case: Case) -> Testimony:
        column = case.observed.column(self.field)
        votes = self.votes(case, np.arange(len(column.codes)))
        return _testimony(votes, votes.values.codes_in(column.domain) == column.codes[votes.cells], len(column.codes))

    def votes(self, case: Case, cells: Positions) -> Votes:
        values, parents = self.term.column(case.cleaned, cells), case.cleaned.walk(cells, self.term.path)
        everyone = np.arange(len(cells))
        return tally(everyone, everyone, values.mapped("to_text", to_text), parents, self.term.field.label)

    def rivals(self, case: Case, cells: Positions) -> Iterator[Rivals]:
        return (Rivals(np.arange(len(cells)), field, cells) for field in cells_behind(self.term))


def _testimony(votes: Votes, agrees: Mask, size: int) -> Testimony:
    total, lead = np.zeros(size), np.zeros(size)
    total[votes.cells] = votes.total
    np.maximum.at(lead, votes.cells, votes.tallies)
    return Testimony(total, sum_by(votes.cells, votes.tallies * agrees, size), lead)


def cells_behind(term: Term) -> list[Field]:
    """The properties of a row that decide its term."""
    return [Field(term.root, name) for name in (term.path[0].columns if term.path else (term.name,))]


def _beyond_chance(own: Positions, total: Positions, values: Positions) -> Floats:
    """A value that strays into all groups does not vouch for itself by straying into one twice."""
    strays = np.flatnonzero((4 * own < total) & (values >= 0))
    elsewhere = count_in(values[strays], values[strays]) - own[strays] - 1
    expected = np.maximum(elsewhere, 0) * total[strays] / len(values)
    discounted = own.astype(float)
    discounted[strays] = np.maximum(own[strays] - expected - 3 * np.sqrt(expected), 0)
    return discounted
