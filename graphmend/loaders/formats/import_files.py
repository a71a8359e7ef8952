"""Recognising a set of `neo4j-admin` import files, which can only be understood together."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

import msgspec
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats import Part
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.elements import first_label, grouped
from graphmend.loaders.formats.header_files import with_header_files
from graphmend.loaders.formats.neo4j_import import Group, HeaderField, ImportFile
from graphmend.loaders.names import unused
from graphmend.loaders.raw import RawTable

Tables = dict[tuple[str, str | None], str]
"""The table that holds each node, by its id space and id."""


def recognise_import_files(parts: list[Part]) -> list[Part]:
    """Give the same parts, of which import files have changed their format."""
    found = _with_headers(parts)
    tables: Tables = {}
    for index, file in sorted(found.items(), key=lambda item: _has_edges(item[1].columns)):
        part = parts[index]
        [raw] = file.text.read(PurePath(part.name).name, part.content)
        if len(raw.rows) and len(raw.columns) != len(file.columns):
            raise InputError(
                f"{part.name} has {len(raw.columns)} columns, and its header file {len(file.columns)}. Correct one."
            )
        if len(raw.rows):
            found[index] = (_edges if _has_edges(file.columns) else _nodes)(file, raw, tables)
            if not found[index].groups:
                raise InputError(f"No relationship in {part.name} joins two known nodes. Load its node files with it.")
    return [replace(part, format=found.get(index, part.format)) for index, part in enumerate(parts)]


def _with_headers(parts: list[Part]) -> dict[int, ImportFile]:
    """A header is in the file itself, or in a file of its own."""
    texts = {index: part.format for index, part in enumerate(parts) if isinstance(part.format, Delimited)}
    found = {}
    for index, text in texts.items():
        columns = [HeaderField.parse(header) for header in text.first_record(parts[index].name, parts[index].content)]
        if _has_edges(columns) or any(column.role == "ID" for column in columns):
            found[index] = ImportFile(text.laid_out(text.delimiter, has_names=True), columns, [])
    others = {index: text for index, text in texts.items() if index not in found}
    return dict(sorted((found | with_header_files(parts, found, others)).items()))


def _has_edges(columns: list[HeaderField]) -> bool:
    return {"START_ID", "END_ID"} <= {column.role for column in columns}


def _nodes(file: ImportFile, raw: RawTable, tables: Tables) -> ImportFile:
    id_space, ids = file.id_space("ID"), list(_cells(file, raw, "ID"))
    default = next((column.label for column in file.columns if column.label), id_space or raw.name)
    groups = []
    for label, indices in grouped(first_label(labels, default) for labels in _cells(file, raw, "LABEL")).items():
        name = unused(label, set(tables.values()))
        for index in indices:
            if ids[index]:
                tables.setdefault((id_space, ids[index]), name)
        groups.append(Group(name, _rows(raw, indices)))
    return msgspec.structs.replace(file, groups=groups)


def _edges(file: ImportFile, raw: RawTable, tables: Tables) -> ImportFile:
    start_space, end_space = file.id_space("START_ID"), file.id_space("END_ID")
    kinds = []
    for edge_type, start_id, end_id in zip(
        *(_cells(file, raw, r) for r in ("TYPE", "START_ID", "END_ID")), strict=True
    ):
        start, end = tables.get((start_space, start_id)), tables.get((end_space, end_id))
        kinds.append((edge_type or raw.name.upper(), start, end) if start and end else None)
    groups = [Group(name, _rows(raw, indices), (start, end)) for (name, start, end), indices in grouped(kinds).items()]
    return msgspec.structs.replace(file, groups=groups, dangling=kinds.count(None))


def _cells(file: ImportFile, raw: RawTable, role: str) -> Iterable[str | None]:
    cells = file.cells(raw, role)
    return (pl.repeat(None, len(raw.rows), eager=True) if cells is None else cells).to_list()


def _rows(raw: RawTable, indices: list[int]) -> list[int] | None:
    return None if len(indices) == len(raw.rows) else raw.rows.gather(indices).to_list()
