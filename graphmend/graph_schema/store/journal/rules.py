"""Rules as `GddRule` nodes."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from msgspec.structs import astuple

from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.rule import Origin, Rule, RuleRecord, Strength
from graphmend.graph_schema.rules.text import by_usefulness, pattern_text, rule_id, rule_text
from graphmend.graph_schema.store.base import Store, take_turn
from graphmend.graph_schema.store.layouts.guest.presence import move_in

RECORD = ["text", "origin", "enabled", "support", "violations", "confidence", "usefulness"]
RETURNED = f"RETURN {', '.join(f'r.{name}' for name in RECORD)} ORDER BY r.confidence DESC, r.id"


def read_rules(store: Store) -> list[RuleRecord]:
    """Read the rules about values, the most useful first."""
    parts = _parsed(store.run(f"MATCH (r:GddRule) WHERE NOT r.retired {RETURNED}"))
    return by_usefulness([RuleRecord(rule, *rest) for rule, *rest in parts if isinstance(rule, Rule)])


def read_link_rules(store: Store) -> list[LinkRuleRecord]:
    """Those that users have changed, and those that a change cites. The surest first."""
    is_cited = "EXISTS { MATCH (:GraphmendChange)-[:BY_RULE]->(r) }"
    return as_link_rules(store.run(f"MATCH (r:GddRule) WHERE NOT r.retired OR {is_cited} {RETURNED}"))


def chosen_link_rules(store: Store) -> list[LinkRuleRecord]:
    """Those that users added or disabled."""
    is_chosen = "NOT r.retired AND (r.origin = 'user' OR NOT r.enabled)"
    return as_link_rules(store.run(f"MATCH (r:GddRule) WHERE {is_chosen} {RETURNED}"))


def as_link_rules(rows: Iterable[Sequence[Any]]) -> list[LinkRuleRecord]:
    """Of rows with the fields of `RECORD`."""
    return [LinkRuleRecord(rule, *rest) for rule, *rest in _parsed(rows) if isinstance(rule, LinkRule)]


def _parsed(rows: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
    return [(parse_any_rule(text), Strength(*rest), Origin(origin), on) for text, origin, on, *rest in rows]


def read_rule_texts(store: Store) -> dict[str, str]:
    """By id, with those of retired rules."""
    return dict(store.run("MATCH (r:GddRule) RETURN r.id, r.text"))


def cited_rule(store: Store, identifier: str) -> Rule | LinkRule | None:
    """It may be retired, as mined rules about links are from the start."""
    text = read_rule_texts(store).get(identifier)
    return parse_any_rule(text) if text else None


def save_rules(store: Store, records: Sequence[RuleRecord | LinkRuleRecord]) -> None:
    """Make these the store's rules. Any other that an imputation or a change cites is kept as retired.

    What users chose about links stays, unless it is among the records.
    """

    def save() -> None:
        take_turn(store)
        rows = rule_table([*records, *chosen_link_rules(store)])
        store.run("MATCH (r:GddRule) SET r.retired = true")
        store.each(rows, f"MERGE (r:GddRule {{id: id}}) SET {_assignments(rows)}, r.retired = false")
        store.run("MATCH (r:GddRule) WHERE r.retired AND NOT EXISTS { MATCH ()-[:BY_RULE]->(r) } DELETE r")

    move_in(store)
    store.atomically(save)


def cite_rules(store: Store, records: Sequence[RuleRecord | LinkRuleRecord]) -> None:
    """Store rules as retired from the start: imputations can cite them, but they are not listed or used."""
    rows = rule_table(records)
    store.each(rows, f"MERGE (r:GddRule {{id: id}}) ON CREATE SET {_assignments(rows)}, r.retired = true")


def _assignments(rows: pl.DataFrame) -> str:
    return ", ".join(f"r.{name} = {name}" for name in rows.columns if name != "id")


def rule_table(records: Sequence[RuleRecord | LinkRuleRecord]) -> pl.DataFrame:
    rows = [
        (
            rule_id(r.rule),
            rule_text(r.rule),
            pattern_text(r.rule.pattern),
            str(r.origin),
            r.enabled,
            *astuple(r.strength),
        )
        for r in records
    ]
    columns = {
        **dict.fromkeys(["id", "text", "pattern", "origin"], pl.String),
        "enabled": pl.Boolean,
        **dict.fromkeys(["support", "violations"], pl.Int64),
        **dict.fromkeys(["confidence", "usefulness"], pl.Float64),
    }
    return pl.DataFrame(rows, schema=columns, orient="row").unique("id", keep="first", maintain_order=True)
