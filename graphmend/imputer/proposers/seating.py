"""Seating the rows that have holes at the free places of a grid, all together: a place that one needs is no other's.

The chances come from scaling them in turns until each row and each place sums to one, with the correction of Chertkov
and Yedidia, "Approximating the Permanent with Fractional Belief Propagation", JMLR 14, 2013.
"""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats, distinct, spread, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.grid import MOST_PLACES_PER_ROW, MOST_REPEATS, MOST_ROWS, Axes, levels, repeats
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

MOST_OFFERS = 64
"""A row that fits more free places learns nothing from them, and bars none. It is left out, which bounds the work."""
UNSEATED = 1e-3
"""The weight of a row's having no place at all, beside 1 for its best one."""
LEAST_SPARE, NEARLY_NONE = 0.01, 1e-4
"""Of the places that stay free, and of the chance against a sure offer. Both are divided by."""
PASSES = 15
"""Each carries "this place is taken" one row further."""
LEAST_CHANCE, SURE = 0.01, 0.9
"""A value below the first gets no vote, and one above the second is an input for the estimates of other holes."""


@dataclass(frozen=True)
class Seating:
    """An offer for each row with a hole in an axis and each free place that fits the rest, in order of row."""

    graph: EncodedGraph
    rows: Positions
    """shape: (offers,)"""
    places: Positions
    """shape: (offers,)"""
    examples: dict[Field, Positions]
    """For each property of an axis, a row that has the value on offer. shape: (offers,)"""
    fits: Floats
    """How well each offer goes with the row's other cells, as a logarithm. shape: (offers,)"""

    @classmethod
    def of(cls, graph: EncodedGraph, axes: Axes) -> "Seating":
        size, found = graph.size(axes[0][0].label), [levels(graph, axis) for axis in axes]
        shape, level_of = [len(shown) for shown, _ in found], np.array([level for _, level in found])
        count, is_whole = prod(shape), (level_of >= 0).all(axis=0)
        if size > MOST_ROWS or not size / (MOST_REPEATS + 1) < count < size * (MOST_PLACES_PER_ROW + 1):
            nothing = np.zeros(0, np.int64)  # rows were added since the grid was found, or a round hides a whole axis
            return cls(graph, nothing, nothing, {field: nothing for axis in axes for field in axis}, np.zeros(0))
        taken = np.bincount(np.ravel_multi_index(tuple(level_of[:, is_whole]), shape), minlength=count)
        free = np.unravel_index(np.repeat(np.arange(count), np.maximum(repeats(size, count) - taken, 0)), shape)
        waiting = np.flatnonzero(~is_whole)
        agree, offered = np.ones((len(waiting), len(free[0])), bool), {}
        for axis, (shown, _), level in zip(axes, found, free, strict=True):
            for field in axis:
                codes, offered[field] = graph.column(field).codes, shown[level]
                agree &= (codes[waiting, None] == codes[offered[field]]) | (codes[waiting, None] < 0)
        rows, places = np.nonzero(agree & (agree.sum(axis=1, keepdims=True) <= MOST_OFFERS))
        rows, places = _still_possible(rows, places)
        return cls(graph, waiting[rows], places, {f: of[places] for f, of in offered.items()}, np.zeros(len(rows)))

    def weighed(self, fits: Floats) -> "Seating":
        return replace(self, fits=fits)

    def chances(self) -> Floats:
        """That each offer is the true one. shape: (offers,)"""
        best = np.full(self.rows.max(initial=0) + 1, -np.inf)
        np.maximum.at(best, self.rows, self.fits)
        weights, is_offered = np.exp(self.fits - best[self.rows]), np.bincount(self.places) > 0
        spare = max(is_offered.sum() - np.isfinite(best).sum(), LEAST_SPARE)
        chances, freedom = weights / sum_by(self.rows, weights)[self.rows], is_offered.astype(float)
        for _ in range(PASSES if len(self.rows) else 0):
            claims = weights / np.sqrt(1 + NEARLY_NONE - chances)  # the root is exact for two rows that could swap
            need = claims / (sum_by(self.rows, claims * freedom[self.places]) + UNSEATED)[self.rows]
            freedom = is_offered / (sum_by(self.places, need) + spare / freedom.sum())
            chances = claims * freedom[self.places]
            chances /= sum_by(self.rows, chances)[self.rows]
        return chances

    def votes(self, view: View) -> Votes:
        rows, codes, chances = self._values(view.field, self.chances())
        starts = np.searchsorted(rows, view.cells)
        cells, chosen = spread(starts, np.searchsorted(rows, view.cells, "right") - starts)
        return Votes.of_chances(cells, Column(codes[chosen], self.graph.column(view.field).domain), chances[chosen])

    def completed(self, but: Field) -> EncodedGraph:
        """The graph with the values that are sure."""
        graph, chances = self.graph, self.chances()
        for field in self.examples:
            if field != but:
                rows, codes, of_values = self._values(field, chances)
                graph = graph.with_codes(field, rows[of_values > SURE], codes[of_values > SURE])
        return graph

    def _values(self, field: Field, chances: Floats) -> tuple[Positions, Positions, Floats]:
        """Each row's likely values, with their chances."""
        codes, domain = self.graph.column(field).take(self.examples[field])
        first, value = distinct(self.rows * len(domain) + codes)
        summed = sum_by(value, chances)
        likely = summed > LEAST_CHANCE
        return self.rows[first[likely]], codes[first[likely]], summed[likely]


def seated(view: View, axes: Axes) -> EncodedGraph:
    """The view's graph with what its grid, if it has one, tells for sure about the other properties."""
    return Seating.of(view.graph, axes).completed(but=view.field) if axes else view.graph


def _still_possible(rows: Positions, places: Positions) -> tuple[Positions, Positions]:
    """Without the offers whose place other rows cannot do without. Belief propagation finds those quickly."""
    freedom = np.ones(len(rows))
    for _ in range(PASSES):
        need = 1 / (UNSEATED + sum_by(rows, freedom)[rows] - freedom)
        freedom = 1 / (1 + sum_by(places, need)[places] - need)
    kept = freedom > LEAST_CHANCE * sum_by(rows, freedom)[rows]
    return rows[kept], places[kept]
