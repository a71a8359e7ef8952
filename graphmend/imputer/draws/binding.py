"""The binding rules, as drawing needs them: what they tie together, what they force, and what they allow."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Mask, count_in
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.columns.precision import conformed
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Span, references
from graphmend.imputer.context import Context
from graphmend.imputer.questions.hierarchy import closes_a_circle
from graphmend.imputer.scoring.validation import Validator, fits_property
from graphmend.rule_miner.matching.expectation import Expectation, expectations
from graphmend.rule_miner.matching.plan import plan

Cells = dict[Field, Positions]


class BindingRules:
    def __init__(self, context: Context) -> None:
        self._context, self._validator = context, Validator(context)
        self._ways: dict[Field, list[Expectation]] = {}
        self.tied: dict[Field, set[Field]] = {}
        """For each property that a rule reads, all that such rules read."""
        self.decided: dict[Field, set[Field]] = {}
        """For each property, those that follow from it."""
        self.results: set[Field] = set()
        """The properties that are best left for a formula to give."""
        records = (record for record in context.rules if record.enabled)
        for dependency in (d for record in records for d in record.rule.dependencies if record.binds(d)):
            fitted = plan(context.schema, dependency)
            read = {cell.field for cell in fitted.cells()}
            # A delay has far less spread than the time that it leads to, so the time is what follows.
            sides = fitted.then.left, fitted.then.right
            result = next((side.end for side in sides if isinstance(side, Span)), fitted.then.left)
            concluded = {cell.field for r in references(result) if (cell := fitted.cell(r))}
            self.results |= concluded if dependency.is_formula else set()
            for field in read:
                self.tied.setdefault(field, set()).update(read)
                self.decided.setdefault(field, set()).update(() if field in concluded else concluded)
            for way in expectations(fitted):
                self._ways.setdefault(way.field, []).append(way)

    def with_forced(self, graph: EncodedGraph, holes: Cells, changed: set[Field] | None = None) -> EncodedGraph:
        """Fill the holes that the rules leave no choice for, until none is left. `changed` narrows the search."""
        changed = set(self.tied) if changed is None else changed
        while changed:
            before, changed = changed, set()
            for field in (field for field in holes if field in self._ways and self.tied[field] & before):
                for way in self._ways[field]:
                    if len(cells := empty_among(graph, field, holes[field])):
                        votes = way.votes(graph, cells)
                        named, first = np.unique(votes.cells, return_index=True)
                        values = conformed(votes.values.take(first), self._context.profile[field], graph.column(field))
                        graph = self.with_allowed(graph, field, cells[named], values)
                        changed |= {field} if graph.column(field).known[cells].any() else set()
        return graph

    def with_allowed(self, graph: EncodedGraph, field: Field, cells: Positions, values: Column) -> EncodedGraph:
        """Fill those cells whose values break no rule. Of values that clash with each other, some stay."""
        column = graph.column(field)
        if not len(cells) or not column.known.any():
            return graph
        fits = fits_property(self._context, field, values, count_in(values.codes_in(column.domain), column.codes), True)
        cells, new = cells[fits], values.series().filter(fits)
        is_allowed = pl.Series(self._validator.broken_by_values(graph, field, cells, new), dtype=pl.String).is_null()
        cells, new = cells[is_allowed.to_numpy()], new.filter(is_allowed)
        if not len(cells):
            return graph
        graph, random = graph.filling(field, cells, new), np.random.default_rng(0)
        while len(cells := cells[self._clash(graph, field, cells)]):
            yielding, cells = np.array_split(random.permutation(cells), 2)
            graph = graph.hiding(field, yielding)
        return graph

    def _clash(self, graph: EncodedGraph, field: Field, cells: Positions) -> Mask:
        if not len(cells):
            return np.zeros(0, bool)
        is_broken: Mask = np.array([rule is not None for rule in self._validator.broken(graph, field, cells, graph)])
        return is_broken | closes_a_circle(self._context, graph, field, cells, graph.column(field).take(cells))


def empty_among(graph: EncodedGraph, field: Field, cells: Positions) -> Positions:
    return cells[graph.column(field).codes[cells] < 0]
