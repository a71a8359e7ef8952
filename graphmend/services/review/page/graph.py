"""The graph in memory, for what the store could not answer quickly: names, searches, and rows that a merge took."""

from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.link_reasons import ends_by_type
from graphmend.graph_schema.model.all_facts import all_facts
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.placeholders import without_placeholders
from graphmend.graph_schema.model.schema import GUEST_KEY, ROW, Field, Schema, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Snapshot, pick
from graphmend.graph_schema.rules.link_words import Ends
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.services.spellings import Spellings
from graphmend.services.templates import clipped

CAPTION_COLUMNS = 2
"""As in a first and a last name."""
NAME_LETTERS = 15
"""A second column whose values are longer is no part of a name."""
LONGEST_CAPTION = 60
TELLING_SHARE = 0.5
"""A column tells records apart if it has so many different values for each row."""
FOUND_RECORDS = 8


class Graph:
    """It is as a run sees it when the page starts, with the values that people accept later."""

    def __init__(self, store: Store, schema: Schema, config: Config, spellings: Spellings) -> None:
        self._store, self._config, self.schema, self.spellings = store, config, schema, spellings
        self.address = layout_of(schema).address
        self._decided: list[pl.DataFrame] = []
        self.keys, self._captions, self._words = cache(self._keys), cache(self._read_captions), cache(self._read_words)

    @cached_property
    def snapshot(self) -> Snapshot:
        return read_snapshot(self._store, self.schema)

    @cached_property
    def _evidence(self) -> EncodedGraph:
        return EncodedGraph(without_placeholders(self.snapshot, self._config)[0])

    @cached_property
    def edge_ends(self) -> Ends:
        return ends_by_type(all_facts(self.snapshot), self.schema)

    def position(self, label: str | None, row: int | None, key: str | None) -> int | None:
        """Of an element as the journal names it. It may be gone."""
        if self.address == "key" or label is None or label not in self.snapshot.frames:
            return self.position_of_key(label, key)
        rows = self.snapshot.rows(label)
        at = int(np.searchsorted(rows, row or 0))
        return at if at < len(rows) and rows[at] == row else None

    def position_of_key(self, label: str | None, key: str | None) -> int | None:
        return self.keys(label).index_of(key) if label in self.snapshot.frames and key is not None else None

    def position_of_value(self, field: Field, text: str) -> int | None:
        [value] = self.schema.type_of(field).from_text(pl.Series([text]))
        return None if value is None else self.snapshot.values(field).index_of(value)

    def name(self, row: int | None, key: str | None) -> str:
        return f"row {row}" if self.address == "row" and not self.schema.vocabulary else str(key)

    def caption(self, label: str | None, position: int | None) -> str:
        """A few words by which a person knows the record."""
        return "" if label is None or position is None else clipped(self._captions(label)[position], LONGEST_CAPTION)

    def record(self, label: str, position: int, link: str = "") -> Record:
        values = self.snapshot.frames[label].row(position, named=True)
        row, _ = values.pop(ROW), values.pop(GUEST_KEY, None)
        return Record(label, self.name(row, self.keys(label)[position]), values, link, row)

    def search(self, target: Field, text: str, gone: pl.Series) -> dict[str, Any]:
        """The records that hold every word, but for the rows that are `gone`. One whose `target` is the text leads."""
        values, words = to_text(self.snapshot.values(target)), self._words(target.label)
        fits = values.is_not_null() & ~self.snapshot.frames[target.label][ROW].is_in(gone.implode())
        for word in text.lower().split():
            fits &= words.str.contains(word, literal=True)
        exact = (fits & (values == text.strip())).arg_true().head(1).to_list()
        places = dict.fromkeys([*exact, *fits.arg_true().head(FOUND_RECORDS)])
        found = [{"value": values[at], "caption": self.caption(target.label, at)} for at in places]
        return {"found": found[:FOUND_RECORDS], "total": int(fits.sum())}

    def follow(self, cells: pl.DataFrame) -> None:
        """Note what these cells have as evidence now: their `held`."""
        self._decided.append(cells.select("id", "label", "property", self.address, "held"))

    def evidence(self) -> EncodedGraph:
        """What rules are tested on. Only now does it take up the latest decisions, which most clicks do not need."""
        if self._decided:
            self._take_up(pl.concat(self._decided).unique("id", keep="last"))
            self._decided.clear()
        return self._evidence

    def _take_up(self, cells: pl.DataFrame) -> None:
        for (label, name), part in cells.group_by("label", "property"):
            if (field := Field(label, name)) in self.schema.fields:
                names = self.keys(label) if self.address == "key" else self.snapshot.frames[label][ROW]
                part = part.join(names.to_frame(self.address).with_row_index("at"), on=self.address)
                known, blank = part.drop_nulls("held"), part.filter(pl.col("held").is_null())
                values = self.schema.type_of(field).from_text(known["held"])
                filled = self._evidence.filling(field, known["at"].to_numpy(), values)
                self._evidence = filled.hiding(field, blank["at"].to_numpy())

    def _keys(self, label: str) -> pl.Series:
        return self.snapshot.keys(label, np.arange(len(self.snapshot.frames[label])))

    def _read_captions(self, label: str) -> pl.Series:
        table, frame = self.schema.tables[label], self.snapshot.frames[label]
        texts = [
            name
            for name, of in table.properties.items()
            if of is ValueType.TEXT and name != table.identity and not self.schema.links_through(Field(label, name))
        ]
        telling = [name for name in texts if frame[name].drop_nulls().n_unique() >= TELLING_SHARE * len(frame)]
        short = [name for name in telling[1:CAPTION_COLUMNS] if _mean_length(frame[name]) <= NAME_LETTERS]
        return _joined(pick(frame, telling[:1] + short), len(frame))

    def _read_words(self, label: str) -> pl.Series:
        frame = self.snapshot.frames[label]
        return _joined(pick(frame, list(self.schema.tables[label].properties)), len(frame)).str.to_lowercase()


def _mean_length(texts: pl.Series) -> float:
    return int(texts.str.len_chars().sum()) / max(texts.count(), 1)


def _joined(columns: pl.DataFrame, rows: int) -> pl.Series:
    texts = [pl.repeat(None, rows, dtype=pl.String, eager=True), *map(to_text, columns)]
    return pl.select(pl.concat_str(texts, separator=" ", ignore_nulls=True)).to_series()
