"""A review from a file. All its lines are checked against the store before any cell changes."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Field, Schema, to_text
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.cells import Cells
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import SourceTable
from graphmend.services.jobs.exporting import stored_sources
from graphmend.services.review.decision_file import Mistake, read_decision_file, refuse, unguarded
from graphmend.services.review.typed_values import ValueReader, is_same_number

log = logging.getLogger(__name__)
IS_ACCEPTED = pl.col("new_status") == Status.ACCEPTED.value


class Decided(NamedTuple):
    accepted: int
    rejected: int
    as_before: int
    """Cells that were decided like this already."""
    stale: int
    """Cells that someone changed between the check and the writing."""


def decide_from_file(store: Store, path: Path) -> Decided:
    lines, has_decimal_comma, mistakes = read_decision_file(path)
    if lines.is_empty() and not mistakes:
        raise InputError(f"No line of {path} has the status accepted or rejected. Set those that you have decided.")
    layout = layout_of(read_catalog(store).schema)
    schema, sources = layout.schema, tables_of(stored_sources(store))
    cells = _find_cells(store, schema, sources, lines, mistakes)
    parts = [cells.clear().with_columns(new_value=pl.lit(None, pl.String))]
    for of, part in layout.by_run_and_field(store, cells):
        reader = ValueReader(of.field, of.schema.type_of(of.field), sources.get(of.field.label), has_decimal_comma)
        part = _with_values(reader, part, mistakes)
        mistakes += _unfit_values(of, part)
        parts.append(part)
    cells = pl.concat(parts).sort("line").unique(["id", "new_status", "new_value"], keep="first", maintain_order=True)
    repeated = cells.with_columns(first=pl.col("line").min().over("id")).filter(pl.col("line") != pl.col("first"))
    mistakes += [
        Mistake(line, f"Line {first} decides this cell otherwise.") for line, first in repeated["line", "first"].rows()
    ]
    is_same = (pl.col("status") == pl.col("new_status")) & (~IS_ACCEPTED | (pl.col("value") == pl.col("new_value")))
    # A flagged value is confirmed by a line that no longer has the flag.
    wanted = cells.filter(~is_same | (pl.col("flag").is_not_null() & (pl.col("given_flag").fill_null("") == "")))
    changed_since = wanted.join(reviews.still_open_to(store, schema, wanted), on="id", how="anti")
    mistakes += [
        Mistake(line, "Someone has changed this cell since the last run. Leave the line out.")
        for line in changed_since["line"]
    ]
    refuse(path, mistakes)
    changed = reviews.decide(store, schema, wanted)
    log.info("%s decided %d cells", path, len(changed))
    accepted = len(changed.filter(status=Status.ACCEPTED))
    return Decided(accepted, len(changed) - accepted, len(cells) - len(wanted), len(wanted) - len(changed))


def _find_cells(
    store: Store, schema: Schema, sources: dict[str, SourceTable], lines: pl.DataFrame, mistakes: list[Mistake]
) -> pl.DataFrame:
    """The stored decision of each line, with the line's `new_status`, `text` and `given_flag`."""
    address = layout_of(schema).address
    labels = {label: label for label in schema.tables} | {table.raw.name: label for label, table in sources.items()}
    row, key = pl.col("row").str.strip_chars().replace("", None), unguarded(pl.col("key")).replace("", None)
    lines = lines.select(
        "line",
        "table",
        label=pl.col("table").replace_strict(labels, default=None, return_dtype=pl.String),
        property="column",
        at=row if address == "row" else pl.coalesce(key, unguarded(row)),
        given_key=key,
        new_status="status",
        text="value",
        given_flag=pl.col("flag").str.strip_chars(),
    )
    fields = lines.select("label", "property").drop_nulls().unique().rows()
    stored = pl.concat(read_stored(store, schema, label=label, property=name) for label, name in fields or [("", "")])
    on = ["label", "property", "at"]
    stored = stored.with_columns(at=pl.col(address).cast(pl.String))
    for line, table, label, name, at in lines.join(stored, on=on, how="anti")["line", "table", *on].rows():
        if label is None:
            why = f"There is no table {table!r}. Use one of: {', '.join(schema.tables)}."
        elif name not in schema.tables[label].properties:
            why = f"{table} has no column {name!r}."
        else:
            why = f"No run has looked at {table}.{name} for the {address} {at!r}. Only a listed hole can be decided."
        mistakes.append(Mistake(line, why))
    cells = lines.join(stored, on=on)
    for line, given, key in cells.filter(pl.col("given_key") != pl.col("key"))["line", "given_key", "key"].rows():
        if not is_same_number(given, key):
            cure = "Use the latest imputations.csv or, if a spreadsheet respelled the keys, remove that column."
            mistakes.append(Mistake(line, f"This row has the key {key} now, not {given}. {cure}"))
    return cells


def _with_values(reader: ValueReader, cells: pl.DataFrame, mistakes: list[Mistake]) -> pl.DataFrame:
    """Add each accepted line's `new_value`. One without a text accepts the value that the store has."""
    cells = cells.with_columns(spelled=reader.spelled(cells["value"]))
    text = pl.col("text").fill_null("")
    is_as_listed = (text.str.strip_chars() == "") | (text == pl.col("spelled")) | (unguarded(text) == pl.col("spelled"))
    cells = cells.with_columns(text=pl.when(IS_ACCEPTED & ~is_as_listed.fill_null(False)).then(unguarded(text)))
    values: list[str | None] = []
    read: dict[tuple[str, str | None], str] = {}
    for line, given, stored, is_accepted in cells.select("line", "text", "value", IS_ACCEPTED).rows():
        try:
            if given is not None and (given, stored) not in read:
                read[given, stored] = reader.read(given, stored)
            if is_accepted and given is None and stored is None:
                raise InputError("There is no value to accept. Give one, or reject the cell.")
            values.append(read.get((given, stored), stored) if is_accepted else None)
        except InputError as error:
            mistakes.append(Mistake(line, str(error)))
            values.append(None)
    cells = cells.with_columns(new_value=pl.Series(values, dtype=pl.String)).drop("spelled")
    return cells.filter(~IS_ACCEPTED | pl.col("new_value").is_not_null())


def _unfit_values(of: Cells, cells: pl.DataFrame) -> Iterator[Mistake]:
    """A person's own value must name a row if it is a foreign key, and must be of a type that can be typed."""
    is_listed = (pl.col("new_value") == pl.col("value")) | pl.col("alternatives").list.contains(pl.col("new_value"))
    own = cells.drop_nulls("new_value").filter(~is_listed.fill_null(False))
    if not layout_of(of.schema).takes_any_value(of.field):
        for line in own["line"]:
            yield Mistake(
                line, f"{of.field} has a type that cannot be typed. Accept a listed value, or set it in Cypher."
            )
    elif len(own) and (link := of.schema.identity_link(of.field)):
        target, dialect = of.schema.tables[link.target], of.store.dialect
        key_type, key = of.schema.type_of(Field(link.target, target.identity)), f"n.{dialect.name(target.identity)}"
        keys = key_type.from_text(own["new_value"])
        found = of.store.run(f"MATCH {dialect.elements(target)} WHERE {key} IN $keys RETURN {key}", keys=keys.to_list())
        is_found = to_text(keys).is_in(to_text(pl.Series([one for (one,) in found], dtype=key_type.dtype)).implode())
        for line, value in own.filter(~is_found.fill_null(False))["line", "new_value"].rows():
            yield Mistake(line, f"No row of {link.target} has the key {value}.")
