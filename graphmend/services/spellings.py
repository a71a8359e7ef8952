"""Values and records as their files spell them, for the review page and `explain`, which ask for a few at a time."""

from collections import defaultdict
from typing import Any

import polars as pl

from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, ValueType, to_text
from graphmend.graph_schema.phrases import plain_number
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.loaders.sources import SourceTable
from graphmend.services.tables import as_in_file


class Spellings:
    """To spell a value takes a pass over its column, so each is remembered. What has no file stays as it is."""

    def __init__(self, tables: dict[str, SourceTable]) -> None:
        self.tables = tables
        self._known: dict[Field, dict[str, str]] = defaultdict(dict)

    def of(self, field: Field, texts: list[str | None]) -> list[str | None]:
        """The texts are as `to_text` spells them. Spaces with which a file lays out its cells are left off."""
        known, table = self._known[field], self._table_of(field)
        if not table or table.table.type_of(field.name) is ValueType.TEXT:
            return texts
        if new := list({text for text in texts if text and text not in known}):
            spelled = table.spell(field.name, table.table.type_of(field.name).from_text(pl.Series(new)))
            known.update((text, (own or text).strip()) for text, own in zip(new, spelled, strict=True))
        return [text and known.get(text, text) for text in texts]

    def old_values(self, field: Field, cells: pl.DataFrame) -> pl.Series:
        """The `old` of each cell, with any fault that only its file shows, such as a stray space."""
        table, old = self._table_of(field), cells["old"]
        if not table or not old.count():
            return old
        own = as_in_file(table, field.name, cells).set(old.is_null(), None)
        return own.zip_with(cells["fault"].eq_missing(Fault.SPACING.value), own.str.strip_chars()).alias("old")

    def cell(self, cell: pl.DataFrame) -> pl.DataFrame:
        """The one record of a hole or a suspect cell. It gains the `interval` of an estimate."""
        field, own = Field(cell["label"][0], cell["property"][0]), cell.row(0, named=True)
        low, high = own["low"], own["high"]
        interval = (
            f"{self._bound(field, low)} to {self._bound(field, high)}"
            if None not in (low, high) and low != high
            else None
        )
        value, proposed, *others = self.of(field, [own["value"], own["proposed"], *(own["alternatives"] or ())])
        return cell.with_columns(
            interval=pl.lit(interval, pl.String),
            value=pl.lit(value, pl.String),
            proposed=pl.lit(proposed, pl.String),
            alternatives=pl.Series([others], dtype=pl.List(pl.String)),
        )

    def record(self, record: Record) -> Record:
        """Its values become texts. One that is still as it was loaded is the file's own cell."""
        loaded, texts = self.loaded(record.label, record.row), dict[str, object]()
        table = self.tables.get(record.label)
        at = self._position(record.label, record.row)
        for name, value in record.values.items():
            if value is None or not table or name not in table.layout.spellings:
                texts[name] = value if value is None else str(value)
            elif at is not None and loaded[name] == value:
                texts[name] = table.cells(name)[at]
            else:
                [texts[name]] = self.of(Field(record.label, name), [_as_text(value)])
        return record._replace(values=texts)

    def loaded(self, label: str, row: int | None) -> dict[str, Any]:
        """The values that a row has in its file, even if a merge has taken it from the graph."""
        if (at := self._position(label, row)) is None:
            return {}
        values = self.tables[label].frame().row(at, named=True)
        return {name: values[name] for name in self.tables[label].layout.spellings}

    def _bound(self, field: Field, number: float) -> str:
        """With the marks of its column, which is enough for a number that no cell is to hold."""
        if not (table := self._table_of(field)):
            return plain_number(number)
        own = table.layout.spellings[field.name]
        digits = plain_number(abs(number)).translate(str.maketrans({",": own.thousands, ".": own.decimal}))
        return f"{'-' * (number < 0)}{own.prefix}{digits}{own.suffix}"

    def _position(self, label: str, row: int | None) -> int | None:
        if row is None or label not in self.tables:
            return None
        [at] = positions_of(self.tables[label].frame(), pl.Series([row]))
        return int(at) if at >= 0 else None

    def _table_of(self, field: Field) -> SourceTable | None:
        table = self.tables.get(field.label)
        return table if table and field.name in table.layout.spellings else None


def _as_text(value: object) -> str:
    """Neo4j's times have a class of their own, and its users may have set a value of any type."""
    if type(value) in (bool, float):
        return str(to_text(pl.Series([value]))[0])
    return str(value).replace("T", " ", type(value).__name__ == "DateTime")
