"""Reading the owner's graph into a snapshot."""

from collections import defaultdict

import numpy as np
import polars as pl

from graphmend.graph_schema.model.facts import FACT, no_facts
from graphmend.graph_schema.model.schema import GUEST_KEY, INFERRED, ROW, Field, Link, Schema, Table
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.cells import step_pattern
from graphmend.graph_schema.store.layouts.guest.elements import Element, Elements
from graphmend.graph_schema.store.layouts.guest.facts import Edge, Nodes, edge_facts, edges_around, node_facts
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES
from graphmend.graph_schema.store.layouts.interface import GraphAsRead, Places


def read_graph(store: Store, schema: Schema, places: Places) -> GraphAsRead:
    """Every absent property is a blank here. A value of an odd type is unusable."""
    reader = _Reader(store, schema, places)
    for table in sorted(schema.tables.values(), key=lambda table: table.relationship is not None):
        reader.read_table(table)
    for link in schema.foreign_keys:
        reader.read_link(link)
    if schema.unlabelled and not places:
        reader.read_unlabelled(schema.unlabelled)
    return reader.graph()


class _Reader:
    def __init__(self, store: Store, schema: Schema, places: Places) -> None:
        self._store, self._schema, self._places = store, schema, places
        self._columns: dict[Field, pl.Series] = {}
        self._positions: dict[str, dict[str, int]] = {}
        """For each label: the position of each place."""
        self._parents: dict[Link, Positions] = {}
        self._cells: dict[CellState, dict[Field, Positions]] = defaultdict(dict)
        self._facts = [no_facts()]
        self._nodes: Nodes = {}
        self._edges: list[Edge] = []
        """Those that are in no table and no column."""

    def read_table(self, table: Table) -> None:
        elements = Elements(self._store, table)
        rows = elements.read(self._places.get(table.label))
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
        if not table.relationship:
            self._note_nodes(table, rows)
        if elements.is_keyless:
            self._columns[Field(table.label, GUEST_KEY)] = pl.Series(GUEST_KEY, [row[1] for row in rows], pl.String)
        for index, (name, cypher_type) in enumerate(elements.layout.cypher_types.items()):
            field, cells = Field(table.label, name), [row[3][index] for row in rows]
            self._columns[field] = column = NATIVES[cypher_type].column(name, cells)
            if odd := [position for position in column.is_null().arg_true() if cells[position] is not None]:
                self._cells[CellState.UNUSABLE][field] = np.array(odd)

    def read_link(self, link: Link) -> None:
        field, elements = Field(link.source, link.columns[0]), Elements(self._store, self._schema.tables[link.source])
        sources, targets = self._positions[link.source], self._positions[link.target]
        step = elements.layout.steps[field.name]
        found = elements.run_on(
            self._places.get(link.source),
            f"MATCH {step_pattern(self._store, step)} RETURN elementId(n), "
            f"collect(CASE WHEN r.{INFERRED} IS NULL THEN elementId(m) END), collect(elementId(m))",
        )
        parents, inferred, tangled = np.full(len(sources), -1, np.int64), [], []
        for place, theirs, all_ends in (row for row in found if row[0] in sources):
            ends = theirs or all_ends
            if len(ends) == 1 and ends[0] in targets:
                parents[sources[place]] = targets[ends[0]]
                inferred += [] if theirs else [sources[place]]
            else:  # a node with several has neither a value nor a hole
                tangled.append(sources[place])
                self._edges += [(end, step.type, place) if step.incoming else (place, step.type, end) for end in theirs]
        self._cells[CellState.WRITTEN][field] = np.array(inferred, np.int64)
        self._cells[CellState.OUT_OF_SCOPE][field] = np.array(tangled, np.int64)
        keys = self._columns[Field(link.target, link.target_columns[0])]
        self._columns[field] = keys.gather(pl.Series(parents).set(pl.Series(parents < 0), None)).alias(field.name)
        self._parents[link] = parents

    def read_unlabelled(self, table: Table) -> None:
        elements = Elements(self._store, table)
        self._note_nodes(table, elements.read())
        self._edges += edges_around(elements)

    def _note_nodes(self, table: Table, rows: list[Element]) -> None:
        self._nodes |= {row.place: (table.label, str(row.key)) for row in rows}
        self._facts += node_facts(table, rows)

    def graph(self) -> GraphAsRead:
        frames = {}
        for label, table in self._schema.tables.items():
            rows = pl.int_range(1, len(self._positions[label]) + 1, eager=True).alias(ROW)
            frames[label] = pl.DataFrame([rows, *(self._columns[Field(label, name)] for name in table.properties)])
        facts = pl.concat([*self._facts, edge_facts(self._edges, self._nodes)]).unique().sort(FACT)
        snapshot = Snapshot(self._schema, frames, self._parents, facts=facts)
        for state, cells in self._cells.items():
            snapshot = snapshot.marking(state, cells)
        places = {label: pl.Series(list(positions), dtype=pl.String) for label, positions in self._positions.items()}
        return GraphAsRead(snapshot, places)
