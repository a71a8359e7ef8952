"""A reason to doubt some cells, and perhaps a value to put there."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.snapshot import Positions

HUNCHES = pl.Schema(
    {
        "position": pl.Int64(),
        "value": pl.String(),
        "fault": pl.String(),
        "odds": pl.Float64(),
        "source": pl.String(),
        "firmness": pl.Float64(),
    }
)
NONE = HUNCHES.to_frame()
LEAST_ODDS = 0.01
"""Even a witness would seldom make a weaker hunch count."""
BY_PROGRAM = 0.1
"""The firmness of faults that a program makes. It makes them again in each copy, so copies hardly clear a value."""


class Hunch(NamedTuple):
    place: int
    """A value's code, or a cell's position."""
    value: str | None
    fault: Fault
    odds: float
    """That the cell is wrong in this way, against its being right."""
    source: str | None = None
    """The evidence, as a sentence."""
    firmness: float = 0.0
    """The share of the odds that stays when other records vouch for the cell."""


def about_cells(hunches: Iterable[Hunch]) -> pl.DataFrame:
    rows = [hunch for hunch in hunches if hunch.odds >= LEAST_ODDS]
    return pl.DataFrame(rows, HUNCHES, orient="row") if rows else NONE


def about_values(hunches: Iterable[Hunch], column: Column) -> pl.DataFrame:
    """A row for each cell that holds one of the values."""
    if (found := about_cells(hunches)).is_empty():
        return found
    found = found.rename({"position": "code"})
    positions: Positions = np.flatnonzero(np.isin(column.codes, found["code"].to_numpy()))
    cells = pl.DataFrame({"position": positions, "code": column.codes[positions]})
    return cells.join(found, on="code", maintain_order="left_right").drop("code")
