"""One value of a hole or of a suspect cell, with its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import find_fields
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.phrases import plain_number
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.cell_reviews import read_cells
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.services.summary import percent
from graphmend.services.templates import clipped

LONGEST_VALUE = 80
STATUSES = {
    Status.APPLIED: "graphmend wrote it",
    Status.SUGGESTED: "it is not written until someone accepts it",
    Status.SKIPPED: "the cell stays as it is",
    Status.ACCEPTED: "a person chose it",
    Status.REJECTED: "a person said that the cell stays as it is",
}


@dataclass(frozen=True)
class Explanation:
    imputation: dict[str, Any]
    record: Record
    donors: list[Record]

    def __repr__(self) -> str:
        cell, own = self.imputation, self.record
        value = "has no value" if cell["value"] is None else f"= {cell['value']}"
        facts = [
            ("in place of", cell.get("old")),
            ("status", cell["status"]),
            ("that is", STATUSES[cell["status"]]),
            ("flag", cell.get("flag")),
            ("doubt", _chance(cell.get("doubt"), "the old value is wrong")),
            ("confidence", _chance(cell["confidence"], "this value is right")),
            ("90% interval", _interval(cell["low"], cell["high"])),
            ("or else", ", ".join(cell["alternatives"] or ()) or None),
            *((name, cell[name]) for name in ("reason", "rule", "method", "run", "reviewed")),
            ("record", _listed(own.values)),
            *(("evidence", f"{donor.label} {donor.name}: {_listed(self._telling(donor))}") for donor in self.donors),
        ]
        lines = (f"  {name:<13}{fact}" for name, fact in facts if fact is not None)
        return "\n".join([f"{own.label} {own.name}: {cell['property']} {value}", *lines])

    def _telling(self, donor: Record) -> dict[str, object]:
        """A row of the same table is evidence by what it shares with the record, so the rest is left out."""
        if donor.label != self.record.label:
            return donor.values
        own, asked = self.record.values, self.imputation["property"]
        return {name: value for name, value in donor.values.items() if name == asked or own.get(name) == value}


def explain(store: Store, table: str, row: int | str, column: str) -> Explanation:
    """In a graph that graphmend did not load, `row` is the element's key."""
    schema = read_catalog(store).schema

    def read(field: Field) -> pl.DataFrame:
        if layout_of(schema).address == "key":
            return read_cells(store, schema, label=field.label, property=field.name).filter(key=str(row))
        return read_cells(store, schema, label=field.label, property=field.name, row=row_number(row))

    cell = credited(find_cell(schema, table, row, column, read).sort("run")).row(-1, named=True)
    return Explanation(cell, *layout_of(schema).as_in_run(store, cell["run"]).read_evidence(store, cell))


def row_number(row: int | str) -> int:
    if not (str(row).isdecimal() and 0 < int(row) < 2**63):
        raise InputError(f"{row!r} is no row. Give its number, as in imputations.csv; 1 is the first data row.")
    return int(row)


def find_cell(
    schema: Schema, table: str, row: int | str, column: str, read: Callable[[Field], pl.DataFrame]
) -> pl.DataFrame:
    field = find_fields(schema, f"{table}.{column}")[0]
    if not (found := read(field)).is_empty():
        return found
    if layout_of(schema).address == "key":
        raise InputError(
            f"No run has looked at {field} for the key {row}. Each Imputation or GraphmendChange has its `key`."
        )
    raise InputError(
        f"No run has looked at {field} in row {row}. "
        "imputations.csv and repairs.csv list the cells; 1 is the first data row."
    )


def _chance(chance: float | None, that: str) -> str | None:
    return None if chance is None else f"{percent(chance)} sure that {that}"


def _interval(low: float | None, high: float | None) -> str | None:
    if low is None or high is None or low == high:
        return None
    return f"the truth lies from {plain_number(low)} to {plain_number(high)}, nine times in ten"


def _listed(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={clipped(str(v), LONGEST_VALUE)}" for name, v in values.items() if v is not None)
