"""What a kind of fault must tell a job: how to find it, and how to list it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import DOUBTS
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.link_rule import LinkRuleRecord
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.settings import Settings
from graphmend.loaders.sources import SourceTable
from graphmend.services.prepared_graph import PreparedGraph

Tables = dict[str, SourceTable]
"""By label. A graph that graphmend did not load has none."""


class Found(NamedTuple):
    changes: pl.DataFrame
    """As `as_changes` gives them. Those that are sure enough are `applied`, whether or not the run will write them."""
    cited: Sequence[RuleRecord | LinkRuleRecord]
    """Rules that changes refer to, and that the miner did not keep."""
    notes: list[str]
    """For the summary."""
    doubts: pl.DataFrame = DOUBTS.to_frame()
    model: bytes = b""
    """Of the links, for `predict`."""


class Given(NamedTuple):
    prepared: PreparedGraph
    rules: list[RuleRecord]
    settings: Settings
    found: dict[Kind, Found]
    """By the steps that this one waits for."""


class Finder(ABC):
    file: str

    def owns(self, kind: Kind) -> pl.Expr:
        """The stored changes that it lists, and that a run of its `kind` replaces."""
        return pl.col("kind") == kind.value

    @abstractmethod
    def find(self, given: Given) -> Found:
        """It needs no store, and can run in any process."""

    def with_sources(self, changes: pl.DataFrame, given: Given, tables: Tables) -> pl.DataFrame:
        """Add what only the files show, just before the changes are written."""
        return changes

    @abstractmethod
    def lines(self, changes: pl.DataFrame, schema: Schema, tables: Tables) -> pl.DataFrame:
        """The lines of its file, from stored changes whose `rule` is the rule's text."""

    @abstractmethod
    def headline(self, changes: pl.DataFrame) -> str: ...


def with_keys(snapshot: Snapshot, found: pl.DataFrame) -> pl.DataFrame:
    """Give each `label` and `row` its `key`."""
    parts = (
        part.with_columns(key=snapshot.keys(label, positions_of(snapshot.frames[label], part["row"])))
        for (label,), part in found.group_by("label", maintain_order=True)
    )
    return pl.concat([found.clear().with_columns(key=pl.lit(None, pl.String)), *parts])


def own_cells(snapshot: Snapshot, cells: pl.DataFrame) -> pl.DataFrame:
    """Those of the rows that an excerpt has not only borrowed."""
    parts = [
        part.filter(np.append(snapshot.is_own(label), False)[positions_of(snapshot.frames[label], part["row"])])
        for (label,), part in cells.group_by("label", maintain_order=True)
        if label in snapshot.frames
    ]
    return pl.concat([cells.clear(), *parts])
