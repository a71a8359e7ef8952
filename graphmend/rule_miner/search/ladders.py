"""How close each pair of rows is on one property, as a rung on a ladder of thresholds that the data suggests."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Column, Floats, group_ids
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import SLACK
from graphmend.rule_miner.matching.distances import distance_named
from graphmend.rule_miner.patterns.terms import Term, coordinates
from graphmend.rule_miner.search.context import Search

PAIR_SHARES = (0.002, 0.02, 0.1, 0.3)
"""A threshold is the distance within which this share of all pairs lie."""
LONGEST_TEXT = 80
"""On average. Distances between longer texts are slow, and say little."""
KNOWN, FIRST_THRESHOLD = 1, 2
"""The lowest rungs: both values are known, and they meet the loosest threshold."""
TEXT_PAIR_SHARES = (0.00005, 0.0003, 0.002)
"""Texts are either near-duplicates or unrelated, so their thresholds lie far out in the tail."""
THRESHOLD_ROWS, SAMPLED_TEXTS = 300, 200
"""Enough to place the thresholds, and to tell words from sentences."""
LEAST_TEXTS = 20
"""Fewer are the names of categories, whose likeness means nothing."""


class Ladder(NamedTuple):
    terms: tuple[Term, ...]
    """One term, or a latitude and a longitude."""
    steps: list[tuple[str | None, float]]
    """The distance and threshold of each rung from `FIRST_THRESHOLD` up. A distance of None is equality."""
    rungs: NDArray[np.uint8]
    """For each ordered pair of rows: the highest rung that it meets. 0 if a value is unknown or the rows are one."""

    @property
    def height(self) -> int:
        return FIRST_THRESHOLD + len(self.steps)


def ladders(search: Search, terms: list[Term], rows: Positions) -> list[Ladder]:
    return [ladder for group in _term_groups(search, terms) if (ladder := _ladder(search, group, rows)).steps]


def _ladder(search: Search, terms: tuple[Term, ...], rows: Positions) -> Ladder:
    columns = [term.column(search.graph, rows) for term in terms]
    groups = group_ids([column.codes for column in columns], len(rows))
    distinct, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    table = np.full((len(distinct), len(distinct)), KNOWN, np.uint8)
    steps: list[tuple[str | None, float]] = []
    if name := _distance(search, terms, columns[0]):
        down, across = (
            tuple(Column(c.codes[first].reshape(shape), c.domain) for c in columns) for shape in ((-1, 1), (1, -1))
        )
        apart = distance_named(name).between(down, across)
        for threshold in _thresholds(name, apart[np.ix_(inverse[:THRESHOLD_ROWS], inverse[:THRESHOLD_ROWS])]):
            table += apart <= threshold * (1 + SLACK) + SLACK
            steps.append((name, threshold))
    if len(terms) == 1 and len(distinct) < len(rows):
        steps.append((None, 0.0))
        np.fill_diagonal(table, KNOWN + len(steps))
    table[distinct < 0] = table[:, distinct < 0] = 0
    rungs = np.take(table, inverse, axis=1)[inverse]
    np.fill_diagonal(rungs, 0)
    return Ladder(terms, steps, rungs)


def _term_groups(search: Search, terms: list[Term]) -> Iterator[tuple[Term, ...]]:
    points = coordinates(search.schema, terms)
    yield from points
    yield from ((term,) for term in terms if not any(term in point for point in points))


def _distance(search: Search, terms: tuple[Term, ...], column: Column) -> str | None:
    field = terms[0].field
    described = search.profile[field]
    if declared := search.config.column(field).distance:
        return declared
    if len(terms) == 2:
        return "km"
    if described.kind.is_quantity or described.kind is Kind.DATE:
        return "diff" if described.type.is_number else "days"
    if described.type is not ValueType.TEXT or described.distinct < LEAST_TEXTS or search.schema.links_through(field):
        return None
    texts = column.domain.texts[:: len(column.domain) // SAMPLED_TEXTS + 1]
    if sum(map(len, texts)) > LONGEST_TEXT * len(texts):
        return None
    return "token" if sum(text.count(" ") for text in texts) > len(texts) else "edit"


def _thresholds(distance: str, apart: Floats) -> list[float]:
    """The thresholds for one property, from the distances between some of its rows. The largest comes first."""
    apart = np.sort(apart[np.isfinite(apart) & (apart > 0)])
    if not len(apart):
        return []
    shares = TEXT_PAIR_SHARES if distance in ("edit", "token") else PAIR_SHARES
    return sorted({float(f"{apart[int(share * len(apart))]:.2g}") for share in shares}, reverse=True)
