"""Like changes, which one decision can cover, and the order in which they teach most."""

import hashlib
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.duplicates import IS_PAIR
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.repair_reasons import FAULTS
from graphmend.graph_schema.rules.words import text_in_words
from graphmend.services.review.page.items import IS_DUPLICATE, IS_HOLE, MAY_HAVE_NO_VALUE
from graphmend.services.templates import clipped

EDITED_TEXTS = (Fault.STRAY_TEXT, Fault.ENCODING, Fault.VARIANT, Fault.CASE, Fault.TAUGHT)
"""The faults whose repairs often make one edit to many different values."""
LONGEST_QUOTE = 40
LEAST_UNCERTAINTY = 0.01
"""So that among groups that are all but certain, the larger comes first. Hopeless ones gain nothing."""
WARNINGS: dict[str | None, str] = {
    Verdict.UNCLEAR: "These blanks may have no value.",
    Verdict.MEANT: "These cells seem to be blank on purpose.",
}
IS_REPAIR = (pl.col("kind") == Kind.ERRORS.value) & pl.col("value").is_not_null()


class Likeness(NamedTuple):
    """What the changes of a group share."""

    kind: str
    label: str
    property: str | None
    rule: str | None
    fault: str | None
    blank: str | None
    is_doubted: bool
    has_value: bool
    is_estimate: bool
    edit: str | None

    def id(self) -> str:
        """The same in every sitting, since an address may hold it."""
        return hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:12]

    def title(self, schema: Schema) -> str:
        return " ".join(filter(None, [WARNINGS.get(self.blank), self._ground(schema)]))

    def _ground(self, schema: Schema) -> str:
        if self.edit:
            return self.edit
        if self.kind == Kind.ERRORS and not self.rule:
            said = FAULTS[Fault(self.fault)] if self.fault else "A person has checked it."
            return said if self.has_value else f"{said} No repair is known."
        if self.kind == Kind.LINKS and self.is_doubted:
            return "The graph has it, and the rules speak against it."
        if self.rule:
            return text_in_words(self.rule, schema)
        if self.is_estimate:
            return "These numbers are estimates, which are seldom exact."
        return "No single rule gives it." if self.has_value else "No value is offered."


def with_groups(records: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Likeness]]:
    """Add each record's `group`, and its place in the `order` of review."""
    edit = _shared_edits(records)
    shared = records.select(
        "kind",
        pl.col("label").min().over("item"),
        "property",
        pl.when(edit.is_null()).then(pl.when(IS_DUPLICATE).then(pl.col("rule").min().over("item")).otherwise("rule")),
        pl.when(edit.is_null(), ~IS_PAIR).then("fault"),
        "blank",
        is_doubted=pl.col("doubt").is_not_null(),
        has_value=pl.col("value").is_not_null() | IS_DUPLICATE | (pl.col("kind") == Kind.LINKS.value),
        is_estimate=(pl.col("low") < pl.col("high")).fill_null(False) & pl.col("rule").is_null(),
        edit=edit,
    )
    distinct = shared.unique()
    groups = [Likeness(*row) for row in distinct.rows()]
    named = distinct.with_columns(group=pl.Series([group.id() for group in groups], dtype=pl.String))
    ids = shared.join(named, on=shared.columns, nulls_equal=True, maintain_order="left")["group"]
    return _in_order(records.with_columns(ids)), {group.id(): group for group in groups}


def _in_order(records: pl.DataFrame) -> pl.DataFrame:
    """An answer teaches most where it is hard to foresee and holds for many changes. In a group the surest is first."""
    chance = pl.when(IS_HOLE).then("confidence").otherwise(pl.coalesce("confidence", "doubt"))
    teaches = (chance * (1 - chance + LEAST_UNCERTAINTY)).filter(~IS_MADE & ~IS_REVIEWED).sum().over("group")
    surest = -pl.when(IS_DUPLICATE).then(chance.min().over("item")).otherwise(chance)
    ordered = records.sort(MAY_HAVE_NO_VALUE, -teaches, "group", surest, "row", "id", nulls_last=True)
    return ordered.with_row_index("order")


def _shared_edits(records: pl.DataFrame) -> pl.Series:
    """For each repair: the edit that it shares with other values of its column, or else with cells of its value."""
    column, pair = ["label", "property"], ["shown_old", "shown_value"]
    pairs = records.filter(IS_REPAIR, pl.col("old") != pl.col("value"))
    pairs = pairs.group_by(*column, *pair).agg(cells=pl.len(), is_text=pl.col("fault").is_in(EDITED_TEXTS).any())
    edits = [_edit(old, new) if is_text else None for old, new, is_text in pairs.select(*pair, "is_text").rows()]
    wholes = [f"Replace {_quoted(old)} with {_quoted(new)}." for old, new in pairs.select(pair).rows()]
    pairs = pairs.with_columns(edit=pl.Series(edits, dtype=pl.String), whole=pl.Series(wholes, dtype=pl.String))
    is_shared = pl.col("edit").is_not_null() & (pl.len().over(*column, "edit") > 1)
    pairs = pairs.select(*column, *pair, edit=pl.when(is_shared).then("edit").when(pl.col("cells") > 1).then("whole"))
    return records.select(*column, *pair).join(pairs, on=[*column, *pair], how="left", maintain_order="left")["edit"]


def _edit(old: str, new: str) -> str:
    """
    >>> _edit("12 oz.", "12"), _edit("Main St", "Main Street")
    ('Remove “ oz.”.', 'Add “reet”.')
    """
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    removed, added = (text[start : len(text) - end] for text in (old, new))
    if removed and added:
        return f"Replace {_quoted(removed)} with {_quoted(added)} within the value."
    return f"Remove {_quoted(removed)}." if removed else f"Add {_quoted(added)}."


def _shared_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _quoted(text: str) -> str:
    return f"“{clipped(text, LONGEST_QUOTE)}”"
