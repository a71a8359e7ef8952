"""Columns as integer codes, on which grouping and comparing are cheap."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.model.snapshot import Mask as Mask
from graphmend.graph_schema.model.snapshot import Positions, look_up

Floats = NDArray[np.floating[Any]]
T = TypeVar("T")
MICROSECONDS_PER_DAY = 86_400e6
TABLE_SLOTS_PER_ROW = 4
"""Integers within a range this small are coded by a table, which is several times as quick as a join."""
GROUP_IDS_PER_ROW, SPARE_GROUP_IDS = 8, 50_000
"""Up to this range, counting through unused ids is quicker than numbering the groups again."""
KEPT_SAMPLES = 16
"""A table asks for the same few again for each of its properties."""


class Domain:
    """The distinct values of a column, in order. Whatever is computed from them is computed once."""

    def __init__(self, values: pl.Series) -> None:
        self.values, self._size = values, len(values)
        self._codes_in: WeakKeyDictionary[Domain, Positions] = WeakKeyDictionary()
        self._remembered: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return self._size

    @cached_property
    def numbers(self) -> Floats:
        """Numbers as they are and times in days, with a last NaN for the code -1."""
        if self.values.dtype.is_temporal():
            numbers = self.values.cast(pl.Datetime("us")).to_physical() / MICROSECONDS_PER_DAY
        else:
            numbers = self.values.cast(pl.Float64, strict=False)
        return np.append(numbers.to_numpy(), np.nan)

    @cached_property
    def texts(self) -> list[str]:
        return to_text(self.values).to_list()

    def codes_in(self, other: "Domain") -> Positions:
        if other not in self._codes_in:
            self._codes_in[other] = np.append(look_up(self.values.to_frame(), other.values.to_frame()), -1)
        return self._codes_in[other]

    def remember(self, key: Hashable, compute: Callable[["Domain"], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute(self)
        result: T = self._remembered[key]
        return result


class Column(NamedTuple):
    codes: Positions
    """Indices into the domain. A null is -1."""
    domain: Domain

    @classmethod
    def of(cls, values: pl.Series) -> "Column":
        ordered = values.drop_nulls().unique().sort()
        if values.dtype == pl.Int64 and len(ordered) and ordered[-1] - ordered[0] < TABLE_SLOTS_PER_ROW * len(values):
            codes = np.full(ordered[-1] - ordered[0] + 2, -1)
            codes[(ordered - ordered[0]).to_numpy()] = np.arange(len(ordered))
            return cls(codes[(values - ordered[0]).fill_null(-1).to_numpy()], Domain(ordered))
        if values.dtype == pl.String and len(ordered):
            found = values.cast(pl.Enum(ordered)).to_physical().cast(pl.Int64)
            return cls((found.fill_null(-1) if found.has_nulls() else found).to_numpy(), Domain(ordered))
        return cls(look_up(values.to_frame(), ordered.to_frame()), Domain(ordered))

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Column":
        codes, known = np.full(len(numbers), -1), np.isfinite(numbers)
        ordered, codes[known] = np.unique(numbers[known], return_inverse=True)
        return cls(codes, Domain(pl.Series(ordered)))

    @property
    def known(self) -> Mask:
        return self.codes >= 0

    @property
    def numbers(self) -> Floats:
        return self.domain.numbers[self.codes]

    def series(self) -> pl.Series:
        padded = self.domain.remember("padded", lambda domain: domain.values.extend_constant(None, 1))
        return padded[np.where(self.codes < 0, len(self.domain), self.codes).astype(np.uint32)]  # unsigned is quickest

    def take(self, positions: Positions) -> "Column":
        return Column(follow(self.codes, positions), self.domain)

    def codes_in(self, domain: Domain) -> Positions:
        return self.codes if domain is self.domain else self.domain.codes_in(domain)[self.codes]

    def mapped(self, key: Hashable, function: Callable[[pl.Series], pl.Series]) -> "Column":
        """Apply a function, which `key` names, to each distinct value."""
        return self.domain.remember(key, lambda domain: Column.of(function(domain.values))).take(self.codes)


def follow(targets: Positions, positions: Positions) -> Positions:
    """Index an array, and let -1 lead to -1."""
    return np.where(positions < 0, -1, targets[positions]) if len(targets) else np.full(len(positions), -1)


def distinct(keys: Positions) -> tuple[Positions, Positions]:
    """Where each distinct key first occurs, from the least key up, and which of those each key is. None is negative.

    It is `np.unique` several times as fast: by counting where keys are dense, or else by one sort of plain integers.

    >>> [array.tolist() for array in distinct(np.array([70, 5, 70]))]
    [[1, 0], [1, 0, 1]]
    """
    size = int(keys.max(initial=0)) + 1
    if size <= 2 * len(keys):
        first = np.full(size, len(keys))
        np.minimum.at(first, keys, np.arange(len(keys)))
        occurs = first < len(keys)
        return first[occurs], (np.cumsum(occurs) - 1)[keys]
    order = stable_order(keys)
    is_new, numbers = _starts_run(keys[order]), np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


def stable_order(keys: Positions) -> Positions:
    """A stable `argsort` of keys that are not negative. Sorting each place along in its key's low bits is quicker."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits >= 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys.astype(np.int64, copy=False) << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def group_ids(keys: Sequence[Positions], length: int) -> Positions:
    """Number the combinations of codes, compactly enough for `bincount`. A combination with a null is -1."""
    groups, least, size = np.zeros(length, np.int64), np.zeros(length, np.int64), 1
    most = GROUP_IDS_PER_ROW * length + SPARE_GROUP_IDS
    for codes in keys:
        np.minimum(least, codes, out=least)
        width = int(codes.max(initial=0)) + 1
        groups *= width
        groups += np.maximum(codes, 0)
        if (size := size * width) > most and groups.max(initial=0) > most:
            first, groups = distinct(groups)
            size = len(first)
    return groups | least  # -1 has every bit set


def count_in(groups: Positions, members: Positions) -> Positions:
    """For each of `groups`, how many of `members` are in it."""
    counts = np.bincount(members + 1, minlength=0 if groups is members else groups.max(initial=0) + 2)
    counts[:1] = 0
    return counts[groups + 1]


def sum_by(groups: Positions, weights: Floats | Mask | Positions, size: int = 0) -> Floats:
    return np.bincount(groups, weights, size).astype(float, copy=False)


def spread(starts: Positions, lengths: Positions) -> tuple[Positions, Positions]:
    """Expand ranges: for each of their elements, its range's index and the element.

    >>> [array.tolist() for array in spread(np.array([5, 0]), np.array([2, 1]))]
    [[0, 0, 1], [5, 6, 0]]
    """
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def ranks_within(groups: Positions) -> Positions:
    """The place of each element in its run of equal, sorted groups."""
    places = np.arange(len(groups))
    return places - np.maximum.accumulate(places * _starts_run(groups))


def _starts_run(ordered: Positions) -> Mask:
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first


def sample(size: int, most: int) -> Positions:
    """The same random positions every time, in random order."""
    return _drawn(size, min(size, most)).copy()


@lru_cache(maxsize=KEPT_SAMPLES)
def _drawn(size: int, count: int) -> Positions:
    return np.random.default_rng(0).choice(size, count, replace=False)
