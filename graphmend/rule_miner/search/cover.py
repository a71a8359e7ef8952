"""Keeping few rules: none that others imply, and one for those that share a side."""

from collections.abc import Sequence

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.rules.rule import Constraint, Pattern, Rule, RuleRecord, Strength
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.search.context import Found, Measured

LEAST_SUPPORT_KEPT = 0.8
"""Where the steps between are mostly blank, a chain of rules says less than the rule that skips them."""


def without_weakened(schema: Schema, found: Sequence[Found]) -> list[Found]:
    """Drop each rule that reads all that a better one reads: "near in zip" is no news if "same zip" does as well."""
    kept: dict[Field, list[tuple[set[Field], Found]]] = {}
    for item in sorted(found, key=lambda item: -item.strength.usefulness):
        fields = {cell.field for cell in plan(schema, item.dependency).cells()}
        rivals = kept.setdefault(item.about, [])
        if not any(
            read <= fields
            and (rival.strength.confidence >= item.strength.confidence or not rival.strength.violations)
            and (item.strength.violations or not rival.strength.violations)
            for read, rival in rivals
        ):
            rivals.append((fields, item))
    return [item for rivals in kept.values() for _, item in rivals]


def minimal_cover(found: Sequence[Found]) -> list[Found]:
    """Drop each exact rule that the other exact rules of its pattern imply, the least useful first."""
    by_pattern: dict[Pattern, list[Found]] = {}
    for item in sorted(found, key=lambda item: item.strength.usefulness):
        if not item.strength.violations:
            by_pattern.setdefault(item.dependency.pattern, []).append(item)
    implied = set()
    for exact in by_pattern.values():
        for item in list(exact):
            others = [
                o for o in exact if o is not item and o.strength.support >= LEAST_SUPPORT_KEPT * item.strength.support
            ]
            if item.dependency.then in _closure(item.dependency.given, others):
                exact.remove(item)
                implied.add(item.dependency)
    return [item for item in found if item.dependency not in implied]


def _closure(given: Sequence[Constraint], rules: Sequence[Found]) -> set[Constraint]:
    known = set(given)
    while new := {r.dependency.then for r in rules if known.issuperset(r.dependency.given)} - known:
        known |= new
    return known


def merge(found: Sequence[Measured]) -> list[RuleRecord]:
    """Join binding rules that share a premise, then those that share their conclusions.

    Only rules without a violation are joined, so that the joined rule is as true as each of its parts.
    """
    records = []
    by_premise: dict[tuple[Pattern, tuple[Constraint, ...]], list[Measured]] = {}
    for item in found:
        if item.strength.is_binding and not (item.dependency.is_formula or item.dependency.is_about_closeness):
            by_premise.setdefault((item.dependency.pattern, item.dependency.given), []).append(item)
        else:
            records.append(RuleRecord(Rule.of(item.dependency), item.strength))
    by_conclusions: dict[tuple[Pattern, frozenset[Constraint], bool], list[list[Measured]]] = {}
    for (pattern, given), items in by_premise.items():
        key = (pattern, frozenset(item.dependency.then for item in items), bool(given))
        by_conclusions.setdefault(key, []).append(items)
    for (pattern, _, _), groups in by_conclusions.items():
        premises = tuple(items[0].dependency.given for items in groups)
        rule = Rule(pattern, premises, tuple(item.dependency.then for item in groups[0]))
        records.append(RuleRecord(rule, joint_strength([item.strength for items in groups for item in items])))
    return records


def joint_strength(parts: Sequence[Strength]) -> Strength:
    """A rule of several parts is as strong as its weakest, and as useful as its best."""
    return Strength(
        support=min(part.support for part in parts),
        violations=sum(part.violations for part in parts),
        confidence=min(part.confidence for part in parts),
        usefulness=max(part.usefulness for part in parts),
    )
