"""A graph as a run sees it."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import msgspec

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.model.profile import Profile, profile
from graphmend.graph_schema.model.shape import Shape, count_in_snapshot
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.rule import RuleRecord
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

    @classmethod
    def of(cls, snapshot: Snapshot, config: Config) -> "PreparedGraph":
        """For a graph that is in no store."""
        snapshot, notes = without_placeholders(snapshot, config)
        return cls(snapshot, frequent_shapes(snapshot.schema, partial(count_in_snapshot, snapshot)), config, notes)

    @cached_property
    def graph(self) -> EncodedGraph:
        return EncodedGraph(self.snapshot)

    @cached_property
    def profile(self) -> Profile:
        return profile(self.snapshot, self.config)

    def context(self, rules: list[RuleRecord], settings: Settings, models: Models | None = None) -> Context:
        return Context(self.graph, self.profile, self.shapes, rules, self.config, settings, models)

    def save(self, folder: Path) -> None:
        self.snapshot.save(folder)
        if self.findings:
            self.findings.save(folder)
        (folder / "prepared.json").write_bytes(msgspec.json.encode((self.shapes, self.config, self.notes)))

    @classmethod
    def open(cls, folder: Path) -> "PreparedGraph":
        kinds = tuple[list[Shape], Config, tuple[str, ...]]
        shapes, config, notes = msgspec.json.decode((folder / "prepared.json").read_bytes(), type=kinds)
        return cls(Snapshot.open(folder), shapes, config, notes, Findings.open(folder))
