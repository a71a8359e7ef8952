"""The value that a person means by a text, which a spreadsheet may have respelled on the way."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field, ValueType, to_text
from graphmend.loaders.sources import SourceTable

SAVED_PRECISION = 1e-9
"""Excel saves about ten digits of a number."""
SAVED_DATES = [f"{day}{time}" for day in ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y") for time in ("", " %H:%M", " %H:%M:%S")]
SHORTENED = re.compile(r"-?\d(?:[.,](\d+))?E[-+]\d\d")
"""As a spreadsheet saves a very large or small number, without most of its digits."""


@dataclass(frozen=True)
class ValueReader:
    field: Field
    type: ValueType
    source: SourceTable | None = None
    """The table's file, if it has one."""
    has_decimal_comma: bool = False

    def spelled(self, values: pl.Series) -> pl.Series:
        """As imputations.csv has them."""
        return self.source.spell(self.field.name, self.type.from_text(values)) if self.source else values

    def read(self, text: str, stored: str | None = None) -> str:
        """The value as `to_text` spells it. `stored` is the one that the text may be another spelling of."""
        text = text.strip()
        readings = self._readings(text) or self._as_saved_date(text)
        if stored is not None and (stored in readings or self._is_respelled(text, readings, stored)):
            return stored
        if SHORTENED.fullmatch(text) and self.type is not ValueType.REAL:
            raise InputError(f"A spreadsheet has shortened a long number to {text}. Format the column as text.")
        if len(readings) > 1 and not self.has_decimal_comma:  # a number that is spelled just as its file would
            readings = [one for one in readings if self.spelled(pl.Series([one]))[0] == text] or readings
        if len(readings) > 1 and self.source and self.type.is_number and not self.has_decimal_comma:
            raise InputError(f"{text!r} could be {' or '.join(self.spelled(pl.Series(readings)))}. Type one of those.")
        if len(readings) > 1:
            raise InputError(f"{text!r} could be {' or '.join(readings)}. Type {self.type.example}.")
        if not readings:
            raise InputError(f"{self.field} cannot hold {text!r}. Type {self.type.example}.")
        return self._padded_codes.get(readings[0], readings[0]) if readings[0].isdecimal() else readings[0]

    def _readings(self, text: str) -> list[str]:
        spelling = self.source.layout.spellings[self.field.name] if self.source else None
        plain = [text.lower() if self.type is ValueType.BOOLEAN else text]
        if self.type.is_number and self.has_decimal_comma and "." not in text:
            plain.append(text.replace(",", "."))
        found = [] if spelling and self.type is ValueType.TEXT else [self.type.from_text(pl.Series(plain))]
        if spelling and not (
            spelling.thousands and re.search(rf"{re.escape(spelling.thousands)}(?!\d{{3}}(?!\d))", text)
        ):
            found.append(spelling.parse(pl.Series([text])))
        values = pl.concat(found).drop_nulls().unique(maintain_order=True)
        readings = to_text(values.filter(values.is_finite()) if values.dtype.is_float() else values)
        # A parser takes 24-03-25 for a day of the year 24.
        return [one for one in readings if one and not (self.type.is_time and one[0] == "0" and one[:4] not in text)]

    def _as_saved_date(self, text: str) -> list[str]:
        if not (self.type.is_time and re.search(r"[./]\d{4}\b", text)):
            return []
        found = pl.concat(pl.Series([text]).str.to_datetime(form, strict=False) for form in SAVED_DATES)
        return to_text(found.drop_nulls().cast(self.type.dtype).unique(maintain_order=True)).to_list()

    def _is_respelled(self, text: str, readings: list[str], stored: str) -> bool:
        if self.type.is_number and SHORTENED.fullmatch(text):
            return is_same_number(text, stored)
        if self.type is ValueType.REAL:
            return any(math.isclose(float(one), float(stored), rel_tol=SAVED_PRECISION) for one in readings)
        return self.type is ValueType.TEXT and is_same_number(text, stored) and text not in self._known

    @cached_property
    def _known(self) -> pl.Series:
        """The column's texts that could be numbers."""
        if not self.source or self.type is not ValueType.TEXT:
            return pl.Series(dtype=pl.String)
        texts = self.source.frame()[self.field.name]
        return texts.filter(texts.str.contains(r"^[-+]?[\d.,]")).unique()

    @cached_property
    def _padded_codes(self) -> dict[str, str]:
        """The column's codes such as 01067, by what a spreadsheet leaves of them."""
        padded = self._known.filter(self._known.str.contains(r"^0\d*$")).sort()
        short = padded.str.strip_chars_start("0")
        is_free = ~short.is_in(self._known.implode())
        return dict(zip(short.filter(is_free), padded.filter(is_free), strict=True))


def is_same_number(text: str, stored: str) -> bool:
    """Whether the text is what a spreadsheet makes of a code that looks like a number, as 1067 of 01067."""
    if not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", stored):
        return False
    try:
        given, number = float(text.replace(",", ".")), float(stored)
    except ValueError:
        return False
    if shortened := SHORTENED.fullmatch(text):
        return float(f"{number:.{len(shortened[1] or '')}E}") == given
    return given == number and len(text) < len(stored)
