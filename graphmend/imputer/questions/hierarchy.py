"""Columns that name another row of their own table, such as an employee's manager."""

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Mask, follow
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context

DEEPEST = 50
"""The walk to the top must end even where the known cells make a circle."""


def own_key_named_by(context: Context, field: Field) -> Field | None:
    """The key whose values the column holds. Without a link to it, no row may hold its own."""
    return context.once(("own key", field), lambda: _own_key(context, field))


def closes_a_circle(context: Context, graph: EncodedGraph, field: Field, cells: Positions, values: Column) -> Mask:
    """Whether each value would make its row its own parent, or a descendant of itself."""
    closes = np.zeros(len(cells), bool)
    if (key := own_key_named_by(context, field)) is None:
        return closes
    keys = graph.column(key)
    row_of = np.full(len(keys.domain), -1)
    row_of[keys.codes[keys.known]] = np.flatnonzero(keys.known)
    known, parents, above = (
        follow(row_of, of.codes_in(keys.domain)) for of in (context.graph.column(field), graph.column(field), values)
    )
    rows = np.arange(len(known))
    if (known == rows).any():  # this table marks its tops that way
        return closes
    is_hierarchy = context.schema.links_through(field) and not (follow(known, known) == rows).any()  # unlike spouses
    for _ in range(DEEPEST if is_hierarchy else 1):
        closes |= above == cells
        above = follow(parents, above)
    return closes


def _own_key(context: Context, field: Field) -> Field | None:
    for link in context.schema.links_through(field):
        if link.target == field.label and len(link.columns) == 1:
            return Field(field.label, link.target_columns[0])
    column, described = context.graph.column(field), context.profile[field]
    for key in (Field(field.label, name) for name in context.schema.tables[field.label].properties):
        if key != field and context.profile[key].unique and context.profile[key].type is described.type:
            keys = context.graph.column(key)
            named = column.codes_in(keys.domain)[column.known]
            if (named >= 0).all() and (named != keys.codes[column.known]).all():
                return key
    return None
