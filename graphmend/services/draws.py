"""Completed copies of a run's tables, for multiple imputation."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.draws.drawing import Drawing
from graphmend.services.kinds.errors import suspects_among
from graphmend.services.outcome import Outcome
from graphmend.services.prepared_graph import PreparedGraph

Frames = dict[str, pl.DataFrame]


class Draws:
    def __init__(self, outcome: Outcome, decisions: pl.DataFrame, frames: Frames) -> None:
        """`decisions` are those on holes, and `frames` the tables, as the store holds them after the run."""
        prepared = _evidence(outcome)
        self._drawing = Drawing(prepared.context(outcome.rules, outcome.settings), decisions)
        self._frames, self._seed = frames, outcome.settings.seed
        self._places: dict[Field, pl.DataFrame] = {}
        self._empty: dict[Field, int] = {}
        self._meant = (
            decisions.filter(blank=Verdict.MEANT.value).group_by("label", "property", maintain_order=True).len()
        )
        self._config = prepared.config
        for field, holes in self._drawing.holes.items():
            frame, rows = frames[field.label], pl.Series(prepared.snapshot.rows(field.label)[holes])
            at = look_up(rows.to_frame(), frame.select(ROW))
            applied = decisions.filter(label=field.label, property=field.name, status=Status.APPLIED.value)["row"]
            # A merge may have removed the row, or given it a value.
            is_open = np.append(frame[field.name].is_null() | frame[ROW].is_in(applied.implode()), False)[at]
            self._places[field] = pl.DataFrame({"hole": np.flatnonzero(is_open), "at": at[is_open]})

    def copies(self, count: int) -> Iterator[Frames]:
        """The first of them are the same whatever the count."""
        for number in range(count):
            frames = dict(self._frames)
            for field, drawn in self._drawing.draw(np.random.default_rng([self._seed, number])).items():
                places, frame = self._places[field], frames[field.label]
                values = drawn.gather(places["hole"])
                frames[field.label] = frame.with_columns(frame[field.name].clone().scatter(places["at"], values))
                self._empty[field] = max(self._empty.get(field, 0), values.null_count())
            yield frames

    @property
    def notes(self) -> list[str]:
        """On the holes that the copies so far have left empty."""
        meant = {Field(label, name): count for label, name, count in self._meant.rows()}
        partly = [
            f"{field}: {meant[field]:,} blanks seem meant, so they stay empty in the draws while the column's others "
            f"are drawn. If they were lost too, say --fill {field}."
            for field in self._drawing.holes
            if field in meant and not self._config.column(field).meant_if
        ]
        return partly + [
            f"{field}: {count:,} holes stay empty in the draws, since no other row's value can stand in for them."
            if field in self._drawing.not_drawn
            else f"{field}: up to {count:,} holes stay empty in a draw, since every value tried breaks a binding rule."
            for field, count in self._empty.items()
            if count
        ]


def _evidence(outcome: Outcome) -> PreparedGraph:
    """With the run's repairs, and without the other suspect cells, whose values must not spread."""
    if Kind.ERRORS not in outcome.listed:
        return outcome.prepared
    changes, snapshot = outcome.listed[Kind.ERRORS].changes, outcome.prepared.snapshot
    changes = changes.filter(changes["value"].ne_missing(changes["old"]))
    for (label, name), made in changes.filter(status=Status.APPLIED.value).group_by("label", "property"):
        field, at = Field(label, name), positions_of(snapshot.frames[label], made["row"])
        snapshot = snapshot.filling(
            field, at[at >= 0], snapshot.schema.type_of(field).from_text(made["value"]).filter(at >= 0)
        )
    doubted = suspects_among(changes.filter(pl.col("status").is_in([Status.SUGGESTED, Status.SKIPPED])))
    return replace(outcome.prepared, snapshot=snapshot).without(doubted)
