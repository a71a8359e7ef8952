"""A review of cells from a file. All its lines are checked against the store before any cell changes."""

import logging
from pathlib import Path

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import cell_reviews
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, read_cells
from graphmend.graph_schema.store.journal.changes.writing import decide_changes
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.review.cell_lines import addressed, other_keys, unfit_values, unwritable_values, without_repeats
from graphmend.services.review.deciding_links import doubted_links_among
from graphmend.services.review.decision_file import CELLS, Decided, Mistake, read_decision_file, refuse, unguarded
from graphmend.services.review.typed_values import ValueReader

log = logging.getLogger(__name__)
IS_ACCEPTED = pl.col("new_status") == Status.ACCEPTED.value


def decide_cells(store: Store, path: Path) -> Decided:
    lines, has_decimal_comma, mistakes = read_decision_file(path, CELLS)
    layout = layout_of(read_catalog(store).schema)
    schema, sources = layout.schema, tables_of(stored_sources(store))
    lines, confirmed = doubted_links_among(store, schema, lines, mistakes)
    cells = _find_cells(store, schema, addressed(lines, schema, sources, mistakes), mistakes)
    parts = [cells.clear().with_columns(new_value=pl.lit(None, pl.String))]
    for of, part in layout.by_run_and_field(store, cells):
        reader = ValueReader(of.field, of.schema.type_of(of.field), sources.get(of.field.label), has_decimal_comma)
        part = _with_values(reader, part, mistakes)
        mistakes += [*unfit_values(of, part), *unwritable_values(reader.source, of.field.name, part)]
        parts.append(part)
    cells = without_repeats(pl.concat(parts), mistakes)
    is_same = (pl.col("status") == pl.col("new_status")) & (
        ~IS_ACCEPTED | pl.col("value").eq_missing(pl.col("new_value"))
    )
    # A flagged value is confirmed by a line that no longer has the flag.
    wanted = cells.filter(
        ~is_same | (pl.col("flag").is_not_null() & (pl.col("given_flag").fill_null("").str.strip_chars() == ""))
    )
    changed_since = wanted.join(cell_reviews.still_open_to(store, schema, wanted), on="id", how="anti")
    mistakes += [
        Mistake(line, "Someone has changed this cell since the last run. Leave the line out.")
        for line in changed_since["line"]
    ]
    refuse(path, mistakes)
    changed = cell_reviews.decide_cells(store, schema, wanted)
    log.info("%s decided %d cells", path, len(changed))
    accepted = len(changed.filter(status=Status.ACCEPTED))
    rejected = len(changed) - accepted + len(decide_changes(store, schema, confirmed).changes)
    return Decided(accepted, rejected, len(cells) - len(wanted), len(wanted) - len(changed))


def _find_cells(store: Store, schema: Schema, lines: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """The stored decision of each line, with the line's `new_status`, `text` and `given_flag`."""
    address, on = layout_of(schema).address, ["label", "property", "at"]
    fields = lines.select("label", "property").unique().rows()
    stored = pl.concat(read_cells(store, schema, label=label, property=name) for label, name in fields or [("", "")])
    # A cell that someone has filled or emptied may have a record of each kind. The later run saw it as it is.
    stored = stored.with_columns(at=pl.col(address).cast(pl.String)).sort("run").unique(on, keep="last")
    for line, table, name, at in lines.join(stored, on=on, how="anti")["line", "table", "property", "at"].rows():
        cure = "Only a listed cell can be decided. For any other, use `graphmend clean --corrected`."
        mistakes.append(Mistake(line, f"No run has looked at {table}.{name} for the {address} {at!r}. {cure}"))
    cells = lines.join(stored, on=on)
    mistakes += other_keys(cells)
    return cells


def _with_values(reader: ValueReader, cells: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """Add each accepted line's `new_value`. One without a text accepts the value that the store has.

    For a suspect cell that has none, this means that the cell is to be empty.
    """
    cells = cells.with_columns(spelled=reader.spelled(cells["value"]))
    text = pl.col("text").fill_null("")
    is_as_listed = (text.str.strip_chars() == "") | (text == pl.col("spelled")) | (unguarded(text) == pl.col("spelled"))
    cells = cells.with_columns(text=pl.when(IS_ACCEPTED & ~is_as_listed.fill_null(False)).then(unguarded(text)))
    values: list[str | None] = []
    read: dict[tuple[str, str | None], str] = {}
    for line, given, stored, is_accepted, is_repair in cells.select(
        "line", "text", "value", IS_ACCEPTED, IS_REPAIR
    ).rows():
        try:
            if given is not None and (given, stored) not in read:
                read[given, stored] = reader.read(given, stored)
            if is_accepted and given is None and stored is None and not is_repair:
                raise InputError("There is no value to accept. Give one, or reject the cell.")
            values.append(read.get((given, stored), stored) if is_accepted else None)
        except InputError as error:
            mistakes.append(Mistake(line, str(error)))
            values.append(None)
    cells = cells.with_columns(new_value=pl.Series(values, dtype=pl.String)).drop("spelled")
    return cells.filter(~pl.col("line").is_in([mistake.line for mistake in mistakes]))
