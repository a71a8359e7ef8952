"""A label as a numeric table: its own values, its parents', and what surrounds each of its numbers."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, Domain, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.grid import Axes, grid_of
from graphmend.imputer.features.matrix import Feature, Matrix, matrix
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.numbers.inputs import surroundings
from graphmend.imputer.proposers.numbers.surroundings import Surroundings
from graphmend.rule_miner.patterns.terms import Term

MOST_CLASSES = 24
"""The last layer has this many outputs for each variable that has classes."""
MOST_INPUTS = 40
"""Of the row's own, and again of its parents'. It bounds the first layer."""
BINS = 8
"""A number is also read as a few ramps between quantiles, so that a small network can follow a steep curve.

Gorishniy, Rubachev and Babenko, "On Embeddings for Numerical Features in Tabular Deep Learning", NeurIPS 2022.
"""
KNOT_ROWS = 5_000
"""Enough to place a few quantiles."""
TEXT_RANGE = 2
"""A text's place in its column is spread this far to either side of 0, which is the range of most scaled numbers."""
Read = tuple[Matrix, Positions, Matrix, Matrix]
"""The variables' numbers and classes, the fixed inputs, and the level that each variable's readings suggest."""


class Variable(Struct, frozen=True):
    """A column that the surrogate reads and predicts. One with few values is predicted as a choice among them too."""

    feature: Feature
    classes: tuple[str, ...]
    knots: Array
    """Quantiles, between which the surrogate sees the value rise from 0 to 1. shape: (BINS + 1,)"""

    @classmethod
    def of(cls, graph: EncodedGraph, term: Term) -> "Variable":
        feature, domain = Feature.of(graph, term), graph.column(term.field).domain
        classes = tuple(domain.texts) if len(domain) <= MOST_CLASSES else ()
        numbers = cls(feature, classes, np.zeros(0)).numbers(graph, sample(graph.size(term.root), KNOT_ROWS))
        known: Matrix = numbers[~np.isnan(numbers)] if not np.isnan(numbers).all() else np.zeros(1, np.float32)
        distinct: Matrix = np.unique(known)
        knots = np.quantile(
            distinct if len(distinct) <= 2 * BINS else known, np.linspace(0, 1, BINS + 1), method="nearest"
        )
        return cls(feature, classes, knots)

    def numbers(self, graph: EncodedGraph, rows: Positions) -> Matrix:
        numbers = self.feature.numbers(graph, rows)
        return (
            numbers if self.feature.scale else 2 * TEXT_RANGE * numbers / len(self.feature.cuts) - TEXT_RANGE
        ).astype(np.float32)

    def class_codes(self, graph: EncodedGraph, rows: Positions) -> Positions:
        def codes(domain: Domain) -> Positions:
            places = to_text(domain.values).replace_strict(self.classes, range(len(self.classes)), default=-1)
            return np.append(places.to_numpy(), -1)

        column: Column = self.feature.term.column(graph, rows)
        return column.domain.remember(self.classes, codes)[column.codes] if self.classes else np.full(len(rows), -1)


class NumericTable(Struct, frozen=True):
    variables: list[Variable]
    parents: list[Feature]
    around: list[Surroundings]
    outputs: list[bool]
    """For each variable, whether the user named it as an output. If none is named, a grid's results are the outputs."""
    grid: Axes

    @classmethod
    def of(cls, context: Context, fields: list[Field]) -> "NumericTable":
        """The first variables are `fields`."""
        terms = relevant_terms(context, fields)
        own = [
            term for term in terms if not term.path and term.field not in fields and is_variable(context, term.field)
        ]
        variables = [Variable.of(context.graph, term) for term in [*map(Term.own, fields), *own[:MOST_INPUTS]]]
        # A parent would give away a hidden foreign key.
        parents = [Feature.of(context.graph, t) for t in terms if t.path and not any(map(t.depends_on, fields))]
        around = [surroundings(context, field) for field in fields if context.profile[field].kind.is_quantity]
        grid, read = grid_of(context, fields[0].label), [variable.feature.term.field for variable in variables]
        outputs = [context.is_output(field) for field in read]
        if grid and not any(outputs):
            outputs = [not any(field in axis for axis in grid) for field in read]
        return cls(variables, [feature for feature in parents if feature.scale][:MOST_INPUTS], around, outputs, grid)

    @property
    def fields(self) -> list[Field]:
        return [variable.feature.term.field for variable in self.variables]

    def place(self, field: Field) -> int:
        return self.fields.index(field)

    def read_own(self, graph: EncodedGraph, rows: Positions) -> Read:
        """The rows' own cells alone. A text that the table did not have is as good as a blank."""
        numbers = np.column_stack([variable.numbers(graph, rows) for variable in self.variables])
        classes = np.column_stack([variable.class_codes(graph, rows) for variable in self.variables])
        numbers[(classes < 0) & [not variable.feature.scale for variable in self.variables]] = np.nan
        return numbers, classes, np.zeros((len(rows), 1), np.float32), np.zeros_like(numbers)

    def read(self, context: Context, blocks: Positions, graph: EncodedGraph, rows: Positions) -> Read:
        numbers, classes, nothing, levels = self.read_own(graph, rows)
        fixed = list(matrix(self.parents, graph, rows).T)
        for around in self.around:
            if readings := around.in_time(context, graph, blocks, rows):
                levels[:, self.place(around.field)] = line = np.nan_to_num(readings.line)
                nearby = [readings.previous, readings.following, *readings.levels]
                fixed += [line, *(values - line for values in nearby), *readings.nearness]
            fixed += around.in_graph(graph, blocks, rows)
        table = np.nan_to_num(np.column_stack([nothing, *fixed])).astype(np.float32)
        return numbers, classes, table, levels


def is_variable(context: Context, field: Field) -> bool:
    described = context.profile[field]
    is_choice = described.kind in (Kind.CATEGORY, Kind.FLAG) and described.distinct <= MOST_CLASSES
    return is_choice or (
        described.type.is_number and described.kind is not Kind.IDENTIFIER and not context.schema.links_through(field)
    )
