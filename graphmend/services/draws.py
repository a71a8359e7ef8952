"""Completed copies of a run's tables, for multiple imputation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.spill import spilled, spilled_column
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.draws.drawing import Drawing
from graphmend.services.kinds.errors import suspects_among
from graphmend.services.kinds.finder import own_cells
from graphmend.services.outcome import Outcome
from graphmend.services.prepared_graph import PreparedGraph

Frames = dict[str, pl.DataFrame]
Cells = dict[Field, pl.DataFrame]
"""The `value` of each hole, and the position that it is `at` in its frame."""


class Draws:
    def __init__(self, outcome: Outcome, decisions: pl.DataFrame, frames: Frames) -> None:
        """`decisions` are those on holes, and `frames` the tables, as the store holds them after the run."""
        self._outcome, self._decisions, self._frames = outcome, decisions, frames
        self._empty: dict[Field, int] = {}
        """For each property that has holes: the most that a copy has left empty."""
        self._not_drawn: set[Field] = set()

    def copies(self, count: int, parts: Iterable[PreparedGraph] | None = None) -> Iterator[Frames]:
        """The first of them are the same whatever the count. Each of a large graph's `parts` draws for all at once."""
        drawn: Iterable[Iterable[Cells]]
        if parts is None:
            drawn = zip(self._drawn(self._outcome.prepared, count, []))
        else:
            drawn = zip(*(list(self._drawn(part, count, [number])) for number, part in enumerate(parts)), strict=True)
        for of_parts in drawn:
            frames, by_field = dict(self._frames), defaultdict(list)
            for field, cells in (item for of_part in of_parts for item in of_part.items()):
                by_field[field].append(cells)
            for field, cells in ((field, pl.concat(listed)) for field, listed in by_field.items()):
                column = frames[field.label][field.name].clone().scatter(cells["at"], cells["value"])
                frames[field.label] = frames[field.label].with_columns(spilled_column(column))
                self._empty[field] = max(self._empty.get(field, 0), cells["value"].null_count())
            yield frames

    def _drawn(self, prepared: PreparedGraph, count: int, seeds: list[int]) -> Iterator[Cells]:
        outcome, prepared = self._outcome, _evidence(self._outcome, prepared)
        decisions = own_cells(prepared.snapshot, self._decisions)
        drawing, places = Drawing(prepared.context(outcome.rules, outcome.settings), decisions), {}
        self._not_drawn.update(drawing.not_drawn)
        for field, holes in drawing.holes.items():
            frame, rows = self._frames[field.label], prepared.snapshot.rows(field.label)[holes]
            at = look_up(pl.Series(rows).to_frame(), frame.select(ROW))
            applied = decisions.filter(label=field.label, property=field.name, status=Status.APPLIED.value)["row"]
            # A merge may have removed the row, or given it a value.
            is_open = np.append(frame[field.name].is_null() | frame[ROW].is_in(applied.implode()), False)[at]
            places[field] = np.flatnonzero(is_open), at[is_open]
        for number in range(count):
            values = drawing.draw(np.random.default_rng([outcome.settings.seed, number, *seeds]))
            yield {
                field: spilled(pl.DataFrame({"at": at, "value": values[field].gather(holes)}))
                for field, (holes, at) in places.items()
            }

    @property
    def notes(self) -> list[str]:
        """On the holes that the copies so far have left empty."""
        counts = self._decisions.filter(blank=Verdict.MEANT.value).group_by("label", "property").len()
        meant = {Field(label, name): count for label, name, count in counts.rows()}
        partly = [
            f"{field}: {meant[field]:,} blanks seem meant, so they stay empty in the draws while the column's others "
            f"are drawn. If they were lost too, say --fill {field}."
            for field in self._empty
            if field in meant and not self._outcome.prepared.config.column(field).meant_if
        ]
        return partly + [
            f"{field}: {count:,} holes stay empty in the draws, since no other row's value can stand in for them."
            if field in self._not_drawn
            else f"{field}: up to {count:,} holes stay empty in a draw, since every value tried breaks a binding rule."
            for field, count in self._empty.items()
            if count
        ]


def _evidence(outcome: Outcome, prepared: PreparedGraph) -> PreparedGraph:
    """With the run's repairs, and without the other suspect cells, whose values must not spread."""
    if Kind.ERRORS not in outcome.listed:
        return prepared
    changes, snapshot = outcome.listed[Kind.ERRORS].changes, prepared.snapshot
    changes = changes.filter(changes["value"].ne_missing(changes["old"]))
    for (label, name), made in changes.filter(status=Status.APPLIED.value).group_by("label", "property"):
        field, at = Field(label, name), positions_of(snapshot.frames[label], made["row"])
        snapshot = snapshot.filling(
            field, at[at >= 0], snapshot.schema.type_of(field).from_text(made["value"]).filter(at >= 0)
        )
    doubted = suspects_among(changes.filter(pl.col("status").is_in([Status.SUGGESTED, Status.SKIPPED])))
    return replace(prepared, snapshot=snapshot).without(doubted)
