"""Finding out whether a label's rows form a grid, as a panel or a designed experiment does.

In a grid, each combination of a few factors has one row, or the same few. An axis is one factor, and may take several
properties to describe, such as a building's height and area.
"""

import logging
from itertools import combinations
from math import ceil, prod

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtr

from graphmend.graph_schema.columns.coded import group_ids
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context

log = logging.getLogger(__name__)

Axes = tuple[tuple[Field, ...], ...]
MOST_ROWS = 5_000
"""Each row with a hole is compared with each free place, in every round of hidden cells."""
MOST_LEVELS, MOST_FACTORS, MOST_AXES = 300, 24, 10
"""They bound the search, which looks at each pair of factors and each set of axes."""
EVEN, TIED, TIED_MARGIN = 0.6, 2, 10
"""By χ² for each degree of freedom, two properties are crossed more evenly than luck would, or are of one axis."""
MOST_REPEATS = 4
"""With more rows at each place, a hole nearly always has several to choose from."""
MOST_PLACES_PER_ROW = 1.5
"""A panel may lack some of its rows. If it lacks many, that a place is free says little."""
STRAY_ROWS = 0.02
"""This share of the rows may have no place, as a typing error has none."""
BY_LUCK = 1e-3
"""The chance that rows at random fill the places as evenly."""


def grid_of(context: Context, label: str) -> Axes:
    """There are no axes if the rows form no grid, or may not be each other's evidence."""
    if context.settings.independent_rows or context.graph.size(label) > MOST_ROWS:
        return ()
    return context.once(("grid", label), lambda: _find_grid(context, label))


def levels(graph: EncodedGraph, axis: tuple[Field, ...]) -> tuple[Positions, Positions]:
    """A row that shows each level of the axis in full, and each row's level or -1."""
    groups = group_ids([graph.column(field).codes for field in axis], graph.size(axis[0].label))
    found, first, level = np.unique(groups, return_index=True, return_inverse=True)
    return first[found >= 0], level - (found < 0).sum()


def repeats(rows: int, places: int) -> int:
    return ceil((1 - STRAY_ROWS) * rows / places)


def _find_grid(context: Context, label: str) -> Axes:
    graph, rows = context.graph, context.graph.size(label)
    candidates = {axis: levels(graph, axis) for axis in _possible_axes(context, label)}
    sizes = {axis: len(shown) for axis, (shown, _) in candidates.items() if len(shown) > 1}
    sets = (axes for count in range(2, len(sizes) + 1) for axes in combinations(sizes, count))
    for places, axes in sorted(((prod(map(sizes.__getitem__, axes)), axes) for axes in sets), reverse=True):
        if rows / MOST_REPEATS <= places <= rows * MOST_PLACES_PER_ROW:
            at = group_ids([candidates[axis][1] for axis in axes], rows)
            if _is_even(np.bincount(at[at >= 0], minlength=places), repeats(rows, places)):
                log.info("%s: a grid of %s", label, " by ".join("/".join(f.name for f in axis) for axis in axes))
                return axes
    return ()


def _is_even(counts: Positions, most: int) -> bool:
    if not counts.any() or np.maximum(counts - most, 0).sum() > STRAY_ROWS * counts.sum():
        return False
    return bool(chdtr(len(counts) - 1, len(counts) * counts.var() / counts.mean()) < BY_LUCK)


def _possible_axes(context: Context, label: str) -> list[tuple[Field, ...]]:
    """Properties that are evenly crossed with some other, grouped where they go together."""
    fields = [
        field
        for field in context.schema.fields
        if field.label == label
        and 1 < context.profile[field].distinct <= min(MOST_LEVELS, context.profile[field].known / 2)
    ][:MOST_FACTORS]
    is_crossed, are_tied = np.zeros(len(fields), bool), np.zeros((len(fields), len(fields)), bool)
    for first, second in combinations(range(len(fields)), 2):
        misfit, freedom = _chi_squared(*(context.graph.column(fields[place]).codes for place in (first, second)))
        is_crossed[[first, second]] |= misfit < EVEN * freedom
        are_tied[first, second] = misfit > TIED * freedom + TIED_MARGIN
    kept = np.flatnonzero(is_crossed)
    count, axis_of = connected_components(are_tied[np.ix_(kept, kept)], directed=False)
    axes = (tuple(fields[place] for place in kept[axis_of == axis]) for axis in range(min(count, MOST_AXES)))
    return [_without_results(context.graph, axis) for axis in axes]


def _without_results(graph: EncodedGraph, axis: tuple[Field, ...]) -> tuple[Field, ...]:
    """A result that follows one factor looks like a part of it, but splits its levels unevenly."""

    def unevenness(fields: tuple[Field, ...]) -> float:
        level = levels(graph, fields)[1]
        counts = np.bincount(level[level >= 0])
        return float(counts.var() / counts.mean()) if len(counts) else np.inf

    if len(axis) == 1 or (now := unevenness(axis)) <= 1:  # rows at random would give 1
        return axis
    shorter = min(combinations(axis, len(axis) - 1), key=unevenness)
    joins_levels = len(levels(graph, shorter)[0]) < len(levels(graph, axis)[0])
    return _without_results(graph, shorter) if joins_levels and unevenness(shorter) < now / 2 else axis


def _chi_squared(first: Positions, second: Positions) -> tuple[float, int]:
    """Against their being independent, with its degrees of freedom."""
    both, width = (first >= 0) & (second >= 0), second.max() + 1
    table = np.bincount(first[both] * width + second[both], minlength=(first.max() + 1) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if not table.size:
        return 0.0, 0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(((table - expected) ** 2 / expected).sum()), (table.shape[0] - 1) * (table.shape[1] - 1)
