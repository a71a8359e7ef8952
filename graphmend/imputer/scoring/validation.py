"""What a value must respect: its property's bounds, keys and uniqueness, and the exact rules."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Mask
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field, Path, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.places import Read
from graphmend.graph_schema.rules.rule import Rule, Total, references
from graphmend.graph_schema.rules.text import rule_text
from graphmend.imputer.context import Context
from graphmend.imputer.scoring.text_forms import has_usual_form
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.expectation import rows_at
from graphmend.rule_miner.matching.plan import Plan, plan


def fits_property(
    context: Context, field: Field, values: Column, occurrences: Positions, is_copied: Mask | bool
) -> Mask:
    """`is_copied` marks the values that a linked record holds as its own, which may have any form."""
    fits = values.known & ~(context.profile[field].unique & (occurrences > 0))
    if context.profile[field].type.is_number:
        # A formula may rightly pass the largest known value, but nothing may change the property's sign.
        known = context.graph.column(field).domain.numbers[:-1]
        fits &= ~((known[0] >= 0) & (values.numbers < 0)) & ~((known[-1] <= 0) & (values.numbers > 0))
    if context.profile[field].type is ValueType.TEXT and not context.schema.links_through(field):
        fits &= (occurrences > 0) | is_copied | has_usual_form(context.graph.column(field), values)
    for link in context.schema.links_through(field):
        if len(link.columns) == 1:
            keys = context.graph.column(Field(link.target, link.target_columns[0]))
            fits &= (values.codes_in(keys.domain) >= 0) | (occurrences > 0)
    return fits


class Check(NamedTuple):
    rule: str
    plan: Plan
    cell: Read


class Validator:
    """Tests values against the binding rules that read their property, on either side."""

    def __init__(self, context: Context) -> None:
        self._checks: dict[Field, list[Check]] = {}
        for record in context.rules:
            for dependency in record.rule.dependencies if record.enabled else ():
                if record.binds(dependency):
                    fitted = plan(context.schema, dependency)
                    for cell in sorted(fitted.cells(), key=str):
                        if not (fitted.is_mirror and cell.side and cell._replace(side=0) in fitted.cells()):
                            self._checks.setdefault(cell.field, []).append(
                                Check(rule_text(Rule.of(dependency)), fitted, cell)
                            )

    def broken_by_values(
        self, graph: EncodedGraph, field: Field, cells: Positions, values: pl.Series
    ) -> list[str | None]:
        """For each value, the text of a rule that it breaks together with the known cells."""
        if field not in self._checks:
            return [None] * len(cells)
        return self.broken(graph.filling(field, cells, values), field, cells, others=graph)

    def broken(self, filled: EncodedGraph, field: Field, cells: Positions, others: EncodedGraph) -> list[str | None]:
        """For each cell of `filled`, a rule that it breaks, together with rows of `others` if the rule pairs rows."""
        rules = np.full(filled.size(field.label), None)
        for rule, fitted, cell in self._checks.get(field, []):
            measured = agreement(fitted, filled, cell.side, rows_at(fitted, filled, cell, cells), others)
            is_broken = measured.agreeing < measured.matches
            if isinstance(fitted.then.right, Total):  # a child whose link is blank may be the missing term
                is_broken &= not (others.walk(np.arange(others.size(fitted.roots[0])), _parent_path(fitted)) < 0).any()
            rules[filled.walk(measured.rows[is_broken], cell.path)] = rule
        return list(rules[cells])


def _parent_path(fitted: Plan) -> Path:
    return fitted.read(next(references(fitted.then.left))).path
