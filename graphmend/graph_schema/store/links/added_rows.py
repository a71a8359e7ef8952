"""What graphmend added to the tables of a loaded graph, which has no place in their files."""

import polars as pl

from graphmend.graph_schema.model.all_facts import joining_keys
from graphmend.graph_schema.model.schema import ROW, Schema, Table
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.links.relationships import IS_ADDED

ENDS = [f"{ROW}_start", f"{ROW}_end"]


def read_added_rows(store: Store, schema: Schema) -> dict[str, pl.DataFrame]:
    """By table: the foreign keys of a link table's rows, or the rows of the two nodes at a relationship's `ENDS`."""
    found = {}
    for table in _growing(schema):
        columns = [name for link in joining_keys(schema, table.label) for name in link.columns]
        dtypes = {name: table.properties[name].dtype for name in columns} or dict.fromkeys(ENDS, pl.Int64())
        values = [f"r.{store.dialect.name(name)}" for name in columns] or [f"r_start.{ROW}", f"r_end.{ROW}"]
        returned = ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
        if len(rows := store.read_frame(f"{_added(store, table)} RETURN {returned}", dtypes)):
            found[table.label] = rows.sort(rows.get_columns())
    return found


def drop_added_rows(store: Store, schema: Schema) -> None:
    for table in _growing(schema):
        store.run(f"{_added(store, table)} {'DELETE' if table.relationship else 'DETACH DELETE'} r")


def _growing(schema: Schema) -> list[Table]:
    tables = (table for table in schema.tables.values() if not table.guest)
    return [table for table in tables if table.relationship or joining_keys(schema, table.label)]


def _added(store: Store, table: Table) -> str:
    return f"MATCH {store.dialect.elements(table, 'r')} WHERE {IS_ADDED}"
