"""Texts that belong in another column of their row: swapped with it, slid out of it, or run together with it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Floats, sum_by
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.imputer.errors.case import distinct_texts
from graphmend.imputer.errors.hunches.hunch import BY_PROGRAM, Hunch
from graphmend.imputer.errors.likeness import shapes_of

FOREIGN_BELOW, COMMONER_BY = 0.03, 20
"""A value or shape belongs elsewhere if it has under this share of its column, and so many times that of another."""
TYPICAL_FROM = 0.3
"""The share of that other column that has the shape."""
MOST_COLUMNS = 40
MOST_VALUES = 50_000
ODDS_OF_SWAP, ODDS_OF_SLIDE, ODDS_OF_JOINED = 30.0, 10.0, 30.0
LUCK = 3
"""Swaps must be this many times as common as chance makes them. Some people are called Lee Alexander."""
SELDOM_BLANK = 0.1
"""A blank says that its value went elsewhere only in a column with fewer than this."""
SELDOM_SLID = 0.02
"""More rows than this that lack one value and have its like elsewhere are a kind of row."""
LEAST_JOINED = 3
SHORTEST = 3
"""Shorter codes, such as N, are at home in many columns."""
LAST_WORD = r"^(?<rest>.*[^\s,;])[,;]? +(?<word>\S+)$"


def misplaced(columns: dict[str, Column]) -> Iterator[tuple[str, Hunch]]:
    """About cells, each with its column's name."""
    columns = dict([item for item in columns.items() if 0 < len(item[1].domain) <= MOST_VALUES][:MOST_COLUMNS])
    if len(columns) < 2:
        return
    names, homes = list(columns), _homes(list(columns.values()))
    for place, name in enumerate(names):
        for home in np.unique(homes[place][homes[place] >= 0]).tolist():
            other, cells = columns[names[home]], np.flatnonzero(homes[place] == home)
            source = f"It is like the values of {names[home]}"
            swapped = cells[homes[home][cells] == place]
            by_chance = len(cells) * (homes[home] == place).mean()
            odds = min(len(swapped) / (LUCK * by_chance + 1 / ODDS_OF_SWAP) - 1, ODDS_OF_SWAP)
            for cell in swapped.tolist():
                value = other.domain.texts[other.codes[cell]]
                yield name, Hunch(cell, value, Fault.MISPLACED, odds, f"{source}, which has one of these.", BY_PROGRAM)
            slid = cells[~other.known[cells]]
            if (~other.known).mean() < SELDOM_BLANK and (len(cells) - len(swapped)) / 2 < len(
                slid
            ) <= SELDOM_SLID * len(other.codes) + 1:
                for cell in slid.tolist():
                    yield name, Hunch(cell, None, Fault.MISPLACED, ODDS_OF_SLIDE, f"{source}, which is blank.", 1.0)
    for other_name, other in columns.items():
        if LEAST_JOINED <= (~other.known).sum() < SELDOM_BLANK * len(other.codes):
            for name, column in columns.items():
                yield from ((name, hunch) for hunch in _joined(column, other, other_name))


def _homes(columns: list[Column]) -> list[Positions]:
    """For each cell, the other column that its value or shape is typical of, or -1."""
    frames = []
    for place, column in enumerate(columns):
        counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
        texts = distinct_texts(column)
        frame = pl.DataFrame({"text": texts, "shape": shapes_of(texts), "count": counts, "place": place})
        frames.append(frame.with_columns(share=pl.col("count") / pl.sum("count")))
    values = pl.concat(frames).with_columns(shape_share=pl.sum("share").over("place", "shape"))

    def home(by: str, share: str, is_typical: pl.Expr, commoner_by: float) -> pl.Expr:
        best = pl.col(share).arg_max()
        is_foreign = (pl.col(share) < FOREIGN_BELOW) & (pl.col(share) * commoner_by < pl.max(share).over(by))
        return pl.when(is_foreign & is_typical.get(best).over(by)).then(pl.col("place").get(best).over(by))

    by_shape = home("shape", "shape_share", pl.col("shape_share") >= TYPICAL_FROM, COMMONER_BY)
    by_text = home(
        "text", "share", (pl.col("count") >= LEAST_JOINED) & (pl.col("text").str.len_chars() >= SHORTEST), LEAST_JOINED
    )
    found = values.select("place", home=pl.coalesce(by_shape, by_text).fill_null(-1))
    found_by_column = found.partition_by("place", maintain_order=True)
    return [np.append(f["home"].to_numpy(), -1)[c.codes] for f, c in zip(found_by_column, columns, strict=True)]


def _joined(column: Column, other: Column, other_name: str) -> Iterator[Hunch]:
    """Where the other column is blank, and hardly anywhere else, this one ends in one of the other's values."""
    blanks = np.flatnonzero(~other.known & column.known)
    if len(blanks) < LEAST_JOINED:
        return
    parts = column.domain.remember("last word", lambda domain: domain.values.str.extract_groups(LAST_WORD))
    words = parts.struct.field("word").to_frame()
    ends_so = np.append(look_up(words, other.domain.values.to_frame()) >= 0, False)[column.codes]
    counts: Floats = sum_by(other.known.astype(np.int64), ends_so, 2)
    if counts[0] >= LEAST_JOINED and counts[0] / len(blanks) > COMMONER_BY * (counts[1] + 1) / other.known.sum():
        source = f"Its last word is a value of {other_name}, which is blank in this row."
        cells = blanks[ends_so[blanks]]
        for cell, rest in zip(cells.tolist(), parts.struct.field("rest").gather(column.codes[cells]), strict=True):
            yield Hunch(cell, rest, Fault.MISPLACED, ODDS_OF_JOINED, source, 1.0)
