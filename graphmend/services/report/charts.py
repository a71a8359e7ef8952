"""The numbers behind the report's charts. The template draws them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.profile import PropertyProfile
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.imputer.trials.measures import BINS, Measured

STRIP_STEPS = 120
HISTOGRAM_BARS = 16
LISTED_VALUES = 6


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

    @property
    def peak(self) -> float:
        return max(max(bar.known, bar.applied + bar.suggested) for bar in self.bars)


def hole_strip(snapshot: Snapshot, field: Field) -> tuple[int, list[tuple[int, float]]]:
    """Cut the rows into steps. Give their number, and for each that has holes the share of its rows that do."""
    rows = len(snapshot.frames[field.label])
    steps = min(rows, STRIP_STEPS)
    edges = np.linspace(0, rows, steps + 1).astype(int)
    shares = np.diff(np.searchsorted(snapshot.holes(field), edges)) / np.diff(edges)
    return steps, [(step, share) for step, share in enumerate(shares.tolist()) if share]


def calibration(measures: Iterable[Measured]) -> list[tuple[int, float, float]]:
    """The properties' curves as one: the cells of each tenth, their mean confidence, and the share right."""
    sums = np.zeros((BINS, 3))
    for cells, stated, right in (point for measured in measures for point in measured.calibration):
        sums[min(int(stated * BINS), BINS - 1)] += cells, cells * stated, cells * right
    return [(int(cells), stated / cells, right / cells) for cells, stated, right in sums.tolist() if cells]


def distribution(column: pl.Series, described: PropertyProfile, cells: pl.DataFrame) -> Distribution:
    """`cells` has the `value` and `status` of each hole that got a value."""
    known = column.drop_nulls().alias("value")
    filled = [described.type.from_text(cells.filter(status=s)["value"]) for s in (Status.APPLIED, Status.SUGGESTED)]
    groups, sizes = (known, *filled), (len(known), len(cells), len(cells))
    if (described.kind.is_quantity or described.type.is_time) and described.distinct > LISTED_VALUES:
        # The outermost values join the end bars, or one outlier would squeeze all the rest into one.
        ends = known.sort().gather([len(known) // 200, -1 - len(known) // 200])
        low, high = ends.to_physical().cast(pl.Float64)
        inner_edges = 2 * np.linspace(low / 2, high / 2, HISTOGRAM_BARS + 1)[1:-1]  # halved, lest the span overflow
        places = (np.searchsorted(inner_edges, group.to_physical().to_numpy(), "right") for group in groups)
        counts = np.array([np.bincount(place, minlength=HISTOGRAM_BARS) for place in places]).T
        first, last = (f"{end:,.6g}" if isinstance(end, float) else str(end).removesuffix(" 00:00:00") for end in ends)
        return Distribution([Bar("", *shares) for shares in (counts / sizes).tolist()], (first, last))
    weights = [group.to_frame().with_columns(weight=1 / size) for group, size in zip(groups, sizes, strict=True)]
    totals = pl.concat(weights).group_by("value").sum()
    common = totals.sort(pl.col("weight").round(9), "value", descending=[True, False]).head(LISTED_VALUES)["value"]
    bars = [
        Bar(name, *(int((group == value).sum()) / size for group, size in zip(groups, sizes, strict=True)))
        for name, value in zip(to_text(common), common, strict=True)
    ]
    return Distribution(bars, None)
