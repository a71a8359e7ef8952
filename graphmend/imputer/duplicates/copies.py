"""Equal rows in a table that names nothing. Measurements and answers are often equal by chance, so few are copies."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, count_in, distinct, group_ids, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.signs import NOT_SURE

WORTH_LISTING = 0.7
"""Chance is estimated roughly, so rows that it may well explain are not listed."""
MOST_BY_CHANCE = 0.01
"""If the columns' own frequencies lead one to expect more of a row's copies in the table, it is no copy."""
LARGE_GROUP, FEW = 3, 0.1
"""Loading twice makes pairs. Where more than a few groups are larger, and unevenly so, rows repeat by nature."""


def exact_copies(pool: Pool) -> tuple[Pairs, Floats]:
    """Each copy with the first of its kind. None is sure, since nothing in such rows tells one thing from two."""
    size, none = pool.size, (Pairs(*np.zeros((2, 0), np.int64)), np.zeros(0))
    if pool.is_numbered:  # whoever gave each row an id took them for different observations
        return none
    columns = [trait.codes + 1 for trait in pool.traits]
    rows = group_ids(columns, size)
    first, rows = distinct(rows)
    sizes = np.bincount(rows)
    repeated = sizes[sizes > 1]
    if not len(repeated) or (
        (repeated >= LARGE_GROUP).mean() > FEW and (repeated == np.median(repeated)).mean() < 1 - FEW
    ):
        return none
    # From here on each different row counts once.
    columns = [codes[first] for codes in columns]
    by_chance = len(first) / pool.share * np.exp(sum(np.log(count_in(codes, codes) / len(first)) for codes in columns))
    expected = _expected_from_near_misses(columns) / pool.share
    share = NOT_SURE * max(1 - max(expected, by_chance.sum() / 2) / len(repeated), 0)
    later = np.flatnonzero(
        (first[rows] != np.arange(size)) & (by_chance[rows] < MOST_BY_CHANCE) & (share >= WORTH_LISTING)
    )
    return Pairs(first[rows[later]], later), np.full(len(later), share)


def _expected_from_near_misses(columns: list[Positions]) -> float:
    """Columns depend on each other. Rows that differ in just one show how often the rest agree by chance."""
    hashes = [
        (codes.astype(np.uint64) + 1) * factor for codes, factor in zip(columns, _factors(len(columns)), strict=True)
    ]
    whole, expected = np.sum(hashes, axis=0), 0.0
    for codes, own in zip(columns, hashes, strict=True):
        near = len(whole) - len(np.unique(whole - own))
        agree = float(((sum_by(codes, np.ones(len(codes))) / len(codes)) ** 2).sum())
        expected += near * min(agree / max(1 - agree, 1e-9), 1)
    return expected


def _factors(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**63, size=count, dtype=np.uint64)
