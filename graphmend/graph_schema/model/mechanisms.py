"""The five ways to punch holes that the DINI paper compares."""

from enum import StrEnum

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from graphmend.graph_schema.errors import InputError

STREAM, PATCH = (10, 1), (5, 5)
"""Rows and columns."""
DRIVER_SHARE = 0.3
STEEPNESS = 2.0
"""Log-odds for each standard deviation of a cell's cause."""


class Mechanism(StrEnum):
    MCAR = "mcar"
    """Every cell is as likely as any other."""
    MAR = "mar"
    """Some columns stay whole, and their values decide where the others have holes."""
    MNAR = "mnar"
    """A cell's own value decides."""
    STREAMS = "streams"
    """Runs down a column, as from a sensor that stays broken."""
    PATCHES = "patches"
    """Runs down adjacent columns."""


def hide(cells: pl.DataFrame, mechanism: Mechanism, rate: float, random: np.random.Generator) -> NDArray[np.bool_]:
    """Mark the share `rate` of the known cells, as rows by columns. MAR marks fewer if its other columns run out."""
    if not 0 <= rate <= 1:
        raise InputError(f"{rate} is no share of the cells. Give a number from 0 to 1, such as 0.1.")
    hidden = np.zeros(cells.shape, dtype=np.bool_)
    if not hidden.size:
        return hidden
    known = np.column_stack([column.is_not_null().to_numpy() for column in cells])
    turns = np.where(known, _turns(cells, mechanism, random), np.inf)
    count = min(round(rate * known.sum()), np.isfinite(turns).sum())
    hidden.flat[np.argsort(turns, axis=None, kind="stable")[:count]] = True
    return hidden


def _turns(cells: pl.DataFrame, mechanism: Mechanism, random: np.random.Generator) -> NDArray[np.float64]:
    """Cells go blank from the lowest number up, so that the rate is met exactly."""
    if mechanism is Mechanism.MCAR:
        return random.random(cells.shape)
    if mechanism in (Mechanism.STREAMS, Mechanism.PATCHES):
        rows, columns = STREAM if mechanism is Mechanism.STREAMS else PATCH
        # Blocks may hang over the edge, or cells near it would be hidden less often.
        blocks = random.random((cells.height + rows - 1, cells.width + columns - 1))
        return np.asarray(sliding_window_view(blocks, (rows, columns)).min(axis=(2, 3)))
    values = _standardised(np.column_stack([_ranks(column, random) for column in cells]))
    # A threshold on a cause plus logistic noise is a logistic model, whose intercept gives the rate.
    noise = random.logistic(size=cells.shape)
    if mechanism is Mechanism.MNAR:
        return np.asarray(noise + STEEPNESS * values * random.choice([-1, 1], cells.width))
    if cells.width == 1:  # no other column can be the cause, so the row's place is
        return noise + STEEPNESS * _standardised(np.arange(cells.height, dtype=np.float64)[:, None])
    drivers = random.permutation(cells.width)[: max(1, int(DRIVER_SHARE * cells.width))]
    turns = noise + STEEPNESS * _standardised(values[:, drivers] @ random.normal(size=(len(drivers), cells.width)))
    turns[:, drivers] = np.inf
    return turns


def _ranks(column: pl.Series, random: np.random.Generator) -> NDArray[np.float64]:
    """Labels have no order of their own, so they get a random one. A null stands in the middle."""
    if not (column.dtype.is_numeric() or column.dtype.is_temporal()):
        codes = column.cast(pl.String).rank("dense")
        column = pl.Series(random.permutation(len(column) + 1)).gather(codes)
    return column.rank().cast(pl.Float64).fill_null((column.count() + 1) / 2).to_numpy()


def _standardised(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12))
