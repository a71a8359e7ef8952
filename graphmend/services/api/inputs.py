"""Each kind of thing that `graphmend.clean` takes: how it becomes a dataset, and how it is given back."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW
from graphmend.loaders import memory
from graphmend.loaders.dataset import Dataset, read_dataset
from graphmend.loaders.names import property_names
from graphmend.loaders.values import as_text
from graphmend.services.api.added import add_networkx_edges, with_pandas_rows, with_typed_rows
from graphmend.services.api.columns import originals, to_polars, with_values

Frame = pd.DataFrame | pl.DataFrame
Frames = dict[str, pl.DataFrame]
ONLY_TABLE = "table"


@dataclass(frozen=True)
class Input:
    dataset: Dataset
    give_back: Callable[[Frames, pl.DataFrame, Frames], tuple[Any, dict[str, Frame]]]
    """From the graph's frames, its edited cells and its added rows: the data as it came, and its tables by name."""


def locations_in(data: object) -> list[str]:
    """The files, folders or database URLs that `data` names, if that is what it is."""
    items: Any = data if isinstance(data, list | tuple) else [data]
    return [os.fspath(item) for item in items] if all(isinstance(item, str | os.PathLike) for item in items) else []


def take(data: object, config: Config) -> Input:
    if locations := locations_in(data):
        files = read_dataset(locations, config)
        return Input(files, lambda frames, _, added: (as_pandas(with_typed_rows(frames, files.tables, added)),) * 2)
    if isinstance(data, nx.Graph):
        graph = memory.dataset_from_networkx(data, config)

        def as_graph(frames: Frames, edited: pl.DataFrame, added: Frames) -> tuple[Any, dict[str, Frame]]:
            filled = memory.filled_networkx(data, graph, frames, edited)
            add_networkx_edges(filled, data, graph.tables, added)
            return filled, as_pandas(frames)

        return Input(graph, as_graph)
    tables = {ONLY_TABLE: data} if isinstance(data, Frame) else data
    if not isinstance(tables, Mapping) or not all(isinstance(table, Frame) for table in tables.values()):
        raise InputError(
            f"This {type(data).__name__} cannot be cleaned. "
            "Give paths, a pandas or polars DataFrame, a dict of DataFrames, or a networkx graph."
        )
    # `Result.draws` reads them later, when their owner may have changed them.
    tables = {name: table.copy() if isinstance(table, pd.DataFrame) else table for name, table in tables.items()}
    before = {str(name): _as_polars(table) for name, table in tables.items()}
    dataset = memory.dataset_from_frames(before, config)

    def give_back(frames: Frames, edited: pl.DataFrame, added: Frames) -> tuple[Any, dict[str, Frame]]:
        after = memory.filled_frames(dataset, frames, edited, added)
        behind = cache(partial(_originals, tables.values()))
        filled = {}
        for name, label, new in zip(tables, dataset.tables, after, strict=True):
            table, old = tables[name], before[str(name)]
            if len(frames[label]) < len(old) and isinstance(table, pd.DataFrame):  # some rows were merged into others
                kept = frames[label][ROW].sort().to_numpy() - 1
                table, old = table.iloc[kept], old[kept]
            filled[name] = _filled(table, old, new, behind)
        return filled[ONLY_TABLE] if isinstance(data, Frame) else filled, filled

    return Input(dataset, give_back)


def as_pandas(frames: Frames) -> dict[str, Frame]:
    """In pandas' nullable types, so that whole numbers with a hole among them stay whole."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    return {label: f.sort(ROW).drop(ROW).to_pandas(types_mapper=nullable.get) for label, f in frames.items()}


def as_csv_file(table: Frame, path: Path) -> Path:
    """Its cells may be of mixed types, as the values of several columns are."""
    columns = table.to_dict(as_series=False) if isinstance(table, pl.DataFrame) else table.to_dict("list")
    texts = {
        str(name): [None if cell is None or cell is pd.NA or cell != cell else as_text(cell) for cell in cells]
        for name, cells in columns.items()
    }
    pl.DataFrame(texts, dict.fromkeys(texts, pl.String)).write_csv(path)
    return path


def _as_polars(table: Frame) -> pl.DataFrame:
    """A named index without holes comes along after the columns, since it is often the key that others link to."""
    if isinstance(table, pl.DataFrame):
        return table
    levels = (table.index.get_level_values(place) for place in range(table.index.nlevels))
    index = [(level.name, level.to_series()) for level in levels if level.name is not None and not level.hasnans]
    columns = [*table.items(), *((name, level) for name, level in index if name not in table.columns)]
    names = property_names([str(name) for name, _ in columns])
    return pl.DataFrame([to_polars(column).alias(name) for name, (_, column) in zip(names, columns, strict=True)])


def _filled(table: Frame, before: pl.DataFrame, after: pl.DataFrame, behind: Callable[[], dict[str, Any]]) -> Frame:
    if isinstance(table, pl.DataFrame):
        return after.with_columns(after[c.name].cast(c.dtype) for c in table if c.dtype in memory.NOT_IN_ARROW)
    filled, added, after = table.copy(), after[len(table) :], after[: len(table)]
    for place, (_, column) in enumerate(table.items()):
        positions = after[:, place].ne_missing(before[:, place]).arg_true().cast(pl.Int64).to_numpy()
        if len(positions):
            values = after[:, place].gather(positions)
            own = originals(column)
            if own and values.dtype == pl.String and not own.keys() >= set(values):
                own = behind() | own
            filled.isetitem(place, with_values(column, positions, values, own))
    return with_pandas_rows(filled, added)


def _originals(tables: Iterable[Frame]) -> dict[str, Any]:
    """For a value that was copied from another column."""
    columns = (column for table in tables if isinstance(table, pd.DataFrame) for _, column in table.items())
    return {text: value for column in columns for text, value in originals(column).items()}
