"""Telling an edited row from one that was deleted while another was added.

Pairs of rows travel as frames of an `old` and a `new` position.
"""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.snapshot import Positions

Key = list[str]

SHORT_STRETCH = 3
"""So few rows that stand exactly where others stood were edited, more likely than replaced."""
CHANCE = 0.02
"""A row that has moved and changed is recognised if an unrelated one would be as like it no more often than this."""
AGREEING_PER_DIFFERING = 4
"""A row with another key or in another place is another element, unless nearly all else agrees."""
ALL_PAIRS = 10_000
"""So many pairs of rows are compared in no time. Of more, only those that share something rare are."""
TELLING_COLUMNS = 16
"""The columns with the most values are searched for rare ones. Further columns would find the same pairs again."""
CHECKED_CELLS = 10**9
"""How many are hashed at most to rule out look-alikes. That takes a few seconds."""
NO_PAIRS = pl.DataFrame(schema={"old": pl.Int64, "new": pl.Int64})


def edited_rows(
    old: pl.DataFrame,
    new: pl.DataFrame,
    open_rows: tuple[Positions, Positions],
    in_place: pl.DataFrame,
    keys: Sequence[Key],
    fixed: Key,
) -> pl.DataFrame:
    """The pairs of open rows that are one element, the surest first. A blank on either side says nothing.

    `in_place` has the pairs that stand between the same neighbours, with the `stretch` of such pairs that each is in.
    An agreement weighs the more, the rarer its value is (Fellegi and Sunter, 1969).
    """
    pairs, key_columns = _candidates(old, new, open_rows, in_place), {name for key in keys for name in key}
    agrees = np.zeros((len(pairs), old.width), bool)
    differing, weight, full_weight = np.zeros((3, len(pairs)))
    has_other_key, has_other_ends, has_own_value = np.zeros((3, len(pairs)), bool)
    for place, name in enumerate(old.columns):
        is_equal = old[name][pairs["old"]] == new[name][pairs["new"]]
        agrees[:, place], differs = is_equal.fill_null(False).to_numpy(), (~is_equal).fill_null(False).to_numpy()
        copies = old.select(pl.len().over(name)).to_series()[pairs["old"]].to_numpy()
        rarity = -np.log((copies - 0.5) / len(old))  # a value that was seen once is rarer than one in so many rows
        weight += rarity * agrees[:, place]
        full_weight += rarity * (agrees[:, place] | differs)
        has_own_value |= agrees[:, place] & (copies == 1)
        has_other_ends |= (name in fixed) & ~agrees[:, place]
        has_other_key |= (name in key_columns) & differs
        differing += (name not in key_columns) & differs
    agreeing = agrees.sum(axis=1)
    needed = np.maximum(1, differing * np.where(has_other_key, AGREEING_PER_DIFFERING, 1))
    is_alike = (agreeing >= needed) & ~has_other_ends
    is_rare = is_alike & (agreeing >= AGREEING_PER_DIFFERING * (differing - 1))
    is_rare &= weight >= log(max(map(len, open_rows)) / CHANCE)
    doubted = np.flatnonzero(is_rare & ~has_own_value)
    is_rare[doubted] = ~_has_look_alike(old, pairs["old"].to_numpy()[doubted], agrees[doubted])
    pairs = pairs.with_columns(lead=agreeing - differing, weight=weight, full=full_weight)
    is_in_place = pl.col("stretch").is_not_null()
    is_edited_stretch = ((pl.len() <= SHORT_STRETCH) | (2 * pl.sum("weight") > pl.sum("full"))).over("stretch")
    surest = [-pl.col("lead"), ~is_in_place, -pl.col("weight"), pl.col("old"), pl.col("new")]
    return pairs.filter((is_in_place & is_edited_stretch & pl.Series(is_alike)) | pl.Series(is_rare)).sort(surest)


def once_in_each(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Pair the rows whose `value` no other row has."""
    was, now = (side.filter(pl.col("value").is_unique()) for side in (old, new))
    return was.join(now, on="value").select("old", "new")


def _candidates(
    old: pl.DataFrame, new: pl.DataFrame, open_rows: tuple[Positions, Positions], in_place: pl.DataFrame
) -> pl.DataFrame:
    was, now = open_rows
    if len(was) * len(now) <= ALL_PAIRS:
        pairs = [pl.DataFrame({"old": was}).join(pl.DataFrame({"new": now}), how="cross")]
    else:
        pairs = [
            once_in_each(pl.DataFrame({"old": was, "value": a}), pl.DataFrame({"new": now, "value": b}))
            for a, b in _rare_traits(old[was], new[now])
        ]
    elsewhere = pl.concat([NO_PAIRS, *pairs]).unique().join(in_place, on=["old", "new"], how="anti")
    return pl.concat([in_place, elsewhere], how="diagonal")


def _rare_traits(old: pl.DataFrame, new: pl.DataFrame) -> Iterator[tuple[pl.Series, pl.Series]]:
    """What an edited row may share with its earlier self alone: a value, or all its values but one."""
    for name in sorted(old.columns, key=lambda name: -old[name].n_unique())[:TELLING_COLUMNS]:
        yield old[name], new[name]

    def hashed(frame: pl.DataFrame, place: int) -> pl.Series:
        return frame.to_series(place).hash(seed=place)

    wholes = [hashed(frame, 0) for frame in (old, new)]
    for place in range(1, old.width):
        wholes = [wholes[0] ^ hashed(old, place), wholes[1] ^ hashed(new, place)]
    for place in range(old.width):
        yield wholes[0] ^ hashed(old, place), wholes[1] ^ hashed(new, place)


def _has_look_alike(old: pl.DataFrame, rows: Positions, agrees: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether another old row has the agreeing values too. Columns that go together make them seem rarer."""
    found = np.zeros(len(rows), bool)
    patterns, which = np.unique(agrees, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns[: CHECKED_CELLS // (old.height * old.width)]):
        is_repeated = old[:, pattern].hash_rows().is_duplicated().to_numpy()
        found[which == number] = is_repeated[rows[which == number]]
    return found
