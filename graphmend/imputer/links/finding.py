"""The search for links: from a graph to what it lacks, what it should not have, and a model for questions."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import ranks_within
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.links import LINKS, TRIPLES, LinkCause, LinkGraph
from graphmend.graph_schema.rules.link_rule import LinkRuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.imputer.links.answering import confidences
from graphmend.imputer.links.conclusions import Conclusions
from graphmend.imputer.links.doubts import doubted_links
from graphmend.imputer.links.evidence import Candidates, Evidence
from graphmend.imputer.links.explaining import explained
from graphmend.imputer.links.knowledge import Reasoner, for_each, mine_paths
from graphmend.imputer.links.model import LIGHT, LinkModel
from graphmend.imputer.links.own_rules import concluded_by_users, without_disabled
from graphmend.imputer.links.planning import relevant, spending_for
from graphmend.imputer.links.trials import concluded, fit_model
from graphmend.imputer.settings import Settings
from graphmend.rule_miner.links.bounds import NO_LIMIT, cardinality
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import Walker

log = logging.getLogger(__name__)

LISTED_FROM = 0.5
"""A link is listed if it is more likely missing than false, or if a lower confidence is enough to apply it."""
UNTRIED_BELOW = 0.5
"""Of the least promise in the trials. A rule that was just too weak there can be just strong enough in the graph."""


class FoundLinks(NamedTuple):
    links: pl.DataFrame
    """`LINKS`"""
    cited: list[LinkRuleRecord]
    model: LinkModel


def find_links(
    graph: LinkGraph, settings: Settings, rejected: pl.DataFrame | None = None, chosen: Sequence[LinkRuleRecord] = ()
) -> FoundLinks:
    """`rejected` has the `TRIPLES` that people have turned down, and `chosen` the rules that they added or disabled."""
    walker = Walker(Network(relevant(graph)))
    spending = spending_for(graph, walker, settings)
    model = fit_model(walker, spending, settings.seed)
    reasoner = Reasoner(walker, model.knowledge)
    found = concluded(reasoner, spending) if model.confidence else {}
    found = {p: own.take(own.promise >= UNTRIED_BELOW * model.least_promise.get(p, 0)) for p, own in found.items()}
    least = min(LISTED_FROM, settings.min_confidence)
    worth_it = [predicate for predicate, own in found.items() if len(own.starts)]
    parts = for_each(lambda predicate: _likely(model, reasoner, predicate, found[predicate], least), worth_it)
    empty = pl.DataFrame(schema=LINKS).drop("status", "cause")
    offered = (*concluded_by_users(graph, chosen), *(lines for lines, _ in parts))
    links = pl.concat([empty, *(lines.select(empty.columns) for lines in offered)])
    links = without_disabled(links, chosen).unique(TRIPLES.names(), keep="first", maintain_order=True)
    links = links if rejected is None else links.join(rejected, TRIPLES.names(), "anti", maintain_order="left")
    links = pl.concat([empty, *(_within_bounds(walker.network, own, least) for own in links.partition_by("predicate"))])
    is_sure = pl.col("confidence") >= settings.min_confidence
    status = pl.when(is_sure).then(pl.lit(Status.APPLIED.value)).otherwise(pl.lit(Status.SUGGESTED.value))
    cause = pl.when(is_sure).then(pl.lit(LinkCause.SURE.value)).otherwise(pl.lit(LinkCause.UNSURE.value))
    # Another part may hold, or add, all the links that such an end can have.
    bounded = [p for p in walker.network.asked if graph.borrowed and cardinality(walker.network, 2 * p + 1) < NO_LIMIT]
    is_untested = is_sure & pl.col("predicate").is_in(bounded)
    status = pl.when(is_untested).then(pl.lit(Status.SUGGESTED.value)).otherwise(status)
    cause = pl.when(is_untested).then(pl.lit(LinkCause.UNTESTED.value)).otherwise(cause)
    links = links.with_columns(status=status, cause=cause).select(LINKS.names())
    links = links.sort("confidence", descending=True, maintain_order=True)
    cited = {rule_id(record.rule): record for _, records in parts for record in records}
    log.info("links: %d are listed, and %d are sure", len(links), len(links.filter(is_sure)))
    return FoundLinks(
        links, [cited[rule] for rule in links["rule"].unique(maintain_order=True) if rule in cited], model
    )


def find_doubted_links(graph: LinkGraph) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    """`DOUBTED_LINKS` and their rules, which needs no trial."""
    walker = Walker(Network(relevant(graph)))
    return doubted_links(walker, mine_paths(walker, walker.network.asked, LIGHT.mined_examples))


def _likely(
    model: LinkModel, reasoner: Reasoner, predicate: int, found: Conclusions, least: float
) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    evidence, step = Evidence(reasoner, predicate), 2 * predicate
    rows = Candidates.joined(list(evidence.examine(step, found.starts, found.ends)))
    chances = confidences(model, rows, model.ranking.held_out(rows))
    kept = np.flatnonzero(chances >= least)
    lines, cited = explained(evidence, step, rows.take(kept), np.ones(len(kept), bool))
    return lines.with_columns(confidence=chances[kept]), cited


def _within_bounds(network: Network, lines: pl.DataFrame, least: float) -> pl.DataFrame:
    """Together, a predicate's new links must not give a node more than it may have. Rivals share their chance."""
    predicate, chances, kept = lines["predicate"][0], lines["confidence"].to_numpy().copy(), np.arange(len(lines))
    sides = lines["start_node"].to_numpy(), lines["end_node"].to_numpy() + network.offsets[predicate]
    for way, nodes in enumerate(sides, 2 * predicate):
        kept = kept[np.lexsort((-chances[kept], nodes[kept]))]
        room = cardinality(network, way) - network.degree(way, nodes[kept])
        chances[kept] /= np.maximum(np.bincount(nodes[kept], chances[kept])[nodes[kept]] / room, 1)
        kept = kept[(ranks_within(nodes[kept]) < room) & (chances[kept] >= least)]
    return lines[kept].with_columns(confidence=chances[kept])
