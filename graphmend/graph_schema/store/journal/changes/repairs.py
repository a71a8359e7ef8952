"""Replacing known values, and putting them back."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import CellState, Snapshot
from graphmend.graph_schema.store.journal.changes.maker import Maker
from graphmend.graph_schema.store.journal.uniqueness import colliding, read_constraints
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.interface import GraphAsRead

IN_CELL = pl.when(IS_MADE).then("value").otherwise("old")
"""What a stored repair has left in its cell."""


class RepairMaker(Maker):
    def name(self) -> pl.Expr:
        return self.layout.cell_id()

    def located(self, changes: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for of, cells in self.layout.by_field(self.store, changes):
            yield of.locate(cells)

    def make(self, changes: pl.DataFrame) -> pl.Series:
        of = self._cells_of(changes)
        held = of.hold(changes.filter(pl.col("id").is_unique() | ~pl.col("is_made"))).with_columns(
            before=pl.when("was_made").then("was_value").otherwise("old"),
            after=pl.when("is_made").then("value").otherwise("old"),
        )
        are_ours = (pl.col(side).ne_missing(pl.col("old")).alias(f"is_ours_{side}") for side in ("before", "after"))
        made = [of.apply(Change(cells, *ours))["id"] for ours, cells in held.group_by(*are_ours, maintain_order=True)]
        return pl.concat([changes["id"].clear(), *made])

    def disown(self, changes: pl.DataFrame) -> None:
        of = self._cells_of(changes)
        of.disown(of.hold(changes.with_columns(value="was_value")))

    def refused(self, changes: pl.DataFrame) -> pl.Series:
        constraints, ids = read_constraints(self.store), [changes["id"].clear()]
        for of, cells in self.layout.by_field(self.store, changes.filter(pl.col("value").ne_missing(pl.col("old")))):
            ids += [colliding(of, cells, constraints, replaces=True), of.cannot_take(cells)["id"]]
        return pl.concat(ids)

    def as_seen(self, graph: GraphAsRead, snapshot: Snapshot, changes: pl.DataFrame) -> tuple[Snapshot, pl.DataFrame]:
        """Each repair that is in force gets the label and row that its element has now."""
        parts, fields = [], set(snapshot.schema.fields)
        for of, cells in self.layout.by_field(self.store, changes):
            found = self.layout.find_rows(graph, of.field, of.locate(cells).unique("id", maintain_order=True))
            for (label,), part in found.group_by("table", maintain_order=True):
                if (field := Field(label, of.field.name)) not in fields:
                    parts.append(part.select(*changes.columns, is_in_force=False))
                    continue
                left = snapshot.schema.type_of(field).from_text(part.select(IN_CELL).to_series())
                part = part.with_columns(
                    is_in_force=graph.snapshot.values(field).gather(part["position"]).eq_missing(left),
                    label=pl.lit(label),
                    row=snapshot.rows(label)[part["position"]],
                )
                snapshot = _as_people_left_it(snapshot, field, part.filter("is_in_force"))
                parts.append(part.select(*changes.columns, "is_in_force"))
        return snapshot, pl.concat(parts)

    def _cells_of(self, changes: pl.DataFrame) -> Cells:
        return self.layout.cells(self.store, Field(changes["label"][0], changes["property"][0]))


def _as_people_left_it(snapshot: Snapshot, field: Field, repairs: pl.DataFrame) -> Snapshot:
    """A cell that graphmend repaired has the data's own value again."""
    if len(applied := repairs.filter(status=Status.APPLIED)):
        positions, old = applied["position"].to_numpy(), snapshot.schema.type_of(field).from_text(applied["old"])
        snapshot = snapshot.filling(field, positions, old).marking(CellState.KNOWN, {field: positions})
    accepted = repairs.filter(status=Status.ACCEPTED)
    for state, is_empty in ((CellState.ACCEPTED, False), (CellState.REJECTED, True)):
        positions = accepted.filter(pl.col("value").is_null() == is_empty)["position"].to_numpy()
        snapshot = snapshot.marking(state, {field: positions})
    return snapshot
