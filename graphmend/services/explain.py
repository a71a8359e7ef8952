"""One imputation, with its evidence."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from graphmend.graph_schema.config import find_fields
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import Field, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.provenance import read_decisions, read_donors, read_record
from graphmend.graph_schema.store.reviews import credited
from graphmend.services.wording import reworded

Record = dict[str, object]


@dataclass(frozen=True)
class Explanation:
    imputation: dict[str, Any]
    record: Record
    donors: dict[tuple[str, int], Record]
    """By label and row."""

    @classmethod
    def of(cls, schema: Schema, cell: dict[str, Any], record: Record, donors: dict[tuple[str, int], Record]) -> Self:
        return cls(cell | {"reason": cell["reason"] and reworded(cell["reason"], schema)}, record, donors)

    def __repr__(self) -> str:
        cell = self.imputation
        value = "has no value" if cell["value"] is None else f"= {cell['value']}"
        facts = {
            "status": cell["status"],
            "confidence": cell["confidence"],
            "90% interval": None if cell["low"] is None else f"{cell['low']:.15g} to {cell['high']:.15g}",
            **{name: cell[name] for name in ("method", "reason", "rule")},
            "or else": ", ".join(cell["alternatives"] or ()) or None,
            **{name: cell[name] for name in ("run", "reviewed")},
            "record": _listed(self.record),
        }
        lines = [f"  {name:<13}{fact}" for name, fact in facts.items() if fact is not None]
        for (label, row), record in self.donors.items():
            # A row of the same table is evidence by what it shares with the record, so the rest is left out.
            is_peer, own = label == cell["label"], self.record
            shared = {
                name: v for name, v in record.items() if not is_peer or name == cell["property"] or own.get(name) == v
            }
            lines.append(f"  {'evidence':<13}{label} row {row}: {_listed(shared)}")
        return "\n".join([f"{cell['label']} row {cell['row']}: {cell['property']} {value}", *lines])


def explain(store: Store, table: str, row: int, column: str) -> Explanation:
    schema = read_catalog(store).schema

    def read(field: Field) -> pl.DataFrame:
        return read_decisions(store, schema, label=field.label, property=field.name, row=row)

    return explanation(store, schema, find_cell(schema, table, row, column, read))


def find_cell(schema: Schema, table: str, row: int, column: str, read: Callable[[Field], pl.DataFrame]) -> pl.DataFrame:
    field = find_fields(schema, f"{table}.{column}")[0]
    if (found := read(field)).is_empty():
        raise InputError(
            f"No run has looked at {field} in row {row}. imputations.csv lists the holes; 1 is the first data row."
        )
    return found


def explanation(store: Store, schema: Schema, decisions: pl.DataFrame) -> Explanation:
    """Of the first of some rows from `read_decisions`."""
    cell = credited(decisions).row(0, named=True)
    donors = {donor: read_record(store, schema, *donor) for donor in read_donors(store, cell["id"])}
    return Explanation.of(schema, cell, read_record(store, schema, cell["label"], cell["row"]), donors)


def _listed(record: Record) -> str:
    return ", ".join(f"{name}={value}" for name, value in record.items() if value is not None)
