"""The numbers behind the report's charts. The template draws them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.schema import ROW, Field, to_text
from graphmend.graph_schema.store.journal.reviews import IS_SUGGESTED
from graphmend.imputer.trials.measures import BINS, Measured
from graphmend.services.report.standing import Standing

STRIP_STEPS = 120
HISTOGRAM_BARS = 16
LISTED_VALUES = 6
LEAST_CHARTED = 10
"""Fewer values have no shape to compare."""


class Bar(NamedTuple):
    """`known` is a share of the known cells; the other two are shares of all the values for holes."""

    name: str
    known: float
    applied: float
    suggested: float


@dataclass(frozen=True)
class Distribution:
    bars: list[Bar]
    ends: tuple[str, str] | None
    """The range of a histogram."""
    values: int = 0
    """How many there are, of which the bars are the commonest."""

    @property
    def peak(self) -> float:
        return max(max(bar.known, bar.applied + bar.suggested) for bar in self.bars)


def hole_strip(frame: pl.DataFrame, holes: pl.Series) -> tuple[int, list[tuple[int, float]]]:
    """Cut the rows into steps. Give their number, and for each that has holes the share of its rows that do."""
    steps, positions = min(len(frame), STRIP_STEPS), frame[ROW].is_in(holes.implode()).arg_true().to_numpy()
    edges = np.linspace(0, len(frame), steps + 1).astype(int)
    shares = np.diff(np.searchsorted(positions, edges)) / np.diff(edges)
    return steps, [(step, share) for step, share in enumerate(shares.tolist()) if share]


def calibration(measures: Iterable[Measured]) -> list[tuple[int, float, float]]:
    """The properties' curves as one: the cells of each tenth, their mean confidence, and the share right."""
    sums = np.zeros((BINS, 3))
    for cells, stated, right in (point for measured in measures for point in measured.calibration):
        sums[min(int(stated * BINS), BINS - 1)] += cells, cells * stated, cells * right
    return [(int(cells), stated / cells, right / cells) for cells, stated, right in sums.tolist() if cells]


def distribution(standing: Standing, field: Field, cells: pl.DataFrame) -> Distribution | None:
    """`cells` has the `value` and `status` of each hole."""
    known, value_type = (
        standing.frames[field.label][field.name].drop_nulls().alias("value"),
        standing.schema.type_of(field),
    )
    filled = [value_type.from_text(cells.filter(which)["value"].drop_nulls()) for which in (IS_MADE, IS_SUGGESTED)]
    groups, sizes = (known, *filled), (len(known), *[sum(map(len, filled))] * 2)
    if min(sizes) < LEAST_CHARTED:
        return None
    is_code = is_code_name(field.name) or standing.schema.links_through(field)
    if (value_type.is_time or (value_type.is_number and not is_code)) and known.n_unique() > LISTED_VALUES:
        # The outermost values join the end bars, or one outlier would squeeze all the rest into one.
        ends = known.sort().gather([len(known) // 200, -1 - len(known) // 200])
        low, high = ends.to_physical().cast(pl.Float64)
        inner_edges = 2 * np.linspace(low / 2, high / 2, HISTOGRAM_BARS + 1)[1:-1]  # halved, lest the span overflow
        places = (np.searchsorted(inner_edges, group.to_physical().to_numpy(), "right") for group in groups)
        counts = np.array([np.bincount(place, minlength=HISTOGRAM_BARS) for place in places]).T
        first, last = _spelled(standing, field, ends)
        return Distribution([Bar("", *shares) for shares in (counts / sizes).tolist()], (first, last))
    weights = [group.to_frame().with_columns(weight=1 / size) for group, size in zip(groups, sizes, strict=True)]
    totals = pl.concat(weights).group_by("value").sum()
    common = totals.sort(pl.col("weight").round(9), "value", descending=[True, False]).head(LISTED_VALUES)["value"]
    bars = [
        Bar(name, *(int((group == value).sum()) / size for group, size in zip(groups, sizes, strict=True)))
        for name, value in zip(_spelled(standing, field, common), common, strict=True)
    ]
    return Distribution(bars, None, len(totals))


def _spelled(standing: Standing, field: Field, values: pl.Series) -> pl.Series:
    table = standing.tables.get(field.label)
    return table.spell(field.name, values) if table else to_text(values)
