"""The statements that update a graph where it stands, so that whatever its users have attached to it stays.

The embedded store can run them only if each element keeps its row, and each table its columns.
"""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.schema import IMPUTED, ROW, Link, Table
from graphmend.graph_schema.model.snapshot import Snapshot, look_up
from graphmend.graph_schema.store.base import edges_of
from graphmend.graph_schema.store.dialect import Dialect
from graphmend.graph_schema.store.rows import creating_elements, creating_links, nodes_first
from graphmend.graph_schema.store.updates import GraphUpdate, RecordChanges, Statement, Tags, is_inferred


def updating(dialect: Dialect, update: GraphUpdate) -> list[Statement]:
    """Without those for the facts of a graph of triples. Each has rows, which may be none."""
    before, after = update.before.schema, update.after.schema
    stale, fresh = _changed_links(update)
    old_tables = nodes_first(before)[::-1]  # a relationship is found by the labels of its ends, so it goes first
    kept_tables = [table for table in old_tables if table.label in update.tables]
    return [
        *(statement for label, changes in update.records.items() for statement in _rewriting(label, changes)),
        *(_unlinking(dialect, link, rows) for link, rows in stale.items()),
        *(_deleting(dialect, update, table) for table in old_tables),
        *(statement for table in kept_tables for statement in _editing(dialect, update, table)),
        *_moving(dialect, update, kept_tables),
        *(creating_elements(dialect, update.after, table, _is_new(update, table)) for table in nodes_first(after)),
        *(_tagging_new(dialect, update, table) for table in after.tables.values()),
        *(creating_links(dialect, link, edges) for link, edges in fresh.items()),
    ]


def _match(dialect: Dialect, table: Table, row: str = "row") -> str:
    return f"MATCH {dialect.elements(table, row=row)}"


def _rewriting(label: str, changes: RecordChanges) -> Iterator[Statement]:
    """Ids are unique and may be swapped, so each takes a detour."""
    yield Statement(f"MATCH (n:{label} {{id: id}}) DETACH DELETE n", pl.DataFrame({"id": changes.dropped}))
    for rows in changes.rewritten:
        assignments = "".join(f", n.{name} = {name}" for name in rows.columns if name not in ("was", "id"))
        yield Statement(f"MATCH (n:{label} {{id: was}}) SET n.id = '~' + id{assignments}", rows)
    for rows in changes.rewritten:
        yield Statement(f"MATCH (n:{label} {{id: '~' + id}}) SET n.id = id", rows.select("id"))


def _unlinking(dialect: Dialect, link: Link, rows: pl.DataFrame) -> Statement:
    source, target = f"(:{dialect.name(link.source)} {{{ROW}: row}})", f"(:{dialect.name(link.target)})"
    return Statement(f"MATCH {source}-[r:{dialect.name(link.type)}]->{target} DELETE r", rows)


def _deleting(dialect: Dialect, update: GraphUpdate, table: Table) -> Statement:
    rows = update.before.frames[table.label].select(row=ROW)
    if kept := update.tables.get(table.label):
        rows = rows.join(kept.rows, left_on="row", right_on="was", how="anti")
    return Statement(f"{_match(dialect, table)} {'DETACH ' * (not table.relationship)}DELETE n", rows)


def _editing(dialect: Dialect, update: GraphUpdate, table: Table) -> Iterator[Statement]:
    """A column that is renamed, or of another type, is removed and then set anew."""
    kept, old = update.tables[table.label], update.before.frames[table.label]
    new = update.after.frames[kept.label]
    was, now = look_up(kept.rows.select("was"), old.select(ROW)), look_up(kept.rows.select("row"), new.select(ROW))
    same = {name for name, to in kept.columns.items() if name == to and old[name].dtype == new[name].dtype}
    for name in [name for name in table.properties if name not in same]:
        rows = kept.rows.select(row="was").filter(old[name][was].is_not_null())
        yield Statement(f"{_match(dialect, table)} REMOVE n.{dialect.name(name)}", rows)
    for name in update.after.schema.tables[kept.label].properties:
        values = new[name][now]
        differs = values.ne_missing(old[name][was]) if name in same else values.is_not_null()
        rows = kept.rows.select(row="was", value=values).filter(differs)
        yield Statement(f"{_match(dialect, table)} SET n.{dialect.name(name)} = value", rows)
    tags = update.tags_after[kept.label][now]
    differs = tags.list.sort().ne_missing(update.tags_before[table.label][was].list.sort())
    yield Statement(
        f"{_match(dialect, table)} SET n.{IMPUTED} = tags", kept.rows.select(row="was", tags=tags).filter(differs)
    )


def _moving(dialect: Dialect, update: GraphUpdate, tables: list[Table]) -> Iterator[Statement]:
    """Rows are unique and may be swapped, so each is negative for a while."""
    moved = []
    for table in tables:
        kept = update.tables[table.label]
        is_relabelled = kept.label != table.label and not table.relationship
        rows = kept.rows if is_relabelled else kept.rows.filter(pl.col("was") != pl.col("row"))
        relabelling = f" REMOVE n:{dialect.name(table.label)} SET n:{dialect.name(kept.label)}" if is_relabelled else ""
        yield Statement(f"{_match(dialect, table, 'was')} SET n.{ROW} = -row{relabelling}", rows)
        moved.append((update.after.schema.tables[kept.label], rows.select("row")))
    for table, rows in moved:
        yield Statement(f"{_match(dialect, table, '-row')} SET n.{ROW} = row", rows)


def _is_new(update: GraphUpdate, table: Table) -> pl.Series:
    kept = [kept.rows["row"] for kept in update.tables.values() if kept.label == table.label]
    return ~update.after.frames[table.label][ROW].is_in(pl.concat([pl.Series(dtype=pl.Int64), *kept]).implode())


def _tagging_new(dialect: Dialect, update: GraphUpdate, table: Table) -> Statement:
    rows = update.after.frames[table.label].select(row=ROW, tags=update.tags_after[table.label])
    return Statement(
        f"{_match(dialect, table)} SET n.{IMPUTED} = tags", rows.filter(_is_new(update, table)).drop_nulls()
    )


def _changed_links(update: GraphUpdate) -> tuple[dict[Link, pl.DataFrame], dict[Link, pl.DataFrame]]:
    """The old rows whose relationship must go, and the relationships that must be made."""
    fresh = {link: _edges(update.after, link, update.tags_after) for link in update.after.schema.foreign_keys}
    stale = {}
    for link in update.before.schema.foreign_keys:
        edges = _edges(update.before, link, update.tags_before).with_columns(row="source")
        source, target = update.tables.get(link.source), update.tables.get(link.target)
        for new in fresh:
            if source and target and (new.source, new.type, new.target) == (source.label, link.type, target.label):
                edges = edges.with_columns(
                    pl.col(end).replace_strict(kept.rows["was"], kept.rows["row"], default=None, return_dtype=pl.Int64)
                    for end, kept in (("source", source), ("target", target))
                )
                on = fresh[new].columns
                edges, fresh[new] = (
                    edges.join(fresh[new], on, "anti", nulls_equal=True),
                    fresh[new].join(edges, on, "anti", nulls_equal=True),
                )
        stale[link] = edges.select("row")
    return stale, fresh


def _edges(graph: Snapshot, link: Link, tags: Tags) -> pl.DataFrame:
    return edges_of(graph, link).with_columns(inferred=is_inferred(link, tags).filter(graph.parents[link] >= 0))
