"""From odds to chances: sharing the blame where several cells could each explain one disagreement."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, count_in, sum_by
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.errors.case import Case
from graphmend.imputer.errors.hearing import Hearing
from graphmend.imputer.errors.strangers import odds_of_stranger
from graphmend.imputer.errors.witnesses import GroupWitness, Rivals, RuleWitness

LEAST_WEIGHT = 0.1
"""Of the cell's best witness. A lesser one cannot uphold an accusation."""
LEAST_DOUBT = 0.05
MAY_BE_FACTS = (Fault.OTHER_VALUE, Fault.OUTLIER, Fault.SCALE, Fault.TYPO, Fault.STRAY_TEXT)
LEAST_ALIKE, SHARE_ALIKE, LEAST_SURPRISE = 3, 0.5, 10.0
"""Errors strike at random. Exceptions that make up this share of a group, by no luck (in nats), are facts about it."""
ODDS_IF_EXPLAINED, ODDS_OF_GROUPS_UNIT = 0.2, 3.0
"""A whole group may well have used another unit."""


def total_odds(case: Case, field: Field, ways: pl.DataFrame) -> Floats:
    """For each cell, as a rival. One that an earlier pass has set aside no longer misleads any witness."""
    odds = sum_by(ways["position"].to_numpy(), ways["odds"].to_numpy(), case.observed.size(field.label) + 1)
    odds[case.set_aside.get(field, [])] = 0
    return odds


def with_chances(hearing: Hearing, ways: pl.DataFrame, odds: dict[Field, Floats]) -> pl.DataFrame:
    """The ways of the cells that are in doubt, likeliest first, with the cell's `doubt` and the way's `share` of it."""
    ways = ways.with_columns(cell_odds=pl.sum("odds").over("position")).filter(pl.col("cell_odds") > LEAST_DOUBT)
    ways = ways.sort("position", "odds", descending=[False, True], maintain_order=True)
    cells, first, back = np.unique(ways["position"].to_numpy(), return_index=True, return_inverse=True)
    alone = sum_by(back, ways["alone"].to_numpy(), len(cells))
    own, is_plain = ways["cell_odds"].to_numpy()[first], (ways["fault"] == Fault.OTHER_VALUE).to_numpy()[first]
    rivals = _rival_odds(hearing, cells, odds)
    rivals[is_plain] = np.maximum(rivals[is_plain], own[is_plain] * odds_of_stranger(hearing, cells[is_plain]))
    left = np.maximum(own / (1 + rivals), alone)
    is_firm = sum_by(back, ways["is_firm"].to_numpy(), len(cells)) > 0
    unusual = np.flatnonzero(
        ways["fault"].is_in(MAY_BE_FACTS).to_numpy()[first] & ~is_firm & (left > ODDS_IF_EXPLAINED)
    )
    explained = unusual[_are_explained(hearing, cells[unusual])]
    is_rescaled = (ways["fault"] == Fault.SCALE).to_numpy()[first[explained]]
    left[explained] = np.minimum(left[explained], np.where(is_rescaled, ODDS_OF_GROUPS_UNIT, ODDS_IF_EXPLAINED))
    ways = ways.with_columns(
        doubt=(left / (1 + left))[back], share=pl.col("odds") / pl.col("cell_odds"), is_firm=is_firm[back]
    )
    return ways.filter(pl.col("doubt") >= LEAST_DOUBT).drop("odds", "alone", "cell_odds")


def _rival_odds(hearing: Hearing, cells: Positions, odds: dict[Field, Floats]) -> Floats:
    """An accusation stands as far as one of its witnesses is beyond doubt."""
    least, weights = np.full(len(cells), np.inf), hearing.weights[:, cells]
    for index, witness in enumerate(hearing.witnesses):
        asked = np.flatnonzero(weights[index] > LEAST_WEIGHT * weights.max(axis=0))
        if not len(asked):
            continue
        most = np.zeros(len(asked))
        for rivals in (*witness.rivals(hearing.case, cells[asked]), *_lone_donors(hearing, index, cells[asked])):
            if rivals.field in odds:
                np.maximum.at(most, rivals.cells, odds[rivals.field][rivals.positions])
        least[asked] = np.minimum(least[asked], most)
    return np.where(np.isfinite(least), least, 0)


def _lone_donors(hearing: Hearing, index: int, cells: Positions) -> list[Rivals]:
    """Of two records that disagree, either may be wrong."""
    witness, lone = hearing.witnesses[index], np.flatnonzero(hearing.totals[index, cells] == 1)
    if isinstance(witness, GroupWitness):
        field = witness.field
    elif isinstance(witness, RuleWitness):
        if (copied := witness.copied_field) is None:
            return []
        field = copied
    else:
        return []
    votes = witness.votes(hearing.case, cells[lone])
    is_other = (votes.donors != cells[lone][votes.cells]) | (field != witness.field)
    return [Rivals(lone[votes.cells[is_other]], field, votes.donors[is_other])]


def _are_explained(hearing: Hearing, cells: Positions) -> Positions:
    """Which of the cells share, with much of some group of rows, that they are exceptions."""
    graph, field = hearing.case.cleaned, hearing.field
    is_explained = np.zeros(len(cells), bool)
    unusual = np.union1d(cells, np.flatnonzero(hearing.is_exception))
    for name in graph.schema.tables[field.label].properties if len(cells) and len(unusual) >= LEAST_ALIKE else ():
        if name != field.name:
            codes = graph.column(Field(field.label, name)).codes + 1  # blanks are a group too
            alike = count_in(codes[cells], codes[unusual])
            share = alike / count_in(codes[cells], codes[hearing.known])
            surprise = alike * np.log(share * hearing.known.sum() / len(unusual))
            is_explained |= (alike >= LEAST_ALIKE) & (share >= SHARE_ALIKE) & (surprise >= LEAST_SURPRISE)
    return np.flatnonzero(is_explained)
