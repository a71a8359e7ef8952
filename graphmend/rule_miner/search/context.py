"""What every search is given, and how it reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.rules.rule import Dependency, Strength
from graphmend.rule_miner.matching.agreement import Agreement, agreement
from graphmend.rule_miner.matching.plan import plan

WEAKER_BY = 4
"""Rules with constants or distances each reach few holes, so this many times fewer are kept."""
SCREENED_MISSES = 0.6
"""A rule must halve the misses of its baseline. A screen on a sample lets a little more through."""
LEAST_SCREENED = 5
"""A share of fewer matches than this is no lead."""


@dataclass(frozen=True)
class MiningOptions:
    least_share: float = 0.9
    """The share of its matches in which a rule must hold. 1 finds exact rules only."""
    most_premises: int = 3
    budget: float = 1.0
    """A multiple of the steps that each search may take on each table."""
    rules_per_property: int = 8
    """For each family of rules."""

    @property
    def weak_rules_per_property(self) -> int:
        return self.rules_per_property // WEAKER_BY


@dataclass(frozen=True)
class Measured:
    dependency: Dependency
    strength: Strength


@dataclass(frozen=True)
class Found(Measured):
    about: Field


@dataclass(frozen=True)
class Search:
    graph: EncodedGraph
    profile: Profile
    shapes: list[Shape]
    config: Config = field(default_factory=Config)
    options: MiningOptions = field(default_factory=MiningOptions)
    notes: list[str] = field(default_factory=list)
    """What was not searched."""

    @property
    def schema(self) -> Schema:
        return self.graph.schema

    def measure(self, dependency: Dependency) -> Agreement:
        return agreement(plan(self.schema, dependency), self.graph)

    def accepts(self, measured: Agreement, baseline: float) -> bool:
        return measured.share >= self.options.least_share and measured.beats(baseline)

    def found(self, dependency: Dependency, measured: Agreement, baseline: float, about: Field) -> Found:
        fitted = plan(self.schema, dependency)
        return Found(dependency, measured.strength(fitted, self.graph, baseline), about)

    def tested(self, dependency: Dependency, baseline: float, about: Field) -> list[Found]:
        """The dependency with its strength, or nothing if it is no rule."""
        measured = self.measure(dependency)
        return [self.found(dependency, measured, baseline, about)] if self.accepts(measured, baseline) else []


def best_for_each_property(found: Iterable[Found], most: int) -> list[Found]:
    by_field: dict[Field, list[Found]] = {}
    for item in sorted(found, key=lambda item: -item.strength.usefulness):
        by_field.setdefault(item.about, []).append(item)
    return [item for items in by_field.values() for item in items[:most]]
