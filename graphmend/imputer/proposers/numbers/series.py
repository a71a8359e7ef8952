"""Readings in time: which rows come before and after a row, and which were taken at the same moment."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats, count_in, group_ids, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context

WINDOW = 3
"""The readings on each side that make the wider mean."""
SMOOTHNESS_ROWS = 100_000
"""Enough for any correlation that matters."""
LEAST_READINGS, LEAST_SMOOTHNESS, STANDARD_ERRORS = 20, 0.15, 4
"""Less is luck, or too little to be worth the inputs that an order adds."""
TRIED_TIMES, TRIED_QUANTITIES = 3, 10
"""Each time costs a sort of the table, and each quantity another."""
ALONE_AT_ITS_TIME, LEAST_ROWS_PER_SERIES = 0.9, 10
"""A series has one reading at a time, in this share of its rows. Very short ones would meet that by chance."""
TIME_BONUS = 1.05
"""A real time also gives the other series at that time, so it wins a near tie with the order of the file."""


class Ordering(Struct, frozen=True):
    """With neither property, it is the order of the file."""

    time: Field | None = None
    series: Field | None = None


class Readings(NamedTuple):
    """What is known around some rows."""

    line: Floats
    """Between the previous and the following known value."""
    previous: Floats
    following: Floats
    nearness: list[Floats]
    """Of those two."""
    wider: Floats
    """A mean of several neighbours, which tells a noisy reading better."""
    across: list[Floats]
    """If there are other series: their mean at the row's time, moved by this series' lead nearby and by its lead
    more widely; that mean as it is; and the line between its neighbours."""
    contrasts: list[Floats]
    """If there are other series: how far they differ at the row's time, and their mean more widely."""

    @property
    def levels(self) -> list[Floats]:
        return [self.wider, *self.across]


@dataclass(frozen=True)
class Timeline:
    order: Positions
    """The rows, by series and then by time."""
    series: Positions
    """In that order."""
    moments: Positions | None
    """For each row, if there are several series."""

    @classmethod
    def of(cls, graph: EncodedGraph, label: str, ordering: Ordering) -> "Timeline":
        size = graph.size(label)
        times = graph.column(ordering.time).codes if ordering.time else np.arange(size)
        series = graph.column(ordering.series).codes if ordering.series else np.zeros(size, np.int64)
        order = np.lexsort((times, series))
        return cls(order, series[order], times if ordering.time and ordering.series else None)

    @cached_property
    def steps(self) -> Positions:
        """The place of each row in `order`."""
        steps = np.empty_like(self.order)
        steps[self.order] = np.arange(len(steps))
        return steps

    def around(self, values: Floats, blocks: Positions, rows: Positions) -> Readings:
        """`blocks` cuts the timeline into runs like the holes.

        A known row looks past its own block, so that it sees as little as a hole does.
        """
        own = self._adjacent(values, blocks, rows)
        if self.moments is None:
            return own
        known, moments, present = ~np.isnan(values), self.moments + 1, np.nan_to_num(values)
        others = count_in(moments, moments[known]) - known
        mean = (sum_by(moments, present)[moments] - present) / np.where(others, others, np.nan)
        squares = (sum_by(moments, present**2)[moments] - present**2)[rows] / np.maximum(others[rows], 1)
        lead, theirs, now = self._adjacent(values - mean, blocks, rows), self._adjacent(mean, None, rows), mean[rows]
        return own._replace(
            across=[now + lead.line, now + lead.wider, now, theirs.line],
            contrasts=[np.sqrt(np.maximum(squares - now**2, 0)), theirs.wider],
        )

    def _adjacent(self, values: Floats, blocks: Positions | None, rows: Positions) -> Readings:
        values, steps = values[self.order], self.steps[rows]
        first = last = steps
        if blocks is not None:
            is_blank, own, ends = np.isnan(values[steps]), blocks[steps], np.cumsum(counts := np.bincount(blocks))
            first, last = np.where(is_blank, steps, (ends - counts)[own]), np.where(is_blank, steps, ends[own] - 1)
        is_known = ~np.isnan(values)
        known, earlier = np.flatnonzero(is_known), np.append(0, np.cumsum(is_known))
        lows, highs, places = earlier[first], earlier[last + 1], np.append(known, -1)
        before, after = places[lows - 1], places[highs]
        previous, following = (
            np.where((at >= 0) & (self.series[at] == self.series[steps]), values[at], np.nan) for at in (before, after)
        )
        back, forth = np.maximum(steps - before, 1), np.maximum(after - steps, 1)
        line = (previous * forth + following * back) / (back + forth)
        sums = np.append(0, np.cumsum(values[known]))
        starts, ends = np.maximum(lows - WINDOW, 0), np.minimum(highs + WINDOW, len(known))
        wider = (sums[lows] - sums[starts] + sums[ends] - sums[highs]) / np.maximum(lows - starts + ends - highs, 1)
        line = np.where(np.isnan(line), np.fmax(previous, following), line)
        return Readings(line, previous, following, [1 / back, 1 / forth], wider, [], [])

    def smoothness(self, values: Floats) -> float:
        """The rank correlation between each known value and the next."""
        ordered = values[self.order[:SMOOTHNESS_ROWS]]
        known = ordered[~np.isnan(ordered)]
        ranks = np.unique(known, return_inverse=True)[1]
        if len(known) < LEAST_READINGS or not ranks[1:].std() or not ranks[:-1].std():
            return 0.0
        correlation = float(np.corrcoef(ranks[1:], ranks[:-1])[0, 1])
        return correlation if correlation > max(LEAST_SMOOTHNESS, STANDARD_ERRORS / np.sqrt(len(known))) else 0.0


def find_ordering(context: Context, label: str) -> Ordering | None:
    """The declared time and series, or those along which the label's numbers are smoothest, if any are smooth."""
    declared, graph = context.config.table(label), context.graph
    fields = [field for field in context.schema.fields if field.label == label]
    if declared.time or declared.series:
        return Ordering(*(Field(label, name) if name else None for name in (declared.time, declared.series)))
    if context.settings.independent_rows:
        return None
    orderings = []
    for time in [
        field
        for field in fields
        if context.profile[field].type.is_time and context.profile[field].distinct > LEAST_READINGS
    ][:TRIED_TIMES]:
        for series in [None, *(field for field in fields if context.profile[field].kind in (Kind.CATEGORY, Kind.FLAG))]:
            moments = group_ids([graph.column(field).codes for field in (time, series) if field], graph.size(label))
            if (count_in(moments, moments) == 1).mean() > ALONE_AT_ITS_TIME and (
                not series or context.profile[series].distinct * LEAST_ROWS_PER_SERIES <= len(moments)
            ):
                orderings.append(Ordering(time, series))
                break
    quantities = [
        graph.column(field).numbers
        for field in fields
        if context.profile[field].kind.is_quantity and context.is_wanted(field)
    ]
    merits = {
        o: sum(map(Timeline.of(graph, label, o).smoothness, quantities[:TRIED_QUANTITIES]))
        for o in [*orderings, Ordering()]
    }
    best = max(merits, key=lambda ordering: merits[ordering] * (TIME_BONUS if ordering.time else 1))
    return best if merits[best] else None
