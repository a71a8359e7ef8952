"""Candidates as rows for people: names, the strongest rule that fires, and what fired it."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Mask
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.rule import Strength
from graphmend.graph_schema.rules.text import id_of_text, rule_text
from graphmend.imputer.links.evidence import READ_PATHS, Candidates, Evidence
from graphmend.rule_miner.links.network import Network
from graphmend.rule_miner.links.spelling import Speller
from graphmend.rule_miner.links.walks import NO_STEP, reversed_paths
from graphmend.rule_miner.matching.agreement import wilson_lower_bound

CONSTANT_DISCOUNT = 0.9
"""The best of thousands of rules with constants is partly luck, so a path that is nearly as sure goes first."""


def named(network: Network, predicate: int, starts: Positions, ends: Positions) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "predicate": np.full(len(starts), predicate),
            "start_node": starts,
            "end_node": ends - network.offsets[predicate],
            "start": network.names.gather(starts),
            "type": pl.repeat(network.graph.predicates[predicate].name, len(starts), dtype=pl.String, eager=True),
            "end": network.names.gather(ends),
        }
    )


def record_of(rule: LinkRule, hits: int, matches: int) -> LinkRuleRecord:
    confidence = round(wilson_lower_bound(hits / max(matches, 1), matches), 4)
    return LinkRuleRecord(rule, Strength(int(matches), int(matches - hits), float(confidence)))


def explained(
    evidence: Evidence, step: int, rows: Candidates, has_path: Mask
) -> tuple[pl.DataFrame, list[LinkRuleRecord]]:
    """The links with `rule`, `source_rule` and, where it is asked for, `path`; and the rules that they cite."""
    network, walker = evidence.reasoner.network, evidence.reasoner.walker
    speller, paths = Speller(network), evidence.reasoner.knowledge.rules[step]
    forward = reversed_paths(paths.paths) if step & 1 else paths.paths
    starts, ends = (rows.ends, rows.nodes) if step & 1 else (rows.nodes, rows.ends)
    strengths = rows.rule_signs[:, :, 0] * np.where(np.arange(rows.rules.shape[1]) < READ_PATHS, 1, CONSTANT_DISCOUNT)
    slots = strengths.argmax(axis=1)
    cited: dict[tuple[int, int], tuple[str, str, LinkRuleRecord]] = {}
    lines: list[tuple[str | None, str | None, str | None]] = []
    chosen = rows.rules[np.arange(len(slots)), slots].tolist()
    for row, (slot, rule) in enumerate(zip(slots.tolist(), chosen, strict=True)):
        if rule < 0:
            lines.append((None, None, None))
            continue
        way, path = step ^ (slot > READ_PATHS), None
        constants = evidence.constants[way]
        if (slot, rule) not in cited:
            if slot < READ_PATHS:
                steps = forward[rule][forward[rule] != NO_STEP].tolist()
                record = record_of(speller.path_rule(step >> 1, steps), paths.hits[rule], paths.matches[rule])
            else:
                spelt = speller.constant_rule(way, int(constants.traits[rule]), int(constants.ends[rule]))
                record = record_of(spelt, constants.hits[rule], constants.matches[rule])
            cited[slot, rule] = id_of_text(text := rule_text(record.rule)), text, record
        if has_path[row] and slot < READ_PATHS:
            steps = forward[rule][forward[rule] != NO_STEP].tolist()
            path = speller.walk(steps, walker.witness(steps, int(starts[row]), int(ends[row])))
        elif has_path[row]:
            path = speller.trait(int(constants.traits[rule]), int(ends[row] if way & 1 else starts[row]))
        lines.append((*cited[slot, rule][:2], path))
    reasons = pl.DataFrame(lines, dict.fromkeys(["rule", "source_rule", "path"], pl.String), orient="row")
    return named(network, step >> 1, starts, ends).hstack(reasons), [record for _, _, record in cited.values()]
