"""Learning from corrected cells how to rewrite others: `12.0 oz` to `12`, or `Doe, Jane` to `Jane Doe`.

Each correction suggests a few small programs. A program is believed as far as it gets all the checked cells right,
those that were left as they are included.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np
import polars as pl

from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.phrases import counted
from graphmend.imputer.errors.case import Case, distinct_texts
from graphmend.imputer.errors.hunches.hunch import Hunch, about_values
from graphmend.imputer.errors.hunches.strays import NUMBER, spelled_number
from graphmend.imputer.errors.slips import LONGEST_TEXT, POWERS_OF_TEN, number_in, slip_between

ODDS_PER_CELL, MOST_ODDS = 2.5, 100.0
"""For each checked cell that a program gets right."""
PER_MISTAKE = 8.0
"""The odds are divided by this for each that it gets wrong."""
IF_RESULT_IS_KNOWN = 6.0
"""The odds grow so where the column already has the result."""
MOST_EXAMPLES, MOST_PROGRAMS = 300, 12
WORD = r"[^\W\d_]+|\d+"
AMOUNT = rf"^(?P<before>[^\d.-]{{0,4}})(?P<number>{NUMBER})\s*(?P<unit>[^\W\d]+|[^\s\d]?)\D*$"
SAME_MAGNITUDE = 3
"""A number within this ratio of a rescaled one is taken to be in its unit."""


@dataclass(frozen=True)
class Replacing:
    pattern: str
    replacement: str | None
    """None says only that the value is wrong."""

    def __call__(self, text: str) -> str | None:
        if self.replacement is None:
            return None if re.search(self.pattern, text) else text
        return re.sub(self.pattern, self.replacement, text)


@dataclass(frozen=True)
class Recasing:
    method: Literal["upper", "lower", "title"]

    def __call__(self, text: str) -> str | None:
        return str(getattr(text, self.method)())


@dataclass(frozen=True)
class Measuring:
    """Takes the number out of a text. Other units than those seen count only for numbers like those seen."""

    factor: float
    units: frozenset[str]
    low: float
    high: float

    def __call__(self, text: str) -> str | None:
        if not (found := re.match(AMOUNT, text, re.ASCII)):
            return text
        number, unit = float(found["number"]), _unit_of(found)
        if self.factor == 1:
            applies = bool(unit) and (unit in self.units or self.low <= number <= self.high)
        else:
            is_alike = self.low / SAME_MAGNITUDE <= number <= self.high * SAME_MAGNITUDE
            applies = unit in self.units and (bool(unit) or is_alike)
        return spelled_number(number * self.factor) if applies else text


Program = Replacing | Recasing | Measuring


def taught_hunches(case: Case, field: Field, corrections: pl.DataFrame) -> pl.DataFrame:
    known = corrections.drop_nulls("old").filter(pl.col("old").str.len_bytes() <= LONGEST_TEXT)
    checked: list[tuple[str, str | None]] = known.select("old", "value").tail(MOST_EXAMPLES).rows()
    changed = [(old, value) for old, value in checked if old != value]
    programs = dict.fromkeys([*_measurings(changed), *(p for pair in changed for p in _programs(*pair))])
    scored = sorted(((*_record(program, checked), program) for program in programs), key=lambda found: -found[0])
    column = case.observed.column(field)
    texts = distinct_texts(column).to_list()
    values, hunches = set(texts), []
    for odds, (old, value), hits, program in scored[:MOST_PROGRAMS]:
        source = f"{old!r} was corrected to {value or ''!r}, and {counted(hits, 'cell')} in all in that way."
        for code, text in enumerate(texts):
            if (result := program(text)) not in (text, ""):
                factor = IF_RESULT_IS_KNOWN if result in values and not isinstance(program, Recasing) else 1
                hunches.append(Hunch(code, result, Fault.TAUGHT, min(odds * factor, MOST_ODDS), source, 1.0))
    return about_values(hunches, column)


def _record(program: Program, checked: list[tuple[str, str | None]]) -> tuple[float, tuple[str, str | None], int]:
    """The program's odds, a correction that it gets right, and how many it does."""
    results = [(old, value, program(old)) for old, value in checked]
    acts = [(old, value, result == value) for old, value, result in results if result != old]
    hits = [(old, value) for old, value, is_right in acts if is_right]
    odds = ODDS_PER_CELL * len(hits) / (1 + PER_MISTAKE * (len(acts) - len(hits)))
    return odds, next(iter(hits), checked[0]), len(hits)


def _measurings(changed: list[tuple[str, str | None]]) -> Iterator[Measuring]:
    by_factor: dict[float, list[re.Match[str]]] = {}
    for old, value in changed:
        found, meant = re.match(AMOUNT, old, re.ASCII), number_in(value or "")
        for factor in (1.0, *POWERS_OF_TEN) if found and meant else ():
            assert found and meant
            if np.isclose(float(found["number"]) * factor, meant, rtol=1e-9, atol=0):
                by_factor.setdefault(factor, []).append(found)
    for factor, matches in by_factor.items():
        numbers = [float(found["number"]) for found in matches]
        yield Measuring(factor, frozenset(map(_unit_of, matches)), min(numbers), max(numbers))


def _unit_of(found: re.Match[str]) -> str:
    return (found["before"] + found["unit"]).strip().casefold()


def _programs(old: str, value: str | None) -> Iterator[Program]:
    """One valid value for another is a fact about that row, and suggests none."""
    if value is None:
        yield from [Replacing(f"^{re.escape(old)}$", None)] if number_in(old) is None else []
        return
    if number_in(old) is not None and number_in(value) is not None:
        return
    methods: tuple[Literal["upper", "lower", "title"], ...] = ("upper", "lower", "title")
    yield from (Recasing(method) for method in methods if getattr(old, method)() == value)
    before, found, after = old.partition(value)
    if found and not (re.fullmatch(r"\w\w", before[-1:] + value[0]) and re.fullmatch(r"\w\w", value[-1] + after[:1])):
        for spell in (re.escape, _form_of):
            yield Replacing(f"^{spell(before)}(.+?){spell(after)}$", r"\1")
    yield from _rearrangings(old, value)
    yield from _word_replacings(old, value)


def _form_of(text: str) -> str:
    r"""
    >>> _form_of(" NY 12")
    '\\ [A-Z]{2}\\ \\d+'
    """
    parts = []
    for kind, run in groupby(text, lambda c: "A" if "A" <= c <= "Z" else "9" if c.isdigit() else c):
        size = len(list(run))
        parts.append({"A": f"[A-Z]{{{size}}}", "9": r"\d+"}.get(kind, re.escape(kind * size)))
    return "".join(parts)


def _rearrangings(old: str, value: str) -> Iterator[Replacing]:
    """The new value has only words of the old one, in another order or with other signs between them."""
    words, wanted = re.findall(WORD, old), re.findall(WORD, value)
    if len(wanted) > 1 and len(set(words)) == len(words) and sorted(wanted) == sorted(words):
        signs = [re.escape(sign) for sign in re.split(WORD, old)]
        groups = [rf"(\d{{{len(word)}}})" if word.isdigit() else r"([^\W\d_]+)" for word in words]
        pattern = "".join(sign + group for sign, group in zip(signs, [*groups, ""], strict=True))
        replacement = re.sub(WORD, lambda word: rf"\g<{words.index(word[0]) + 1}>", value.replace("\\", r"\\"))
        yield Replacing(f"^{pattern}$", replacement)


def _word_replacings(old: str, value: str) -> Iterator[Replacing]:
    """The words that differ, where they are a slip or a short form of the new ones."""
    first, second = old.split(" "), value.split(" ")
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    seen, meant = " ".join(first), " ".join(second)
    if seen and meant and slip_between(seen, meant) and not re.search(r"\d", seen + meant):
        yield Replacing(rf"(?<!\S){re.escape(seen)}(?!\S)", meant.replace("\\", r"\\"))
