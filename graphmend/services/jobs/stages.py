"""The steps that compute: mining rules and imputing. They touch no store."""

from dataclasses import dataclass

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Settings
from graphmend.rule_miner import mining
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.services.executors.local.scheduling import run_label_steps
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.label_steps import field_of, plan_of
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.step_graph import Stage


@dataclass(frozen=True)
class Mined:
    rules: list[RuleRecord]
    notes: list[str]
    """What was not searched."""


def mine(
    frozen: Frozen, stored: list[RuleRecord], options: MiningOptions | None = None, progress: Progress = SILENT
) -> Mined:
    with progress.stage("Mining rules", len(frozen.snapshot.frames)) as advance:
        search = Search(frozen.graph, frozen.profile, frozen.shapes, frozen.config, options or MiningOptions())
        return Mined(mining.mine(search, stored, advance), search.notes)


def impute(
    frozen: Frozen,
    rules: list[RuleRecord],
    settings: Settings,
    progress: Progress = SILENT,
    models: Models | None = None,
) -> Imputed:
    """Given the `models` of an earlier run, it fits only what those lack."""
    imputing = Imputing(frozen.context(rules, settings, models))
    with progress.stage("Filling holes", len(imputing.fields)) as advance:
        results = run_label_steps(imputing, plan_of(imputing), advance)
        choices = {field_of(step): result for step, result in results.items() if step.stage is Stage.CHOOSE}
        imputed = imputing.decide({field: choices[field] for field in imputing.fields})
    del imputing, results, choices
    give_back(frozen.snapshot.cells)
    return imputed
