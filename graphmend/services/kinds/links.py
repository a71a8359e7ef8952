"""Missing relationships, labels and members of lists, as a kind of fault."""

import logging
from collections.abc import Iterable

import polars as pl

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.link_reasons import ends_by_type, with_link_reasons
from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.journal import CHANGES, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.rule import Origin
from graphmend.graph_schema.store.journal.changes.links import AS_FACT, IS_LINK
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.imputer.links.finding import find_doubted_links, find_links
from graphmend.imputer.links.own_rules import measured, without_disabled
from graphmend.imputer.models import save_model
from graphmend.services.kinds.finder import Finder, Found, Given, Tables
from graphmend.services.kinds.link_graph import Numbered, lacks_own_key
from graphmend.services.link_names import named_links
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.summary import count_statuses

log = logging.getLogger(__name__)
COLUMNS = ["start", "type", "end", "status", "confidence", "rule", "reason", "start_table", "end_table"]
NEEDS_KEY = "The run held it back: a row of this table needs a key of its own. "
NOTHING = Found(CHANGES.to_frame(), [], [])


class LinkFinder(Finder):
    file = "links.csv"

    def owns(self, kind: Kind) -> pl.Expr:
        return IS_LINK

    def find(self, given: Given) -> Found:
        own = [record.rule for record in given.prepared.link_rules if record.origin is Origin.USER]
        if not (numbered := numbered_graph(given.prepared, own)):
            log.info("The graph has no relationships but foreign keys, and no lists, so it lacks no links")
            return NOTHING
        rejected = numbered.triples(_stored(given.prepared, Status.REJECTED))
        found = find_links(numbered.graph, given.settings, rejected, given.prepared.link_rules)
        links = numbered.with_a_place(_as_records(numbered, found.links, [*found.cited, *given.prepared.link_rules]))
        schema = given.prepared.snapshot.schema
        unkeyed = [name for name in links["property"].unique() if lacks_own_key(schema, name)]
        is_held_back = pl.col("property").is_in(unkeyed) & (pl.col("status") == Status.APPLIED.value)
        links = links.with_columns(
            pl.col("confidence").round(4),
            status=pl.when(is_held_back).then(pl.lit(Status.SUGGESTED.value)).otherwise("status"),
            cause=pl.when(is_held_back).then(pl.lit(Cause.NOT_IN_GRAPH.value)).otherwise("cause"),
            reason=pl.when(is_held_back).then(NEEDS_KEY + pl.col("reason")).otherwise("reason"),
        )
        return Found(as_changes(Kind.LINKS, links), found.cited, [], model=save_model(found.model))

    def lines(self, changes: pl.DataFrame, schema: Schema, tables: Tables) -> pl.DataFrame:
        lines = named_links(credited(changes), schema).with_columns(
            pl.col("start_table", "end_table").replace("", None)
        )
        return lines.sort(-pl.col("confidence"), "type", "start", "end").select(COLUMNS)

    def headline(self, changes: pl.DataFrame) -> str:
        if (missing := changes.filter(~IS_REVIEWED)).is_empty():
            return "No link seems to be missing."
        counts = count_statuses(missing)
        return (
            f"Of {len(missing):,} links that may be missing, {counts[Status.APPLIED]:,} were added "
            f"and {counts[Status.SUGGESTED]:,} are suggested."
        )


def numbered_graph(prepared: PreparedGraph, rules: Iterable[LinkRule] = ()) -> Numbered | None:
    """A list in a cell of text has no marks, so the journal tells which members are graphmend's."""
    named = {name for rule in rules for name in rule.properties}
    return Numbered.of(prepared.snapshot, _stored(prepared, Status.APPLIED), named)


def measured_link_rule(prepared: PreparedGraph, rule: LinkRule) -> LinkRuleRecord:
    """Of a rule that a user wrote. Raise `RuleError` if it does not fit the graph."""
    if not (numbered := numbered_graph(prepared, [rule])):
        raise RuleError("it concludes a link, and the graph has no link table, list or relationship but foreign keys")
    return measured(numbered.graph, rule)


def doubted_links(prepared: PreparedGraph) -> Found:
    """The relationships that the rules speak against. They are listed with the wrong values, and never removed."""
    if not (numbered := numbered_graph(prepared)):
        return NOTHING
    doubted, cited = find_doubted_links(numbered.graph)
    records = _as_records(numbered, without_disabled(doubted, prepared.link_rules), cited)
    records = records.with_columns(pl.col("doubt").round(4), status=pl.lit(Status.SKIPPED.value))
    return Found(as_changes(Kind.LINKS, records), cited, [])


def as_repair_lines(doubted: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    named = named_links(doubted, schema)
    return named.with_columns(table="label", column="type", old="end", value=pl.lit(None, pl.String))


def _as_records(numbered: Numbered, links: pl.DataFrame, cited: list[LinkRuleRecord]) -> pl.DataFrame:
    return numbered.as_records(with_link_reasons(links, cited, ends_by_type(numbered.kinds, numbered.snapshot.schema)))


def _stored(prepared: PreparedGraph, status: Status) -> pl.DataFrame:
    return prepared.changes.filter(IS_LINK, "is_in_force", status=status).select(**AS_FACT)
