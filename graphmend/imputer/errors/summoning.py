"""Choosing each property's witnesses."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import sample
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Part, Total, references
from graphmend.graph_schema.rules.text import rule_id
from graphmend.imputer.context import Context
from graphmend.imputer.errors.case import text_hashes
from graphmend.imputer.errors.keys import LEAST_AGREEMENT, SHARE_OF_MISSES, KeySearch
from graphmend.imputer.errors.witnesses import GroupWitness, RuleWitness, TextCopyWitness, Witness
from graphmend.rule_miner.matching.expectation import expectations
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import Term, agreement_rule, terms_at

MOST_RULES = 5
"""For one property. They come in order of usefulness."""
SCREENED_ROWS = 300


def witnesses_of(context: Context, field: Field, search: KeySearch, entities: Positions | None) -> list[Witness]:
    switched_off = {d for record in context.rules if not record.enabled for d in record.rule.dependencies}
    keys = [
        key
        for key in search.keys_of(field)
        if not (switched_off and agreement_rule(context.schema, key, Term.own(field)) in switched_off)
    ]
    return [
        *context.once("rule witnesses", lambda: _rule_witnesses(context)).get(field, [])[:MOST_RULES],
        *context.once(("text copies", field), lambda: list(_text_copies(context, field))),
        *(GroupWitness(field, key, search.decided_by(key, field)) for key in keys),
        *([GroupWitness(field, (), entities=entities)] if entities is not None else []),
    ]


def _rule_witnesses(context: Context) -> dict[Field, list[RuleWitness]]:
    """Rules about rows that agree are left to the search for keys, and one about constants names no record."""
    found: dict[Field, list[RuleWitness]] = {}
    for record in context.rules:
        for dependency in record.rule.dependencies if record.enabled else ():
            fitted = plan(context.schema, dependency)
            if fitted.is_mirror or dependency.is_about_closeness:
                continue
            for expectation in expectations(fitted):
                is_solved = not isinstance(expectation.within, Total | Part)
                if is_solved and (any(references(expectation.source)) or isinstance(expectation.source, Total)):
                    found.setdefault(expectation.field, []).append(RuleWitness(expectation, rule_id(record.rule)))
    return found


def _text_copies(context: Context, field: Field) -> Iterator[Witness]:
    if context.schema.type_of(field) is not ValueType.TEXT:
        return
    rows = sample(context.graph.size(field.label), SCREENED_ROWS)
    own = context.graph.column(field).take(rows)
    texts, known = text_hashes(own)[own.codes], own.known.sum()
    for path in chains(context.shapes, field.label, 1):
        for term in terms_at(context.schema, context.profile, field.label, path):
            if context.schema.type_of(term.field) is not ValueType.TEXT and not term.depends_on(field):
                column = term.column(context.graph, rows)
                theirs = text_hashes(column)[column.codes]
                equal, by_chance = ((texts == other)[own.known].sum() for other in (theirs, np.roll(theirs, 1)))
                if equal >= LEAST_AGREEMENT * known and known - equal < SHARE_OF_MISSES * (known - by_chance):
                    yield TextCopyWitness(field, term)
