"""Of all rules, those whose right side holds one property; and the values that they offer for its cells."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.context import Context
from graphmend.imputer.gig.exclusion import Exclusion, exclusive_key
from graphmend.imputer.gig.matches import SECOND_OPINION, STEPS, Neighbourhood, neighbourhoods, shown_values
from graphmend.imputer.gig.meaning import MeaningSource, meaning_sources
from graphmend.imputer.gig.phrases import Phrases
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.absences import AbsenceSource, absence_sources
from graphmend.imputer.proposers.evidence.dependencies import DependencySource, Rulebook
from graphmend.imputer.proposers.evidence.groups import GroupSource, Key, commonest, complementary, group_sources
from graphmend.imputer.proposers.evidence.selection import SourceSelection, ask_sources
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.spelled import SpelledSource, spelled_sources
from graphmend.imputer.proposers.evidence.words import WordSource, word_sources
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import ABSTAINING, Candidates, Nominees
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked, View
from graphmend.rule_miner.matching.expectation import Votes, tally
from graphmend.rule_miner.patterns.terms import Term, agreement_rule

MOST_RULES, MOST_MINED = 14, 5
"""Of the transformer's input. So many mined rules keep their place, whatever else does better."""
MOST_WORD_SOURCES = 3
"""They take longest to count."""
TRIED_CELLS = 1_500
"""Enough to tell which rules have something to say."""
CANDIDATES = 12
"""The decoder reads each, and a value that is less promising is seldom the right one."""


@dataclass(frozen=True)
class Offer:
    """For the cells of one view."""

    candidates: Candidates
    matches: Positions
    """shape: (cells, neighbourhoods * MATCHES_EACH)"""
    exclusion: Exclusion | None


class RuleMask(Struct, frozen=True):
    sources: list[AbsenceSource | DependencySource | GroupSource | MeaningSource | SpelledSource | WordSource]
    neighbourhoods: list[Neighbourhood]
    exclusive: Key
    """See `exclusive_key`."""
    phrases: Phrases | None
    merits: Array
    """See `Nominees.merits`. The sources come first. shape: (voters,)"""

    @classmethod
    def fit(cls, trials: Trials, rulebook: Rulebook) -> "RuleMask":
        return trials.context.once(("rule mask", trials.field), lambda: cls._fit(trials.fewer(TRIED_CELLS), rulebook))

    @classmethod
    def _fit(cls, trials: Trials, rulebook: Rulebook) -> "RuleMask":
        context, field = trials.context, trials.field
        sources, key = select_rules(trials, rulebook), exclusive_key(context, field)
        mask = cls(sources, neighbourhoods(context, field, key), key, Phrases.of(context, field), np.zeros(0))  # type: ignore[arg-type]
        parts = [(mask._proposals(context, view._replace(first=0))[0], len(view.cells)) for view in trials.views]
        return replace(mask, merits=Nominees.of(trials, Proposals.in_turn(parts), None).merits(trials))

    def offer(self, context: Context, view: View) -> Offer:
        view = view._replace(first=0)
        proposals, matches, exclusion = self._proposals(context, view)
        nominees = Nominees.of(Asked(context, [view]), proposals, None)
        promise = nominees.promise(self.merits)
        if exclusion:
            promise *= exclusion.leeway(nominees.cells, nominees.values)
        return Offer(nominees.best(promise, CANDIDATES), matches, exclusion)

    def _proposals(self, context: Context, view: View) -> tuple[Proposals, Positions, Exclusion | None]:
        value_type, column = context.profile[view.field].type, shown_values(view)
        found = [of.matches(view) for of in self.neighbourhoods]
        exclusion = Exclusion(view, self.exclusive) if self.exclusive else None
        answers = [self.phrases.answer(view)] if self.phrases else []
        for of, rows in zip(self.neighbourhoods, found, strict=True):
            answers.append((_voter(context, view.field, of), [_values_held(view, column, rows)]))
            if value_type.is_number:
                voter = Voter(f"the numbers next to those of {of}", donor_label=view.field.label)
                answers.append((voter, [_values_next_to(view, column, rows, exclusion)]))
        proposals = Proposals.joined([ask_sources(context, self.sources, view), Proposals.of(value_type, answers, {})])
        return proposals, np.hstack([np.zeros((len(view.cells), 0), np.int64), *found]), exclusion


def select_rules(trials: Trials, rulebook: Rulebook) -> list[Source]:
    """The mined rules, and the approximate ones that add most to them."""
    context, field, selection = trials.context, trials.field, SourceSelection(trials)
    mined = rulebook.rules(field)
    selection.consider([commonest(field), *mined[:MOST_MINED]], always_keep=True)
    selection.consider(islice(absence_sources(context, field), 1))
    fixed = len(selection.kept)
    selection.consider([*mined[MOST_MINED:], *meaning_sources(context, field), *rulebook.hints(field)])
    selection.consider([*spelled_sources(context, field), *word_sources(context, field)[:MOST_WORD_SOURCES]])
    selection.consider(group_sources(context, field, rulebook))
    votes, hits = selection.held_out().votes, np.zeros((len(selection.kept), len(trials.cells)))
    votes = votes.filter(trials.is_right(votes["cell"].to_numpy(), Column.of(votes["value"])))
    hits[votes["voter"], votes["cell"]] = votes["count"] / (votes["total"] + ABSTAINING)
    further = complementary(
        dict(enumerate(hits[fixed:], fixed)), hits[:fixed].max(axis=0), MOST_RULES - fixed, SECOND_OPINION
    )
    return [_named(context, selection.kept[place]) for place in [*range(fixed), *further]]


def _values_held(view: View, column: Column, matches: Positions) -> Votes:
    rows = matches[matches >= 0]
    return tally(np.arange(len(matches)), np.nonzero(matches >= 0)[0], column.take(rows), rows, view.field.label)


def _values_next_to(view: View, column: Column, matches: Positions, exclusion: Exclusion | None) -> Votes:
    cells, rows = (np.repeat(part, len(STEPS)) for part in (np.nonzero(matches >= 0)[0], matches[matches >= 0]))
    steps = np.resize(STEPS, len(rows))
    codes = column.codes[rows] + steps
    values = Column(np.where((codes >= 0) & (codes < len(column.domain)), codes, -1), column.domain)
    if exclusion:
        values.codes[exclusion.is_taken(cells, values)] = -1
    return tally(np.arange(len(matches)), cells, values, rows, view.field.label, 1 / np.abs(steps))


def _voter(context: Context, field: Field, of: Neighbourhood) -> Voter:
    voter = Voter(str(of), donor_label=field.label)
    return _citing(voter, Rule.of(agreement_rule(context.schema, of.key, Term.own(field)))) if of.key else voter


def _named(context: Context, source: Source) -> Source:
    """A tendency is an approximate rule too. Give it that rule's text, so that a value can cite it."""
    if isinstance(source, GroupSource):
        rule = Rule.of(agreement_rule(context.schema, source.key, Term.own(source.field)))
    elif isinstance(source, DependencySource):
        rule = Rule.of(source.expectation(context.schema).plan.dependency)
    else:
        return source
    return replace(source, voter=_citing(source.voter, rule))


def _citing(voter: Voter, rule: Rule) -> Voter:
    return replace(voter, rule=rule_id(rule), unstored_rule=rule_text(rule))
