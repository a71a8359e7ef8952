"""What the steps of a job give to those that follow."""

from typing import Any, NamedTuple

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.decisions.prospects import Prospect
from graphmend.imputer.imputing import Imputed
from graphmend.imputer.models import Models
from graphmend.imputer.trials.measures import Measured
from graphmend.services.jobs.kept_digests import Baseline
from graphmend.services.jobs.searches import Search
from graphmend.services.jobs.splitting import Split
from graphmend.services.jobs.step_graph import Step
from graphmend.services.kinds.finder import Found
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.notes import Rechecked

Results = dict[Step, Any]


class SnapshotResult(NamedTuple):
    """All that a run reads from the store, or a sample of that."""

    run: Run
    prepared: PreparedGraph
    rules: list[RuleRecord]
    models: Models | None
    """Those to reuse."""
    notes: list[str]
    split: Split | None = None
    """Set if it is a sample."""
    baseline: Baseline | None = None


class MineResult(NamedTuple):
    rules: list[RuleRecord]
    is_mined_now: bool
    """Otherwise they are the stored ones."""
    notes: list[str]
    """What was not searched."""


class Learned(NamedTuple):
    """From a sample, for all the parts of the graph."""

    run: Run
    split: Split
    shapes: list[Shape]
    rules: list[RuleRecord]
    models: Models
    witnesses: pl.DataFrame
    """As `find_witnesses` gives them."""
    notes: list[str]
    baseline: Baseline | None
    stripes: int
    """The parts that are asked about holes and wrong values. The searches follow them."""
    searches: list[Search]

    @property
    def parts(self) -> int:
        return self.stripes + len(self.searches)


class Asked(NamedTuple):
    """What was found in one part."""

    holes: Imputed | None
    found: dict[Kind, Found]


class Saved(Struct, frozen=True):
    """What the summary needs of a part that has been stored."""

    rechecked: Rechecked
    measures: list[tuple[Field, Measured]]
    verdicts: list[ColumnVerdict]
    prospects: list[Prospect]
    placeholders: list[tuple[Field, str, int]]
    """Each with the number of cells that hold it."""
    waiting: pl.DataFrame | None = None
    """The decisions that `finish` writes, or in a dry run only shows."""
