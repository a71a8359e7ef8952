"""The reason for each missing or doubted link, in words. Nothing reads these sentences back."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.links import Form, LinkCause
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.phrases import counted, with_and
from graphmend.graph_schema.rules.link_rule import Equal, LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.link_words import Ends, declared_ends, link_rule_in_words
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.rule import Constant, Edge, Origin, Strength
from graphmend.graph_schema.rules.text import rule_text

OPENINGS = {
    LinkCause.UNTESTED: "The run held it back: it read the graph in parts, and its end may have all that it can.",
    LinkCause.WRONG_END: "Hardly any other relationship of this type joins nodes with these labels.",
    LinkCause.TOO_MANY: "One of its nodes has too many relationships of this type, and the rules favour another.",
    LinkCause.UNSUPPORTED: (
        "Rules explain nearly all relationships of this type, but not this one. "
        "It is wrong, or the graph lacks what this rule needs:"
    ),
}
NO_RULE = "No single rule gives it, but things whose other links are much like these often have such a link."
STEP = re.compile(r"\)(<?)-\[:(.*?)\]->?\(")
"""Between two nodes of a walk, as in `(Ann)-[:WROTE]->(Emma)<-[:READ]-(Bo)`."""


class Step(NamedTuple):
    before: str
    type: str
    after: str
    is_back: bool


def walks_of(path: str) -> list[str]:
    return re.split(r"(?<=\))\n(?=\()", path)


def steps_of(walk: str) -> list[Step]:
    first, *rest = STEP.split(walk[1:-1])
    names = [first, *rest[2::3]]
    return [Step(*step) for step in zip(names, rest[1::3], names[1:], map(bool, rest[::3]), strict=False)]


def tables_along(steps: list[Step], ends: Ends) -> list[str | None]:
    """Of each node of a walk, as far as its relationships tell."""
    sides = [ends.get(step.type, (None, None))[:: -1 if step.is_back else 1] for step in steps]
    arriving, leaving = [None, *(after for _, after in sides)], [*(before for before, _ in sides), None]
    return [one or other for one, other in zip(arriving, leaving, strict=True)]


def ends_by_type(facts: pl.DataFrame, schema: Schema) -> Ends:
    """Of the foreign keys, and of the relationships among some `FACTS`. An end in several tables has none."""
    tables = pl.col("start_table", "end_table")
    by_type = facts.filter(form=Form.RELATIONSHIP.value).group_by("type")
    edges = by_type.agg(pl.when(tables.n_unique() == 1).then(tables.first()))
    return {**declared_ends(schema), **{name: (start, end) for name, start, end in edges.rows()}}


def with_link_reasons(links: pl.DataFrame, cited: Iterable[LinkRuleRecord], ends: Ends) -> pl.DataFrame:
    """Add `reason` to `LINKS` or `DOUBTED_LINKS`: what the graph has, and how often the link goes with that."""
    records = {rule_text(record.rule): record for record in cited}
    rules = {text: parse_any_rule(text) for text in links["source_rule"].drop_nulls().unique()}
    words = {text: link_rule_in_words(rule, ends) for text, rule in rules.items() if isinstance(rule, LinkRule)}

    def reason(cause: LinkCause | None, text: str | None, path: str | None, name: str, *own: str) -> str:
        record = records.get(text or "")
        facts = path and _facts(path, ends, dict(zip(own, ends.get(name, ()), strict=False)))
        if record and facts and _is_told_by_its_path(record):
            pairs = counted(record.strength.support, "pair")
            rule = f"The data has such a link for {_held(record.strength)} of the {pairs} that are joined in this way."
        else:
            rule = words.get(text or "", "") + (_record_of(record) if record else "")
        return " ".join(filter(None, [cause and OPENINGS.get(cause), facts, rule])) or NO_RULE

    grounds = links.select("cause", "source_rule", "path", "type", "start", "end")
    reasons = [reason(*link) for link in grounds.iter_rows()]
    return links.with_columns(reason=pl.Series(reasons, dtype=pl.String))


def _is_told_by_its_path(record: LinkRuleRecord) -> bool:
    """It names nothing, so the walk that fired it is an example of the whole rule."""
    rule = record.rule
    has_constant = any(isinstance(given, Equal) and isinstance(given.right, Constant) for given in rule.given)
    return record.origin is Origin.MINED and isinstance(rule.then, Edge) and not has_constant


def _held(strength: Strength) -> str:
    return f"{strength.support - strength.violations:,}"


def _record_of(record: LinkRuleRecord) -> str:
    held = f" That is so in {_held(record.strength)} of {counted(record.strength.support, 'case')}."
    return " A person gave this rule." if record.origin is Origin.USER else held


def _facts(path: str, ends: Ends, own: dict[str, str | None]) -> str:
    """Of walks, one on each line. A step that is no relationship leads to a value.

    `own` has the tables of the link's two ends.

    >>> _facts("(7)-[:town]->(Ely)<-[:town]-(3)-[:READ]->(Emma)", {"READ": ("pupil", "Resource")}, {"7": "pupil"})
    'pupil 7 has the town Ely, pupil 3 has the town Ely and pupil 3 is linked by READ to Emma.'
    """
    facts = []
    for steps in map(steps_of, walks_of(path)):
        nodes = [*(step.before for step in steps[:1]), *(step.after for step in steps)]
        tables = tables_along(steps, ends)
        for place, step in enumerate(steps):
            holder = place + step.is_back
            tables[holder] = tables[holder] or own.get(nodes[holder])
        tables = [None if table == RESOURCE else table for table in tables]
        names = [f"{table} {node}" if table else node for node, table in zip(nodes, tables, strict=False)]
        for place, step in enumerate(steps):
            start, end = names[place : place + 2][:: -1 if step.is_back else 1]
            verb = f"is linked by {step.type} to" if step.type in ends else f"has the {step.type}"
            facts.append(f"{start} {verb} {end}")
    return f"{with_and(facts)}." if facts else ""
