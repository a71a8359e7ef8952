"""What a person can ask of the page, and which items that covers."""

from typing import Literal

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.decision import Flag, Status
from graphmend.graph_schema.model.duplicates import IS_PAIR
from graphmend.graph_schema.model.journal import IS_REVIEWED
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store.journal.changes.links import IS_DOUBTED_LINK
from graphmend.services.review.page.items import IS_CELL, IS_HOLE, IS_OPEN, MAY_HAVE_NO_VALUE, Filter

IS_FLAGGED = pl.col("flag").eq_missing(Flag.ROW_CHANGED.value)
IS_ACCEPTED = pl.col("status") == Status.ACCEPTED.value
HAS_NO_VALUE = IS_CELL & pl.col("value").is_null()


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    action: Literal["accept", "reject", "reopen"]
    cells: Filter
    value: str | None = None
    """To accept in place of the suggestion. For a wrong value, an empty text empties the cell."""
    insists: bool = False
    """Take that value even if it breaks a binding rule."""
    apart: list[str] = []
    """The ids of the records that do not belong to an accepted group of duplicates."""

    def asks_for(self) -> pl.Expr:
        """A decision that names no item and no status is about those that wait for one."""
        if self.action == "reopen":
            return IS_REVIEWED
        is_named = self.cells.id is not None or self.cells.status is not None
        among = ~IS_PAIR & (pl.lit(True) if is_named else IS_OPEN | (IS_FLAGGED & (self.action == "accept")))
        if self.action == "reject":
            return among & (pl.col("status") != Status.REJECTED.value)
        return among & (~IS_ACCEPTED | IS_FLAGGED | (self.value is not None or bool(self.apart)))

    def holds_back(self) -> pl.Expr:
        """What is accepted only where a person has looked at it, or cannot be accepted at all."""
        if self.action != "accept" or self.value is not None:
            return IS_DOUBTED_LINK & (self.action == "accept")
        impossible = IS_DOUBTED_LINK | (IS_HOLE & HAS_NO_VALUE)
        if self.cells.id is not None:
            return impossible
        return impossible | (MAY_HAVE_NO_VALUE & ~IS_ACCEPTED) | (HAS_NO_VALUE & (self.cells.group is None))


class Settlement(Struct, frozen=True, forbid_unknown_fields=True):
    """The answer for all the unclear blanks of a column."""

    field: Field
    are_lost: bool
