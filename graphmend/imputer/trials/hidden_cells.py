"""Trials for holes: known cells, hidden in the shapes of the real holes.

A hidden cell is asked about in a graph that lacks it, so its value cannot reach its own evidence.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import distinct
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.grid import grid_of
from graphmend.imputer.features.relevance import WIDE
from graphmend.imputer.trials.hole_shape import HoleShape
from graphmend.imputer.trials.trials import NEARLY_ENOUGH, Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.patterns.terms import Term

FOLDS = 6
"""No round hides more than one in this many known cells, or its graph would be much poorer than the holes'."""
FINE_FOLDS = 10
"""The same for a quantity with `FEW_ROWS` in a grid, where each hidden cell frees a place that misleads the others."""
FEW_ROWS = 1_200
"""Up to this many, fitting a quantity's estimators is quick."""
HIDDEN_PER_HOLE = 20
"""The ranking has a weight for each source to learn, and the calibration a curve."""
HIDDEN_PER_NUMBER = 5
"""A blend of estimators has few weights to learn."""
GROUP_FOLDS = 4
"""No round hides more than one in this many groups."""
MOST_WITNESSES = 400
"""Of new groups. Rounds are added until there are half as many, which is enough to show a confidence of 99%."""


class _Round(NamedTuple):
    cells: Positions
    withheld: dict[Field, Positions]
    """All that the round's graph lacks."""
    is_new_group: bool


def hide_cells(context: Context, field: Field, holes: Positions, new_groups_of: Term | None) -> Trials:
    """They are the same whenever they are asked for, so each step of a run can make its own.

    If some holes lie in new groups of a term, whole groups of that term are hidden too.
    """
    shape, groups = HoleShape.of(context, field, holes), None
    rounds = list(_rounds_like(context, field, shape, _cells_to_hide(context, field, len(holes))))
    if new_groups_of:
        groups = new_groups_of.column(context.graph, np.arange(context.graph.size(field.label))).codes
        rounds += _rounds_of_groups(context, field, groups)
    views, first = [], 0
    for cells, withheld, is_new_group in rounds:
        graph = context.graph
        for lacking, rows in withheld.items():
            graph = graph.hiding(lacking, rows)
        views.append(View(graph, field, cells, np.full(len(cells), is_new_group), first))
        first += len(cells)
    truth = context.graph.column(field).take(np.concatenate([view.cells for view in views]))
    return Trials(context, views, truth, [hidden.withheld[field] for hidden in rounds], shape, groups)


def has_few_rows(context: Context, field: Field) -> bool:
    """Whether a quantity is so cheap to fit that it gets more fits."""
    described, is_wide = context.profile[field], len(context.schema.tables[field.label].properties) > WIDE
    is_cheap = described.kind.is_quantity and described.known <= FEW_ROWS and not is_wide
    return is_cheap and context.settings.budget.ranks_closely


def _rounds_like(context: Context, field: Field, shape: HoleShape, wanted: int) -> Iterator[_Round]:
    known, random = context.graph.column(field).known, context.random(field, "trials")
    blocks, companions = shape.cut(len(known), random)
    is_fine = has_few_rows(context, field) and grid_of(context, field.label)
    folds = max(FINE_FOLDS if is_fine else FOLDS, known.sum() // wanted)
    # Neighbouring blocks go to different folds, or hidden runs would be longer than real ones.
    fold_of = (np.cumsum(random.integers(1, folds, size=blocks[-1] + 1)) % folds)[blocks]
    hidden = 0
    for fold in np.unique(fold_of[known]):
        if hidden < NEARLY_ENOUGH * wanted or known.sum() <= wanted:
            cells = np.flatnonzero(known & (fold_of == fold))
            hidden += len(cells)
            yield _Round(cells, {field: cells} | {of: cells[blank[cells]] for of, blank in companions.items()}, False)


def _rounds_of_groups(context: Context, field: Field, group_of_row: Positions) -> Iterator[_Round]:
    """A round lacks all the cells of its groups, and asks about one of each: a group is one witness."""
    known = context.random(field, "witnesses").permutation(np.flatnonzero(context.graph.column(field).known))
    known = known[group_of_row[known] >= 0]
    groups = group_of_row[known]
    witnesses = context.random(field, "groups").permutation(distinct(groups)[0])
    rounds = np.array_split(witnesses, max(GROUP_FOLDS, len(witnesses) // MOST_WITNESSES))
    enough = np.searchsorted(np.cumsum([len(chosen) for chosen in rounds]), MOST_WITNESSES / 2) + 1
    for chosen in filter(len, rounds[:enough]):
        yield _Round(np.sort(known[chosen]), {field: known[np.isin(groups, groups[chosen])]}, True)


def _cells_to_hide(context: Context, field: Field, holes: int) -> int:
    described, (least, most) = context.profile[field], context.settings.budget.hidden_cells
    if described.kind.is_quantity:  # each round fits every estimator again
        most = min(most, max(most // 2, described.known // FOLDS))
    return int(np.clip((HIDDEN_PER_NUMBER if described.is_continuous else HIDDEN_PER_HOLE) * holes, least, most))
