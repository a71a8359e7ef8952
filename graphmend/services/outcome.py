"""What a run leaves, for the summary, the report and the files."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import (
    Run,
)
from graphmend.imputer.settings import Settings
from graphmend.imputer.trials.measures import Measured
from graphmend.services.kinds.finder import Finder
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.tables import IMPUTATION_COLUMNS

SHOWN = [*IMPUTATION_COLUMNS[3:], "cause", "proposed"]
"""What the summary, the report and the files show of a decision, besides its cell."""


class Listed(NamedTuple):
    """All that the store holds of one kind of fault other than holes."""

    finder: Finder
    changes: pl.DataFrame
    lines: pl.DataFrame
    """Those of its file."""
    notes: list[str]

    @property
    def headline(self) -> str:
        return self.finder.headline(self.changes)


class Advice(NamedTuple):
    title: str
    effect: str
    command: str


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
    kinds: tuple[Kind, ...] = (Kind.HOLES,)
    """Those that it looked for."""
    listed: dict[Kind, Listed] = field(default_factory=dict)
    advice: list[Advice] = field(default_factory=list)
    totals: dict[Status, int] = field(default_factory=dict)
    """Of all the holes in the store, those of earlier runs and reviews too."""

    @property
    def looked_for_holes(self) -> bool:
        return Kind.HOLES in self.kinds
