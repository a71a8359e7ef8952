"""Which rows are nearest on the globe."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.rule_miner.patterns.terms import Term, coordinates, terms_at

NEIGHBOURS = 8
"""Enough to outvote one place across a border."""
NEAR = 0.015
"""In Earth radii, about 100 km. A row's weight falls with the square of its distance beyond this."""
VOTES_OF_A_NEAR_ROW = 8
"""So that one near row counts as firm evidence."""


def points(context: Context, without: Field) -> list[tuple[Term, Term]]:
    terms = terms_at(context.schema, context.profile, without.label)
    found = [point for point in coordinates(context.schema, terms) if Term.own(without) not in point]
    guest = context.schema.tables[without.label].guest
    native = [t for t in terms if guest and guest.cypher_types.get(t.name) == "POINT" and t.name != without.name]
    return found + [(term._replace(part="latitude"), term._replace(part="longitude")) for term in native]


def nearest(
    graph: EncodedGraph, point: tuple[Term, Term], rows: Positions, among: Positions
) -> tuple[Positions, Positions, Floats]:
    """Pairs of an index into `rows` and another row near it, with the pair's weight."""
    from scipy.spatial import KDTree

    def positions(of: Positions) -> tuple[Positions, Floats]:
        lat, lon = (np.radians(term.column(graph, of).numbers) for term in point)
        located = np.flatnonzero(np.isfinite(lat + lon))
        return located, np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])[located]

    (asked, own), (located, others) = positions(rows), positions(among)
    apart, found = (result.ravel() for result in KDTree(others).query(own, NEIGHBOURS))
    asked, donors = np.repeat(asked, NEIGHBOURS), np.append(among[located], -1)[found]
    is_pair = (donors >= 0) & (donors != rows[asked])
    return asked[is_pair], donors[is_pair], VOTES_OF_A_NEAR_ROW / (1 + (apart[is_pair] / NEAR) ** 2)
