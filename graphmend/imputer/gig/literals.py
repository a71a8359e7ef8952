"""The rules that reach a property, and their left sides in each cell's matches, as the transformer's input."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.context import Context
from graphmend.imputer.gig.meaning import MeaningSource, meaning_sources
from graphmend.imputer.gig.rows import hashes_of
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.dependencies import DependencySource, Rulebook
from graphmend.imputer.proposers.evidence.groups import GroupSource, commonest, group_sources
from graphmend.imputer.proposers.evidence.selection import SourceSelection, ask_sources
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.spelled import SpelledSource, spelled_sources
from graphmend.imputer.proposers.evidence.words import WordSource, word_sources
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import Candidates, Nominees
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import Asked
from graphmend.rule_miner.patterns.terms import Term, agreement_rule

MOST_RULES = 16
"""The length of the transformer's input. Mined rules get up to half of it, and the whole row one place."""
MOST_HINTS, MOST_SPELLINGS, MOST_WORD_SOURCES = 2, 3, 3
"""So that places are left for the groups, which come last."""
VALUES_PER_RULE = 3
"""The longest key of a group."""
LEAST_ROWS_PER_VALUE = 10
"""A term of a left side is read only if its values repeat this often. Otherwise it would name the row."""
VOCABULARY = 2_048
"""Values are hashed into this many embeddings, so a stored model reads values that it has never met. 0 is a blank."""
LEAST_OCCURRENCES = 4
"""A rarer value has no meaning to learn, only cells to memorise."""


class Literal(Struct, frozen=True):
    source: DependencySource | GroupSource | MeaningSource | SpelledSource | WordSource
    terms: tuple[Term, ...]
    """What the left side reads of the row that has the hole."""


@dataclass(frozen=True)
class Examples:
    """One for each cell that is asked about."""

    candidates: Candidates
    left_values: Positions
    """shape: (cells, rules, VALUES_PER_RULE)"""
    right_values: Positions
    """shape: (candidates,)"""
    from_row: Proposals
    """What the first stage said."""

    @property
    def voters(self) -> list[Voter]:
        return self.candidates.voters


class RuleMask(Struct, frozen=True):
    """Of all rules, those whose right side holds one property, the mined ones first.

    What the whole row suggests is given as `from_row`, and is read like the matches of one more rule.
    """

    literals: list[Literal]
    merits: Array
    """See `Nominees.merits`. shape: (literals + 1,)"""

    @classmethod
    def fit(cls, trials: Trials, rulebook: Rulebook, from_row: Proposals) -> tuple["RuleMask", Examples]:
        selection = select_rules(trials, rulebook)
        literals = [Literal(source, _terms(trials.context, source)) for source in selection.kept]  # type: ignore[arg-type]
        nominees = Nominees.of(trials, Proposals.joined([selection.held_out(), from_row]), None)
        mask = cls(literals, nominees.merits(trials))
        return mask, mask._examples_of(nominees, from_row)

    def examples(self, asked: Asked, from_row: Proposals) -> Examples:
        [view] = asked.views
        from_rules = ask_sources(asked.context, [literal.source for literal in self.literals], view)
        return self._examples_of(Nominees.of(asked, Proposals.joined([from_rules, from_row]), None), from_row)

    def _examples_of(self, nominees: Nominees, from_row: Proposals) -> Examples:
        asked, candidates = nominees.asked, nominees.shortlist(self.merits)
        left = np.zeros((len(asked.cells), len(nominees.voters), VALUES_PER_RULE), np.int64)
        for view in asked.views:
            for index, literal in enumerate(self.literals):
                for place, term in enumerate(literal.terms):
                    left[view.span, index, place] = _tokens(term.column(view.graph, view.cells), str(term))
        right = _tokens(candidates.values, str(asked.field)) * (candidates.occurrences >= LEAST_OCCURRENCES)
        return Examples(candidates, left, right, from_row)


def select_rules(trials: Trials, rulebook: Rulebook) -> SourceSelection:
    context, field, selection = trials.context, trials.field, SourceSelection(trials)
    selection.consider([_named(context, commonest(field)), *rulebook.rules(field)[: MOST_RULES // 2]], always_keep=True)
    for source in [
        *meaning_sources(context, field),
        *rulebook.hints(field)[:MOST_HINTS],
        *spelled_sources(context, field)[:MOST_SPELLINGS],
        *word_sources(context, field)[:MOST_WORD_SOURCES],
        *group_sources(context, field, rulebook),
    ]:
        if len(selection.kept) < MOST_RULES - 1:
            selection.consider([_named(context, source)])
    return selection


def _named(context: Context, source: Source) -> Source:
    """A tendency is an approximate rule too. Give it that rule's text, so that a value can cite it."""
    if isinstance(source, GroupSource):
        rule = Rule.of(agreement_rule(context.schema, source.key, Term.own(source.field)))
    elif isinstance(source, DependencySource):
        rule = Rule.of(source.expectation(context.schema).plan.dependency)
    else:
        return source
    return replace(source, voter=replace(source.voter, rule=rule_id(rule), unstored_rule=rule_text(rule)))


def _terms(context: Context, source: Source) -> tuple[Term, ...]:
    terms = list(source.key) if isinstance(source, GroupSource) else []
    if isinstance(source, DependencySource) and not (expectation := source.expectation(context.schema)).cell.path:
        cells = sorted(expectation.plan.cells(), key=str)
        terms = [Term(source.field.label, c.path, c.field.name) for c in cells if c.side == expectation.cell.side]
    repeated = (
        t for t in terms if context.profile[t.field].distinct * LEAST_ROWS_PER_VALUE <= context.profile[t.field].known
    )
    return tuple(term for term in repeated if not term.depends_on(source.field))[:VALUES_PER_RULE]


def _tokens(column: Column, name: str) -> Positions:
    return np.where(column.known, hashes_of(column, name) % (VOCABULARY - 1) + 1, 0)
