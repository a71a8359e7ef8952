"""The mining stage: from a snapshot and its frequent patterns to rules.

The rules are those of Kwashie et al., "Certus: An Effective Entity Resolution Approach with Graph Differential
Dependencies (GDDs)", PVLDB 12, 2019.
"""

import logging
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.counts import Counts
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Dependency, Origin, Rule, RuleRecord
from graphmend.graph_schema.rules.text import by_usefulness, rule_id
from graphmend.rule_miner.matching.agreement import agreement, strength_of
from graphmend.rule_miner.matching.plan import plan
from graphmend.rule_miner.search.constants import find_constants
from graphmend.rule_miner.search.context import Found, Measured, Search, best_for_each_property
from graphmend.rule_miner.search.copies import find_copies
from graphmend.rule_miner.search.cover import joint_strength, merge, minimal_cover, without_weakened
from graphmend.rule_miner.search.equalities import find_equalities
from graphmend.rule_miner.search.formulas import find_formulas
from graphmend.rule_miner.search.similarities import find_similarities

log = logging.getLogger(__name__)

LEAST_ROWS = 5
"""Any rule holds in fewer rows by chance."""
EXPLAINS = 0.7
"""A property with a rule this useful needs no rules about single values, or about closeness."""


def mine(
    search: Search, stored: Sequence[RuleRecord] = (), on_label: Callable[[], None] = lambda: None
) -> list[RuleRecord]:
    kept = refitted(search.graph, stored)
    decided = {dependency for record in kept for dependency in record.rule.dependencies}
    found = _limited(search, "copies", list(find_copies(search)))
    for label in search.schema.tables:
        if search.graph.size(label) >= LEAST_ROWS:
            found += _mine_label(search, label, found)
        on_label()
    mined = merge([item for item in found if item.dependency not in decided])
    log.info("Mined %d rules, beside %d that users added or switched off", len(mined), len(kept))
    return by_usefulness(kept + mined)


def refitted(graph: EncodedGraph, stored: Sequence[RuleRecord]) -> list[RuleRecord]:
    """The rules that users added or switched off, measured on this graph."""
    kept = []
    for record in stored:
        if record.origin is Origin.USER or not record.enabled:
            try:
                kept.append(replace(record, strength=user_rule(graph, record.rule).strength))
            except RuleError as error:
                if record.enabled:
                    raise RuleError(
                        f"Your rule {rule_id(record.rule)} does not fit the data: {error}. "
                        "Switch it off with `graphmend rules --disable`."
                    ) from error
    return kept


def carried_over(graph: EncodedGraph, record: RuleRecord) -> RuleRecord | None:
    """A stored rule on a later version of its graph, if it still fits. A user's rule that is in force must."""
    if record.origin is Origin.USER or not record.enabled:
        return next(iter(refitted(graph, [record])), None)
    try:
        for dependency in record.rule.dependencies:
            plan(graph.schema, dependency)
    except RuleError:
        return None
    return remeasured(graph, [record])[0]


def remeasured(graph: EncodedGraph, stored: Sequence[RuleRecord]) -> list[RuleRecord]:
    """The rules on a graph that has changed, where one that was exact may be so no longer. Each keeps its place."""
    records = []
    for record in stored:
        if any(map(record.binds, record.rule.dependencies)):
            strength = replace(user_rule(graph, record.rule).strength, usefulness=record.strength.usefulness)
            record = replace(record, strength=strength)
        records.append(record)
    return records


def recounted(
    records: Sequence[RuleRecord], count: Callable[[Dependency], Counts | None], least_share: float | None
) -> list[RuleRecord]:
    """The rules with other counts, such as those of the graph that they were mined on a sample of.

    A mined dependency goes if it holds in less than `least_share`; without one, every rule keeps its text. Where
    `count` gives None, the rule stays as it is.
    """
    kept, holding, dropped = [], [], 0
    for record in records:
        counted = {dependency: counts for dependency in record.rule.dependencies if (counts := count(dependency))}
        parts = [Measured(part, strength_of(counts, record.strength.usefulness)) for part, counts in counted.items()]
        if len(counted) < len(record.rule.dependencies):
            kept.append(record)
        elif least_share is None or record.origin is Origin.USER or not record.enabled:
            kept.append(replace(record, strength=joint_strength([part.strength for part in parts])))
        else:
            holding += [part for part in parts if counted[part.dependency].share >= least_share]
            dropped += sum(counts.share < least_share for counts in counted.values())
    log.info("Counted the rules again: %d dependencies hold, and %d do not", len(holding), dropped)
    return by_usefulness(kept + merge(holding))


def cited_rule(graph: EncodedGraph, text: str) -> RuleRecord:
    """One that a value cites, though it was too weak to be mined."""
    return replace(user_rule(graph, parse_rule(text)), origin=Origin.MINED)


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
        *_limited(search, "rules with distances", near, search.options.weak_rules_per_property),
    ]


def _limited(search: Search, family: str, found: list[Found], most: int | None = None) -> list[Found]:
    best = best_for_each_property(found, search.options.rules_per_property if most is None else max(1, most))
    if found:
        log.info(
            "Kept %d of %d %s, about %s",
            len(best),
            len(found),
            family,
            ", ".join(dict.fromkeys(str(item.about) for item in best)),
        )
    if len(best) < len(found):
        labels = ", ".join(dict.fromkeys(item.about.label for item in found))
        search.notes.append(f"{labels}: of {len(found):,} {family}, the {len(best):,} most useful were kept.")
    return best
