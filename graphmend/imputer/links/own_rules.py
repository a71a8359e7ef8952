"""The rules about links that users added or disabled. An added one is taken at its word, within the graph's bounds."""

import logging
from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.links import LinkGraph
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.rule import Origin
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.links.confidence import MOST_CONFIDENCE
from graphmend.imputer.links.explaining import named, record_of
from graphmend.rule_miner.links.bounds import open_ends
from graphmend.rule_miner.links.firing import fired_by
from graphmend.rule_miner.links.network import Network

log = logging.getLogger(__name__)


def measured(graph: LinkGraph, rule: LinkRule) -> LinkRuleRecord:
    """Raise `RuleError` if it does not fit the graph."""
    fired = fired_by(network := Network(graph), rule)
    hits = int(network.has(2 * fired.predicate, fired.starts, fired.ends).sum())
    return replace(record_of(rule, hits, len(fired.starts)), origin=Origin.USER)


def concluded_by_users(graph: LinkGraph, records: Sequence[LinkRuleRecord]) -> list[pl.DataFrame]:
    """As `explained` gives them, with a `confidence`."""
    rules = [record.rule for record in records if record.enabled and record.origin is Origin.USER]
    if not rules:
        return []
    network, parts = Network(graph), []
    for rule in rules:
        try:
            predicate, starts, ends, matches = fired_by(network, rule)
        except RuleError as error:
            log.warning("The rule %s is left out, since %s.", rule_id(rule), error)
            continue
        step = 2 * predicate
        is_new = (
            open_ends(network, step)[ends] & open_ends(network, step + 1)[starts] & ~network.has(step, starts, ends)
        )
        names = pl.DataFrame([network.names.gather(nodes).alias(nodes.name) for nodes in matches.filter(is_new)])
        walks = [pl.format("({})-[:{}]->({})", edge.source, pl.lit(edge.type), edge.target) for edge in rule.edges]
        parts.append(
            named(network, predicate, starts[is_new], ends[is_new]).with_columns(
                rule=pl.lit(rule_id(rule)),
                source_rule=pl.lit(rule_text(rule)),
                path=names.select(pl.concat_str(walks, separator="\n")).to_series()
                if walks
                else pl.lit(None, pl.String),
                confidence=MOST_CONFIDENCE,
            )
        )
        log.info("links: the rule %s concludes %d new links", rule_id(rule), np.count_nonzero(is_new))
    return parts


def without_disabled(lines: pl.DataFrame, records: Sequence[LinkRuleRecord]) -> pl.DataFrame:
    """Many weaker rules say nearly the same, so a line goes with its best rule and does not fall back on them."""
    disabled = [rule_id(record.rule) for record in records if not record.enabled]
    return lines.filter(~pl.col("rule").is_in(disabled).fill_null(False))
