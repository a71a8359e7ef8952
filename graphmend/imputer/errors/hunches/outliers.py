"""Numbers that stand far apart from the rest of their column, and the change of scale that would bring them back.

A long tail is no outlier. A gap is judged beside the gaps next to it, which in a tail of any weight are alike once each
is multiplied by its rank (Hill, "A Simple General Approach to Inference About the Tail of a Distribution", 1975).
"""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sample
from graphmend.graph_schema.model.profile import words_of
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.phrases import plain_number
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.hunches.strays import spelled_number
from graphmend.imputer.errors.slips import POWERS_OF_TEN
from graphmend.rule_miner.patterns.terms import LATITUDE_WORDS, LONGITUDE_WORDS

LEAST_CELLS = 20
MOST_APART = 0.1
"""The share of a column that can be outliers. More are a second kind of row."""
NEIGHBOURS = (6, 20)
"""The least and the most gaps that one is compared with."""
LEAST_GAP, WIDE_GAP = np.log(3), np.log(20)
"""As the ratio of the distances from the median on its two sides."""
GAP_IF_FINER, GAP_IF_ROUND, MOST_DECIMALS = np.log(4), np.log(150), 5
"""As the ratio of the least usual number to the greatest small one."""
GAP_OF_DATES, DECADES = np.log(8), 50 * 365
"""In days."""
NO_CHANCE = 1e-9
"""Below it the column has an edge, and not a tail."""
CHANCE_OF_OUTLIER = 0.001
"""That a column has wrong outliers on one side. Gaps that chance gives more often than this are not doubted."""
ODDS_APART, ODDS_FAR_APART = 0.6, 3.0
"""At most, since real data has real outliers."""
ODDS_OF_TENFOLD, ODDS_OF_OTHER_UNIT = 4.0, 40.0
IF_SOME_DO_NOT_FIT = 0.05
"""Small numbers that are in one other unit all come back by it."""
DEGREES, MOST_OFF = {LATITUDE_WORDS: 90, LONGITUDE_WORDS: 360}, 0.02
NARROW = 10
"""Where the other values span more than this ratio, some power of ten brings any number among them."""
LOST_DECIMALS = 0.05
"""A result that is as round as this share of the column is as likely rounded as right."""
CORRELATED, EXTREME, NEARLY, SAMPLED_ROWS = 0.5, 0.005, 4, 2_000
IF_ROW_IS_EXTREME, IF_ROW_IS_NEARLY_SO, IF_ROW_IS_USUAL = 0.005, 0.1, 4.0
"""The odds change so, by the row's values in the columns that rise and fall with this one."""


def outliers(numbers: Floats, others: list[Floats]) -> Iterator[Hunch]:
    """About cells. NaN is no value, and `others` are the table's other numbers."""
    known = numbers[np.isfinite(numbers)]
    if len(known) < LEAST_CELLS:
        return
    median = np.median(known)
    with np.errstate(all="ignore"):
        sides = [(1, np.log(numbers - median), False), (-1, np.log(median - numbers), False)]
        if known.min() >= 0:  # a thousandth of the usual value is near the least of them, but not by ratio
            sides.insert(0, (-1, np.where((numbers > 0) & (numbers < median), np.log(median / numbers), np.nan), True))
    is_taken = np.zeros(len(numbers), bool)
    for sign, distances, is_by_ratio in sides:
        is_apart, gap, chance = _beyond_gap(distances, len(known))
        cells = np.flatnonzero(is_apart & ~is_taken)
        if not len(cells):
            continue
        usual = numbers[np.isfinite(numbers) & ~is_apart]
        if is_by_ratio and not _are_in_another_unit(numbers[cells], usual, gap):
            continue
        is_taken |= is_apart
        source = f"The column's other values are from {plain_number(usual.min())} to {plain_number(usual.max())}."
        rescaling, by_row = _Rescaling(usual), _by_row(sign * numbers, cells, others)
        apart = 0.0 if is_by_ratio else ODDS_FAR_APART if gap >= WIDE_GAP or chance < NO_CHANCE else ODDS_APART
        rescaled = [list(rescaling.of(number)) for number in numbers[cells]]
        trust = 1.0 if all(rescaled) or not is_by_ratio else IF_SOME_DO_NOT_FIT
        for cell, factor, ways in zip(cells.tolist(), trust * by_row, rescaled, strict=True):
            for value, fault, most in [(None, Fault.OUTLIER, apart), *ways]:
                yield Hunch(cell, value, fault, factor * min(CHANCE_OF_OUTLIER / chance, most), source)


def off_the_globe(numbers: Floats, name: str) -> Iterator[Hunch]:
    """In a column that is named as a coordinate, and nearly all of which is degrees."""
    limit = next((limit for words, limit in DEGREES.items() if {*words} & {*words_of(name)}), None)
    is_off = np.abs(numbers) > (limit or np.inf)
    if limit and is_off.sum() <= MOST_OFF * np.isfinite(numbers).sum():
        for cell in np.flatnonzero(is_off & np.isfinite(numbers)).tolist():
            source = f"It is beyond {limit} degrees."
            value = spelled_number(numbers[cell] / 10 ** np.ceil(np.log10(abs(numbers[cell]) / limit)))
            yield Hunch(cell, value, Fault.SCALE, 2 * ODDS_OF_TENFOLD**2, source, 1.0)
            yield Hunch(cell, None, Fault.OUTLIER, ODDS_OF_TENFOLD**2, source, 1.0)


def date_outliers(days: Floats) -> Iterator[Hunch]:
    """A slip in the year moves a date by decades. Old records are common, so a lesser gap is not enough."""
    known = days[np.isfinite(days)]
    for sign in (1, -1) if len(known) >= LEAST_CELLS else ():
        with np.errstate(all="ignore"):
            is_apart, gap, _ = _beyond_gap(np.log(sign * (days - np.median(known))), len(known))
        if gap >= GAP_OF_DATES and np.abs(days[is_apart] - np.median(known)).min() > DECADES:
            source = "It lies far outside the years of the column's other dates."
            cells = np.flatnonzero(is_apart).tolist()
            yield from (Hunch(cell, None, Fault.OUTLIER, ODDS_FAR_APART, source) for cell in cells)


def _are_in_another_unit(small: Floats, usual: Floats, gap: float) -> bool:
    """Small numbers are natural. They must lie very far below the rest, or have decimals that those lack."""
    for decimals in range(MOST_DECIMALS):
        if np.allclose(usual, usual.round(decimals), rtol=1e-9, atol=0):
            is_finer = not np.allclose(small, small.round(decimals), rtol=1e-9, atol=0)
            return bool(gap >= (GAP_IF_FINER if is_finer else GAP_IF_ROUND))
    return bool(gap >= WIDE_GAP)


def _beyond_gap(distances: Floats, cells: int) -> tuple[Mask, float, float]:
    """The cells beyond the innermost telling gap, its width, and how often chance gives such a one."""
    steps, counts = (part[::-1] for part in np.unique(distances[np.isfinite(distances)], return_counts=True))
    beyond, gaps = np.cumsum(counts)[:-1], -np.diff(steps)
    for place in np.flatnonzero((gaps >= LEAST_GAP) & (beyond <= MOST_APART * cells))[::-1]:
        near = slice(place + 1, min(place + 1 + NEIGHBOURS[1], len(gaps)))
        if (compared := len(gaps[near])) >= NEIGHBOURS[0]:
            usual = beyond[near] @ gaps[near] / counts[near].sum()
            chance = (1 + beyond[place] * gaps[place] / usual / compared) ** -compared
            if chance < CHANCE_OF_OUTLIER:
                return distances >= steps[place], gaps[place], max(chance, 1e-12)
    return np.zeros(len(distances), bool), 0.0, 1.0


class _Rescaling:
    def __init__(self, usual: Floats) -> None:
        self._usual = usual[sample(len(usual), SAMPLED_ROWS)]
        self._least, self._most = np.quantile(np.abs(usual), [0.05, 0.95])
        self._low, self._high = np.quantile(usual, [0.001, 0.999], method="nearest")

    def of(self, number: float) -> Iterator[tuple[str | None, Fault, float]]:
        """The power of ten or sign that brings the number among the usual ones, with the most odds that it gives."""
        fitting = [
            factor
            for factor in POWERS_OF_TEN
            if self._low <= number * factor <= self._high and self._least / 2 < abs(number) * factor < 2 * self._most
        ]
        if self._low <= -number <= self._high and self._low * self._high > 0 and self._most < NARROW * self._least:
            yield spelled_number(-number), Fault.SCALE, ODDS_OF_TENFOLD
        if fitting and self._most < NARROW * self._least:
            middle = np.sqrt(self._least * self._most)
            factor = min(fitting, key=lambda factor: abs(np.log(abs(number) * factor / middle)))
            odds = (ODDS_OF_TENFOLD if abs(np.log10(factor)) < 2 else ODDS_OF_OTHER_UNIT) / len(fitting) ** 2
            value = spelled_number(number * factor)
            yield value, Fault.SCALE, odds
            # Far fewer decimals than are usual show that some were lost on the way.
            as_round = np.isclose(self._usual, self._usual.round(len(value.partition(".")[2])), rtol=1e-9).mean()
            yield None, Fault.SCALE, odds * min(LOST_DECIMALS / max(as_round, 1e-9), 1) * (1 - as_round)


def _by_row(numbers: Floats, cells: Positions, others: list[Floats]) -> Floats:
    """An elephant's weight is no error where its height is the greatest too. Here the outliers are the greatest."""
    rows, ranks = sample(len(numbers), SAMPLED_ROWS), []
    for other in others:
        both = rows[np.isfinite(numbers[rows]) & np.isfinite(other[rows])]
        if len(both) >= LEAST_CELLS and np.ptp(other[both]) and np.ptp(numbers[both]):
            correlation = np.corrcoef(_ranks(numbers[both], numbers[both]), _ranks(other[both], other[both]))[0, 1]
            if abs(correlation) >= CORRELATED:
                signed = np.sign(correlation) * other
                ranks.append(np.where(np.isfinite(other[cells]), _ranks(signed[cells], signed[both]), 1.0))
    if not ranks:
        return np.ones(len(cells))
    beyond, share = 1 - np.max(ranks, axis=0), len(cells) / np.isfinite(numbers).sum()
    tests = [beyond <= max(EXTREME, share), beyond <= max(EXTREME, NEARLY * share)]
    return np.select(tests, [IF_ROW_IS_EXTREME, IF_ROW_IS_NEARLY_SO], IF_ROW_IS_USUAL)


def _ranks(numbers: Floats, among: Floats) -> Floats:
    return np.searchsorted(np.sort(among), numbers, "right") / len(among)
