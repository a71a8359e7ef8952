"""Mining the rules of a graph in memory."""

from dataclasses import dataclass

from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.rule_miner import mining
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.prepared_graph import PreparedGraph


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
