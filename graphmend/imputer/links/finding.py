"""The search for links: from a graph to what it lacks, what it should not have, and a model for questions."""

import logging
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
from graphmend.imputer.links.planning import relevant, spending_for
from graphmend.imputer.links.trials import concluded, fit_model
from graphmend.imputer.settings import Settings
from graphmend.rule_miner.links.bounds import cardinality
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.walks import Walker

log = logging.getLogger(__name__)

LISTED_FROM = 0.5
"""A link is listed if it is more likely missing than false, or if a lower confidence is enough to apply it."""


class FoundLinks(NamedTuple):
    links: pl.DataFrame
    """`LINKS`"""
    doubted: pl.DataFrame
    """`DOUBTED_LINKS`"""
    cited: list[LinkRuleRecord]
    model: LinkModel


def find_links(graph: LinkGraph, settings: Settings, rejected: pl.DataFrame | None = None) -> FoundLinks:
    """`rejected` has the `TRIPLES` that people have turned down."""
    walker = Walker(Network(relevant(graph)))
    spending = spending_for(graph, walker, settings)
    model = fit_model(walker, spending, settings.seed)
    reasoner = Reasoner(walker, model.knowledge)
    found = concluded(reasoner, spending) if model.confidence else {}
    refused = pl.DataFrame(schema=TRIPLES) if rejected is None else rejected
    least = min(LISTED_FROM, settings.min_confidence)
    worth_it = [predicate for predicate, own in found.items() if len(own.starts)]
    parts = for_each(lambda predicate: _missing(model, reasoner, predicate, found[predicate], refused, least), worth_it)
    is_sure = pl.col("confidence") >= settings.min_confidence
    status = pl.when(is_sure).then(pl.lit(Status.APPLIED.value)).otherwise(pl.lit(Status.SUGGESTED.value))
    cause = pl.when(is_sure).then(pl.lit(LinkCause.SURE.value)).otherwise(pl.lit(LinkCause.UNSURE.value))
    frames = (lines.with_columns(status=status, cause=cause).select(LINKS.names()) for lines, _ in parts)
    links = pl.concat([pl.DataFrame(schema=LINKS), *frames]).sort("confidence", descending=True, maintain_order=True)
    doubted, against = doubted_links(walker, model.knowledge.rules)
    cited = {rule_id(record.rule): record for record in (*against, *(r for _, records in parts for r in records))}
    log.info("links: %d are listed, %d are sure, %d are doubted", len(links), len(links.filter(is_sure)), len(doubted))
    return FoundLinks(links, doubted, list(cited.values()), model)


def find_doubted_links(graph: LinkGraph) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    """`DOUBTED_LINKS` and their rules alone, which needs no trial."""
    walker = Walker(Network(relevant(graph)))
    return doubted_links(walker, mine_paths(walker, walker.network.asked, LIGHT.mined_examples))


def _missing(
    model: LinkModel, reasoner: Reasoner, predicate: int, found: Conclusions, rejected: pl.DataFrame, least: float
) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    network, evidence, step = reasoner.network, Evidence(reasoner, predicate), 2 * predicate
    rows = Candidates.joined(list(evidence.examine(step, found.starts, found.ends)))
    chances = confidences(model, rows, model.ranking.held_out(rows))
    own = rejected.filter(pl.col("predicate") == predicate)
    refused = own["start_node"].to_numpy() * network.size + own["end_node"].to_numpy() + network.offsets[predicate]
    kept = np.flatnonzero((chances >= least) & ~np.isin(rows.nodes * network.size + rows.ends, refused))
    for way, nodes in ((step, rows.nodes), (step + 1, rows.ends)):
        # Together they must not give a node more than it may have. Those that compete for its room share their chance.
        kept = kept[np.lexsort((-chances[kept], nodes[kept]))]
        room = cardinality(network, way) - network.degree(way, nodes[kept])
        chances[kept] /= np.maximum(np.bincount(nodes[kept], chances[kept])[nodes[kept]] / room, 1)
        kept = kept[(ranks_within(nodes[kept]) < room) & (chances[kept] >= least)]
    lines, cited = explained(evidence, step, rows.take(kept), np.ones(len(kept), bool))
    return lines.with_columns(confidence=chances[kept]), cited
