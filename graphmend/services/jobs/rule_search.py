"""Mining: the search runs on columns in memory, and Cypher counts patterns and rules in the whole graph."""

import logging
from dataclasses import dataclass
from functools import partial

from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.rules.counts import Counts
from graphmend.graph_schema.rules.rule import Dependency, Rule, RuleRecord
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.queries.counting import count_dependency
from graphmend.graph_schema.store.queries.evidence import Evidence
from graphmend.graph_schema.store.queries.expressions import NoCypherError
from graphmend.graph_schema.store.queries.patterns import PatternCounter
from graphmend.rule_miner import mining
from graphmend.rule_miner.patterns.shapes import LEAST_MATCHES, frequent_shapes
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.prepared_graph import PreparedGraph

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Mined:
    rules: list[RuleRecord]
    notes: list[str]
    """What was not searched."""


def mine_rules(
    prepared: PreparedGraph, stored: list[RuleRecord], options: MiningOptions | None = None, progress: Progress = SILENT
) -> Mined:
    with progress.stage("Mining rules", len(prepared.snapshot.frames)) as advance:
        search = Search(prepared.graph, prepared.profile, prepared.shapes, prepared.config, options or MiningOptions())
        return Mined(mining.mine(search, stored, advance), search.notes)


def frequent_shapes_in(store: Store, schema: Schema) -> list[Shape]:
    return frequent_shapes(schema, partial(PatternCounter(store, schema).count, enough=LEAST_MATCHES))


def counted_in_store(
    store: Store,
    prepared: PreparedGraph,
    rules: list[RuleRecord],
    least_share: float | None = MiningOptions.least_share,
) -> list[RuleRecord]:
    """The rules with their counts in the whole graph, less the mined ones that do not hold there.

    `prepared` may be a sample: it tells only which values are placeholders.
    """
    schema = prepared.snapshot.schema
    evidence = Evidence(store, schema, prepared.placeholders)

    def count(dependency: Dependency) -> Counts | None:
        try:
            return count_dependency(store, schema, evidence, dependency)
        except NoCypherError as error:
            log.debug("%s keeps its counts, as %s", rule_text(Rule.of(dependency)), error)
            return None

    return mining.recounted(rules, count, least_share)
