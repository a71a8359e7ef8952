"""Which rows a person should correct, so that the most open cells can be settled."""

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.repair import WORTH_CHECKING, Fault
from graphmend.imputer.errors.likeness import shapes_of

MOST_ROWS = 20
LEAST_ALIKE = 3
"""Fewer cells are as quickly corrected one by one."""
FADING = 0.4
"""What a further example of a kind teaches, against the one before."""


def worth_checking(repairs: pl.DataFrame) -> pl.DataFrame:
    """Cells are of one kind if they share property, fault and shape. Each row picked covers the most that are left."""
    cells = repairs.filter(pl.col("status") != Status.APPLIED, pl.col("fault") != Fault.PLACEHOLDER)
    shape = shapes_of(cells["old"]).str.replace_all("9+", "9")
    cells = cells.with_columns(shape=shape).with_columns(
        kind=pl.struct("label", "property", "fault", "shape").rank("dense"),
        element=pl.struct("label", "row").rank("dense"),
    )
    cells = cells.with_columns(cells=pl.len().over("kind").cast(pl.Float64)).filter(pl.col("cells") >= LEAST_ALIKE)
    cells = cells.select(*WORTH_CHECKING, "kind", "element", gain="cells")
    picked = [pl.DataFrame(schema=WORTH_CHECKING)]
    while len(picked) <= MOST_ROWS and len(cells) and cells["gain"].max() >= LEAST_ALIKE:  # type: ignore[operator]
        is_best = pl.col("element") == pl.col("element").get(pl.sum("gain").over("element").arg_max())
        row, cells = cells.filter(is_best), cells.filter(~is_best)
        picked.append(row.select(pl.first("label", "row", "key"), pl.sum("cells")))
        is_taught = pl.col("kind").is_in(row["kind"].implode())
        cells = cells.with_columns(gain=pl.when(is_taught).then(FADING * pl.col("gain")).otherwise("gain"))
    return pl.concat(picked)
