"""The rules that reach a property, and their left sides in each cell's matches, as the transformer's input."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.gig.meaning import MeaningSource, meaning_sources
from graphmend.imputer.gig.rows import hashes_of
from graphmend.imputer.proposers.evidence.dependencies import DependencySource, Rulebook
from graphmend.imputer.proposers.evidence.groups import GroupSource, commonest, group_sources
from graphmend.imputer.proposers.evidence.poll import Poll
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.evidence.spelled import SpelledSource, spelled_sources
from graphmend.imputer.proposers.evidence.words import WordSource, word_sources
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.scoring.candidates import Candidates, gather
from graphmend.imputer.trials.hidden_cells import Target
from graphmend.rule_miner.patterns.terms import Term, agreement_rule

MOST_RULES = 16
VALUES_PER_RULE = 3
VOCABULARY = 2_048
"""Values are hashed into this many embeddings, so a stored model reads values that it has never met. 0 is a blank."""
LEAST_OCCURRENCES = 4


class Literal(Struct, frozen=True):
    source: DependencySource | GroupSource | MeaningSource | SpelledSource | WordSource
    terms: tuple[Term, ...]
    """What the left side reads of the row that has the hole."""


@dataclass(frozen=True)
class Examples:
    """One for each of a target's cells."""

    candidates: Candidates
    voters: list[Voter]
    left_values: Positions
    """Cell, rule, term."""
    right_values: Positions
    """For each candidate."""


def examples(target: Target, rulebook: Rulebook, from_rows: Proposals) -> Examples:
    """What the whole row suggests is read like the matches of one more rule."""
    poll = Poll(target)
    literals = target.memory.learn("literals", list[Literal], lambda: _literals(target, rulebook, poll))
    if target.memory.is_recalled:
        poll.ask([literal.source for literal in literals], always_keep=True)
    proposals = Proposals.joined([poll.proposals({}), from_rows])
    left = np.zeros((len(target.cells), len(proposals.voters), VALUES_PER_RULE), np.int64)
    for view in target.views:
        for index, literal in enumerate(literals):
            for place, term in enumerate(literal.terms):
                left[view.span, index, place] = _tokens(term.column(view.graph, view.cells), str(term))
    candidates = gather(target, proposals, None)
    # A value that is seen once or twice has no meaning to learn, only cells to memorise.
    right = _tokens(candidates.values, str(target.field)) * (candidates.occurrences >= LEAST_OCCURRENCES)
    return Examples(candidates, proposals.voters, left, right)


def _literals(target: Target, rulebook: Rulebook, poll: Poll) -> list[Literal]:
    """The rule mask: of all rules, those whose right side holds this property, the mined ones first."""
    context, field = target.context, target.field
    poll.ask([_named(target, commonest(field)), *rulebook.rules(field)[: MOST_RULES // 2]], always_keep=True)
    weaker = [*meaning_sources(context, field), *rulebook.hints(field)[:2], *spelled_sources(context, field)[:3]]
    for source in [*weaker, *word_sources(context, field)[:3], *group_sources(context, field, rulebook)]:
        if len(poll.kept) < MOST_RULES - 1:
            poll.ask([_named(target, source)])
    return [Literal(source, _terms(target, source)) for source in poll.kept]  # type: ignore[arg-type]


def _named(target: Target, source: Source) -> Source:
    """A tendency is an approximate rule too. Give it that rule's text, so that a value can cite it."""
    if isinstance(source, GroupSource):
        rule = Rule.of(agreement_rule(target.context.schema, source.key, Term.own(target.field)))
    elif isinstance(source, DependencySource):
        rule = Rule.of(source.expectation(target.context.schema).plan.dependency)
    else:
        return source
    return replace(source, voter=replace(source.voter, rule=rule_id(rule), unstored_rule=rule_text(rule)))


def _terms(target: Target, source: Source) -> tuple[Term, ...]:
    context, terms = target.context, list(source.key) if isinstance(source, GroupSource) else []
    if isinstance(source, DependencySource) and not (expectation := source.expectation(context.schema)).cell.path:
        cells = sorted(expectation.plan.cells(), key=str)
        terms = [Term(target.field.label, c.path, c.field.name) for c in cells if c.side == expectation.cell.side]
    repeated = (t for t in terms if context.profile[t.field].distinct * 10 <= context.profile[t.field].known)
    return tuple(term for term in repeated if not term.depends_on(target.field))[:VALUES_PER_RULE]


def _tokens(column: Column, name: str) -> Positions:
    return np.where(column.known, hashes_of(column, name) % (VOCABULARY - 1) + 1, 0)
