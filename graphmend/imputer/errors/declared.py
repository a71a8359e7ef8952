"""The cells that break a rule that the user wrote. Such a rule is taken at its word."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.precision import conformed
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.rules.rule import Origin, Rule, references
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.rules.words import text_in_words
from graphmend.imputer.context import Context
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.expectation import expectations
from graphmend.rule_miner.matching.plan import Plan, plan

ODDS = 50.0
ODDS_OF_A_TIE = 1.1
"""Of two rows that disagree, one is wrong, and the rule does not say which."""


def against_users_rules(context: Context) -> Iterator[tuple[Field, Hunch]]:
    """About the cells on the left of a conclusion."""
    for record in context.rules:
        for dependency in record.rule.dependencies if record.enabled and record.origin is Origin.USER else ():
            yield from _against(context, plan(context.schema, dependency))


def _against(context: Context, fitted: Plan) -> Iterator[tuple[Field, Hunch]]:
    graph, reference = context.graph, next(iter([*references(fitted.then.left), *references(fitted.then.right)]))
    cell = fitted.cell(reference) or fitted.read(reference)
    if cell.field.name not in context.schema.tables[cell.field.label].properties:  # a row's number is no cell
        return
    measured = agreement(fitted, graph, cell.side)
    tested = measured.matches > 0
    nodes, size = graph.walk(measured.rows[tested], cell.path), graph.size(cell.field.label)
    matches, agreeing = (np.bincount(nodes, counts[tested], size) for counts in (measured.matches, measured.agreeing))
    cells, named = np.flatnonzero(agreeing < matches / 2), {}
    if expectation := next((e for e in expectations(fitted) if e.unknown == reference), None):
        votes, own = expectation.votes(graph, cells), graph.column(cell.field)
        values = conformed(votes.values, context.profile[cell.field], own)
        leads = (values.codes_in(own.domain) != own.codes[cells[votes.cells]]) & (2 * votes.tallies > votes.total)
        named = dict(zip(cells[votes.cells[leads]].tolist(), to_text(values.series().filter(leads)), strict=True))
    source = f"It breaks your rule: {text_in_words(rule_text(Rule.of(fitted.dependency)), context.schema)}"
    for position in cells.tolist():
        is_tie = fitted.is_mirror and matches[position] <= agreeing[position] * 2 + 1 and position not in named
        odds = ODDS_OF_A_TIE if is_tie else ODDS
        yield cell.field, Hunch(position, named.get(position), Fault.OTHER_VALUE, odds, source, 1.0)
