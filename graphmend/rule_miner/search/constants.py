"""Rules with constants: one value implies another, or a property has a single value."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.rule import Constant, Constraint
from graphmend.rule_miner.patterns.shapes import chains
from graphmend.rule_miner.patterns.terms import RuleBuilder, Term, grouping_terms, terms_at
from graphmend.rule_miner.search.context import Found, Search

MOST_ROWS = 20_000
"""They are counted again for each pair of properties."""
MOST_VALUES, MOST_TERMS = 300, 60
"""Each pair of properties takes a table of all their pairs of values."""
LEAST_ROWS = 50
"""There are very many values to choose from, so each needs more support than a rule about all of them."""
RULES_PER_PROPERTY = 2
"""The least, whatever the options say."""
SINGLE_VALUE_BASELINE, SINGLE_VALUE_OBVIOUSNESS = 0.5, 0.9
"""That a property has one value must beat a coin's toss. It tells little, so it ranks low."""


def find_constants(search: Search, label: str, explained: set[Field]) -> Iterator[Found]:
    """Properties in `explained` have a rule for all their values already."""
    rows = sample(search.graph.size(label), MOST_ROWS)
    terms = grouping_terms(search.schema, search.profile, label, chains(search.shapes, label, 2))
    identities = {Field(name, table.identity) for name, table in search.schema.tables.items()}
    terms = [term for term in terms if not term.part and (not term.path or term.field in identities)]
    columns = {term: term.column(search.graph, rows) for term in terms}
    premises = [(term, column) for term, column in columns.items() if len(column.domain) <= MOST_VALUES]
    if len(premises) > MOST_TERMS * search.options.budget:
        premises = premises[: int(MOST_TERMS * search.options.budget)]
        search.notes.append(f"{label}: only the first {len(premises)} properties were tried as constant premises.")
    for term in terms_at(search.schema, search.profile, label):
        column = term.column(search.graph, rows)
        if search.profile[term.field].distinct == 1:
            builder = RuleBuilder(search.schema, label)
            dependency = builder.dependency([], Constraint(builder.operand(term), Constant(column.domain.values[0])))
            if (measured := search.measure(dependency)).beats(SINGLE_VALUE_BASELINE):
                yield search.found(dependency, measured, SINGLE_VALUE_OBVIOUSNESS, term.field)
        elif term.field not in explained and len(column.domain) <= MOST_VALUES and column.known.any():
            yield from _implied_values(search, term, column, premises)


def _implied_values(search: Search, term: Term, column: Column, premises: list[tuple[Term, Column]]) -> Iterator[Found]:
    size = len(column.domain)
    leads = []
    for index, (other, values) in enumerate(premises):
        if other.depends_on(term.field):
            continue
        pairs = (values.codes + 1) * (size + 1) + column.codes + 1
        table = np.bincount(pairs, minlength=(len(values.domain) + 1) * (size + 1)).reshape(-1, size + 1)[1:, 1:]
        best, totals = table.argmax(axis=1), table.sum(axis=1)
        chance = table.sum(axis=0) / max(totals.sum(), 1)
        shares = table.max(axis=1) / np.maximum(totals, 1)
        gains = np.where(
            (totals >= LEAST_ROWS) & (shares >= search.options.least_share), totals * (shares - chance[best]), 0
        )
        leads += [
            (-gains[code], index, int(code), int(best[code]), chance[best[code]]) for code in np.flatnonzero(gains > 0)
        ]
    for _, index, code, implied, baseline in sorted(leads)[
        : max(RULES_PER_PROPERTY, search.options.weak_rules_per_property)
    ]:
        builder, (other, values) = RuleBuilder(search.schema, term.root), premises[index]
        given = Constraint(builder.operand(other), Constant(values.domain.values[code]))
        then = Constraint(builder.operand(term), Constant(column.domain.values[implied]))
        yield from search.tested(builder.dependency([given], then), baseline, term.field)
