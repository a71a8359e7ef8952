"""The suggestions under review. They are read once and filtered in memory, and each decision goes to the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import polars as pl
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import REVIEWED, Flag, Status
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.rules.words import text_in_words
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, decide_cells, read_cells, reopen_cells
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.services.explain import Explanation
from graphmend.services.merges.layer import beneath_merges_of
from graphmend.services.review.typed_values import ValueReader
from graphmend.services.templates import clipped

PAGE_ROWS = 50
LISTED_RULES = 100
LISTED_COLUMNS = (
    *("id", "label", "property", "row", "key", "kind", "old", "value"),
    *("status", "blank", "confidence", "rule", "flag"),
)
STATUSES = (Status.SUGGESTED, *REVIEWED)


class Filter(Struct, frozen=True, forbid_unknown_fields=True):
    status: Status | None = None
    field: Field | None = None
    rule: str | None = None
    least: Annotated[float, Meta(ge=0, le=1)] | None = None
    """The least confidence. Any value leaves out the unclear blanks: theirs holds only if they are missing."""
    id: str | None = None
    flag: Flag | None = None
    kind: Kind | None = None

    def tests(self) -> list[pl.Expr]:
        label, name = self.field or (None, None)
        equal = {"status": self.status, "label": label, "property": name, "rule": self.rule, "id": self.id}
        equal |= {"flag": self.flag, "kind": self.kind}
        tests = [pl.col(column) == str(wanted) for column, wanted in equal.items() if wanted is not None]
        is_clear = pl.col("blank").ne_missing(Verdict.UNCLEAR.value)
        return tests if self.least is None else [*tests, is_clear, pl.col("confidence") >= self.least]


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    action: Literal["accept", "reject", "reopen"]
    cells: Filter
    value: str | None = None
    """To accept in place of the suggestion."""


class ReviewList:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._schema = read_catalog(store).schema
        self._layout = layout_of(self._schema)
        cells = pl.concat([read_cells(store, self._schema, status=status) for status in STATUSES])
        cells = cells.filter(~IS_REPAIR | IS_MADE | pl.col("doubt").is_not_null())  # the others were only confirmed
        is_unclear = pl.col("blank").eq_missing(Verdict.UNCLEAR.value)
        self._cells = cells.sort(is_unclear, -pl.col("confidence"), "label", "property", "row", nulls_last=True)

    def counts(self) -> dict[str, int]:
        return {status.value: int((self._cells["status"] == status.value).sum()) for status in STATUSES}

    def choices(self) -> dict[str, Any]:
        """What the filters offer."""
        rules = self._cells["rule"].drop_nulls().value_counts().sort("count", "rule", descending=[True, False])
        return {
            "kinds": [kind for kind in Kind if (self._cells["kind"] == kind.value).any()],
            "fields": self._cells.select("label", "property").unique().sort("label", "property").rows(),
            "rules": [(text, text_in_words(text, self._schema)) for text in rules["rule"].head(LISTED_RULES)],
        }

    def page(self, cells: Filter, offset: int) -> dict[str, Any]:
        """The page that holds the match at `offset`, or else the last."""
        found = self._cells.select(LISTED_COLUMNS)
        found = found.filter(True, *cells.tests())
        start = max(0, min(offset, len(found) - 1)) // PAGE_ROWS * PAGE_ROWS
        rows = (
            found.slice(start, PAGE_ROWS).with_columns(name=self._layout.record_name()).drop("rule", "key").to_dicts()
        )
        return {"total": len(found), "start": start, "cells": rows, "counts": self.counts()}

    def detail(self, cell_id: str) -> dict[str, Any]:
        found = self._cells.filter(pl.col("id") == cell_id)
        if found.is_empty():
            raise InputError("That suggestion is not in this store. Reload the page.")
        cell = reviews.credited(found).row(0, named=True)
        layout = self._layout.as_in_run(self._store, cell["run"])
        explained = Explanation(cell, *layout.read_evidence(self._store, cell))
        return {
            "cell": explained.imputation,
            "record": _shown(explained.record),
            "donors": [_shown(donor) for donor in explained.donors],
            "neighbours": [_shown(record) for record in layout.read_neighbours(self._store, cell)],
        }

    def decide(self, decision: Decision) -> dict[str, int]:
        with self._noting_partial_changes():
            return self._decide(decision)

    def _decide(self, decision: Decision) -> dict[str, int]:
        cells = self._cells.filter(True, *decision.cells.tests())
        is_open = pl.col("status") == Status.SUGGESTED.value
        takes = {
            "accept": is_open | pl.col("flag").eq_missing(Flag.ROW_CHANGED.value),
            "reject": is_open,
            "reopen": ~is_open,
        }
        cells = cells.filter(takes[decision.action])
        if decision.action == "accept" and decision.value is not None:
            edited = self._as(Status.ACCEPTED, cells, pl.lit(self._checked(cells, decision.value)))
            if edited.is_empty():
                raise InputError("Nothing was written. Someone has changed the cell, or no node has that key.")
            return self._note(cells, edited)
        if decision.action == "reopen":
            return self._note(cells, self._reopen(cells))
        status = Status.ACCEPTED if decision.action == "accept" else Status.REJECTED
        return self._note(cells, self._as(status, cells, pl.col("value")))

    def _as(self, status: Status, cells: pl.DataFrame, value: pl.Expr) -> pl.DataFrame:
        decided = cells.with_columns(new_status=pl.lit(status.value), new_value=value)
        with beneath_merges_of(self._store, self._schema, cells):
            return decide_cells(self._store, self._schema, decided)

    def _reopen(self, cells: pl.DataFrame) -> pl.DataFrame:
        with beneath_merges_of(self._store, self._schema, cells):
            return reopen_cells(self._store, self._schema, cells)

    def undo(self) -> dict[str, int]:
        """Take back the latest decision, however many cells it covered, and in whichever sitting it was made."""
        cells = self._cells.filter(pl.col("reviewed") == pl.col("reviewed").max())
        with self._noting_partial_changes():
            return self._note(cells, self._reopen(cells))

    @contextmanager
    def _noting_partial_changes(self) -> Iterator[None]:
        try:
            yield
        except reviews.PartlyRefusedError as error:
            self._note(error.changed, error.changed)
            raise

    def _checked(self, cells: pl.DataFrame, text: str) -> str:
        if len(cells) != 1:
            raise InputError("A value of your own goes into one open cell. Take back its decision first.")
        cell = cells.row(0, named=True)
        field, layout = Field(cell["label"], cell["property"]), self._layout.as_in_run(self._store, cell["run"])
        if not layout.takes_any_value(field) and text not in (cell["value"], *(cell["alternatives"] or ())):
            raise InputError(
                f"{field} has a type that cannot be typed here. Accept a listed value, or set it in Cypher."
            )
        return ValueReader(field, layout.schema.type_of(field)).read(text)

    def _note(self, asked: pl.DataFrame, changed: pl.DataFrame) -> dict[str, int]:
        """A cell that the store refused was changed by someone else, so it is no longer ours to review."""
        stale = asked.select("id").join(changed, on="id", how="anti")
        update = changed.select("id", "status", "value", "proposed", "reviewed", "flag", "fingerprint")
        cells = self._cells.update(update, on="id", include_nulls=True)
        self._cells = cells.drop_nulls("status").join(stale, on="id", how="anti", maintain_order="left")
        return {"changed": len(changed), "stale": len(stale)}


def _shown(record: Record) -> dict[str, object]:
    """Values go as text, since JavaScript would round a long whole number."""
    values = [(name, None if value is None else clipped(str(value))) for name, value in record.values.items()]
    return record._asdict() | {"values": values}
