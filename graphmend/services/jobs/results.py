"""What the steps of a job give to those that follow."""

from typing import Any, NamedTuple

from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.models import Models
from graphmend.services.jobs.step_graph import Step
from graphmend.services.prepared_graph import PreparedGraph

Results = dict[Step, Any]


class SnapshotResult(NamedTuple):
    """All that a run reads from the store."""

    run: Run
    prepared: PreparedGraph
    rules: list[RuleRecord]
    models: Models | None
    """Those to reuse."""
    notes: list[str]


class MineResult(NamedTuple):
    rules: list[RuleRecord]
    is_mined_now: bool
    """Otherwise they are the stored ones."""
    notes: list[str]
    """What was not searched."""
