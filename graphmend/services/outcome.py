"""What a run leaves, for the summary, the report and the files."""

from dataclasses import dataclass

import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import (
    Run,
)
from graphmend.imputer.settings import Settings
from graphmend.imputer.trials.measures import Measured
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.tables import IMPUTATION_COLUMNS

SHOWN = [*IMPUTATION_COLUMNS[3:], "cause", "proposed"]
"""What the summary, the report and the files show of a decision, besides its cell."""


@dataclass(frozen=True)
class Outcome:
    run: Run
    settings: Settings
    prepared: PreparedGraph
    rules: list[RuleRecord]
    decisions: pl.DataFrame
    """As the store holds them, so without any cell that someone filled while the run worked."""
    measures: dict[Field, Measured]
    verdicts: list[ColumnVerdict]
    notes: list[str]
