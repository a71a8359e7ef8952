"""The mining stage: from a snapshot and its frequent patterns to rules."""

from collections.abc import Sequence

from msgspec.structs import replace

from graphmend.graph_schema.rule import Origin, Rule, RuleRecord
from graphmend.graph_schema.rule_text import by_usefulness
from graphmend.rule_miner.agreement import agreement
from graphmend.rule_miner.cover import joint_strength, merge, minimal_cover, without_weakened
from graphmend.rule_miner.encoded import EncodedGraph
from graphmend.rule_miner.plan import plan
from graphmend.rule_miner.search.constants import find_constants
from graphmend.rule_miner.search.context import Found, Search, best_for_each_property
from graphmend.rule_miner.search.copies import find_copies
from graphmend.rule_miner.search.equalities import find_equalities
from graphmend.rule_miner.search.formulas import find_formulas
from graphmend.rule_miner.search.similarities import find_similarities

LEAST_ROWS = 5
EXPLAINS = 0.7
"""A property with a rule this useful needs no rules about single values, or about closeness."""


def mine(search: Search, stored: Sequence[RuleRecord] = ()) -> list[RuleRecord]:
    """Of the `stored` rules, those that users added or switched off are kept, and measured again."""
    kept = [record for record in stored if record.origin is Origin.USER or not record.enabled]
    decided = {dependency for record in kept for dependency in record.rule.dependencies}
    found = _limited(search, "copies", list(find_copies(search)))
    for label in search.schema.tables:
        if search.graph.size(label) >= LEAST_ROWS:
            found += _mine_label(search, label, found)
    records = [replace(record, strength=user_rule(search.graph, record.rule).strength) for record in kept]
    return by_usefulness(records + merge([item for item in found if item.dependency not in decided]))


def user_rule(graph: EncodedGraph, rule: Rule) -> RuleRecord:
    """Measure a rule that a user wrote. Raise `RuleError` if it does not fit the graph."""
    parts = []
    for dependency in rule.dependencies:
        fitted = plan(graph.schema, dependency)
        parts.append(agreement(fitted, graph).strength(fitted, graph))
    return RuleRecord(rule, joint_strength(parts), Origin.USER)


def _mine_label(search: Search, label: str, copies: list[Found]) -> list[Found]:
    formulas = _limited(search, "formulas", list(find_formulas(search, label)))
    equalities = without_weakened(search.schema, find_equalities(search, label))
    explained = {item.about for item in (*copies, *formulas, *equalities) if item.strength.usefulness > EXPLAINS}
    near = [item for item in find_similarities(search, label) if item.about not in explained]
    near = [item for item in without_weakened(search.schema, equalities + near) if item.dependency.is_about_closeness]
    return [
        *formulas,
        *_limited(search, "equalities", minimal_cover(equalities)),
        *find_constants(search, label, explained),
        *_limited(search, "rules with distances", near, search.options.rules_per_property // 4),
    ]


def _limited(search: Search, family: str, found: list[Found], most: int | None = None) -> list[Found]:
    best = best_for_each_property(found, search.options.rules_per_property if most is None else max(1, most))
    if len(best) < len(found):
        labels = ", ".join(dict.fromkeys(item.about.label for item in found))
        search.notes.append(f"{labels}: of {len(found):,} {family}, the {len(best):,} most useful were kept.")
    return best
