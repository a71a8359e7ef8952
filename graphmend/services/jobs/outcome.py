"""What a run starts from, and what it leaves."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import (
    Run,
)
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Settings
from graphmend.imputer.trials.measures import Measured
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.tables import IMPUTATION_COLUMNS

SHOWN = [*IMPUTATION_COLUMNS[3:], "cause", "proposed"]
"""What the summary, the report and the files show of a decision, besides its cell."""


class Prepared(NamedTuple):
    """What a run reads from the store before it starts."""

    frozen: Frozen
    rules: list[RuleRecord]
    models: Models | None
    """Those to reuse."""


@dataclass(frozen=True)
class Outcome:
    run: Run
    settings: Settings
    frozen: Frozen
    rules: list[RuleRecord]
    decisions: pl.DataFrame
    """As the store holds them, so without any cell that someone filled while the run worked."""
    measures: dict[Field, Measured]
    verdicts: list[ColumnVerdict]
    notes: list[str]
