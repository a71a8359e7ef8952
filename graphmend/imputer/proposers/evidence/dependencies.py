"""Votes from the stored rules, and from regularities of the same form that are too weak to be rules."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from msgspec.structs import replace

from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Dependency, Rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Expectation, Votes, expectations
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.search.copies import copy_leads

MOST_HINTS = 6
"""Each is tried on every round, and the later ones are the weaker."""
HINT_MARGIN, HINT_GAIN = 0.03, 1 / 4
"""A hint holds twice as often as chance, or avoids this share of chance's misses, and by this margin."""


class DependencySource(Source, frozen=True):
    text: str
    solved_for: int
    """Which of the dependency's `expectations` this is."""

    def expectation(self, schema: Schema) -> Expectation:
        return list(expectations(plan(schema, _dependency(self.text))))[self.solved_for]

    def votes(self, view: View) -> Votes:
        return self.expectation(view.graph.schema).votes(view.graph, view.cells)


class Rulebook:
    """For each property, the rules that name a value for it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.stored = {dependency for record in context.rules for dependency in record.rule.dependencies}
        """Those that are switched off too, so that none comes back as a hint."""
        self._rules: dict[Field, list[DependencySource]] = {}
        for record in context.rules:
            for dependency in record.rule.dependencies if record.enabled else ():
                method = Method.FORMULA if dependency.is_formula else Method.RULE
                voter = Voter("the rule", method, rule_id(record.rule), is_binding=record.binds(dependency))
                for source in self._sources(dependency, voter):
                    self._rules.setdefault(source.field, []).append(source)

    def rules(self, field: Field) -> list[DependencySource]:
        return self._rules.get(field, [])

    def hints(self, field: Field) -> list[DependencySource]:
        return [source for source in self._hints if source.field == field][:MOST_HINTS]

    @cached_property
    def _hints(self) -> list[DependencySource]:
        leads = copy_leads(
            self._context.search,
            lambda share, chance: share > HINT_MARGIN + np.minimum(2 * chance, chance + HINT_GAIN * (1 - chance)),
        )
        best = sorted(leads, key=lambda lead: (lead.chance - lead.share) * lead.coverage)
        wanted = (
            lead
            for lead in best
            if lead.dependency not in self.stored and any(map(self._context.is_wanted, lead.fields))
        )
        return [
            source for lead in wanted for source in self._sources(lead.dependency, Voter("a pattern that often holds"))
        ]

    def _sources(self, dependency: Dependency, voter: Voter) -> Iterator[DependencySource]:
        text = rule_text(Rule.of(dependency))
        for index, expectation in enumerate(expectations(plan(self._context.schema, dependency))):
            named = replace(voter, dependency=text, is_copy=expectation.is_copy, counts_rows=not dependency.is_formula)
            yield DependencySource(named, expectation.field, text, index)


@lru_cache(maxsize=2_000)
def _dependency(text: str) -> Dependency:
    return parse_rule(text).dependencies[0]
