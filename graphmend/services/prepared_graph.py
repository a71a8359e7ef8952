"""A graph as a run sees it."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.journal import SEEN_CHANGES
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.model.profile import Profile, profile
from graphmend.graph_schema.model.repair import CELLS, CORRECTIONS
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.shape import Shape, count_in_snapshot
from graphmend.graph_schema.model.snapshot import CellState, Snapshot
from graphmend.graph_schema.rules.link_rule import LinkRuleRecord
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.rules import RECORD, as_link_rules, rule_table
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.context import Context
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Settings
from graphmend.rule_miner.patterns.shapes import frequent_shapes
from graphmend.services.recheck.findings import Findings


@dataclass(frozen=True)
class PreparedGraph:
    """All that mining and imputing need from the store."""

    snapshot: Snapshot
    shapes: list[Shape]
    config: Config
    notes: tuple[str, ...] = ()
    """The placeholders that were taken out of the snapshot."""
    findings: Findings | None = None
    """For a run on a store: what has become of the decisions of earlier runs."""
    changes: pl.DataFrame = field(default_factory=SEEN_CHANGES.to_frame)
    """What is stored of the kinds other than holes."""
    placeholders: pl.DataFrame = field(default_factory=CELLS.to_frame)
    corrections: pl.DataFrame = field(default_factory=CORRECTIONS.to_frame)
    link_rule_table: pl.DataFrame = field(default_factory=partial(rule_table, []))
    """The rules about links that users added or disabled."""

    @classmethod
    def of(cls, snapshot: Snapshot, config: Config) -> "PreparedGraph":
        """For a graph that is in no store."""
        snapshot, notes = without_placeholders(snapshot, config)
        return cls(snapshot, frequent_shapes(snapshot.schema, partial(count_in_snapshot, snapshot)), config, notes)

    @cached_property
    def graph(self) -> EncodedGraph:
        return EncodedGraph(self.snapshot)

    @cached_property
    def link_rules(self) -> list[LinkRuleRecord]:
        return as_link_rules(self.link_rule_table.select(RECORD).rows())

    @cached_property
    def profile(self) -> Profile:
        return profile(self.snapshot, self.config)

    def context(self, rules: list[RuleRecord], settings: Settings, models: Models | None = None) -> Context:
        return Context(self.graph, self.profile, self.shapes, rules, self.config, settings, models)

    def without(self, cells: pl.DataFrame) -> "PreparedGraph":
        """These cells are then neither evidence nor holes. What identifies a row stays."""
        snapshot, schema = self.snapshot, self.snapshot.schema
        unusable = {
            Field(label, name): np.setdiff1d(positions_of(snapshot.frames[label], part["row"]), -1)
            for (label, name), part in cells.group_by("label", "property")
            if name not in (*schema.tables[label].key, *schema.linked_to(label))
        }
        if not unusable:
            return self
        return self.with_snapshot(snapshot.marking(CellState.UNUSABLE, unusable).emptying(unusable))

    def with_snapshot(self, snapshot: Snapshot) -> "PreparedGraph":
        """It must have the same tables. The two share their unchanged columns, so a run codes each only once."""
        other = replace(self, snapshot=snapshot)
        vars(other)["graph"] = EncodedGraph(snapshot, like=self.graph)
        return other
