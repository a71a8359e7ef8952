"""The odds that a near miss of a common text is a typo.

Two counts are compared: the typos that a value so common should have, and the right values that are as like it.
"""

from collections.abc import Iterator

import numpy as np
from rapidfuzz.distance import Levenshtein

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.phrases import counted
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.hunches.near_misses import DIGIT, NearMiss, NearMisses, Screened
from graphmend.imputer.errors.slips import Habits, Slip

MADE_AGAIN = 1 / 3
"""Against chance, some misspellings are made or copied again. Each repeat multiplies the odds by at least this."""
DISTINCT_BELOW, ROUNDS = 0.1, 6
"""Where fewer of the common values have a look-alike, many near misses can only be typos."""
MOST_ODDS = 1e4


class Typos:
    """`rate` is the share of the column's `cells` that have a typo."""

    def __init__(self, cells: float, rate: float, habits: Habits) -> None:
        self._cells, self._rate, self._habits = cells, rate, habits

    def among(self, screened: Screened) -> Iterator[Hunch]:
        for miss, odds in self._with_odds(screened.in_values):
            source = f"{counted(int(miss.common_cells), 'cell')} of the column have the proposed spelling."
            yield Hunch(miss.code, miss.common, Fault.TYPO, odds, source)
        by_form: dict[str, list[tuple[str, float]]] = {}
        for miss, odds in self._with_odds(screened.in_forms):
            if DIGIT in miss.common:
                by_form.setdefault(miss.text, []).append((miss.common, odds))
        for code, text, form in screened.holders:
            for common, odds in by_form.get(form, ()):
                source = f"The column's usual form is {common}, where {DIGIT} is any digit."
                value = _in_form(text, form, common)
                # Digits that are grouped in another way are no typo, but a letter among them is.
                if value is not None or sum(map(str.isalpha, form)) > sum(map(str.isalpha, common)):
                    yield Hunch(code, value, Fault.TYPO, odds, source)

    def _with_odds(self, misses: NearMisses) -> list[tuple[NearMiss, float]]:
        odds = [self._odds(miss.slip, miss.cells, miss.common_cells, miss.look_alikes) for miss in misses.found]
        more = self._more_typos(np.array(odds)) if misses.look_alikes < DISTINCT_BELOW else 1.0
        return [(miss, min(more * against, MOST_ODDS)) for miss, against in zip(misses.found, odds, strict=True)]

    def _more_typos(self, odds: Floats) -> float:
        """Each likely typo makes the others likelier. This is the factor at which their count and their rate agree."""
        factor, assumed = 1.0, self._rate * float(self._cells)
        for _ in range(ROUNDS):
            chances = factor * odds / (1 + factor * odds)
            factor = max((chances.sum() - chances.max(initial=0)) / assumed, 1)
        return factor

    def _odds(self, slip: Slip, count: float, cells: float, look_alikes: float) -> float:
        """The count of one typo is geometric, and that of a right value follows Zipf's law."""
        typos = self._rate * cells * self._habits.lift(slip)
        expected = typos * slip.chance
        repeats = (expected / (1 + expected)) ** (count - 1) / (1 + expected) ** 2 * count * (count + 1) / 2
        return float(typos / look_alikes * max(repeats, MADE_AGAIN ** (count - 1)))


def _in_form(text: str, form: str, wanted: str) -> str | None:
    """There is none where a digit is lost, or one of several is too many.

    >>> _in_form("12 itxms", "99 itxms", "99 items"), _in_form("x2 items", "x9 items", "99 items")
    ('12 items', None)
    """
    edits = Levenshtein.editops(form, wanted)
    for edit in edits:
        added = wanted[edit.dest_pos] if edit.tag != "delete" else ""
        if added == DIGIT or (edit.tag != "insert" and form[edit.src_pos] == DIGIT):
            return None
    return edits.apply(text, wanted)
