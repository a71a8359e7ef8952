"""One imputation, with its evidence."""

from dataclasses import dataclass
from typing import Any

from graphmend.graph_schema.config import find_fields
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.provenance import read_decisions, read_donors, read_record


@dataclass(frozen=True)
class Explanation:
    imputation: dict[str, Any]
    record: dict[str, object]
    donors: dict[tuple[str, int], dict[str, object]]
    """By label and row."""

    def __str__(self) -> str:
        cell = self.imputation
        value = "has no value" if cell["value"] is None else f"= {cell['value']}"
        facts = {
            "status": cell["status"],
            "confidence": cell["confidence"],
            "90% interval": None if cell["low"] is None else f"{cell['low']:.15g} to {cell['high']:.15g}",
            **{name: cell[name] for name in ("method", "rule", "reason", "run")},
            "record": _listed(self.record),
        }
        lines = [f"  {name:<13}{fact}" for name, fact in facts.items() if fact is not None]
        lines += [
            f"  {'evidence':<13}{label} row {row}: {_listed(record)}" for (label, row), record in self.donors.items()
        ]
        return "\n".join([f"{cell['label']} row {cell['row']}: {cell['property']} {value}", *lines])


def explain(store: Store, table: str, row: int, column: str) -> Explanation:
    schema = read_catalog(store).schema
    field = find_fields(schema, f"{table}.{column}")[0]
    found = read_decisions(store, schema, label=field.label, property=field.name, row=row).to_dicts()
    if not found:
        raise InputError(
            f"No run has looked at {field} in row {row}. imputations.csv lists the holes; 1 is the first data row."
        )
    donors = {donor: read_record(store, schema, *donor) for donor in read_donors(store, found[0]["id"])}
    return Explanation(found[0], read_record(store, schema, field.label, row), donors)


def _listed(record: dict[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in record.items() if value is not None)
