"""Bringing a chain's values in line with the binding rules."""

import numpy as np

from graphmend.graph_schema.columns.coded import Column, group_ids
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.draws.binding import BindingRules, Cells, empty_among
from graphmend.imputer.draws.chain import Chain

REACHES = (1, 1, 2, 4, 8, 16, 32, 64, 128)
"""For each further attempt, a multiple of the usual number of donors. A hole that none fits stays empty."""


def obeying(
    rules: BindingRules,
    graph: EncodedGraph,
    holes: Cells,
    drawn: EncodedGraph,
    chain: Chain,
    random: np.random.Generator,
) -> EncodedGraph:
    """Move the values of `drawn` into `graph`, property by property. Each forces what it can before the next comes."""
    for field, cells in holes.items():
        cells = empty_among(graph, field, cells)
        graph = rules.with_allowed(graph, field, cells, drawn.column(field).take(cells))
        graph = rules.with_forced(graph, holes, {field})
    for attempt, reach in enumerate(REACHES):
        stuck = {field: left for field, cells in holes.items() if len(left := empty_among(graph, field, cells))}
        if not stuck:
            break
        if attempt:  # what was drawn for the rest of the row may leave no value open
            graph = rules.with_forced(_released(rules, graph, holes, stuck), holes)
        # A small total leaves few values open for its large part, and many for its small one, so each leads in turn.
        terms = [field for field in holes if field not in rules.results]
        for field in [*(terms[::-1] if attempt % 2 else terms), *(field for field in holes if field in rules.results)]:
            if len(cells := empty_among(graph, field, holes[field])):
                values = _like_agreeing_rows(rules, graph, field, cells, random)
                graph = rules.with_forced(rules.with_allowed(graph, field, cells, values), holes, {field})
            if len(cells := empty_among(graph, field, holes[field])):
                unread = [other for other in rules.tied.get(field, ()) if other in stuck and attempt]
                codes = chain.donors(drawn, field, unread).draw(cells, np.full(len(cells), -1), reach)
                graph = rules.with_allowed(graph, field, cells, Column(codes, drawn.column(field).domain))
                graph = rules.with_forced(graph, holes, {field})
    return graph


def _released(rules: BindingRules, graph: EncodedGraph, holes: Cells, stuck: Cells) -> EncodedGraph:
    for field, cells in stuck.items():
        for other in holes:
            if other.label == field.label and other in rules.tied.get(field, ()):
                graph = graph.hiding(other, np.intersect1d(holes[other], cells))
    return graph


def _like_agreeing_rows(
    rules: BindingRules, graph: EncodedGraph, field: Field, cells: Positions, random: np.random.Generator
) -> Column:
    """The value of a random row that agrees in all that follows from the property, such as a postcode's town."""
    column = graph.column(field)
    decided = [other for other in rules.decided.get(field, set()) - rules.results if other.label == field.label]
    if not decided:
        return column.take(cells)
    groups = group_ids([graph.column(other).codes for other in sorted(decided)], len(column.codes))
    donors = np.flatnonzero(column.known & (groups >= 0))
    donors = donors[np.argsort(groups[donors], kind="stable")]
    start, end = (np.searchsorted(groups[donors], groups[cells], side) for side in ("left", "right"))
    chosen = np.append(donors, -1)[start + (random.random(len(cells)) * (end - start)).astype(np.int64)]
    return column.take(np.where(end > start, chosen, -1))
