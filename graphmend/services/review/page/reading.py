"""The page's questions. None of them changes anything."""

from functools import cache
from typing import Annotated, Any

import polars as pl
from msgspec import Meta, Struct
from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import Store
from graphmend.services.review.page import details, overview
from graphmend.services.review.page.decisions import Decision
from graphmend.services.review.page.graph import Graph
from graphmend.services.review.page.items import IS_DUPLICATE, MAY_HAVE_NO_VALUE, Filter
from graphmend.services.review.page.journal import Journal
from graphmend.services.review.page.wording import listed

PAGE_ROWS = 50
OFFERED_GROUPS = 100
GROUPS_IN_OVERVIEW = 3
EXAMPLES = 5


class PageRequest(Struct, frozen=True, forbid_unknown_fields=True):
    cells: Filter
    offset: Annotated[int, Meta(ge=0)] = 0
    at: str | None = None
    """An item to go to instead, if it passes the filter."""


class Search(Struct, frozen=True, forbid_unknown_fields=True):
    field: Field
    """A foreign key."""
    text: str


class Reader:
    def __init__(self, store: Store, journal: Journal, graph: Graph) -> None:
        self._store, self._journal, self._graph = store, journal, graph
        self._title = cache(lambda likeness: likeness.title(graph.schema))

    def overview(self) -> dict[str, Any]:
        self._journal.catch_up()
        least, groups = overview.least_confidence(self._store), {}
        for kind in Kind:
            found = self._found(Filter(Status.SUGGESTED, kind=kind)).filter(~MAY_HAVE_NO_VALUE)
            groups[kind.value] = self._groups(found, GROUPS_IN_OVERVIEW)
        return {"groups": groups, "unclear": list(overview.unclear_columns(self._journal, least)), "least": least}

    def page(self, asked: PageRequest) -> dict[str, Any]:
        """The page that holds the wanted match, or else the last. With it comes what the filters can offer."""
        found = self._found(asked.cells).sort("order", "id", nulls_last=True)
        at = found["id"].index_of(asked.at) if asked.at else None
        position = max(0, min(asked.offset, len(found) - 1)) if at is None else at
        start = position // PAGE_ROWS * PAGE_ROWS
        items = self._journal.items[found["place"].slice(start, PAGE_ROWS)]
        groups = self._groups(self._found(replace(asked.cells, group=None)), OFFERED_GROUPS, items["group"])
        fields = self._found(replace(asked.cells, group=None, field=None)).group_by("label", "property").len()
        return {"total": len(found), "start": start, "position": position, "cells": listed(self._graph, items)} | {
            "groups": groups,
            "fields": fields.sort("label", "property").rows(),
        }

    def detail(self, item_id: str) -> dict[str, Any]:
        if (item := self._journal.items.filter(id=item_id)).is_empty():
            raise InputError("That change is not in this store. Reload the page.")
        shown = details.detail(self._store, self._graph, self._journal.records_of(item["id"]))
        return shown | {"item": listed(self._graph, item)[0]}

    def search(self, asked: Search) -> dict[str, Any]:
        if (target := details.key_named_by(self._graph.schema, asked.field)) is None:
            raise InputError(f"{asked.field} names no other record.")
        is_merged_away = IS_DUPLICATE & IS_MADE & ~IS_PAIR & ~IS_SURVIVOR & (self._graph.address == "row")
        gone = self._journal.where(is_merged_away, pl.col("label") == target.label)["row"]
        return self._graph.search(target, asked.text, gone)

    def preview(self, decision: Decision) -> dict[str, Any]:
        """What a decision about many would cover. The least sure are its examples, since they are the risk."""
        asked = self._journal.items.filter(*decision.cells.tests(), decision.asks_for())
        taken = asked.filter(~decision.holds_back())
        examples = taken.bottom_k(EXAMPLES, by=["confidence", "order"]).sort("confidence", "order")
        return {"count": len(taken), "held_back": len(asked) - len(taken), "examples": listed(self._graph, examples)}

    def _found(self, cells: Filter) -> pl.DataFrame:
        items = self._journal.items.lazy().with_row_index("place").filter(*cells.tests())
        return items.select("place", "id", "label", "property", "blank", "group", "order").collect()

    def _groups(self, found: pl.DataFrame, most: int, needed: pl.Series | None = None) -> dict[str, Any]:
        """The first in the order of review, and any that are `needed`."""
        sizes = (
            found.drop_nulls("group")
            .group_by("group")
            .agg(pl.col("label", "property").first(), pl.min("order"), size=pl.len())
        )
        is_needed = pl.lit(False) if needed is None else pl.col("group").is_in(needed.implode())
        first = sizes.sort("order").filter((pl.int_range(pl.len()) < most) | is_needed).drop("order").to_dicts()
        titled = [group | {"title": self._title(self._journal.groups[group["group"]])} for group in first]
        return {"first": titled, "total": len(sizes)}
