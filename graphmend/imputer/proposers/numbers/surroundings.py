"""What is known about a number beyond its own row: its groups, its neighbours, and the readings around it."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, count_in, sample, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.matrix import held_out_means, scale_of
from graphmend.imputer.features.places import nearest, points
from graphmend.imputer.features.relevance import group_terms
from graphmend.imputer.features.scale import Scale
from graphmend.imputer.proposers.numbers.series import Ordering, Readings, Timeline, find_ordering
from graphmend.rule_miner.patterns.terms import Term

GROUP_TERMS = 5
"""Each is one more linear input."""
FOLDS = 8
"""A known row's group mean lacks one in this many rows, which is nearly what a hole sees."""
MOST_ROWS = 30_000
"""On which the terms are compared. A term of many values needs many."""
FEW_GROUPS = 12
"""Trees find so few groups alone."""
PRIOR_ROWS = 0.5
"""A group's mean is drawn to that of all by this many rows, or small groups would look worse than they are."""
MOST_VARIANCE_LEFT = 0.98
"""A term that explains less is not worth an input."""


class Surroundings(Struct, frozen=True):
    field: Field
    scale: Scale
    groups: list[Term]
    shapes: list[Shape]
    """The links that lead to the label, and the pairs of links that join two of its nodes."""
    points: list[tuple[Term, Term]]
    ordering: Ordering | None
    smoothness: float

    @classmethod
    def of(cls, context: Context, field: Field) -> "Surroundings":
        scale = scale_of(context.graph, field)
        values = scale.to_model(context.graph.column(field).numbers)
        ordering = context.once(("ordering", field.label), lambda: find_ordering(context, field.label))
        follows = ordering and field not in (ordering.time, ordering.series)
        smoothness = _timeline(context, field, ordering).smoothness(values) if ordering and follows else 0.0
        shapes = [
            shape
            for shape in context.shapes
            if not shape.meet
            and all([link.target for link in path] == [field.label] for path in (shape.left, shape.right) if path)
        ]
        groups = _telling_groups(context, field, values)
        return cls(field, scale, groups, shapes, points(context, field), ordering if smoothness else None, smoothness)

    def values(self, graph: EncodedGraph, rows: Positions | slice = slice(None)) -> Floats:
        codes, domain = graph.column(self.field)
        return domain.remember(self.scale, lambda domain: self.scale.to_model(domain.numbers))[codes[rows]]

    def in_time(self, context: Context, graph: EncodedGraph, blocks: Positions, rows: Positions) -> Readings | None:
        if not self.ordering:
            return None
        return _timeline(context, self.field, self.ordering).around(self.values(graph), blocks, rows)

    def in_graph(self, graph: EncodedGraph, blocks: Positions, rows: Positions) -> Iterator[Floats]:
        """Means over each row's groups, the places near it and the nodes joined to it; and how many rows link to it."""
        values = self.values(graph)
        nodes = np.arange(len(values))
        # A known row sees the other folds, so that its own value stays out. A blank row sees them all.
        folds = np.where(np.isnan(values), FOLDS, blocks % FOLDS)
        for term in self.groups:
            yield held_out_means(term.column(graph, nodes).codes, values, folds, rows=rows)
        for point in self.points:
            asked, donors, weights = nearest(graph, point, rows, np.flatnonzero(~np.isnan(values)))
            total = sum_by(asked, weights, len(rows))
            yield sum_by(asked, weights * values[donors], len(rows)) / np.where(total, total, np.nan)
        for shape in self.shapes:
            roots = np.arange(graph.size(shape.roots[0]))
            ends = graph.walk(roots, shape.right)
            if not shape.left:
                yield np.log1p(count_in(rows, ends))
                continue
            starts = graph.walk(roots, shape.left)
            own, other = np.concatenate([starts, ends]), np.concatenate([ends, starts])
            counted = (own >= 0) & (other >= 0) & (own != other) & ~np.isnan(values[other])
            counts = count_in(rows, own[counted])
            yield sum_by(own[counted], values[other[counted]], len(nodes))[rows] / np.where(counts, counts, np.nan)


def _timeline(context: Context, field: Field, ordering: Ordering) -> Timeline:
    return context.once((field.label, ordering), lambda: Timeline.of(context.graph, field.label, ordering))


def _telling_groups(context: Context, field: Field, values: Floats) -> list[Term]:
    """The terms with many values whose groups' means best predict the number."""
    known = np.flatnonzero(~np.isnan(values))
    rows = known[sample(len(known), MOST_ROWS)]
    errors = {}
    for term in group_terms(context, field):
        column = term.column(context.graph, rows)
        if len(column.domain) > FEW_GROUPS and not context.profile[term.field].kind.is_quantity:
            means = held_out_means(column.codes, values[rows], np.arange(len(rows)) % FOLDS, prior_weight=PRIOR_ROWS)
            errors[term] = np.mean((means - values[rows]) ** 2)
    return [
        term
        for term in sorted(errors, key=errors.__getitem__)[:GROUP_TERMS]
        if errors[term] < MOST_VARIANCE_LEFT * values[rows].var()
    ]
