"""What the other columns say about a doubtful cell, where one of them determines its column as a postcode does a town.

Rows that agree on that column are paired. A value pairs with itself, and a blank with the value that it stands for.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

MOST_ROWS = 20_000
MOST_COLUMNS = 30
"""Only the nearest are tried, so that the work on a wide table grows with its width and not with the square."""
FEWEST_SURPRISES = 8
"""A column determines another if at least this many pairs agree that would differ by chance."""
MOST_EXCEPTIONS = 0.03
"""As a share of those pairs. Real tables have slips."""
GLANCE = 200
"""Most columns determine nothing, which this many pairs show."""

Codes = NDArray[np.int64]
EMPTY = 0


class Lookups:
    def __init__(self, columns: dict[str, pl.Series]) -> None:
        self._columns = columns
        self._encoded: dict[str, tuple[Codes, dict[str, int]]] = {}
        self._neighbours: dict[str, Codes] = {}

    @cached_property
    def has_empty_cells(self) -> bool:
        return any(cells.has_nulls() or (cells == "").any() for cells in self._columns.values())

    def displaced(self, name: str, text: str, doubtful: Sequence[str]) -> int:
        """In place of how many different values the text stands, in rows that another column gives a value."""
        code, most = self._code(name, text), 0
        for first, second in self._pairs(name, doubtful):
            partners = np.concatenate([second[first == code], first[second == code]])
            values = partners[~np.isin(partners, [self._code(name, other) for other in doubtful])]
            if 2 * len(values) > len(partners):
                most = max(most, len(np.unique(values)))
        return most

    def sets_apart(self, name: str, *texts: str) -> bool:
        """Whether another column determines each of these texts, as it does the column's other values."""
        codes = [self._code(name, text) for text in texts]
        return any(
            all((first == code).any() and np.array_equal(first == code, second == code) for code in codes)
            for first, second in self._pairs(name, ())
        )

    def _pairs(self, name: str, ignored: Sequence[str]) -> Iterator[tuple[Codes, Codes]]:
        """For each column that determines this one: this one's cells in the pairs of rows that agree on that."""
        names, codes = list(self._columns), self._encode(name)[0]
        place, is_value = names.index(name), ~np.isin(codes, [EMPTY, *(self._code(name, text) for text in ignored)])
        values, start = codes * is_value, max(0, min(place - MOST_COLUMNS // 2, len(names) - MOST_COLUMNS - 1))
        for other in names[start:place] + names[place + 1 : start + MOST_COLUMNS + 1]:
            rows = self._paired_rows(other)
            first, second = values[rows[:, :GLANCE]]
            if np.count_nonzero((first != second) & (first * second != EMPTY)) > GLANCE // 8:
                continue
            first, second = codes[rows[:, is_value[rows].all(axis=0)]]
            by_chance = len(first) - float(np.square(np.bincount(first)).sum()) / max(len(first), 1)
            if by_chance >= FEWEST_SURPRISES and (first != second).sum() <= MOST_EXCEPTIONS * by_chance:
                first, second = codes[rows[:, (codes[rows] != EMPTY).all(axis=0)]]
                yield first, second

    def _paired_rows(self, name: str) -> Codes:
        """Shape: 2, pairs."""
        if name not in self._neighbours:
            codes = self._encode(name)[0]
            order = np.argsort(codes.astype(np.uint16), kind="stable")  # a radix sort
            rows = np.stack([order[:-1], order[1:]])
            self._neighbours[name] = rows[:, (codes[rows[0]] == codes[rows[1]]) & (codes[rows[0]] != EMPTY)]
        return self._neighbours[name]

    def _code(self, name: str, text: str) -> int:
        return self._encode(name)[1].get(text, -1)

    def _encode(self, name: str) -> tuple[Codes, dict[str, int]]:
        if name not in self._encoded:
            cells = self._columns[name].gather(self._sample).fill_null("").str.strip_chars()
            texts = list(dict.fromkeys(["", *cells.unique().sort().to_list()]))
            codes = cells.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.int64)
            self._encoded[name] = codes, {text: code for code, text in enumerate(texts)}
        return self._encoded[name]

    @cached_property
    def _sample(self) -> Codes:
        """Shuffled, since neighbours in a sorted table agree for no other reason."""
        return np.random.default_rng(0).permutation(max(map(len, self._columns.values())))[:MOST_ROWS]
