"""Writing values with their provenance, and reading it.

A cell has at most one `Imputation`, whose id names the cell. So a batch that is written twice makes no duplicates.
"""

import datetime as dt
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.change import Change
from graphmend.graph_schema.model.decision import DECISIONS, GROUNDS, REVIEWED, Status
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.reasons import with_reasons
from graphmend.graph_schema.spill import batches_of, gathered, spilled
from graphmend.graph_schema.store.base import Store, T
from graphmend.graph_schema.store.batches import in_halves
from graphmend.graph_schema.store.journal.pages import read_pages
from graphmend.graph_schema.store.journal.uniqueness import as_suggested, colliding, read_constraints
from graphmend.graph_schema.store.layouts import GraphLayout, layout_of
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.graph_schema.store.layouts.guest.presence import move_in

STORED: dict[str, pl.DataType] = {
    **{name: dtype for name, dtype in DECISIONS.items() if name not in GROUNDS},
    **dict.fromkeys(["donors", "donor_labels"], pl.List(pl.String)),
    **dict.fromkeys(["id", "reason", "run", "reviewed", "proposed", "fingerprint", "flag"], pl.String()),
}
OPTIONAL = dict.fromkeys(["before", "fingerprint", "earlier_reason"], pl.String)
"""What a decision may have besides `DECISIONS`: the value that it replaces, and the reason that it keeps."""


@dataclass(frozen=True)
class Run:
    id: str
    started: str
    settings: str
    config: str = ""
    """What the user had declared about the tables and their columns."""
    columns: str = ""
    """The names of each table's columns, which are those that its fingerprints cover."""

    @classmethod
    def start(cls, settings: str) -> "Run":
        now = dt.datetime.now(dt.UTC)
        return cls(f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}", now.isoformat(timespec="microseconds"), settings)


@dataclass(frozen=True)
class Refusal:
    cell: pl.DataFrame
    error: ConstraintError


def save_run(store: Store, schema: Schema, run: Run, *, undone: bool = False) -> None:
    move_in(store)
    facts = {**vars(run), "version": version("graphmend"), "undone": undone, **layout_of(schema).run_facts()}
    assignments = ", ".join(f"r.{name} = ${name}" for name in facts if name != "id")
    store.run(f"MERGE (r:CleaningRun {{id: $id}}) SET {assignments}", **facts)


def write_decisions(
    store: Store,
    schema: Schema,
    run: Run,
    decisions: pl.DataFrame,
    *,
    link: bool = False,
    on_batch: Callable[[], None] = lambda: None,
) -> None:
    """Write each applied value, its tag and its provenance in one transaction, and only if its cell is as it was.

    A value that a constraint refuses is stored as a suggestion. A guest's nodes get relationships to their imputations
    only with `link`.
    """
    write_in_turn(store, schema, run, [decisions], len(decisions), link=link, on_batch=on_batch)


def write_in_turn(
    store: Store,
    schema: Schema,
    run: Run,
    frames: Iterable[pl.DataFrame],
    count: int,
    *,
    link: bool = False,
    on_batch: Callable[[], None] = lambda: None,
) -> None:
    """`write_decisions`, for so many that only one frame of them fits in memory."""
    save_run(store, schema, run)
    layout = layout_of(schema)

    def write(batch: pl.DataFrame) -> None:
        store.atomically(partial(_write_batch, store, layout, run.id, batch, link))

    with store.in_bulk(count):
        for decisions in frames:
            cells = within_constraints(store, schema, decisions).with_columns(id=layout.cell_id())
            cells = pl.concat([cells, pl.DataFrame(schema=OPTIONAL)], how="diagonal")
            cells = _located(store, layout, cells.unique("id", keep="first").sort("label", "property", "row"))
            for batch in _batches(store, layout, cells):
                in_halves(write, batch, lambda cell, _: write(as_suggested(cell, pl.lit(True))))
                if not store.is_shared:  # a server's batches are small and many, and leave nothing in this process
                    store.release_memory(len(cells) * len(STORED))
                on_batch()
            if len(decisions) < count:
                store.flush()


def within_constraints(store: Store, schema: Schema, decisions: pl.DataFrame) -> pl.DataFrame:
    """Only suggest the values that would break a uniqueness constraint."""
    layout, constraints = layout_of(schema), read_constraints(store)
    is_constrained = pl.col("property").is_in([name for unique in constraints for name in unique.properties])
    cells = decisions.filter(is_constrained, status=Status.APPLIED).with_columns(id=layout.cell_id())
    ids = [colliding(of, part, constraints) for of, part in layout.by_field(store, cells)]
    return as_suggested(decisions, layout.cell_id().is_in(pl.concat(ids).implode())) if ids else decisions


def _located(store: Store, layout: GraphLayout, cells: pl.DataFrame) -> pl.DataFrame:
    located = [of.locate(part).filter(pl.col("id").is_unique()) for of, part in layout.by_field(store, cells)]
    return spilled(pl.concat(located)) if located else cells


def _batches(store: Store, layout: GraphLayout, cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells are sorted by label."""
    sizes = (cells["label"].rle_id().cast(pl.Int64) // store.batch_tables).rle().struct.field("len")
    for end, size in zip(sizes.cum_sum(), sizes, strict=True):
        yield from cells.slice(end - size, size).iter_slices(layout.batch_rows(store))


def _write_batch(store: Store, layout: GraphLayout, run: str, batch: pl.DataFrame, link: bool) -> None:
    held = pl.concat(of.hold(cells) for of, cells in layout.by_field(store, batch))
    # When a batch comes twice, a value that its owner removed in between must not come back.
    earlier = with_stored(store, held.select("id", "before"))
    was, replaces = pl.col("stored_status"), pl.col("before").is_not_null()
    is_decided = (pl.col("stored_run") == run) | (was == Status.REJECTED) | (replaces & (was == Status.ACCEPTED))
    held = held.join(earlier.filter(is_decided), on="id", how="anti", maintain_order="left")
    applied = pl.when(pl.col("status") == Status.APPLIED.value).then("value")
    parts = [
        of.apply(Change.of(cells, before=pl.col("before"), after=applied)) for of, cells in layout.by_field(store, held)
    ]
    written = pl.concat([held.drop("before").clear(), *parts])
    forget(store, written.join(earlier, on="id", how="semi"))
    store.add_imputations(layout.schema, run, in_words(written.drop("place"), layout.schema))
    for of, cells in layout.by_field(store, written):
        of.complete_provenance(cells, link=link)


def with_stored(store: Store, cells: pl.DataFrame) -> pl.DataFrame:
    """Those of the cells that have an `Imputation` now, with its `stored_run` and `stored_status`."""
    found = store.each(
        cells.select("id").unique(),
        # With a plain MATCH of the run, Ladybug would hold every record in memory.
        "MATCH (i:Imputation {id: id}) WITH i, id, i.status AS status "
        "OPTIONAL MATCH (i)-[:IN_RUN]->(r:CleaningRun) RETURN id, r.id, status",
    )
    stored = pl.DataFrame(found, dict.fromkeys(["id", "stored_run", "stored_status"], pl.String), orient="row")
    return cells.join(stored, on="id", maintain_order="left")


def in_words(decisions: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    reason = pl.concat_str("reason", "earlier_reason", separator=" ", ignore_nulls=True).str.strip_chars_start()
    return with_reasons(decisions, schema).with_columns(reason).drop("earlier_reason")


def save_flags(store: Store, cells: pl.DataFrame) -> None:
    """Store the `flag` and `fingerprint` of decisions, but for those that someone has decided anew meanwhile."""
    rows = cells.select("id", "status", "flag", "fingerprint", reviewed=pl.col("reviewed").fill_null(""))
    store.each(
        rows.unique("id"),
        "MATCH (i:Imputation {id: id}) WHERE i.status = status AND coalesce(i.reviewed, '') = reviewed "
        "SET i.flag = flag, i.fingerprint = fingerprint",
    )


def read_decisions(store: Store, schema: Schema, columns: Sequence[str] = (), **wanted: object) -> pl.DataFrame:
    """`read_stored` for the schema's properties, in the order of tables, columns and rows."""
    fields = pl.DataFrame(schema.fields, {"label": pl.String, "property": pl.String}, orient="row")
    decisions = read_stored(store, schema, columns, None, **wanted)
    batches = batches_of(decisions.select(*fields.columns, "row").with_row_index("place"))
    cells = (batch.join(fields.with_row_index("order"), fields.columns).drop(fields.columns) for batch in batches)
    return gathered(decisions, pl.concat(cells).sort("order", "row")["place"])


def read_stored(
    store: Store, schema: Schema, columns: Sequence[str] = (), among: pl.DataFrame | None = None, /, **wanted: object
) -> pl.DataFrame:
    """Read the imputations whose properties, or whose `run`, are as wanted. `rule` holds the rule's text.

    Given `columns`, it reads only those besides `label`, `property` and `row`.
    """
    names = ["label", "property", "row", *columns] if columns else list(STORED)
    places = {"rule": "rule.text", "value": f"n.{layout_of(schema).stored_text}"}
    return read_pages(store, "Imputation", places, {name: STORED[name] for name in names}, wanted, among)


def has_reviews(store: Store) -> bool:
    return bool(store.run("MATCH (i:Imputation) WHERE i.status IN $of RETURN 1 LIMIT 1", of=list(map(str, REVIEWED))))


def count_holes(store: Store) -> dict[Status, int]:
    found = {row[0]: row[1] for row in store.run("MATCH (i:Imputation) RETURN i.status, count(*)")}
    return {status: int(found.get(status.value, 0)) for status in Status}


def latest_run(store: Store) -> Run | None:
    """One that has been undone, or that only took people's corrections, counts only if there is no other."""
    found = store.run(
        "MATCH (r:CleaningRun) RETURN r.id, r.started, r.settings "
        "ORDER BY r.undone, r.settings CONTAINS 'min_confidence' DESC, r.started DESC LIMIT 1"
    )
    return Run(*found[0]) if found else None


def live_runs(store: Store) -> list[str]:
    """The runs that have not been undone, the latest last."""
    return [run for (run,) in store.run("MATCH (r:CleaningRun) WHERE NOT r.undone RETURN r.id ORDER BY r.started")]


def settings_in_force(store: Store) -> set[str]:
    return {settings for (settings,) in store.run("MATCH (r:CleaningRun) WHERE NOT r.undone RETURN r.settings")}


def in_transactions(
    store: Store, schema: Schema, change: Callable[[Cells, pl.DataFrame], T], stored: pl.DataFrame
) -> tuple[list[T], list[Refusal]]:
    """Locate the cells of stored decisions, and change all but those for which a constraint refuses it."""

    def attempt(of: Cells, batch: pl.DataFrame) -> T | Refusal:
        return store.atomically(partial(change, of, batch))

    layout = layout_of(schema)
    results = [
        result
        for of, cells in layout.by_run_and_field(store, stored.unique("id").sort("label", "property", "row"))
        for batch in of.locate(cells).iter_slices(layout.batch_rows(store))
        for result in in_halves(partial(attempt, of), batch, Refusal)
    ]
    return [r for r in results if not isinstance(r, Refusal)], [r for r in results if isinstance(r, Refusal)]


def forget(store: Store, cells: pl.DataFrame) -> None:
    store.writer.forget("Imputation", cells["id"])
