"""A source file with its tables: read for the first time, or again from the copy in a store."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.config import Config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.schema import ROW, Table
from graphmend.graph_schema.store.catalog import StoredSource
from graphmend.loaders.delimited import Delimited
from graphmend.loaders.inference import infer_spellings
from graphmend.loaders.names import RESERVED_LABELS, property_names, tidy, unused
from graphmend.loaders.raw import RawTable
from graphmend.loaders.spelling import Spelling

FORMATS = {".csv": Delimited, ".tsv": Delimited, ".txt": Delimited}
FOLDER_SUFFIXES = FORMATS.keys() - {".txt"}
"""A text file in a folder of tables is more often a note than a table."""


class TableLayout(Struct, frozen=True):
    label: str
    spellings: dict[str, Spelling]
    """By property, in the order of the columns."""


class Layout(Struct, frozen=True):
    """All that was inferred about a file. It is stored, so a later version reads the stored copy the same way."""

    format: Delimited
    tables: list[TableLayout]


@dataclass(frozen=True)
class SourceTable:
    raw: RawTable
    layout: TableLayout

    @property
    def table(self) -> Table:
        types = {name: spelling.type for name, spelling in self.layout.spellings.items()}
        return Table(self.layout.label, types, unread_rows=tuple(self.raw.unread_lines))

    def place(self, name: str) -> int:
        return list(self.layout.spellings).index(name)

    def frame(self) -> pl.DataFrame:
        columns = zip(self.layout.spellings.items(), self.raw.columns, strict=True)
        values = [spelling.parse(cells).alias(name) for (name, spelling), cells in columns]
        return pl.DataFrame([self.raw.rows.alias(ROW), *values])

    def spell(self, name: str, values: pl.Series) -> pl.Series:
        return self.layout.spellings[name].spell(values, self.raw.columns[self.place(name)])


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes
    format: Delimited
    tables: list[SourceTable]

    @classmethod
    def read(cls, path: Path, config: Config, taken_labels: list[str]) -> "Source":
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        file_format = FORMATS[path.suffix.lower()].detect(path.name, content, config)
        tables: list[SourceTable] = []
        for raw in file_format.read(path.name, content):
            label = unused(
                tidy(raw.name) or "table", [*RESERVED_LABELS, *taken_labels, *(t.layout.label for t in tables)]
            )
            columns = dict(zip(property_names(raw.headers), raw.columns, strict=True))
            tables.append(SourceTable(raw, TableLayout(label, infer_spellings(label, columns, config))))
        return cls(path.name, content, file_format, tables)

    @classmethod
    def restore(cls, stored: StoredSource) -> "Source":
        layout = msgspec.json.decode(stored.layout, type=Layout)
        raws = layout.format.read(stored.name, stored.content)
        tables = [SourceTable(raw, table) for raw, table in zip(raws, layout.tables, strict=True)]
        return cls(stored.name, stored.content, layout.format, tables)

    def stored(self) -> StoredSource:
        layout = Layout(self.format, [table.layout for table in self.tables])
        return StoredSource(self.name, msgspec.json.encode(layout).decode(), self.content)


def find_files(paths: list[Path]) -> list[Path]:
    """The files named, and the tables in the folders named, in order of name."""
    files = []
    kinds = ", ".join(FORMATS)
    for path in paths:
        if path.is_dir():
            inside = [p for p in path.iterdir() if p.suffix.lower() in FOLDER_SUFFIXES and p.name[0] not in ".~"]
            if not inside:
                raise InputError(f"The folder {path} holds no tables. graphmend reads {kinds}.")
            files += inside
        elif not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        elif path.suffix.lower() not in FORMATS:
            raise InputError(f"The format of {path} is not known. graphmend reads {kinds}.")
        else:
            files.append(path)
    by_name: dict[str, Path] = {}
    for file in files:
        if not (other := by_name.setdefault(file.name.lower(), file)).samefile(file):
            raise InputError(f"{other} and {file} have the same name, so their results would too. Rename one.")
    return sorted(by_name.values(), key=lambda file: file.name)
