"""Data frames and networkx graphs, which go in and out as Parquet and GraphML files that are held in memory."""

import datetime as dt
import io
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from lxml import etree

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.dataset import Dataset, assemble
from graphmend.loaders.export.patching import NO_CELLS, export_source, find_edits
from graphmend.loaders.formats.graphml import TYPES, GraphML
from graphmend.loaders.formats.parquet import Parquet
from graphmend.loaders.formats.xml import add_child, write_xml
from graphmend.loaders.names import file_stem
from graphmend.loaders.raw import Edits
from graphmend.loaders.sources import File
from graphmend.loaders.values import as_text, reader_like, type_of

Graph = Any
"""Any of networkx's four classes."""
GRAPHML_TYPES = {value_type: name for name, value_type in TYPES.items()}
SCALARS = (str, int, float, Decimal, dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
NOT_IN_ARROW = (pl.Int128, pl.UInt128, pl.Object)


def dataset_from_frames(frames: dict[str, pl.DataFrame], config: Config) -> Dataset:
    """Columns keep their types, so a column of strings is text. `Dataset.sources` is in the order of `frames`."""
    if not frames:
        raise InputError("There are no tables. Give at least one frame.")
    files: list[File] = []
    for name, frame in frames.items():
        if objects := [column.name for column in frame if column.dtype == pl.Object]:
            raise InputError(f"{name}.{objects[0]} holds Python objects. Convert them to text or numbers.")
        content = io.BytesIO()
        wide = [column.cast(pl.String) for column in frame if column.dtype in NOT_IN_ARROW]
        frame.with_columns(wide).write_parquet(content, compression="uncompressed")
        files.append(
            File.made(
                f"{file_stem(name, [file.name for file in files])}.parquet",
                content.getvalue(),
                Parquet(exact_times=True),
            )
        )
    return assemble(files, config)


def filled_frames(
    dataset: Dataset,
    frames: dict[str, pl.DataFrame],
    edited: pl.DataFrame = NO_CELLS,
    added: dict[str, pl.DataFrame] | None = None,
) -> list[pl.DataFrame]:
    """The frames that `dataset_from_frames` took, in their order and types, with the values of the graph's `frames`."""
    return [pl.read_parquet(bytes(export_source(source, frames, edited, added))) for source in dataset.sources]


def dataset_from_networkx(graph: Graph, config: Config) -> Dataset:
    """Attributes that are lists, arrays or other objects are left out."""
    root = etree.fromstring('<graphml xmlns="http://graphml.graphdrawing.org/xmlns"/>')
    attributes = {kind: [_scalars(data) for data in found] for kind, found in _attributes(graph).items()}
    keys: dict[tuple[str, str], str] = {}
    for kind, elements in attributes.items():
        for name, value_type in _types(elements).items():
            declared = {"for": kind, "attr.name": name, "attr.type": GRAPHML_TYPES.get(value_type, "string")}
            add_child(root, "key", id=keys.setdefault((kind, name), f"d{len(keys)}"), **declared)
    body = add_child(root, "graph", edgedefault="directed" if graph.is_directed() else "undirected")
    spell = str if len(set(map(str, graph))) == len(graph) else repr  # 1 and "1" are two nodes
    ids = {
        "node": [{"id": spell(node)} for node in graph],
        "edge": [{"source": spell(start), "target": spell(end)} for start, end in graph.edges()],
    }
    for kind, elements in attributes.items():
        for own_ids, values in zip(ids[kind], elements, strict=True):
            element = add_child(body, kind, **own_ids)
            for name, value in values.items():
                add_child(element, "data", as_text(value), key=keys[kind, name])
    return assemble([File.made("graph.graphml", write_xml(root), GraphML())], config)


def filled_networkx(
    graph: Graph, dataset: Dataset, frames: dict[str, pl.DataFrame], edited: pl.DataFrame = NO_CELLS
) -> Graph:
    """A copy of the graph that `dataset_from_networkx` took, with the values of the graph's `frames`."""
    filled, attributes = graph.copy(), _attributes(graph)
    # A copy may list its edges in another order, so they are found by their names.
    edges = graph.edges(keys=True) if graph.is_multigraph() else graph.edges()
    copies = {"node": [filled.nodes[node] for node in graph], "edge": [filled.edges[edge] for edge in edges]}

    @cache
    def reader(kind: str, name: str) -> Callable[[str], object]:
        return reader_like([_scalar(data.get(name)) for data in attributes[kind]])

    edits = {label: find_edits(table, frames[label], edited) for label, table in dataset.tables.items()}
    for label, table in dataset.tables.items():
        kind = "edge" if table.raw.edges else "node"
        for row, cells in edits[label].cells.items():
            data = copies[kind][row - 1]
            for place, text in cells.items():
                name = table.raw.headers[place]
                if _is_null(data.get(name)) or _scalar(data[name]) is not None:
                    data[name] = reader(kind, name)(text)
    _merge_nodes(filled, list(edges), dataset, edits)
    return filled


def _merge_nodes(graph: Graph, edges: list[tuple[Any, ...]], dataset: Dataset, edits: dict[str, Edits]) -> None:
    """Where the graph cannot have two edges between the same nodes, the one that was there first stays."""
    nodes, raws = list(graph), {label: table.raw for label, table in dataset.tables.items()}
    by_id = {
        id: nodes[row - 1]
        for raw in raws.values()
        if raw.ids is not None
        for id, row in zip(raw.ids, raw.rows, strict=True)
    }
    for row, moved in (moved for edit in edits.values() for moved in edit.moved_edges.items()):
        ends = [by_id[moved[end]] if end in moved else edges[row - 1][end] for end in (0, 1)]
        if graph.is_multigraph() or not graph.has_edge(*ends):
            graph.add_edges_from([(*ends, graph.edges[edges[row - 1]])])
    for label, edit in edits.items():
        remove, elements = (graph.remove_edges_from, edges) if raws[label].edges else (graph.remove_nodes_from, nodes)
        remove([elements[row - 1] for row in edit.deleted_rows])


def _attributes(graph: Graph) -> dict[str, list[dict[Any, object]]]:
    return {"node": [data for _, data in graph.nodes(data=True)], "edge": [e[-1] for e in graph.edges(data=True)]}


def _scalars(data: Mapping[Any, object]) -> dict[str, object]:
    found = {name: _scalar(value) for name, value in data.items() if isinstance(name, str)}
    return {name: value for name, value in found.items() if value is not None}


def _scalar(value: object) -> object:
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    return value if isinstance(value, SCALARS) and not _is_null(value) else None


def _is_null(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _types(elements: Sequence[dict[str, object]]) -> dict[str, ValueType]:
    names = dict.fromkeys(name for values in elements for name in values)
    return {name: type_of([values.get(name) for values in elements]) or ValueType.TEXT for name in names}
