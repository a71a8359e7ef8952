"""`--corrected`: cells that a person has checked. Each counts like a decision on the review page."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import DECISIONS, Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field, Schema, ValueType, to_text
from graphmend.graph_schema.model.snapshot import CellState, Snapshot, look_up
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import cell_reviews
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, as_cell_records, read_cells
from graphmend.graph_schema.store.journal.changes.makers import as_changes, with_ids
from graphmend.graph_schema.store.journal.changes.writing import take_back_changes
from graphmend.graph_schema.store.journal.provenance import Run, save_run, write_decisions
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from graphmend.graph_schema.store.journal.undo import take_back
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.excerpt import Excerpt
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.loaders.cell_types.spelling import stray_padding
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.review.cell_lines import addressed, other_keys, unfit_values, unwritable_values, without_repeats
from graphmend.services.review.decision_file import CORRECTED, Mistake, read_decision_file, refuse, unguarded
from graphmend.services.review.taken_lines import without_earlier_lines
from graphmend.services.review.typed_values import ValueReader

log = logging.getLogger(__name__)
CELL = ["label", "property", "row"]


def take_corrections(store: Store, path: Path, excerpt_with: Callable[[pl.DataFrame], Excerpt | None]) -> list[str]:
    """After any mistake in the file, no cell changes. Give a note on what it said."""
    lines, has_decimal_comma, mistakes = read_decision_file(path, CORRECTED)
    schema, sources, given = read_catalog(store).schema, tables_of(stored_sources(store)), len(lines)
    lines, taken = without_earlier_lines(store, schema, lines)
    run = Run.start(msgspec.json.encode(taken).decode())
    lines = addressed(lines, schema, sources, mistakes)
    snapshot, imputations, changes, _ = read_with_journal(store, schema, with_open=True, excerpt=excerpt_with(lines))
    in_force = pl.concat(frame.filter("is_in_force")["id"] for frame in (imputations, changes))
    stored = read_cells(store, schema).filter(pl.col("id").is_in(in_force.implode()))
    cells = _located(snapshot, lines, mistakes)
    cells = _with_records(store, schema, run, cells, stored)
    mistakes += other_keys(cells)
    parts = [cells.clear().with_columns(new_value=pl.lit(None, pl.String), new_status=pl.lit(None, pl.String))]
    for of, part in layout_of(schema).by_field(store, cells):
        reader = ValueReader(of.field, schema.type_of(of.field), sources.get(of.field.label), has_decimal_comma)
        parts.append(part := _as_decided(snapshot, reader, part, mistakes))
        mistakes += [*unfit_values(of, part), *unwritable_values(reader.source, of.field.name, part)]
    cells = without_repeats(pl.concat(parts), mistakes)
    refuse(path, mistakes)

    is_accepted = pl.col("new_status") == Status.ACCEPTED.value
    is_same = pl.col("status").eq_missing(pl.col("new_status")) & (
        ~is_accepted | pl.col("value").eq_missing(pl.col("new_value"))
    )
    if len(wanted := cells.filter(~is_same)):
        new = wanted.filter(pl.col("status").is_null())
        take_back(store, schema, imputations.filter(~pl.col("is_in_force")).join(new, on="id", how="semi"))
        take_back_changes(store, schema, changes.filter(~pl.col("is_in_force")).join(new, on="id", how="semi"))
        cell_reviews.decide_cells(store, schema, _with_new_holes_stored(store, schema, run, wanted))
    if len(wanted) or taken.corrected_lines:
        save_run(store, schema, run, undone=True)
    log.info("%s decided %d cells anew", path, len(wanted))
    changed = len(cells.filter(is_accepted))
    notes = [f"{path.name} has {len(cells):,} checked cells, and gives {changed:,} another value."] * bool(len(cells))
    if earlier := given - len(lines):
        notes.append(
            f"{earlier:,} lines of {path.name} were taken before the data changed, and are passed over. Their "
            "decisions have followed their rows. To have them taken again, add a column `key`."
        )
    return notes


def _located(snapshot: Snapshot, lines: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """Add each line's `row` and `key`, and as `held` what its cell holds."""
    address = layout_of(snapshot.schema).address
    parts = [lines.clear().hstack(pl.DataFrame(schema={"row": pl.Int64, "key": pl.String, "held": pl.String}))]
    for (label, name), part in lines.group_by("label", "property", maintain_order=True):
        among = snapshot.schema.tables[label].identity if address == "key" else ROW
        at = look_up(part.select("at"), to_text(snapshot.frames[label][among]).to_frame())
        for line, table, place in part.filter(at < 0)["line", "table", "at"].rows():
            cure = " 1 is the first data row." * (address == "row")
            mistakes.append(Mistake(line, f"{table} has no {address} {place or ''!r}.{cure}"))
        part, at = part.filter(at >= 0), at[at >= 0]
        held = to_text(snapshot.values(Field(label, name)).gather(at))
        parts.append(part.with_columns(row=snapshot.rows(label)[at], key=snapshot.keys(label, at), held=held))
    return pl.concat(parts)


def _with_records(store: Store, schema: Schema, run: Run, cells: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Join each cell with its stored record, or else with a new one, which has no status."""
    on = ["label", "property", layout_of(schema).address]
    new = cells.join(stored, on=on, how="anti").unique(CELL).select(*CELL, "key", old="held", run=pl.lit(run.id))
    holes = new.filter(pl.col("old").is_null()).with_columns(id=layout_of(schema).cell_id())
    repairs = with_ids(store, schema, as_changes(Kind.ERRORS, new.drop_nulls("old")))
    records = pl.concat([stored, as_cell_records(holes, repairs, {})])
    return cells.join(records.drop({"row", "key"} - {*on}), on=on)


def _as_decided(snapshot: Snapshot, reader: ValueReader, cells: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """Add `new_status` and `new_value`. A cell that stays as the data has it is rejected."""
    texts, is_padded = cells["old"], pl.repeat(False, len(cells), eager=True)
    if source := reader.source:
        at, name = positions_of(source.frame(), cells["row"]), reader.field.name
        is_as_loaded = to_text(source.frame()[name].gather(at)).eq_missing(cells["old"])
        texts = source.cells(name).gather(at).zip_with(is_as_loaded, texts)
        is_padded = stray_padding(source.cells(name)).gather(at)
    given = cells.select(unguarded(pl.col("text").fill_null(""))).to_series()
    is_as_given = (given == texts).fill_null(False) | (cells["text"] == texts).fill_null(False)
    values = pl.Series(
        _values(reader, cells.select("line", "old", text=given, is_as_given=is_as_given), mistakes), dtype=pl.String
    )
    stays = values.eq_missing(cells["old"]) & (is_as_given | ~is_padded | values.is_null())
    status = pl.when(stays).then(pl.lit(Status.REJECTED.value)).otherwise(pl.lit(Status.ACCEPTED.value))
    states = snapshot.states(reader.field)[positions_of(snapshot.frames[reader.field.label], cells["row"])]
    # A mark such as a dash is no hole, so there is nothing to reject.
    is_moot = stays & values.is_null() & pl.Series(states == CellState.UNUSABLE)
    fixed = [*source.raw.kept_rows.get(source.place(name), ()), *source.raw.unread_lines] if source else []
    for line in cells.filter(~stays, ~IS_REPAIR, pl.col("row").is_in(fixed))["line"]:
        mistakes.append(Mistake(line, "Its file cannot take a value in this cell. Correct it in the source."))
    return cells.with_columns(new_value=pl.when(~stays).then(values), new_status=status).filter(~is_moot)


def _values(reader: ValueReader, cells: pl.DataFrame, mistakes: list[Mistake]) -> Iterator[str | None]:
    blanks = reader.source.layout.spellings[reader.field.name].non_values if reader.source else [""]
    for line, old, text, is_as_given in cells.rows():
        try:
            # Among texts, 12 for 12.0 is a correction, and not what a spreadsheet has made of the same value.
            same = None if reader.type is ValueType.TEXT else old
            yield old if is_as_given else None if text.strip() in blanks else reader.read(text, same)
        except InputError as error:
            mistakes.append(Mistake(line, str(error)))
            yield old


def _with_new_holes_stored(store: Store, schema: Schema, run: Run, cells: pl.DataFrame) -> pl.DataFrame:
    """The new records belong to a run of their own, which has nothing to undo."""
    is_new_hole = ~IS_REPAIR & pl.col("status").is_null()
    cells = cells.with_columns(status=pl.when(is_new_hole).then(pl.lit(Status.SKIPPED.value)).otherwise("status"))
    holes = cells.filter(~IS_REPAIR, run=run.id).select(*CELL, "key", "status")
    write_decisions(store, schema, run, pl.concat([DECISIONS.to_frame(), holes], how="diagonal"))
    return cells
