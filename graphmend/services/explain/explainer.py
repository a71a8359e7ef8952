"""Finding the change that a person names, and the records around it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import find_fields
from graphmend.graph_schema.model.duplicates import IS_PAIR, IS_SURVIVOR, PAIR, members_as_answered
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.loaders.names import as_label
from graphmend.services.explain import wording
from graphmend.services.link_names import TRIPLE, in_stores_terms, in_users_terms, named_links
from graphmend.services.spellings import Spellings


@dataclass(frozen=True)
class Explanation:
    imputation: dict[str, Any]
    """The stored change."""
    record: Record
    """Of a link, its start."""
    donors: list[Record]
    """The evidence for a value, the end of a link, or the other records of a group."""
    text: str

    def __repr__(self) -> str:
        return self.text


class Explainer(ABC):
    """In a graph that graphmend did not load, a `row` is the element's key."""

    def __init__(self, schema: Schema) -> None:
        self.schema, self._address = schema, layout_of(schema).address

    @abstractmethod
    def cells(self, **wanted: str | int) -> pl.DataFrame:
        """The `CELL_RECORDS` whose properties are as wanted."""

    @abstractmethod
    def changes(self, **wanted: str | int) -> pl.DataFrame:
        """The same of `CHANGES`, whose `rule` is the rule's text."""

    @abstractmethod
    def evidence(self, change: dict[str, Any]) -> tuple[Record, list[Record]]:
        """The element that it names, which has no values if it is gone, and its donors."""

    @abstractmethod
    def spellings(self, labels: set[str]) -> Spellings: ...

    def explain(self, table: str, row: int | str, column: str | None = None) -> Explanation:
        label = table if table in self.schema.tables else as_label(table)  # the lists name a table as its file does
        return self._duplicate(label, row) if column is None else self._cell(label, row, column)

    def link(self, start: str, link_type: str, end: str) -> Explanation:
        """Of several that fit, between different tables, the surest."""
        asked = in_stores_terms(pl.DataFrame([[start, link_type, end]], TRIPLE, orient="row"), self.schema)
        links = named_links(credited(self.changes(kind=Kind.LINKS, key=asked["start"][0])), self.schema)
        links = links.join(in_users_terms(asked, self.schema), on=TRIPLE, how="semi")
        if links.is_empty():
            raise InputError(
                f"No run has listed a link of the type {link_type} from {start} to {end}. "
                "Give `start`, `type` and `end` as links.csv has them. `graphmend predict` judges any other link."
            )
        link = links.sort("confidence", nulls_last=False).row(-1, named=True)
        sides = ("", "other_") if link["other_key"] is not None else ("",)
        spellings = self.spellings({link[f"{side}label"] for side in sides})
        ends = [self._element(spellings, link, side) for side in sides]
        return Explanation(link, ends[0], ends[1:], wording.about_link(link, list(map(spellings.record, ends))))

    def _cell(self, label: str, row: int | str, column: str) -> Explanation:
        field = find_fields(self.schema, f"{label}.{column}")[0]
        found = self._at(row, self.cells(label=field.label, property=field.name, **self._in_row(row))).sort("run")
        if found.is_empty() and self._address == "key":
            raise InputError(
                f"No run has looked at {field} for the key {row}. Each Imputation or GraphmendChange has its `key`."
            )
        if found.is_empty():
            raise InputError(
                f"No run has looked at {field} in row {row}. "
                "imputations.csv and repairs.csv list the cells; 1 is the first data row."
            )
        cell = credited(found := found.tail(1)).row(0, named=True)
        own, donors = self.evidence(cell)
        spellings = self.spellings({own.label, *(donor.label for donor in donors)})
        own = _unless_gone(spellings, own)
        shown = credited(spellings.cell(found)).with_columns(spellings.old_values(field, found)).row(0, named=True)
        text = wording.about_cell(shown, spellings.record(own), list(map(spellings.record, donors)))
        return Explanation(cell, own, donors, text)

    def _duplicate(self, label: str, row: int | str) -> Explanation:
        if label not in self.schema.tables:
            raise InputError(f"There is no table {label!r}. `graphmend profile` lists the tables.")
        found = self._at(row, self.changes(kind=Kind.DUPLICATES, label=label, **self._in_row(row))).filter(~IS_PAIR)
        if found.is_empty():
            raise InputError(
                f"The {self._address} {row} of {label} is in no group of duplicates, as duplicates.csv lists them. "
                "For one of its cells, name the column too."
            )
        records = (self.changes(kind=Kind.DUPLICATES, **of) for of in ({"entity": found["entity"][0]}, {"fault": PAIR}))
        group = credited(members_as_answered(pl.concat(records))).drop("old").sort(~IS_SURVIVOR, "label", "row")
        member = group.filter(id=found["id"][0]).row(0, named=True) | {"others": len(group) - 1}
        others = group.filter(pl.col("id") != member["id"]).head(wording.SHOWN_MEMBERS).to_dicts()
        spellings = self.spellings(set(group["label"]))
        own, *same = (self._element(spellings, one, "", as_loaded=True) for one in (member, *others))
        head = next((one for one in same if one.label == label), own) if self._address == "row" else None
        text = wording.about_duplicate(member, spellings.record(own), list(map(spellings.record, same)), head)
        return Explanation(member, own, same, text)

    def _element(self, spellings: Spellings, change: dict[str, Any], side: str, *, as_loaded: bool = False) -> Record:
        """Duplicates are shown `as_loaded`, since a merge has mixed their values."""
        named = {name: change[f"{side}{name}"] for name in ("label", "row", "key")}
        if named["label"] not in self.schema.tables:
            return Record(named["label"], named["key"], {})
        record, _ = self.evidence(change | named | {"donors": None, "donor_labels": None})
        return _unless_gone(spellings, record._replace(values={}) if as_loaded and spellings.tables else record)

    def _in_row(self, row: int | str) -> dict[str, int]:
        """Neo4j keeps a key in its own type, so keys are compared afterwards."""
        if self._address == "key":
            return {}
        if not (str(row).isdecimal() and 0 < int(row) < 2**63):
            raise InputError(f"{row!r} is no row. Give its number, as in imputations.csv; 1 is the first data row.")
        return {"row": int(row)}

    def _at(self, row: int | str, records: pl.DataFrame) -> pl.DataFrame:
        return records.filter(key=str(row)) if self._address == "key" else records


def _unless_gone(spellings: Spellings, record: Record) -> Record:
    """A row that a merge has taken is still in its file."""
    return record if record.values else record._replace(values=spellings.loaded(record.label, record.row))
