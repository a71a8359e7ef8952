"""One sitting of a review. Each decision goes to the store at once, and can be undone and redone."""

from typing import Any

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import REVIEWED, Status
from graphmend.graph_schema.model.journal import IS_REVIEWED
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.backends.server.schema import index_for_review
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.writing import time_of_review
from graphmend.graph_schema.store.journal.reviews import PartlyRefusedError
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.review.page import overview
from graphmend.services.review.page.checks import Checks
from graphmend.services.review.page.decisions import Decision, Settlement
from graphmend.services.review.page.graph import Graph
from graphmend.services.review.page.history import History, Step
from graphmend.services.review.page.items import IS_CELL, IS_UNCLEAR, Filter, items_of
from graphmend.services.review.page.journal import Journal
from graphmend.services.review.page.reading import Reader
from graphmend.services.review.page.wording import LONGEST_VALUE, named
from graphmend.services.review.page.writing import Writer, Written
from graphmend.services.spellings import Spellings
from graphmend.services.templates import clipped

__all__ = ["Decision", "Filter", "ReviewList"]
VERBS = {"accept": "Accepted", "reject": "Rejected", "reopen": "Took back"}
Counted = dict[str, int]
"""How many items were `changed`, and how many were `stale`: someone else had changed them."""


class ReviewList:
    def __init__(self, store: Store, as_surveyed: Schema | None = None) -> None:
        catalog = read_catalog(store, as_surveyed)
        self._store, self._started = store, time_of_review()
        spellings = Spellings(tables_of(stored_sources(store)))
        self._journal = Journal(store, catalog.schema, spellings)
        self._graph = Graph(store, catalog.schema, catalog.config, spellings)
        self._checks, self._history = Checks(store, self._graph), History()
        self._writer = Writer(store, catalog.schema, self._journal)
        self.reader = Reader(store, self._journal, self._graph)

    def prepare(self) -> None:
        """Read now what the first clicks would have to wait for."""
        if self._store.is_shared:
            index_for_review(self._store)
        self._checks.prepare()

    def is_empty(self) -> bool:
        return self._journal.items.is_empty()

    def counts(self) -> dict[str, int]:
        statuses = self._journal.items["status"]
        return {status.value: int((statuses == status.value).sum()) for status in (Status.SUGGESTED, *REVIEWED)}

    def state(self) -> dict[str, Any]:
        """What the page always shows: the counts, and what undo and redo would be about."""
        done, undone = self._history.done[-1:] or self._earlier_decision(), self._history.undone[-1:]
        steps = {
            name: {"title": found[0].title, "item": found[0].items[0]} if found else None
            for name, found in (("undo", done), ("redo", undone))
        }
        return steps | {"counts": overview.counts_by_kind(self._journal.items)}

    def decide(self, decision: Decision) -> Counted:
        asked = self._journal.items.filter(*decision.cells.tests(), decision.asks_for())
        items = asked.filter(~decision.holds_back())
        if decision.cells.id is not None and len(items) < len(asked):
            raise InputError("There is nothing here to accept. Give a value, or reject it.")
        if decision.cells.id is not None and self._journal.items.filter(*decision.cells.tests()).is_empty():
            return {"changed": 0, "stale": 1}  # as another window has decided it
        records, verb = self._journal.records_of(items["id"]), VERBS[decision.action]
        if decision.action == "reopen":
            return self._note(verb, records, self._writer.reopen(records))
        if decision.action == "reject":
            return self._note(verb, records, self._writer.decide(records, Status.REJECTED, pl.col("value")))
        value = pl.col("value")
        if decision.value is not None:
            if len(records.filter(IS_CELL)) != 1 or len(records) != 1:
                raise InputError("A value of your own goes into one cell.")
            typed = self._checks.value(records, decision.value, insists=decision.insists)
            value = pl.lit(typed, pl.String)
            [shown] = self._graph.spellings.of(Field(records["label"][0], records["property"][0]), [typed])
            verb = "Emptied" if shown is None else f"Put “{clipped(shown, LONGEST_VALUE)}” in"
        return self._note(verb, records, self._accept(records, value, decision.apart))

    def settle(self, answer: Settlement) -> Counted:
        """Meant blanks stay empty. Of lost ones, those that are sure enough are filled, and the rest stay open."""
        blanks = self._journal.where(*Filter(field=answer.field).tests(), IS_UNCLEAR, ~IS_REVIEWED)
        if not answer.are_lost:
            return self._note("Left empty", blanks, self._writer.decide(blanks, Status.REJECTED, pl.col("value")))
        is_sure = overview.is_sure(overview.least_confidence(self._store))
        filled, rest = self._accept(blanks.filter(is_sure), pl.col("value"), []), blanks.filter(~is_sure)
        written = filled.plus(self._writer.restore(rest, rest.with_columns(blank=pl.lit(Verdict.MISSING.value))))
        return self._note(f"Filled {len(filled.after):,} and took as lost", blanks, written)

    def undo(self) -> Counted:
        """Undo this sitting's latest step. Before its first, take back the latest decision of an earlier one."""
        if self._history.done:
            step = self._history.done[-1]
            written = self._writer.restore(step.after, step.before)
            self._history.done.pop()
        elif earlier := self._earlier_decision():
            step, written = earlier[0], self._writer.reopen(earlier[0].after)
        else:
            return {"changed": 0, "stale": 0}
        if written.items.len():
            self._history.undone.append(Step(step.title, written.after, written.before))
        return self._count(step.items, written)

    def redo(self) -> Counted:
        if not self._history.undone:
            return {"changed": 0, "stale": 0}
        step = self._history.undone[-1]
        written = self._writer.restore(step.before, step.after)
        self._history.undone.pop()
        if written.items.len():
            self._history.done.append(Step(step.title, written.before, written.after))
        return self._count(step.items, written)

    def _accept(self, records: pl.DataFrame, value: pl.Expr, apart: list[str]) -> Written:
        self._checks.check_files(records.filter(IS_CELL).with_columns(new_value=value))
        return self._writer.decide(records, Status.ACCEPTED, value, apart)

    def _earlier_decision(self) -> list[Step]:
        """None, or one whose `before` is not known."""
        times = self._journal.items["reviewed"].drop_nulls()
        if (latest := times.filter(times < self._started).max()) is None:
            return []
        records = self._journal.where(pl.col("reviewed") == latest)
        title = f"Decided on {str(latest)[:16].replace('T', ' at ')} UTC: {self._named(records)}"
        return [Step(title, records, records)]

    def _named(self, records: pl.DataFrame) -> str:
        return named(self._graph, items_of(records).sort("order", "id"))

    def _note(self, verb: str, asked: pl.DataFrame, written: Written) -> Counted:
        changed = asked.filter(pl.col("item").is_in(written.items.implode()))
        if written.items.len():
            self._history.add(Step(f"{verb} {self._named(changed)}", written.before, written.after))
        return self._count(asked["item"].unique(), written)

    def _count(self, asked: pl.Series, written: Written) -> Counted:
        cells = pl.concat([written.before.with_columns(status=None), written.after], how="vertical_relaxed")
        held = pl.when(status=Status.ACCEPTED.value).then("value").otherwise("old")
        self._graph.follow(cells.filter(IS_CELL).unique("id", keep="last").with_columns(held=held))
        refused = pl.concat([asked.clear(), *(refusal.cell["id"] for refusal in written.refusals)])
        stale = asked.filter(~asked.is_in(written.items.implode()) & ~asked.is_in(refused.implode()))
        if len(stale):
            self._journal.give_up(stale)
        if written.refusals:
            raise PartlyRefusedError(written.after, written.refusals)
        return {"changed": len(asked) - len(stale), "stale": len(stale)}
