"""Which of the properties of a graph of triples belong to which of its nodes."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import CellState, Snapshot
from graphmend.graph_schema.model.vocabulary import CLASSES, RESOURCE


def without_foreign_cells(snapshot: Snapshot) -> Snapshot:
    """A property that no node of a class has is no blank of that class: a person lacks no page count."""
    foreign = {}
    for name in snapshot.schema.tables[RESOURCE].properties:
        holes = snapshot.holes(field := Field(RESOURCE, name))
        foreign[field] = holes[share_in_class(snapshot, field)[holes] == 0]
    return snapshot.marking(CellState.UNUSABLE, foreign)


def share_in_class(snapshot: Snapshot, field: Field) -> NDArray[np.float64]:
    """For each node: how many of those with the same classes have the property."""
    frame = snapshot.frames[RESOURCE]
    known = pl.DataFrame({"has": snapshot.values(field).is_not_null()})
    grouped = known.with_columns(classes=frame[CLASSES] if CLASSES in frame.columns else pl.lit(""))
    return grouped.select(pl.col("has").mean().over("classes")).to_series().to_numpy()
