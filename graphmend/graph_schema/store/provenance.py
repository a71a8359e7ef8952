"""Writing values with their provenance, reading it, and taking a run back.

A cell has at most one `Imputation`, whose id names the cell. So a batch that is written twice makes no duplicates.
"""

import datetime as dt
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from math import ceil

import msgspec
import polars as pl

from graphmend.graph_schema.decision import DECISIONS, REVIEWED, Status
from graphmend.graph_schema.errors import ConstraintError, InputError
from graphmend.graph_schema.schema import ROW, Field, Schema
from graphmend.graph_schema.store.base import Store, T
from graphmend.graph_schema.store.batches import TOUCHED_CELLS, in_halves
from graphmend.graph_schema.store.cells import Cells
from graphmend.graph_schema.store.guest.cells import guest_cells
from graphmend.graph_schema.store.guest.presence import move_in
from graphmend.graph_schema.store.uniqueness import as_suggested, colliding, read_constraints

STORED: dict[str, pl.DataType] = {
    **DECISIONS,
    "donors": pl.List(pl.String),
    **dict.fromkeys(["id", "run", "reviewed", "proposed"], pl.String()),
}
PAGE_ROWS = 200_000
GUEST_BATCH_ROWS = 100
"""The graph's owner waits for the locks of a batch, and the more there are, the likelier a deadlock."""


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


@dataclass(frozen=True)
class Refusal:
    cell: pl.DataFrame
    error: ConstraintError


def write_decisions(
    store: Store,
    schema: Schema,
    run: Run,
    decisions: pl.DataFrame,
    *,
    link: bool = False,
    on_batch: Callable[[], None] = lambda: None,
) -> None:
    """Write each applied value, its tag and its provenance in one transaction, and only where the cell is empty.

    A value that a constraint refuses is stored as a suggestion. A guest's nodes get relationships to their imputations
    only with `link`.
    """
    move_in(store)
    facts = {**vars(run), "version": version("graphmend"), "undone": False}
    if schema.is_guest:  # the owner's schema moves on, and the run's cells must still be found
        facts["schema"] = msgspec.json.encode(schema).decode()
    assignments = ", ".join(f"r.{name} = ${name}" for name in facts if name != "id")
    store.run(f"MERGE (r:CleaningRun {{id: $id}}) SET {assignments}", **facts)
    cells = within_constraints(store, schema, decisions).with_columns(id=cell_id(schema))
    cells = cells.unique("id", keep="first").sort("label", "property", "row")
    located = [of.locate(part).filter(pl.col("id").is_unique()) for of, part in by_field(store, schema, cells)]

    def write(batch: pl.DataFrame) -> None:
        store.atomically(partial(_write_batch, store, schema, run.id, batch, link))

    for batch in _batches(store, schema, pl.concat(located)) if located else ():
        in_halves(write, batch, lambda cell, _: write(as_suggested(cell, pl.lit(True))))
        if not store.is_shared:  # a server's batches are small and many, and leave nothing in this process
            store.release_memory(len(cells) * len(STORED))
        on_batch()


def within_constraints(store: Store, schema: Schema, decisions: pl.DataFrame) -> pl.DataFrame:
    """Only suggest the values that would break a uniqueness constraint."""
    constraints = read_constraints(store)
    is_constrained = pl.col("property").is_in([name for unique in constraints for name in unique.properties])
    cells = decisions.filter(is_constrained, status=Status.APPLIED).with_columns(id=cell_id(schema))
    ids = [colliding(of, part, constraints) for of, part in by_field(store, schema, cells)]
    return as_suggested(decisions, cell_id(schema).is_in(pl.concat(ids).implode())) if ids else decisions


def cell_id(schema: Schema) -> pl.Expr:
    """The lengths keep the id unambiguous whatever the names hold. A guest's rows are renumbered by each run."""
    names = (pl.col("label").str.len_chars(), "label", "property")
    if schema.is_guest:
        return pl.concat_str(pl.col("key").str.len_chars(), "key", *names, separator=":")
    return pl.concat_str("row", *names, separator=":")


def by_field(store: Store, schema: Schema, cells: pl.DataFrame) -> Iterator[tuple[Cells, pl.DataFrame]]:
    for (label, name), part in cells.group_by("label", "property", maintain_order=True):
        yield (guest_cells if schema.is_guest else Cells)(store, schema, Field(label, name)), part


def batch_rows(store: Store, schema: Schema) -> int:
    if not store.is_shared:
        return store.batch_rows
    width = max(len(table.properties) for table in schema.tables.values())
    return min(GUEST_BATCH_ROWS if schema.is_guest else store.batch_rows, TOUCHED_CELLS // max(width, 1))


def _batches(store: Store, schema: Schema, cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells are sorted by label."""
    sizes = (cells["label"].rle_id().cast(pl.Int64) // store.batch_tables).rle().struct.field("len")
    for end, size in zip(sizes.cum_sum(), sizes, strict=True):
        yield from cells.slice(end - size, size).iter_slices(batch_rows(store, schema))


def _write_batch(store: Store, schema: Schema, run: str, batch: pl.DataFrame, link: bool) -> None:
    empty = pl.concat(of.empty(of.hold(cells)) for of, cells in by_field(store, schema, batch))
    # When a batch comes twice, a value that its owner removed in between must not come back.
    earlier = store.each(
        empty.select("id"),
        "MATCH (i:Imputation {id: id})-[:IN_RUN]->(r:CleaningRun) RETURN id, r.id = $run OR i.status = $rejected",
        run=run,
        rejected=Status.REJECTED.value,
    )
    empty = empty.filter(~pl.col("id").is_in([id for id, is_decided in earlier if is_decided]))
    parts = [empty.filter(pl.col("status") != Status.APPLIED)]
    parts += [of.fill(cells) for of, cells in by_field(store, schema, empty.filter(status=Status.APPLIED))]
    written = pl.concat(parts)
    forget(store, written.filter(pl.col("id").is_in([id for id, _ in earlier])))
    store.add_imputations(schema, run, written.drop("place"))
    for of, cells in by_field(store, schema, written) if schema.is_guest else ():
        of.complete_provenance(cells, link=link)


def read_decisions(store: Store, schema: Schema, columns: Sequence[str] = (), **wanted: object) -> pl.DataFrame:
    """Read the imputations whose properties, or whose `run`, are as wanted. `rule` holds the rule's text.

    Given `columns`, it reads only those besides `label`, `property` and `row`.
    """
    names = ["label", "property", "row", *columns] if columns else list(STORED)
    places = {"rule": "r.text", "run": "run.id", "value": "i.text" if schema.is_guest else "i.value"}
    tests = " AND ".join(f"{places.get(name, f'i.{name}')} = ${name}" for name in wanted) or "true"
    match = f"MATCH (i:Imputation){'-[:IN_RUN]->(run:CleaningRun)' * ('run' in {*names, *wanted})} WHERE {tests}"
    values = {name: str(value) if isinstance(value, str) else value for name, value in wanted.items()}
    pages = ceil(store.run(f"{match} RETURN count(*)", **values)[0][0] / PAGE_ROWS)
    statement = (
        f"{match} AND i.row % {pages} = $page {'OPTIONAL MATCH (i)-[:BY_RULE]->(r:GddRule)' * ('rule' in names)} "
        f"RETURN {', '.join(places.get(name, f'i.{name}') for name in names)}"
    )
    dtypes = {name: STORED[name] for name in names}
    shared = pl.col({"rule", "reason", "run"} & {*names}).cast(pl.Categorical).cast(pl.String)  # one copy of each text
    found = (store.read_frame(statement, dtypes, page=page, **values).with_columns(shared) for page in range(pages))
    fields = pl.DataFrame(schema.fields, {"label": pl.String, "property": pl.String}, orient="row")
    decisions = pl.concat([pl.DataFrame(schema=dtypes), *found])
    return decisions.join(fields.with_row_index("order"), on=fields.columns).sort("order", "row").drop("order")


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


def settings_in_force(store: Store) -> set[str]:
    return {settings for (settings,) in store.run("MATCH (r:CleaningRun) WHERE NOT r.undone RETURN r.settings")}


def undo_run(store: Store, schema: Schema, run: str | None = None) -> Undone:
    """Take back a run's values, links and imputations. A value that someone has changed or reviewed stays."""
    runs = live_runs(store)
    if not runs:
        raise InputError("There is no run to undo.")
    run = run or runs[-1]
    if run not in runs:
        raise InputError(f"There is no run {run!r} to undo. These can be undone: {', '.join(runs)}.")
    schema = schema_of_run(store, run) if schema.is_guest else schema
    decisions = read_decisions(store, schema, run=run).filter(~pl.col("status").is_in(REVIEWED))
    removed = take_back(store, schema, decisions)
    store.run("MATCH (r:CleaningRun {id: $id}) SET r.undone = true", id=run)
    return Undone(run, removed, len(decisions.filter(status=Status.APPLIED)) - removed)


def schema_of_run(store: Store, run: str) -> Schema:
    """The graph as a guest's run saw it."""
    [(text,)] = store.run("MATCH (r:CleaningRun {id: $id}) RETURN r.schema", id=run)
    return msgspec.json.decode(text, type=Schema)


def take_back(store: Store, schema: Schema, decisions: pl.DataFrame) -> int:
    """Remove stored decisions, and those of their values that nobody has changed. Count those values."""

    def undo(of: Cells, cells: pl.DataFrame) -> int:
        held = of.hold(cells)
        # Someone may have reviewed a cell, or a later run replaced it, since the decisions were read.
        still = store.each(
            cells.select("id", "run", "status"),
            "MATCH (i:Imputation {id: id})-[:IN_RUN]->(r:CleaningRun) WHERE r.id = run AND i.status = status RETURN id",
        )
        is_ours = pl.col("id").is_in([id for (id,) in still])
        removed = of.clear(held.filter(is_ours, status=Status.APPLIED))
        forget(store, cells.filter(is_ours))
        return removed

    batches = (
        (of, batch)
        for of, cells in by_field(store, schema, decisions)
        for batch in of.locate(cells).iter_slices(batch_rows(store, schema))
    )
    removed, refusals = in_transactions(store, undo, batches)
    if refusals:
        raise ConstraintError(
            f"{len(refusals):,} values stay, and the rest were taken back. {refusals[0].error} "
            "Drop the constraint or set those values yourself, and undo again."
        )
    return sum(removed)


def in_transactions(
    store: Store, change: Callable[[Cells, pl.DataFrame], T], batches: Iterable[tuple[Cells, pl.DataFrame]]
) -> tuple[list[T], list[Refusal]]:
    """Make a change to all the cells but those for which a constraint refuses it."""

    def attempt(of: Cells, batch: pl.DataFrame) -> T | Refusal:
        return store.atomically(partial(change, of, batch))

    results = [result for of, batch in batches for result in in_halves(partial(attempt, of), batch, Refusal)]
    return [r for r in results if not isinstance(r, Refusal)], [r for r in results if isinstance(r, Refusal)]


def forget(store: Store, cells: pl.DataFrame) -> None:
    store.each(cells.select("id").unique(), "MATCH (i:Imputation {id: id}) DETACH DELETE i")
