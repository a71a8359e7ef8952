"""Writing values with their provenance, reading it, and taking a run back.

A cell has at most one `Imputation`, whose id names the cell. So a batch that is written twice makes no duplicates.
"""

import datetime as dt
import secrets
from dataclasses import dataclass
from functools import partial

import polars as pl

from graphmend import __version__
from graphmend.graph_schema.decision import DECISIONS, REVIEWED, Status
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import IMPUTED, INFERRED, ROW, Field, Link, Schema, to_text
from graphmend.graph_schema.store.base import Store


@dataclass(frozen=True)
class Run:
    id: str
    started: str
    settings: str

    @classmethod
    def start(cls, settings: str) -> "Run":
        now = dt.datetime.now(dt.UTC)
        return cls(f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}", now.isoformat(timespec="microseconds"), settings)


@dataclass(frozen=True)
class Undone:
    run: str
    removed: int
    changed_since: int


def write_decisions(store: Store, schema: Schema, run: Run, decisions: pl.DataFrame) -> None:
    """Write each applied value, its tag and its provenance in one transaction, and only where the cell is empty."""
    store.run(
        "MERGE (r:CleaningRun {id: $id}) "
        "SET r.started = $started, r.settings = $settings, r.version = $version, r.undone = false",
        **vars(run),
        version=__version__,
    )
    # The length keeps the id unambiguous whatever the names hold.
    cell = pl.concat_str("row", pl.col("label").str.len_chars(), "label", "property", separator=":")
    cells = decisions.with_columns(id=cell).unique("id", keep="first").sort("label", "property", "row")
    for batch in cells.iter_slices(store.batch_rows):
        store.atomically(partial(_write_batch, store, schema, run.id, batch))


def _write_batch(store: Store, schema: Schema, run: str, batch: pl.DataFrame) -> None:
    written = pl.concat([lock_empty(store, schema, field, cells) for field, cells in by_field(batch)])
    for field, cells in by_field(written.filter(status=Status.APPLIED)):
        set_values(store, schema, field, cells)
    _forget(store, written)
    store.add_imputations(schema, run, written)


def by_field(cells: pl.DataFrame) -> list[tuple[Field, pl.DataFrame]]:
    return [(Field(*names), part) for names, part in cells.group_by("label", "property", maintain_order=True)]


def lock_empty(store: Store, schema: Schema, field: Field, cells: pl.DataFrame) -> pl.DataFrame:
    """Lock the cells until the transaction ends, and give those that are still empty."""
    table, value = schema.tables[field.label], f"n.{store.dialect.name(field.name)}"
    match = f"MATCH {store.dialect.elements(table, row='row')}"
    store.lock(table, cells["row"])
    [(rows,)] = store.each(cells.select("row"), f"{match} WHERE {value} IS NULL RETURN collect(row)") or [([],)]
    return cells.filter(pl.col("row").is_in(rows or []))


def set_values(store: Store, schema: Schema, field: Field, cells: pl.DataFrame) -> None:
    """Write the values of cells that `lock_empty` gave, with their tags and the links that they make."""
    dialect, tags, typed = store.dialect, f"n.{IMPUTED}", _typed(schema, field, cells)
    match = f"MATCH {dialect.elements(schema.tables[field.label], row='row')}"
    tagged = dialect.append.format(list=dialect.keep.format(list=tags, test="item <> name"), item="name")
    store.each(typed, f"{match} SET n.{dialect.name(field.name)} = value, {tags} = {tagged}")
    for link in schema.links_through(field):
        _relate(store, schema, link, typed.select("row"))


def _relate(store: Store, schema: Schema, link: Link, rows: pl.DataFrame) -> None:
    dialect, quote = store.dialect, store.dialect.name
    source, target = schema.tables[link.source], schema.tables[link.target]
    keys = " AND ".join(f"m.{quote(k)} = n.{quote(c)}" for c, k in zip(link.columns, link.target_columns, strict=True))
    store.each(
        rows,
        f"MATCH {dialect.elements(source, row='row')} WHERE NOT EXISTS {{ MATCH (n)-[:{quote(link.type)}]->() }} "
        f"MATCH {dialect.elements(target, 'm')} WHERE {keys} WITH n, min(m.{ROW}) AS first "
        f"MATCH {dialect.elements(target, 'parent', 'first')} "
        f"CREATE (n)-[:{quote(link.type)} {{{INFERRED}: true}}]->(parent)",
    )


def read_decisions(store: Store, schema: Schema, **wanted: object) -> pl.DataFrame:
    """Read the imputations whose properties, or whose `run`, are as wanted. `rule` holds the rule's text."""
    tests = [f"{'run.id' if name == 'run' else f'i.{name}'} = ${name}" for name in wanted]
    stored = [name for name in DECISIONS if name not in ("rule", "donors")]
    rows = store.run(
        f"MATCH (i:Imputation)-[:IN_RUN]->(run:CleaningRun) WHERE {' AND '.join(tests) or 'true'} "
        f"OPTIONAL MATCH (i)-[:BY_RULE]->(r:GddRule) "
        f"RETURN {', '.join(f'i.{name}' for name in stored)}, r.text, i.donors, i.id, run.id, i.reviewed, i.proposed",
        **{name: str(value) if isinstance(value, str) else value for name, value in wanted.items()},
    )
    dtypes = {name: DECISIONS[name] for name in (*stored, "rule")}
    dtypes |= {"donors": pl.List(pl.String), **dict.fromkeys(["id", "run", "reviewed", "proposed"], pl.String())}
    rows_of: dict[Field, list[tuple[object, ...]]] = {}
    for row in rows:
        rows_of.setdefault(Field(*row[:2]), []).append(row)
    frames = [pl.DataFrame(schema=dtypes)]
    for field in filter(rows_of.__contains__, schema.fields):
        columns = zip(dtypes.items(), zip(*rows_of[field], strict=True), strict=True)
        series = [
            _text(name, c) if name in ("key", "value") else pl.Series(name, c, dtype) for (name, dtype), c in columns
        ]
        frames.append(pl.DataFrame(series).sort("row"))
    return pl.concat(frames)


def _text(name: str, cells: tuple[object, ...]) -> pl.Series:
    """Neo4j keeps `key` and `value` in their own types, and has its own classes for times."""
    return to_text(pl.Series(name, [cell.to_native() if hasattr(cell, "to_native") else cell for cell in cells]))


def read_record(store: Store, schema: Schema, label: str, row: int) -> dict[str, object]:
    table = schema.tables[label]
    values = ", ".join(f"n.{store.dialect.name(name)}" for name in table.properties)
    found = store.run(f"MATCH {store.dialect.elements(table, row='$row')} RETURN {values}", row=row)
    return dict(zip(table.properties, found[0], strict=True)) if found else {}


def read_donors(store: Store, imputation: str) -> list[tuple[str, int]]:
    """The label and row of each node that an imputation has as evidence."""
    label = store.dialect.label.format("n")
    return sorted(
        store.run(f"MATCH (:Imputation {{id: $id}})-[:FROM_EVIDENCE]->(n) RETURN {label}, n.{ROW}", id=imputation)
    )


def has_reviews(store: Store) -> bool:
    return bool(store.run("MATCH (i:Imputation) WHERE i.status IN $of RETURN 1 LIMIT 1", of=list(map(str, REVIEWED))))


def live_runs(store: Store) -> list[str]:
    """The runs that have not been undone, the latest last."""
    return [run for (run,) in store.run("MATCH (r:CleaningRun) WHERE NOT r.undone RETURN r.id ORDER BY r.started")]


def undo_run(store: Store, schema: Schema, run: str | None = None) -> Undone:
    """Take back a run's values, links and imputations. A value that someone has changed or reviewed stays."""
    runs = live_runs(store)
    if not runs:
        raise InputError("There is no run to undo.")
    run = run or runs[-1]
    if run not in runs:
        raise InputError(f"There is no run {run!r} to undo. These can be undone: {', '.join(runs)}.")
    decisions = read_decisions(store, schema, run=run).filter(~pl.col("status").is_in(REVIEWED))
    batches = decisions.iter_slices(store.batch_rows)
    removed = sum(store.atomically(partial(_undo_batch, store, schema, batch)) for batch in batches)
    store.run("MATCH (r:CleaningRun {id: $id}) SET r.undone = true", id=run)
    return Undone(run, removed, len(decisions.filter(status=Status.APPLIED)) - removed)


def _undo_batch(store: Store, schema: Schema, batch: pl.DataFrame) -> int:
    applied = by_field(batch.filter(status=Status.APPLIED))
    removed = sum(clear_values(store, schema, field, cells) for field, cells in applied)
    _forget(store, batch)
    return removed


def clear_values(store: Store, schema: Schema, field: Field, cells: pl.DataFrame) -> int:
    """Reverse `set_values`, and count the values that were removed. One that someone has changed since stays."""
    dialect, table = store.dialect, schema.tables[field.label]
    value, rows = f"n.{dialect.name(field.name)}", cells.select("row", name="property")
    match = f"MATCH {dialect.elements(table, row='row')}"
    store.lock(table, cells["row"])
    clear = f"{match} WHERE {value} = value SET {value} = NULL RETURN count(*)"
    removed: int = sum(count for (count,) in store.each(_typed(schema, field, cells), clear))
    others = dialect.keep.format(list=f"n.{IMPUTED}", test="item <> name")
    store.each(rows, f"{match} SET n.{IMPUTED} = {others}")
    store.each(rows, f"{match} WHERE size(n.{IMPUTED}) = 0 SET n.{IMPUTED} = NULL")
    for link in schema.links_through(field):
        store.each(rows, f"{match}-[r:{dialect.name(link.type)}]->() WHERE r.{INFERRED} DELETE r")
    return removed


def _forget(store: Store, cells: pl.DataFrame) -> None:
    store.each(cells.select("id"), "MATCH (i:Imputation {id: id}) DETACH DELETE i")


def _typed(schema: Schema, field: Field, cells: pl.DataFrame) -> pl.DataFrame:
    return cells.select("row", name="property", value=schema.type_of(field).from_text(cells["value"]))
