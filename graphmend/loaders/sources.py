"""A source file with its tables: read for the first time, or again from the copy in a store."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import PurePath

import msgspec
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Table
from graphmend.graph_schema.spill import Content, batch_rows, spilled, spilled_columns
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import StoredSource, read_sources
from graphmend.loaders.cell_types.column_types import infer_spellings
from graphmend.loaders.cell_types.spelling import Spelling
from graphmend.loaders.files import KNOWN, check_whole_files, is_table_in_folder
from graphmend.loaders.formats import FORMATS, Format, Part
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.misfits import check_rows
from graphmend.loaders.formats.parquet import Parquet
from graphmend.loaders.formats.triples import TripleFiles
from graphmend.loaders.formats.triples.rdf import SYNTAXES
from graphmend.loaders.limits import MOST_CELL_CHARACTERS, check_cell, check_columns
from graphmend.loaders.names import RESERVED_LABELS, as_label, property_names, unused
from graphmend.loaders.packing import suffix_of, unpack
from graphmend.loaders.raw import RawTable

PARSED_COPIES = 4
"""Of a column's cells, while they are read as values."""


class TableLayout(Struct, frozen=True, omit_defaults=True):
    label: str
    spellings: dict[str, Spelling]
    """By property, in the order of the columns."""
    places: list[int]
    """The column of each property. A margin, with no name and no cells, is left out."""
    blank_rows: dict[str, tuple[int, ...]] = {}
    """By property, cells such as `NA` that stay blanks, because a person decided them while they were read so."""


class Layout(Struct, frozen=True):
    """All that was inferred about a file. It is stored, so a later version reads the stored copy the same way."""

    formats: dict[str, Format]
    tables: list[TableLayout]


@dataclass(frozen=True)
class SourceTable:
    part: Part
    raw: RawTable
    layout: TableLayout

    @cached_property
    def table(self) -> Table:
        types = {name: spelling.type for name, spelling in self.layout.spellings.items()}
        kept = {name: rows for name in types if (rows := self._kept_rows(name))}
        return Table(self.layout.label, types, unread_rows=tuple(self.raw.unread_lines), kept_rows=kept)

    def _kept_rows(self, name: str) -> tuple[int, ...]:
        unwritable = self.raw.kept_rows.get(self.place(name), ())
        if not (marks := self.layout.spellings[name].kept_marks):
            return unwritable
        marked = self.raw.rows.filter(self.cells(name).str.strip_chars().is_in(marks))
        return tuple(sorted({*unwritable, *marked.to_list()}))

    def cells(self, name: str) -> pl.Series:
        return self.raw.columns[self.place(name)]

    def place(self, name: str) -> int:
        return self.layout.places[list(self.layout.spellings).index(name)]

    def properties(self, headers: tuple[str, ...]) -> tuple[str, ...]:
        names = dict(zip(self.layout.places, self.layout.spellings, strict=True))
        return tuple(names[self.raw.headers.index(header)] for header in headers)

    def frame(self) -> pl.DataFrame:
        return self._frame

    @cached_property
    def _frame(self) -> pl.DataFrame:
        columns = zip(self.layout.spellings.items(), self.layout.places, strict=True)
        values = (self._values(name, spelling, self.raw.columns[place]) for (name, spelling), place in columns)
        return spilled_columns(chain([self.raw.rows.alias(ROW)], values))

    def _values(self, name: str, spelling: Spelling, cells: pl.Series) -> pl.Series:
        step = batch_rows(PARSED_COPIES)
        parts = (spelling.parse(cells.slice(start, step)) for start in range(0, len(cells) or 1, step))
        values = pl.concat(parts, rechunk=True).alias(name)
        blanks = self.layout.blank_rows.get(name)
        return values.set(self.raw.rows.is_in(blanks), None) if blanks else values

    def starts(self, other: "SourceTable") -> bool:
        """Whether the other table begins with this one's rows, spelled and read alike."""
        own, theirs = ([table.raw.rows, *table.raw.columns, *_ids(table.raw)] for table in (self, other))
        if self.part.format != other.part.format:  # the same file may then give other cells
            own, theirs = ([*table.frame(), *_ids(table.raw)] for table in (self, other))
        elif self.layout != other.layout:
            own, theirs = [*own, *self.frame()], [*theirs, *other.frame()]
        return len(own) == len(theirs) and all(a.equals(b.head(len(a))) for a, b in zip(own, theirs, strict=True))

    def spell(self, name: str, values: pl.Series) -> pl.Series:
        spelling = self.layout.spellings[name]
        if name not in self._known:
            self._known[name] = spilled(spelling.known_cells(self.cells(name)))
        return spelling.spell(values, self._known[name])

    @cached_property
    def _known(self) -> dict[str, pl.DataFrame]:
        """Counting a column's cells takes far longer than spelling a batch of values."""
        return {}


@dataclass(frozen=True)
class File:
    """A file whose formats are known, but whose tables are not read yet."""

    name: str
    content: Content
    parts: list[Part]

    @classmethod
    def detect(cls, name: str, content: Content, config: Config) -> "File":
        members = unpack(name, content)
        check_whole_files({member: len(inner) for member, inner in members.items()})
        parts = [
            Part(member, inner, _format_of(member, inner, config))
            for member, inner in members.items()
            if is_table_in_folder(member) or (len(members) == 1 and suffix_of(member) in FORMATS)
        ]
        if not parts:
            raise InputError(f"{name} holds no tables. {KNOWN}.")
        return cls(name, content, parts)

    @classmethod
    def made(cls, name: str, content: Content, file_format: Format) -> "File":
        """A file that graphmend made of something that is no file."""
        return cls(name, content, [Part(name, content, file_format)])


@dataclass(frozen=True)
class Source(File):
    tables: list[SourceTable]

    @classmethod
    def read(cls, file: File, config: Config, taken_labels: list[str]) -> "Source":
        tables: list[SourceTable] = []
        for part in file.parts:
            for raw in part.read():
                check_columns(file.name, len(raw.columns))
                check_rows(part.name, raw)
                check_cell(file.name, max(map(_longest, raw.columns), default=0))
                taken = [*RESERVED_LABELS, *taken_labels, *(table.layout.label for table in tables)]
                label = unused(as_label(raw.name), taken)
                tables.append(SourceTable(part, raw, _infer_layout(label, raw, config, has_null=part.has_null)))
        return cls(file.name, file.content, file.parts, tables)

    @classmethod
    def restore(cls, stored: StoredSource) -> "Source":
        layout, members = msgspec.json.decode(stored.layout, type=Layout), unpack(stored.name, stored.content)
        parts = [Part(member, members[member], file_format) for member, file_format in layout.formats.items()]
        raws = [(part, raw) for part in parts for raw in part.read()]
        tables = [SourceTable(part, raw, table) for (part, raw), table in zip(raws, layout.tables, strict=True)]
        return cls(stored.name, stored.content, parts, tables)

    def stored(self) -> StoredSource:
        layout = Layout({part.name: part.format for part in self.parts}, [table.layout for table in self.tables])
        return StoredSource(self.name, msgspec.json.encode(layout).decode(), self.content)


def _format_of(member: str, content: Content, config: Config) -> Format:
    """A file of triples waits with its format until `with_triples_joined` has seen the others."""
    if suffix_of(member) in SYNTAXES:
        return TripleFiles({})
    name, of = PurePath(member).name, FORMATS[suffix_of(member)]
    if issubclass(of, Delimited | Parquet):
        return of.detect(name, content, config)
    return of.detect(name, bytes(content), config)


def stored_sources(store: Store) -> list[Source]:
    return [Source.restore(stored) for stored in read_sources(store)]


def stored_tables(store: Store, labels: set[str]) -> dict[str, SourceTable]:
    """Only the files that hold these tables are read again."""
    layouts = ((stored, msgspec.json.decode(stored.layout, type=Layout)) for stored in read_sources(store))
    wanted = (stored for stored, layout in layouts if any(table.label in labels for table in layout.tables))
    return {table.layout.label: table for stored in wanted for table in Source.restore(stored).tables}


def _infer_layout(label: str, raw: RawTable, config: Config, *, has_null: bool) -> TableLayout:
    places = [p for p, header in enumerate(raw.headers) if header.strip() or raw.columns[p].str.contains(r"\S").any()]
    names = dict(zip(places, property_names([raw.headers[place] for place in places]), strict=True))
    columns = {name: raw.columns[place] for place, name in names.items()}
    types = {name: raw.types[place] for place, name in names.items() if place in raw.types}
    return TableLayout(label, infer_spellings(label, columns, types, config, has_null=has_null), places)


def _ids(raw: RawTable) -> list[pl.Series]:
    """What a graph file keeps beside its columns."""
    return [*([] if raw.ids is None else [raw.ids]), *([raw.edges.start.ids, raw.edges.end.ids] if raw.edges else [])]


def _longest(cells: pl.Series) -> int:
    """Only cells that may be past the limit are counted, since that is slow."""
    return max(cells.filter(cells.str.len_bytes() > MOST_CELL_CHARACTERS).str.len_chars(), default=0)
