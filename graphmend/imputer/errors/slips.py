"""How a value can turn into another by mistake, and how likely each way is.

This is the channel of Kernighan, Church and Gale, "A Spelling Correction Program Based on a Noisy Channel Model", 1990.
"""

import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA, Levenshtein

from graphmend.graph_schema.model.repair import Fault

ALPHABET = 40
"""About as many characters as a slip of the finger can give."""
EDIT_KINDS = 4
"""Replacing, adding, dropping and swapping."""
MOST_EDITS, MOST_DIFFERENT = 2, 0.45
"""Distinct edits, and the share of its characters. A text that differs more is another word."""
LONGEST_AFFIX = 12
LONGEST_TEXT = 400
"""Longer texts are prose, which no two records are expected to share."""
POWERS_OF_TEN = tuple(10.0**power for power in (1, 2, 3, 6, -1, -2, -3, -6))
UNIT_FACTORS = (2.54, 2.20462, 1.609344, 3.28084, 60.0)
"""Inches, pounds, miles, feet and minutes."""
UNIT_ROUNDING = 0.002
USUAL_SLIPS = 3
"""The weight of what is assumed about slips, against those that the data shows."""


class Slip(NamedTuple):
    fault: Fault
    pattern: str
    """What was done, wherever in the value: the same for each dropped letter, or for each `x` typed in place of one."""
    pattern_chance: float
    """Among slips of this fault, before any is seen."""
    place_chance: float = 1.0
    place: int | None = None
    """Of a typo: how many characters come before it."""
    edits: int = 1

    @property
    def chance(self) -> float:
        return self.pattern_chance * self.place_chance


@dataclass(frozen=True)
class Habits:
    """The slips that a table is known to have. Errors repeat, since one person or program makes many."""

    slips: tuple[Slip, ...] = ()

    @cached_property
    def patterns(self) -> Counter[tuple[Fault, str]]:
        return Counter((slip.fault, slip.pattern) for slip in self.slips)

    @cached_property
    def faults(self) -> Counter[Fault]:
        return Counter(slip.fault for slip in self.slips)

    @cached_property
    def places(self) -> Counter[int | None]:
        return Counter(slip.place for slip in self.slips)

    @cached_property
    def stuck_keys(self) -> list[str]:
        """The character, if any, that most typos have in place of another. One text may have it many times."""
        usual = (pattern for (_, pattern), count in self.patterns.items() if 2 * count > self.faults[Fault.TYPO] + 1)
        return [pattern[-1] for pattern in usual if re.fullmatch("replace .", pattern)]

    def lift(self, slip: Slip) -> float:
        """How much likelier than assumed such a slip is here. One case is left out, as it may be the slip itself."""
        alike, others = max(self.patterns[slip.fault, slip.pattern] - 1, 0), max(self.faults[slip.fault] - 1, 0)
        lift = (alike / slip.pattern_chance + USUAL_SLIPS) / (others + USUAL_SLIPS)
        if slip.place is not None and others > USUAL_SLIPS and 2 * self.places[slip.place] > others:
            lift *= max(self.places[slip.place] / (others + USUAL_SLIPS) / max(slip.place_chance, 1 / ALPHABET), 1)
        return lift


@lru_cache(maxsize=200_000)
def slip_between(seen: str, meant: str) -> Slip | None:
    """
    >>> [slip_between(seen, "New York").fault.value for seen in ("NEW YORK", "New  York", "NY", "Nwe York")]
    ['case', 'spacing', 'variant', 'typo']
    >>> slip_between("99", "0.99").fault.value, slip_between("Boston", "New York"), slip_between("1991", "1990")
    ('scale', None, None)
    """
    if seen == meant or max(len(seen), len(meant)) > LONGEST_TEXT:
        return None
    first, second = number_in(seen), number_in(meant)
    if first is not None and second is not None:
        digits = [text.removesuffix(".0") for text in (seen, meant)]
        is_one_edit = all(map(str.isdigit, digits)) and OSA.distance(*digits) == 1
        return _between_numbers(first, second) or (_typo(*digits) if is_one_edit else None)
    if seen.casefold() == meant.casefold():
        return Slip(Fault.CASE, "", 1.0, 1 / 3)
    if "".join(seen.split()) == "".join(meant.split()):
        return Slip(Fault.SPACING, "", 1.0, 1 / 3)
    if (bare := letters_of(seen)) and bare == letters_of(meant) and not _affix(seen, meant):
        return Slip(Fault.VARIANT, "punctuation", 1 / 2, 1 / 10)
    typo, affix = _typo(seen, meant), _affix(seen, meant)
    if typo and abs(len(seen) - len(meant)) < MOST_EDITS and (not affix or letters_of(affix)):
        return typo
    if affix:
        return Slip(Fault.STRAY_TEXT, re.sub(r"\d+", "9", affix), 1 / ALPHABET ** min(len(affix), 2))
    return Slip(Fault.VARIANT, "abbreviation", 1 / 2, 1 / 10) if abbreviates(seen, meant) else typo


def number_in(text: str) -> float | None:
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?", text, re.ASCII) else None


def letters_of(text: str) -> str:
    """Without case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def abbreviates(one: str, other: str) -> bool:
    """Whether either shortens words of the other, or is its initials.

    >>> abbreviates("5 Main St.", "5 Main Street"), abbreviates("New York", "NY"), abbreviates("Room 1", "Room 12")
    (True, True, False)
    """
    short, long = (re.findall(r"\w+", text.casefold()) for text in sorted((one, other), key=len))
    if len(long) > 1 and "".join(short) == "".join(word[0] for word in long):
        return True
    return bool(short) and len(short) == len(long) and all(map(_shortens, short, long))


def _shortens(short: str, long: str) -> bool:
    if short == long or not long.isalpha():
        return short == long
    letters = iter(long)
    return short[0] == long[0] and len(long) - len(short) > 1 and all(letter in letters for letter in short)


def _between_numbers(seen: float, meant: float) -> Slip | None:
    if seen == meant:
        return Slip(Fault.VARIANT, "digits", 1 / 2, 1 / 3)
    if not (seen and meant):
        return None
    exact = (factor for factor in (*POWERS_OF_TEN, -1.0) if math.isclose(seen, meant * factor, rel_tol=1e-9))
    units = (factor for unit in UNIT_FACTORS for factor in (unit, 1 / unit))
    rounded = (factor for factor in units if math.isclose(seen, meant * factor, rel_tol=UNIT_ROUNDING))
    factor = next(exact, None) or next(rounded, None)
    return Slip(Fault.SCALE, f"{factor:g}", 1 / (len(POWERS_OF_TEN) + 2 * len(UNIT_FACTORS))) if factor else None


def _affix(seen: str, meant: str) -> str:
    """What `seen` has before or after `meant`, unless that continues a word or a number."""
    before, found, after = seen.partition(meant) if meant else ("", "", "")
    if not found or len(before + after) > LONGEST_AFFIX:
        return ""
    joints = ((before[-1:], meant[0]), (after[:1], meant[-1]))
    continues = any((a.isalpha() and b.isalpha()) or (a.isdigit() and b.isdigit()) for a, b in joints)
    return "" if continues else f"{before}\N{HORIZONTAL ELLIPSIS}{after}"


def _typo(seen: str, meant: str) -> Slip | None:
    """The same edit of the same letter counts once, as when a key is broken. One digit for another is a new value."""
    longest = max(len(seen), len(meant))
    most = max(1, int(MOST_DIFFERENT * longest))
    if longest < 2 or (distance := Levenshtein.distance(seen, meant, score_cutoff=most + 1)) > most + 1:
        return None
    if distance == 2 and OSA.distance(seen, meant) == 1:
        return Slip(Fault.TYPO, "swap", 1 / EDIT_KINDS, 1 / longest)
    operations = list(Levenshtein.editops(meant, seen))
    edits = {
        (meant[edit.src_pos] if edit.tag != "insert" else "", seen[edit.dest_pos] if edit.tag != "delete" else "")
        for edit in operations
    }
    if len(edits) > MOST_EDITS or (distance > most and len(edits) > 1) or distance == longest:
        return None
    if any(old.isdigit() and new.isdigit() for old, new in edits):
        return None
    (old, new), *others = sorted(edits)
    place = operations[0].src_pos if distance == 1 else None
    place_chance = 1 / longest * math.prod(_edit_chance(typed) / longest for _, typed in others)
    return Slip(Fault.TYPO, f"{'replace' if old else 'add'} {new}", _edit_chance(new), place_chance, place, len(edits))


def _edit_chance(typed: str) -> float:
    return 1 / EDIT_KINDS / (ALPHABET if typed else 1)
