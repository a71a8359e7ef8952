"""An item is one thing to decide: a cell, a link, or a group of duplicates with all of its records."""

from typing import Annotated

import polars as pl
from msgspec import Meta, Struct

from graphmend.graph_schema.model.decision import Flag, Status
from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import Verdict

IS_HOLE = pl.col("kind") == Kind.HOLES.value
IS_CELL = pl.col("kind").is_in([Kind.HOLES.value, Kind.ERRORS.value])
IS_DUPLICATE = pl.col("kind") == Kind.DUPLICATES.value
IS_OPEN = pl.col("status") == Status.SUGGESTED.value
IS_UNCLEAR = pl.col("blank").eq_missing(Verdict.UNCLEAR.value)
MAY_HAVE_NO_VALUE = pl.col("blank").is_in([Verdict.UNCLEAR.value, Verdict.MEANT.value]).fill_null(False)
COLUMNS = (
    *("kind", "label", "property", "row", "key", "other_label", "other_row", "other_key", "old", "value", "proposed"),
    *("status", "blank", "confidence", "doubt", "fault", "rule", "flag", "reviewed", "group", "order"),
)


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    status: Status | None = None
    field: Field | None = None
    rule: str | None = None
    least: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The least confidence. Any value leaves out the blanks that may have no value: theirs holds only if they have."""
    id: str | None = None
    flag: Flag | None = None
    kind: Kind | None = None
    group: str | None = None
    text: str | None = None
    """Part of a key or a value, in any case, or a row's number."""

    def tests(self) -> list[pl.Expr]:
        label, name = self.field or (None, None)
        equal = {"status": self.status, "label": label, "property": name, "rule": self.rule, "id": self.id}
        equal |= {"flag": self.flag, "kind": self.kind, "group": self.group}
        tests = [pl.lit(True), *(pl.col(column) == str(to) for column, to in equal.items() if to is not None)]
        if self.least is not None:
            tests += [~MAY_HAVE_NO_VALUE, pl.col("confidence") >= self.least]
        if self.text:
            texts = pl.col("key", "other_key", "old", "value").str.contains(f"(?i){pl.escape_regex(self.text)}")
            tests.append(pl.any_horizontal(texts, pl.col("row").cast(pl.String) == self.text))
        return tests


def with_items(records: pl.DataFrame) -> pl.DataFrame:
    """Add the `item` of each stored record. An answer that two records are the same belongs to their group."""
    is_member = IS_DUPLICATE & ~IS_PAIR
    groups = records.filter(is_member).select("label", "key", of_member="group:" + pl.col("entity"))
    groups = groups.unique(["label", "key"])
    records = records.join(groups, on=["label", "key"], how="left", maintain_order="left")
    item = pl.when(is_member).then("group:" + pl.col("entity")).when(IS_PAIR & IS_MADE).then("of_member")
    return records.with_columns(item=item.fill_null(pl.col("id"))).drop("of_member")


def items_of(records: pl.DataFrame) -> pl.DataFrame:
    """A suspect value with no repair is skipped in the store, and open here: only a person can say what is right."""
    records = records.with_columns(old="shown_old", value="shown_value")
    is_unanswered = ~IS_HOLE & (pl.col("status") == Status.SKIPPED.value)
    singles = records.filter(~IS_DUPLICATE).with_columns(
        status=pl.when(is_unanswered).then(pl.lit(Status.SUGGESTED.value)).otherwise("status")
    )
    singles = singles.select(*COLUMNS, id="item", size=pl.lit(1, pl.UInt32))
    members = records.filter(IS_DUPLICATE)
    return pl.concat([singles, _groups(members).select(singles.columns)]) if len(members) else singles


def _groups(records: pl.DataFrame) -> pl.DataFrame:
    """A group is shown by its survivor. It is open while any member is neither merged nor said to belong."""
    same = records.filter(IS_PAIR, IS_MADE)
    ends = pl.concat([same.select("label", "key"), same.select(label="other_label", key="other_key")]).unique()
    records = records.join(ends.with_columns(is_answered=True), on=["label", "key"], how="left")
    status = (
        pl.when((~IS_PAIR & ~IS_MADE & pl.col("is_answered").is_null()).any())
        .then(pl.lit(Status.SUGGESTED.value))
        .otherwise(pl.col("status").sort_by(IS_PAIR).last())
    )
    summed = {
        "status": status,
        "confidence": pl.col("confidence").min(),
        "reviewed": pl.col("reviewed").max(),
        "size": (~IS_PAIR).sum().clip(2),
    }
    firsts = pl.col(name for name in COLUMNS if name not in summed).first()
    groups = records.sort(IS_PAIR, ~IS_SURVIVOR, "row").group_by(id="item").agg(firsts, **summed)
    return groups.with_columns(property=pl.lit(""), value=pl.lit(None, pl.String))
