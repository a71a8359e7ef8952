"""The file formats. Each reads a file as tables of text, and patches changed cells into the same file."""

from dataclasses import dataclass
from pathlib import PurePath

from graphmend.graph_schema.spill import Content
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.dump import Dump
from graphmend.loaders.formats.graphml import GraphML
from graphmend.loaders.formats.neo4j_import import ImportFile
from graphmend.loaders.formats.parquet import Parquet
from graphmend.loaders.formats.records import Records
from graphmend.loaders.formats.triples import TripleFiles
from graphmend.loaders.formats.workbook import Workbook
from graphmend.loaders.raw import Edits, RawTable

Format = Delimited | Dump | GraphML | ImportFile | Parquet | Records | TripleFiles | Workbook
FORMATS: dict[str, type[Delimited | GraphML | Parquet | Records | Workbook]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], Delimited),
    **dict.fromkeys([".xlsx", ".xlsm"], Workbook),
    ".parquet": Parquet,
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], Records),
    ".graphml": GraphML,
}
IN_BATCHES = {suffix for suffix, of in FORMATS.items() if of in (Delimited, Parquet)}
"""Files with any other ending are read whole."""


@dataclass(frozen=True)
class Part:
    """A file after unpacking. An archive may have several."""

    name: str
    content: Content
    format: Format

    @property
    def has_null(self) -> bool:
        """Whether the format has its own way to say that a value is missing, apart from any text."""
        return isinstance(self.format, Dump | GraphML | Parquet | Records | TripleFiles)

    def read(self) -> list[RawTable]:
        if isinstance(self.format, Delimited | Parquet):
            return self.format.read(PurePath(self.name).name, self.content)
        return self.format.read(PurePath(self.name).name, bytes(self.content))

    def patch(self, edits: list[Edits]) -> Content:
        assert not isinstance(self.format, TripleFiles)  # several files, which `export/triples.py` gives back
        if isinstance(self.format, Delimited | Parquet):
            return self.format.patch(PurePath(self.name).name, self.content, edits)
        return self.format.patch(PurePath(self.name).name, bytes(self.content), edits)
