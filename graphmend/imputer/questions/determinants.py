"""The terms whose groups of rows agree on a property, as a product's sales do on its category."""

import numpy as np

from graphmend.graph_schema.columns.coded import count_in, group_ids
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import group_terms
from graphmend.rule_miner.patterns.terms import Term

AGREEMENT = 0.9
"""The share of a row's group that has the row's value, on average."""
LEAST_ROWS = 10
"""With fewer rows that share a group, agreement may be luck."""
MOST_ROWS = 50_000
"""The first of the file, since a sample would break up small groups."""
SHARE_OF_MISSES = 1 / 4
"""Of those that chance leaves. In a column of nearly one value, any groups agree."""


def determinants(context: Context, field: Field) -> list[Term]:
    """Those with the most groups come first."""
    found = [term for term in whole_terms(context, field) if determines(context, term, field)]
    return sorted(found, key=lambda term: -context.profile[term.field].distinct)


def whole_terms(context: Context, field: Field) -> list[Term]:
    return [term for term in group_terms(context, field) if not term.part]


def determines(context: Context, term: Term, field: Field) -> bool:
    def test() -> bool:
        column = context.graph.column(field)
        rows = np.flatnonzero(column.known)[:MOST_ROWS]
        groups, values = term.column(context.graph, rows).codes, column.codes[rows]
        alike, others = group_ids([groups, values], len(rows)), count_in(groups, groups) - 1
        if (has_others := others > 0).sum() < LEAST_ROWS:
            return False
        agreement = ((count_in(alike, alike) - 1)[has_others] / others[has_others]).mean()
        chance = (count_in(values, values)[has_others] - 1).mean() / len(rows)
        return bool(agreement >= AGREEMENT and 1 - agreement < (1 - chance) * SHARE_OF_MISSES)

    return context.once(("determines", term, field), test)
