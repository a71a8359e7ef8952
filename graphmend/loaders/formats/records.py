"""JSON and JSON Lines. An object in a record gives dotted columns, and a list of objects a table of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import PurePath
from typing import Any

from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, LinkConfig
from graphmend.loaders.formats.encoding import Text, decode, detect_encoding, encoding_notes
from graphmend.loaders.formats.json_text import EXACT_DECODER, JsonPath, JsonText, to_json
from graphmend.loaders.limits import check_columns, check_nesting
from graphmend.loaders.names import as_label, unused
from graphmend.loaders.raw import Edits, RawTable, numbered
from graphmend.loaders.values import as_cells, reader_like, types_of

Keys = tuple[str, ...]


class Records(Struct, frozen=True, tag="records"):
    encoding: str
    exact_numbers: bool = False
    """Without it, as in some stored layouts, the number 1.50 is the cell 1.5."""

    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "Records":
        declared = config.table(as_label(PurePath(name).stem))
        return cls(declared.encoding or config.encoding or detect_encoding(name, content), exact_numbers=True)

    def read(self, name: str, content: bytes) -> list[RawTable]:
        text = JsonText(name, decode(name, content, self.encoding))
        tables = _find_tables(name, text.documents(exact_numbers=self.exact_numbers))
        try:
            return [table.raw(encoding_notes(self.encoding) if table is tables[0] else []) for table in tables]
        except UnicodeEncodeError as error:
            raise InputError(f"{name} holds half of a character, {error.object[error.start]!a}. Remove it.") from error

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        """Rewrite the edited values, and no other byte."""
        text = JsonText(name, decode(name, content, self.encoding))
        tables = _find_tables(name, text.documents(exact_numbers=self.exact_numbers))
        for table, edit in zip(tables, edits, strict=True):
            keys, columns = list(table.cells), table.columns()
            edited = {
                place for cells in (*edit.cells.values(), *edit.added_rows) for place in cells if place < len(keys)
            }
            readers = {place: _reader(columns[place]) for place in edited}
            for row, cells in edit.cells.items():
                for place, cell in cells.items():
                    if place >= len(keys):
                        raise InputError(f"Row {row} of {table.name} has another place in the graph. Change it back.")
                    text.put((*table.paths[row - 1], *keys[place]), readers[place](cell))
            for row in edit.deleted_rows:
                text.delete(table.paths[row - 1])
            lists: dict[JsonPath, list[object]] = {}
            for cells in edit.added_rows:
                values = {keys[place]: readers[place](cell) for place, cell in cells.items() if place < len(keys)}
                lists.setdefault(table.list_for(cells), []).append(_nested(values))
            for path, records in lists.items():
                text.extend(path, records)
        return b"".join(Text(name, content, self.encoding).encoded([text.edited()]))


@dataclass
class _Table:
    name: str
    parent: "_Table | None" = None
    paths: list[JsonPath] = field(default_factory=list)
    parent_rows: list[int] = field(default_factory=list)
    cells: dict[Keys, dict[int, object]] = field(default_factory=dict)
    children: dict[Keys, "_Table"] = field(default_factory=dict)
    objects: set[Keys] = field(default_factory=set)

    def add(self, record: dict[str, object], path: JsonPath, parent_row: int = 0) -> None:
        self.paths.append(path)
        self.parent_rows.append(parent_row)
        self._add_members(record, ())
        check_columns(self.name, len(self.cells))

    def _add_members(self, record: dict[str, object], above: Keys) -> None:
        row, path = len(self.paths), self.paths[-1]
        check_nesting(self.name, len(path) + len(above))
        for key, value in record.items():
            keys = (*above, key)
            if isinstance(value, dict):
                self.objects.add(keys)
                self._add_members(value, keys)
            elif isinstance(value, list) and _are_records(value):
                child = self.children.setdefault(keys, _Table("_".join([self.name, *keys]), self))
                for index, item in enumerate(value):
                    child.add(item, (*path, *keys, index), row)
            else:
                if isinstance(value, list):
                    _check_depth(self.name, value, len(path) + len(keys))
                self.cells.setdefault(keys, {})[row] = value

    def list_for(self, cells: dict[int, str]) -> JsonPath:
        """The list in which a new record belongs. Of a nested one, the last column holds its parent's place."""
        if not self.parent or (place := len(self.cells) + bool(self.children)) not in cells:
            return self.paths[-1][:-1]
        [keys] = (keys for keys, child in self.parent.children.items() if child is self)
        return (*self.parent.paths[int(cells[place]) - 1], *keys)

    def family(self) -> list["_Table"]:
        """This table and those below it, once all records are added. A null in place of an object is no column."""
        for keys in (self.objects | self.children.keys()) & self.cells.keys():
            if all(value in (None, []) for value in self.cells[keys].values()):
                del self.cells[keys]
        return [self, *(table for child in self.children.values() for table in child.family())]

    def columns(self) -> list[list[object]]:
        return [[cells.get(row) for row in range(1, len(self.paths) + 1)] for cells in self.cells.values()]

    @property
    def headers(self) -> list[str]:
        return [".".join(keys) for keys in self.cells]

    @property
    def place_header(self) -> str:
        """Records need not have a key, so their places join them to the records inside them."""
        return unused(f"{self.name}_record", self.headers)

    def raw(self, notes: list[str]) -> RawTable:
        headers, columns, rows = self.headers, self.columns(), numbered(len(self.paths))
        links: tuple[LinkConfig, ...] = ()
        if self.children:
            headers.append(self.place_header)
            columns.append(rows.to_list())
        if self.parent:
            headers.append(unused(self.parent.place_header, headers))
            columns.append(list(self.parent_rows))
            links = (LinkConfig((headers[-1],), self.parent.name, (self.parent.place_header,)),)
        cells = [as_cells(_with_lists_spelled(column)) for column in columns]
        return RawTable(self.name, headers, rows, cells, notes=notes, types=types_of(columns), parent_links=links)


def _find_tables(name: str, documents: list[object]) -> list[_Table]:
    lists: dict[JsonPath, dict[JsonPath, object]] = {(): {(index,): item for index, item in enumerate(documents)}}
    if len(documents) == 1:
        lists = _record_lists(name, documents[0], (0,)) or lists
    tables = []
    for path, records in lists.items():
        table = _Table(PurePath(name).stem if len(lists) == 1 else "_".join(map(str, path[1:])))
        for place, record in records.items():
            if not isinstance(record, dict) or (len(records) == 1 and _is_by_column(record)):
                raise InputError(
                    f'{name} holds something other than records. Save it as a list of objects, as in [{{"a": 1}}], '
                    "or with one object on each line."
                )
            table.add(record, place)
        tables += table.family()
    if not any(table.cells for table in tables):
        raise InputError(f"{name} is empty. Remove it, or give it records.")
    return tables


def _record_lists(name: str, value: object, path: JsonPath) -> dict[JsonPath, dict[JsonPath, object]]:
    """The lists of records in a file of one document, which may wrap them as in {"data": [...]}."""
    check_nesting(name, len(path))
    if isinstance(value, list) and (len(path) == 1 or _are_records(value)):
        return {path: {(*path, index): item for index, item in enumerate(value)}}
    members = value.items() if isinstance(value, dict) else ()
    return {at: found for key, item in members for at, found in _record_lists(name, item, (*path, key)).items()}


def _check_depth(name: str, value: object, depth: int) -> None:
    if isinstance(value, list | dict):
        check_nesting(name, depth)
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(name, item, depth + 1)


def _are_records(items: list[object]) -> bool:
    return bool(items) and all(isinstance(item, dict) for item in items)


def _is_by_column(record: dict[str, object]) -> bool:
    """pandas saves a table like this unless told otherwise. As one wide record, it would be misread in silence."""
    return len(record) > 1 and all(isinstance(value, dict | list) for value in record.values())


def _nested(values: dict[Keys, object]) -> dict[str, object]:
    record: dict[str, Any] = {}
    for (*above, key), value in values.items():
        reduce(lambda inner, name: inner.setdefault(name, {}), above, record)[key] = value
    return record


def _with_lists_spelled(column: list[object]) -> list[object]:
    return [to_json(v) if type(v) is list else v for v in column] if list in map(type, column) else column


def _reader(column: list[object]) -> Callable[[str], object]:
    read, has_lists = reader_like(column), list in set(map(type, column))

    def read_list(cell: str) -> object:
        try:
            return EXACT_DECODER.decode(cell) if cell.startswith("[") else read(cell)
        except ValueError:
            return cell

    return read_list if has_lists else read
