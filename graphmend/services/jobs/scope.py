"""Which blanks a run treats as holes."""

from collections.abc import Collection

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, find_fields
from graphmend.graph_schema.model.schema import Field, Schema, Table
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot
from graphmend.graph_schema.store.layouts import layout_of


class Scope(Struct, frozen=True):
    """Nothing named means everything. Whatever lies outside still serves as evidence."""

    labels: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()

    def fields(self, schema: Schema) -> set[Field]:
        labels = {label for name in self.labels for label in _tables_called(schema, name)}
        named = [field for name in self.properties for field in find_fields(schema, name)]
        fields = {field for field in named or schema.fields if not labels or field.label in labels}
        if named and not fields:
            raise InputError("No label of --label has a property of --property. `graphmend profile` lists them.")
        return fields

    def tables_to_read(self, schema: Schema, also: Collection[str] = ()) -> set[str]:
        """Those that are asked about, all that lead to them, those in `also`, and all that any of these lead to."""
        tables = {field.label for field in self.fields(schema)}
        while below := {link.source for link in schema.links if link.target in tables} - tables:
            tables |= below
        tables |= schema.tables.keys() & also
        while above := {link.target for link in schema.links if link.source in tables} - tables:
            tables |= above
        return tables

    def narrowed(self, snapshot: Snapshot, config: Config) -> Snapshot:
        """Unless it came as a table, an absent property is a hole only if most rows have it, or the user names it."""
        layout, wanted = layout_of(snapshot.schema), self.fields(snapshot.schema)

        def unasked(field: Field) -> Positions:
            if field not in wanted:
                return snapshot.holes(field)
            is_named = bool(self.properties) or config.column(field).says_to_fill
            holes = snapshot.holes(field) if snapshot.is_excerpt else np.empty(0, np.int64)
            borrowed = holes[~snapshot.is_own(field.label)[holes]]
            return borrowed if is_named else np.union1d(borrowed, layout.unexpected(snapshot, field))

        others = {field: unasked(field) for field in snapshot.schema.fields}
        return snapshot.marking(CellState.OUT_OF_SCOPE, others)


def _tables_called(schema: Schema, name: str) -> list[str]:
    def is_called(table: Table) -> bool:
        if table.relationship:
            return name in (table.label, table.relationship.type)
        return all(name in labels for labels in table.guest.label_sets) if table.guest else name == table.label

    if found := [label for label, table in schema.tables.items() if is_called(table)]:
        return found
    raise InputError(f"No table has the label {name!r}. Use one of: {', '.join(schema.tables)}.")
