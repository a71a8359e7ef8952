"""The CSV files of `neo4j-admin database import`."""

import re
from dataclasses import replace

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.spill import Content
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.elements import dangling_notes
from graphmend.loaders.raw import Edges, Edits, End, RawTable

TYPES = {
    **dict.fromkeys(["BYTE", "SHORT", "INT", "LONG"], ValueType.INTEGER),
    **dict.fromkeys(["FLOAT", "DOUBLE"], ValueType.REAL),
    "BOOLEAN": ValueType.BOOLEAN,
    **dict.fromkeys(["STRING", "CHAR"], ValueType.TEXT),
}
NO_PROPERTY = ("START_ID", "END_ID", "LABEL", "TYPE", "IGNORE")


class HeaderField(Struct, frozen=True):
    name: str
    role: str
    """A type such as `INT`, or a part such as `START_ID`."""
    id_space: str
    label: str

    @classmethod
    def parse(cls, header: str) -> "HeaderField":
        """
        >>> HeaderField.parse("personId:ID(People){label:Person}")
        HeaderField(name='personId', role='ID', id_space='People', label='Person')
        """
        match = re.fullmatch(r"(.*?):(\w+(?:\[\])?)(?:\((.*)\))?(\{.*\})?", header.strip())
        name, role, id_space, options = match.groups("") if match else (header, "", "", "")
        label = re.search(r"label:\s*['\"]?(\w+)", options)
        return cls(name or "id", role.upper(), id_space, label[1] if label else "")


class Group(Struct, frozen=True):
    """The rows of one label, or of one relationship type between two labels."""

    name: str
    rows: list[int] | None
    """None for all."""
    ends: tuple[str, str] | None = None


class ImportFile(Struct, frozen=True, tag="neo4j-import"):
    text: Delimited
    columns: list[HeaderField]
    groups: list[Group]
    """A file that holds only the header of others has none."""
    dangling: int = 0

    def read(self, name: str, content: bytes) -> list[RawTable]:
        [raw] = self.text.read(name, content)
        tables = [self._table(raw, group) for group in self.groups]
        notes = raw.notes if self.text.header.has_names else []
        first = [replace(t, notes=notes + dangling_notes(self.dangling)) for t in tables[:1]]
        return first + tables[1:]

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> Content:
        places = self._property_places()
        cells = {row: {places[p]: text for p, text in new.items()} for e in edits for row, new in e.cells.items()}
        for row, ends in (moved for edit in edits for moved in edit.moved_edges.items()):
            for end, node in ends.items():
                cells.setdefault(row, {}).update(self._cells_of(("START_ID", "END_ID")[end], node))
        added = [
            self._edge(group, *ends) for group, e in zip(self.groups, edits, strict=True) for ends in e.added_edges
        ]
        return self.text.patch(
            name, content, [Edits(cells, frozenset().union(*(e.deleted_rows for e in edits)), added)]
        )

    def _edge(self, group: Group, start: str, end: str) -> dict[int, str]:
        return self._cells_of("START_ID", start) | self._cells_of("END_ID", end) | self._cells_of("TYPE", group.name)

    def _cells_of(self, role: str, text: str) -> dict[int, str]:
        places = [place for place, column in enumerate(self.columns) if column.role == role]
        return dict(zip(places, text.split(";", len(places) - 1), strict=False))

    def cells(self, raw: RawTable, role: str) -> pl.Series | None:
        """The cells of a role. Several columns of ids make one id together."""
        found = [cells for column, cells in zip(self.columns, raw.columns, strict=True) if column.role == role]
        return pl.select(pl.concat_str(found, separator=";").str.strip_chars()).to_series() if found else None

    def id_space(self, role: str) -> str:
        return next((column.id_space for column in self.columns if column.role == role), "")

    def _property_places(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.role not in NO_PROPERTY]

    def _table(self, raw: RawTable, group: Group) -> RawTable:
        if group.rows is not None:
            chosen = raw.rows.is_in(group.rows)
            unread = {row: line for row, line in raw.unread_lines.items() if row in group.rows}
            raw = RawTable(raw.name, [], raw.rows.filter(chosen), [c.filter(chosen) for c in raw.columns], unread)
        columns = [self.columns[place] for place in self._property_places()]
        starts, ends, edges = self.cells(raw, "START_ID"), self.cells(raw, "END_ID"), None
        if group.ends and starts is not None and ends is not None:
            edges = Edges(group.name, End(group.ends[0], starts), End(group.ends[1], ends))
        return RawTable(
            group.name,
            [column.name for column in columns],
            raw.rows,
            [raw.columns[place] for place in self._property_places()],
            raw.unread_lines,
            types={place: TYPES[column.role] for place, column in enumerate(columns) if column.role in TYPES},
            key=tuple(column.name for column in columns if column.role == "ID"),
            links=(),
            ids=self.cells(raw, "ID"),
            edges=edges,
        )
