"""Copies of a dataset's files with holes in them, and the truth of each hole."""

import numpy as np
import polars as pl

from graphmend.graph_schema.model.mechanisms import Mechanism, hide
from graphmend.graph_schema.model.schema import ROW, Schema
from graphmend.graph_schema.model.snapshot import pick
from graphmend.loaders.dataset import Dataset, tables_of
from graphmend.loaders.export.patching import export_source
from graphmend.loaders.sources import SourceTable

TRUTH_COLUMNS = {"table": pl.String, "row": pl.Int64, "column": pl.String, "value": pl.String}


def punch(dataset: Dataset, mechanism: Mechanism, rate: float, seed: int) -> tuple[dict[str, bytes], pl.DataFrame]:
    random, frames = np.random.default_rng(seed), dict(dataset.graph.frames)
    truth = [pl.DataFrame(schema=TRUTH_COLUMNS)]
    for label, table in tables_of(dataset.sources).items():
        cells = pick(frames[label], _open_columns(dataset.graph.schema, table))
        for column, hidden in zip(cells, hide(cells, mechanism, rate, random).T, strict=True):
            positions = np.flatnonzero(hidden)
            frames[label] = frames[label].with_columns(column.clone().scatter(positions, None))
            spelled = table.raw.columns[table.place(column.name)].gather(positions).str.strip_chars()
            found = pl.DataFrame({"row": frames[label][ROW].gather(positions), "value": spelled})
            truth.append(
                found.select(pl.lit(table.raw.name).alias("table"), "row", pl.lit(column.name).alias("column"), "value")
            )
    return {source.name: bytes(export_source(source, frames)) for source in dataset.sources}, pl.concat(truth)


def _open_columns(schema: Schema, table: SourceTable) -> list[str]:
    """A row's own id, and whatever links point at, stay whole: without them the graph would be another."""
    own = schema.tables[table.layout.label]
    parents = (name for link in table.raw.parent_links for name in table.properties(link.columns))
    whole = {own.identity, *schema.linked_to(own.label), *parents}
    return [name for name in own.properties if name not in whole]
