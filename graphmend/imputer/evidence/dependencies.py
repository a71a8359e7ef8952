"""Votes from the stored rules, and from regularities of the same form that are too weak to be rules."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.decision import Method
from graphmend.graph_schema.rule import Dependency, Rule
from graphmend.graph_schema.rule_text import rule_id, rule_text
from graphmend.graph_schema.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.evidence.source import Source
from graphmend.imputer.proposals import Voter
from graphmend.rule_miner.expectation import Expectation, expectations
from graphmend.rule_miner.plan import plan
from graphmend.rule_miner.search.copies import copy_leads

MOST_HINTS = 6


class Rulebook:
    """For each property, the rules that name a value for it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.stored = {dependency for record in context.rules for dependency in record.rule.dependencies}
        """Those that are switched off too, so that none comes back as a hint."""
        self.reaching: dict[Field, list[tuple[Voter, Expectation]]] = {}
        for record in context.rules:
            for dependency in record.rule.dependencies if record.enabled else ():
                for expectation in expectations(plan(context.schema, dependency)):
                    method = Method.FORMULA if dependency.is_formula else Method.RULE
                    voter = Voter(f"the rule {_text(dependency)}", method, rule_id(record.rule), expectation.is_copy)
                    self.reaching.setdefault(expectation.field, []).append((voter, expectation))
        self._hints: dict[Field, list[Expectation]] = {}
        leads = copy_leads(
            context.search, lambda share, chance: share > 0.03 + np.minimum(2 * chance, (1 + 3 * chance) / 4)
        )
        for lead in sorted(leads, key=lambda lead: (lead.chance - lead.share) * lead.coverage):
            if lead.dependency not in self.stored and any(context.profile[field].holes for field in lead.fields):
                for expectation in expectations(plan(context.schema, lead.dependency)):
                    self._hints.setdefault(expectation.field, []).append(expectation)

    def rules(self, field: Field) -> list[Source]:
        return [Source(voter, expectation.votes) for voter, expectation in self.reaching.get(field, [])]

    def hints(self, field: Field) -> Iterator[Source]:
        for expectation in self._hints.get(field, [])[:MOST_HINTS]:
            name = f"the tendency {_text(expectation.plan.dependency)}"
            yield Source(Voter(name, is_copy=expectation.is_copy), expectation.votes)


def _text(dependency: Dependency) -> str:
    return rule_text(Rule.of(dependency))
