"""Finding each row of a table again in its later version: by key, else by content, else as a similar row.

The two frames have the same columns, of the same types.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from graphmend.graph_schema.model.snapshot import Positions
from graphmend.loaders.changes.edited_rows import Key, edited_rows, once_in_each

ALIGNMENT_WORK = 10**10
"""Rows times differences. Aligning that much takes about a second; more differences mean that the order has changed."""


def match_rows(old: pl.DataFrame, new: pl.DataFrame, keys: Sequence[Key], fixed: Key) -> Positions:
    """For each old row its position among the new ones, or -1. Rows that differ in a `fixed` column never match."""
    others = [name for name in old.columns if not any(name in key for key in keys)]
    misleading = [key for key in keys if key != fixed and _is_misleading(old, new, key, others)]
    keys = [key for key in keys if key not in misleading]
    old, new = (frame.drop({name for key in misleading for name in key} - {*fixed}) for frame in (old, new))
    found = _Found(len(old), len(new))
    for key in keys:
        found.add(_by_key(old, new, key))
    if found.has_open_rows:
        contents = old.hash_rows(), new.hash_rows()
        in_place = _align(found, *contents)
        found.add(_in_order(*found.open_values(*contents)))
        if found.has_open_rows:
            similar = edited_rows(old, new, found.open_rows, found.still_open(in_place), keys, fixed)
            while len(similar := found.still_open(similar)):
                found.add(similar.unique("old", keep="first", maintain_order=True).unique("new", keep="first"))
    return found.positions


class _Found:
    """The pairs so far. Pairs travel as frames of an `old` and a `new` position."""

    def __init__(self, old_rows: int, new_rows: int) -> None:
        self.positions = np.full(old_rows, -1)
        self.is_taken = np.zeros(new_rows, bool)

    @property
    def open_rows(self) -> tuple[Positions, Positions]:
        return np.flatnonzero(self.positions < 0), np.flatnonzero(~self.is_taken)

    @property
    def has_open_rows(self) -> bool:
        return all(map(len, self.open_rows))

    def open_values(self, old: pl.Series, new: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
        was, now = self.open_rows
        return pl.DataFrame({"old": was, "value": old[was]}), pl.DataFrame({"new": now, "value": new[now]})

    def still_open(self, pairs: pl.DataFrame) -> pl.DataFrame:
        return pairs.filter((self.positions[pairs["old"].to_numpy()] < 0) & ~self.is_taken[pairs["new"].to_numpy()])

    def add(self, pairs: pl.DataFrame) -> None:
        pairs = self.still_open(pairs)
        self.positions[pairs["old"].to_numpy()] = pairs["new"].to_numpy()
        self.is_taken[pairs["new"].to_numpy()] = True


def _by_key(old: pl.DataFrame, new: pl.DataFrame, key: Key) -> pl.DataFrame:
    sides = (
        frame.select(pl.int_range(pl.len()).alias(side), value=pl.struct(key)).filter(
            frame.select(pl.all_horizontal(pl.col(key).is_not_null())).to_series()
        )
        for side, frame in (("old", old), ("new", new))
    )
    return once_in_each(*sides)


def _in_order(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The first of several identical rows is the first again."""
    was, now = (side.with_columns(copy=pl.int_range(pl.len()).over("value")) for side in (old, new))
    return was.join(now, on=["value", "copy"]).select("old", "new")


def _is_misleading(old: pl.DataFrame, new: pl.DataFrame, key: Key, others: list[str]) -> bool:
    """Whether the key only numbers the rows, and has been given out anew."""
    if not others or not len(pairs := _by_key(old, new, key)):
        return False
    contents = old.select(others).hash_rows(), new.select(others).hash_rows()
    differing = pairs.filter(contents[0][pairs["old"]] != contents[1][pairs["new"]])
    if not len(differing):
        return False
    # With one other column and as many rows as before, two values may simply have been swapped.
    if (pairs["old"] == pairs["new"]).all() and (len(others) > 1 or len(old) != len(new)):
        unchanged = contents[0][pairs.join(differing, on="old", how="anti")["old"]]
        displaced = contents[0].filter(~contents[0].is_in(unchanged.implode()))
        if contents[1][differing["new"]].is_in(displaced.implode()).mean() > 0.5:  # type: ignore[operator]
            return True
    if len(key) > 1 or not old[key[0]].dtype.is_integer():  # only small integers are alike by chance
        return False
    varied = [name for name in others if old[name].drop_nulls().n_unique() > 1]
    was, now = old[pairs["old"]], new[pairs["new"]]
    return len(varied) > 1 and not any(agree_beyond_chance(was[name], now[name]) for name in varied)


def agree_beyond_chance(old: pl.Series, new: pl.Series) -> bool:
    """Whether the cells agree at least half of the way from chance to always (Cohen's kappa, 1960)."""
    agrees, shares = (old == new).drop_nulls().to_numpy(), old.drop_nulls().unique_counts().to_numpy() / old.count()
    return bool(len(agrees) and agrees.mean() >= (1 + (shares**2).sum()) / 2)


def _align(found: _Found, old: pl.Series, new: pl.Series) -> pl.DataFrame:
    """Pair identical rows by their neighbours, as `diff` does. Give the others that stand in one another's place."""
    was, now = old.to_numpy().copy(), new.to_numpy().copy()
    known = np.flatnonzero(found.positions >= 0)
    was[known] = now[found.positions[known]] = known
    sequences, most = (was.tolist(), now.tolist()), ALIGNMENT_WORK // max(len(was), len(now))
    if (distance := Levenshtein.distance(*sequences, score_cutoff=most, score_hint=1)) <= most:
        blocks = Levenshtein.opcodes(*sequences, score_hint=distance).as_list()
    else:
        blocks = [("replace", 0, len(was), 0, len(now))] if len(was) == len(now) else []
    columns = {"kind": pl.String} | dict.fromkeys(["start", "end", "new_start", "new_end"], pl.Int64)
    pairs = (
        pl.DataFrame(blocks, columns, orient="row")
        .filter(pl.col("kind").is_in(["equal", "replace"]))
        .select(old=pl.int_ranges("start", "end"), new=pl.int_ranges("new_start", "new_end"), stretch="start")
        .explode("old", "new")
    )
    found.add(pairs.filter(was[pairs["old"].to_numpy()] == now[pairs["new"].to_numpy()]))
    return pairs
