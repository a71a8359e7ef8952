"""What the estimators of a quantity read: the row, its parents, and what surrounds it."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.grid import Axes, grid_of
from graphmend.imputer.features.matrix import Feature, matrix
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.proposers.numbers.surroundings import Surroundings
from graphmend.imputer.proposers.seating import seated
from graphmend.imputer.trials.hole_shape import Blocks
from graphmend.imputer.trials.view import View

SAMPLED_ROWS = 2_000
"""Enough to tell which inputs go with the number."""
MOST_LINEAR_INPUTS = 40
"""The Gaussian's cost grows with the cube of its inputs."""
MOST_COMPANION_SERIES = 8
"""Each adds three linear inputs."""
TELLING_STANDARD_ERRORS = 3
"""An input's being blank is an input itself if it goes with the number by this much more than luck."""
SMOOTH = 0.5
"""Above this `Timeline.smoothness`, the neighbours in time tell more than a forest or a network adds."""


class Inputs(Struct, frozen=True):
    own: Surroundings
    linear: list[Feature]
    """Quantities, flags and small categories. Their blanks are filled before the trees see them."""
    others: list[Feature]
    series: list[Surroundings]
    """The row's other readings. How far each lies from its own line tells how far this one does."""
    blanks: list[Feature]
    """The linear inputs whose being blank says something about the number."""
    grid: Axes

    @classmethod
    def of(cls, context: Context, field: Field) -> "Inputs":
        own = surroundings(context, field)
        features = [Feature.of(context.graph, term) for term in relevant_terms(context, [field], without=field)]
        numbers = [
            f for f in features if f.scale and context.profile[f.term.field].kind in (Kind.WHOLE, Kind.REAL, Kind.FLAG)
        ]
        numbers += [one for feature in features if not feature.scale for one in feature.indicators()]
        rows = sample(context.graph.size(field.label), SAMPLED_ROWS)
        values = own.values(context.graph, rows)
        if len(numbers) > MOST_LINEAR_INPUTS:
            merits = _correlations(matrix(numbers, context.graph, rows), values)
            numbers = [numbers[index] for index in np.sort(np.argsort(-merits)[:MOST_LINEAR_INPUTS])]
        readings = [f.term.field for f in numbers if own.ordering and not f.term.path and f.scale]
        series = [other for of in readings if (other := surroundings(context, of)).ordering]
        if len(series) > MOST_COMPANION_SERIES:
            table = np.column_stack([other.values(context.graph, rows) for other in series])
            series = [series[i] for i in np.argsort(-_correlations(table, values))[:MOST_COMPANION_SERIES]]
        lacks = np.isnan(matrix(numbers, context.graph, rows))
        tells = _correlations(lacks.astype(float), values) > TELLING_STANDARD_ERRORS / np.sqrt(len(rows))
        blanks = [feature for feature, is_telling in zip(numbers, tells, strict=True) if is_telling]
        others = [feature for feature in features if feature not in numbers]
        return cls(own, numbers, others, series, blanks, grid_of(context, field.label))

    def tables(self, context: Context, blocks: Blocks, view: View, known: Positions) -> tuple[Floats, Floats]:
        """The linear inputs and the others, of the `known` rows and then the view's. shape: (known + cells, inputs)"""
        graph, rows = seated(view, self.grid), np.concatenate([known, view.cells])

        def lacking(field: Field, numbers: Floats) -> Floats:
            """Rows to learn from lack what the holes lack."""
            if field in blocks.lacking:
                numbers[: len(known)][blocks.lacking[field][known]] = np.nan
            return numbers

        def read(feature: Feature) -> Floats:
            term = feature.term
            return lacking(
                Field(term.root, next(iter(term.path[0].columns), "") if term.path else term.name),
                feature.numbers(graph, rows),
            )

        linear, others = [read(feature) for feature in self.linear], [read(feature) for feature in self.others]
        linear += [np.isnan(read(feature)).astype(float) for feature in self.blanks]
        linear += self.own.in_graph(graph, blocks.of_row, rows)
        if own := self.own.in_time(context, graph, blocks.of_row, rows):
            linear += [own.line, (own.previous + own.following) / 2, *own.levels]
            others += [own.previous - own.line, own.following - own.line, *own.nearness]
            others += [level - own.line for level in own.levels]
            linear += own.contrasts
            others += [own.previous, own.following, np.abs(own.previous - own.following)]
        for other in self.series:
            readings = other.in_time(context, graph, blocks.of_row, rows)
            assert readings
            expected = [readings.line, *readings.across[:1]]
            linear += [expected[-1], *(lacking(other.field, other.values(graph, rows)) - level for level in expected)]
        return np.column_stack([np.empty((len(rows), 0)), *linear]), np.column_stack(
            [np.empty((len(rows), 0)), *others]
        )


def surroundings(context: Context, field: Field) -> Surroundings:
    return context.once(("surroundings", field), lambda: Surroundings.of(context, field))


def is_reading(context: Context, field: Field) -> bool:
    """Whether a quantity follows closely from the values before and after it."""
    return context.profile[field].kind.is_quantity and surroundings(context, field).smoothness > SMOOTH


def _correlations(table: Floats, values: Floats) -> Floats:
    both = np.ma.masked_invalid(np.column_stack([table, values]))
    scaled = ((both - both.mean(axis=0)) / both.std(axis=0)).filled(0)
    return np.asarray(np.abs(scaled[:, :-1].T @ scaled[:, -1]))
