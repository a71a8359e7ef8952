"""Some rows of a loaded graph as the store has them now, to be replaced by fewer or more."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.merges.sheets import ENDS, Sheets, as_graph, as_sheets, places_of, tags_of
from graphmend.graph_schema.merges.traces import TRACES, as_texts, restored
from graphmend.graph_schema.model.duplicates import IS_SURVIVOR
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import IMPUTED, OWN_TYPES, ROW
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.remaking import remake_links
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.interface import Places
from graphmend.graph_schema.store.rows import read_rows
from graphmend.graph_schema.store.updates import GraphUpdate, KeptTable, Statement, Tags
from graphmend.services.merges.surroundings import rows_of, with_children, with_ends, with_parents

EDGES = {"HAS_IMPUTATION": "(n)-[:HAS_IMPUTATION]->(i)", "FROM_EVIDENCE": "(n)<-[:FROM_EVIDENCE]-(i)"}
"""Between a node and an `Imputation`."""
NO_TRACES = TRACES.to_frame()


class StoredGraph:
    def __init__(self, store: Store, members: pl.DataFrame, traces: pl.DataFrame = NO_TRACES) -> None:
        """It has all that is needed to merge these `members`, or to put these `traces` back."""
        self._store, self._catalog = store, read_catalog(store)
        self.schema = schema = self._catalog.schema
        going, staying = members.filter(~IS_SURVIVOR), pl.concat(of["label", "row"] for of in (members, traces))
        rows = with_children(store, schema, rows_of(schema, going), rows_of(schema, staying))
        sheets = as_sheets(*self._read(rows := with_ends(store, schema, rows)))
        for each in (sheets, *[restored(sheets, schema, traces)] * bool(len(traces))):
            rows = with_parents(store, schema, rows, each)
        self._graph, self._tags = self._read(rows)
        self._links = read_changes(store, kind=Kind.LINKS).filter(IS_MADE)
        self.sheets = as_sheets(self._graph, self._tags)

    def having(self, records: pl.DataFrame) -> pl.DataFrame:
        parts = records.group_by("label", maintain_order=True)
        return pl.concat(part.filter(places_of(self.sheets[label], part["row"]) >= 0) for (label,), part in parts)

    def removable(self, records: pl.DataFrame) -> pl.DataFrame:
        """Those that could be put back whole: they have no added link, and nothing that is not from their file."""
        for end in ("", "other_"):
            ends = self._links.select(label=f"{end}label", row=f"{end}row")
            records = records.join(ends, on=["label", "row"], how="anti", maintain_order="left")
        if not self._store.is_shared:
            return records
        tables = self.schema.tables.values()
        types = [*OWN_TYPES, *(link.type for link in self.schema.foreign_keys)]
        types += [table.relationship.type for table in tables if table.relationship]
        for (label,), part in records.group_by("label"):
            table = self.schema.tables[label]
            test = "any(name IN keys(n) WHERE NOT name IN $names)"
            if not table.relationship:
                test += " OR size(labels(n)) > 1 OR EXISTS { (n)-[r]-() WHERE NOT type(r) IN $types }"
            statement = f"MATCH {self._store.dialect.elements(table, row='row')} WHERE {test} RETURN row"
            found = self._store.each(
                part.select("row"), statement, names=[ROW, IMPUTED, *table.properties], types=types
            )
            misfits = self._store.read_table(table, part["row"])[1]
            rows = [row for (row,) in found] + [row for rows in misfits.values() for row in rows]
            records = records.filter((pl.col("label") != label) | ~pl.col("row").is_in(rows))
        return records

    def replace(
        self, sheets: Sheets, *, taking_away: pl.DataFrame = NO_TRACES, putting_back: pl.DataFrame = NO_TRACES
    ) -> None:
        """The graph and the traces in its records change together, or not at all."""
        after, tags = as_graph(sheets, self._graph), tags_of(sheets)
        kept = {label: self._kept(label, sheet) for label, sheet in sheets.items()}
        saved = as_texts(pl.concat([taking_away, *self._edges_of(taking_away.filter(property=ROW))], how="diagonal"))
        cleared = putting_back.select("id").unique().with_columns(old=pl.lit(None, pl.String))
        recording = Statement("MATCH (c:GraphmendChange {id: id}) SET c.old = old", pl.concat([saved, cleared]))
        update = GraphUpdate(self._graph, after, self._tags, tags, kept, {})
        self._store.reshape_graph(update, [recording, *self._relating(putting_back)], self._catalog.digest)
        if len(self._links):
            remake_links(self._store)

    def _read(self, rows: Places) -> tuple[Snapshot, Tags]:
        read = layout_of(self.schema).read_graph(self._store, rows).snapshot
        return read_rows(self._store, read, is_whole=False)

    def _kept(self, label: str, sheet: pl.DataFrame) -> KeptTable:
        """A relationship with another end is another one."""
        table = self.schema.tables[label]
        same = [ROW, *ENDS[: len(table.ends)]]
        rows = sheet.select(same).join(self.sheets[label].select(same), on=same, maintain_order="left")
        return KeptTable(label, {name: name for name in table.properties}, rows.select(was=ROW, row=ROW))

    def _edges_of(self, removed: pl.DataFrame) -> Iterator[pl.DataFrame]:
        for (label,), rows in removed.group_by("label"):
            table = self.schema.tables[label]
            for edge, pattern in ({} if table.relationship else EDGES).items():
                pattern = pattern.replace("(i)", "(i:Imputation)")
                statement = (
                    f"MATCH {self._store.dialect.elements(table, row='place')} MATCH {pattern} RETURN place, i.id"
                )
                found = self._store.each(rows.select(place="row"), statement)
                edges = pl.DataFrame(found, {"row": pl.Int64, "old": pl.String}, orient="row")
                yield edges.join(rows.select("id", "label", "row"), on="row").with_columns(edge=pl.lit(edge))

    def _relating(self, traces: pl.DataFrame) -> Iterator[Statement]:
        for (label, edge), edges in traces.drop_nulls("edge").group_by("label", "edge"):
            node = self._store.dialect.elements(self.schema.tables[label], row="place")
            text = f"MATCH (i:Imputation {{id: id}}) WITH i, place MATCH {node} CREATE {EDGES[edge]}"
            yield Statement(text, edges.select(id="old", place="row"))
