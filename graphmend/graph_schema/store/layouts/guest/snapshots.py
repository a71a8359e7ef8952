"""Reading the owner's graph into a snapshot."""

from collections import defaultdict

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import GUEST_KEY, INFERRED, ROW, Field, Link, Schema, Step, Table
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.cells import LinkCells, step_pattern
from graphmend.graph_schema.store.layouts.guest.elements import Elements
from graphmend.graph_schema.store.layouts.guest.history import earlier_cells
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES


def read_guest_snapshot(store: Store, schema: Schema) -> Snapshot:
    """Every absent property is a hole here. Values that graphmend wrote, and those of an odd type, are left out."""
    reader = _Reader(store, schema)
    for table in sorted(schema.tables.values(), key=lambda table: table.relationship is not None):
        reader.read_table(table)
    accepted: dict[Step, list[str]] = defaultdict(list)
    for of, cells in earlier_cells(store, Status.ACCEPTED):
        if isinstance(of, LinkCells):
            accepted[of.step] += of.unchanged(cells)["place"].to_list()
    for link in schema.foreign_keys:
        reader.read_link(link, accepted)
    # This comes last, so that it also covers whatever another run wrote during the reading.
    for status in (Status.APPLIED, Status.REJECTED):
        for of, cells in earlier_cells(store, status):
            reader.settle(
                of.field.name, (of.unchanged(cells) if status is Status.APPLIED else of.empty(cells))["place"]
            )
    return reader.snapshot()


class _Reader:
    def __init__(self, store: Store, schema: Schema) -> None:
        self._store, self._schema = store, schema
        self._columns: dict[Field, pl.Series] = {}
        self._positions: dict[str, dict[str, int]] = {}
        """For each label: the position of each place."""
        self._parents: dict[Link, Positions] = {}
        self._settled: dict[Field, list[int]] = defaultdict(list)
        self._unusable: dict[Field, Positions] = {}

    def read_table(self, table: Table) -> None:
        elements = Elements(self._store, table)
        rows = elements.read()
        if elements.is_keyless:  # ids grow as elements are made, and that order is often evidence
            rows.sort(key=lambda row: (len(row[0]), row[0]))
        else:  # the owner may have added one without a proper key since the survey
            key_type = int if table.type_of(table.identity).is_number else str
            rows = sorted((row for row in rows if type(row[1]) is key_type), key=lambda row: row[1])
        ends = [self._positions[end.target] for end in table.ends]
        rows = [row for row in rows if all(place in among for place, among in zip(row[2], ends, strict=False))]
        for index, end in enumerate(table.ends):
            self._parents[end] = np.array([ends[index][row[2][index]] for row in rows], np.int64)
        self._positions[table.label] = {row[0]: position for position, row in enumerate(rows)}
        if elements.is_keyless:
            self._columns[Field(table.label, GUEST_KEY)] = pl.Series(GUEST_KEY, [row[1] for row in rows], pl.String)
        for index, (name, cypher_type) in enumerate(elements.layout.cypher_types.items()):
            field, cells = Field(table.label, name), [row[3][index] for row in rows]
            self._columns[field] = column = NATIVES[cypher_type].column(name, cells)
            if odd := [position for position in column.is_null().arg_true() if cells[position] is not None]:
                self._settled[field] += odd
                self._unusable[field] = np.array(odd)

    def read_link(self, link: Link, accepted: dict[Step, list[str]]) -> None:
        field, elements = Field(link.source, link.columns[0]), Elements(self._store, self._schema.tables[link.source])
        sources, targets = self._positions[link.source], self._positions[link.target]
        step = elements.layout.steps[field.name]
        # A node with several, or with an inferred one that nobody has accepted, has neither a value nor a hole.
        found = self._store.run(
            f"{elements.all} MATCH {step_pattern(self._store, step)} RETURN elementId(n), "
            f"collect(CASE WHEN r.{INFERRED} IS NULL OR elementId(n) IN $accepted THEN elementId(m) END)",
            accepted=accepted[step],
        )
        parents = np.full(len(sources), -1, np.int64)
        for place, others in found:
            if place in sources and len(others) == 1 and others[0] in targets:
                parents[sources[place]] = targets[others[0]]
            elif place in sources:
                self._settled[field].append(sources[place])
        keys = self._columns[Field(link.target, link.target_columns[0])]
        self._columns[field] = keys.gather(pl.Series(parents).set(pl.Series(parents < 0), None)).alias(field.name)
        self._parents[link] = parents

    def settle(self, name: str, places: pl.Series) -> None:
        """By place and not by label, since a node may have changed tables since an earlier run."""
        for label, positions in self._positions.items():
            if (field := Field(label, name)) in self._columns and not self._schema.links_through(field):
                self._settled[field] += [positions[place] for place in places if place in positions]
            elif field in self._columns:
                blank = self._columns[field].is_null()
                self._settled[field] += [positions[p] for p in places if p in positions and blank[positions[p]]]

    def snapshot(self) -> Snapshot:
        settled = {field: np.unique(positions) for field, positions in self._settled.items() if positions}
        for field, positions in settled.items():
            self._columns[field] = self._columns[field].scatter(positions, None)
        frames = {}
        for label, table in self._schema.tables.items():
            rows = pl.int_range(1, len(self._positions[label]) + 1, eager=True).alias(ROW)
            frames[label] = pl.DataFrame([rows, *(self._columns[Field(label, name)] for name in table.properties)])
        return Snapshot(self._schema, frames, self._parents, settled, unusable=self._unusable)
