"""How a column spells its values: reading cells as typed values, and spelling new values the same way."""

import re

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.schema import ValueType, to_text

MOST_STRAY_PADDING = 0.1
"""Where a larger share of a column's cells has spaces around its value, that is how the file is laid out."""


class Spelling(Struct, frozen=True, omit_defaults=True):
    type: ValueType
    null_markers: tuple[str, ...] = ()
    decimal: str = "."
    thousands: str = ""
    prefix: str = ""
    suffix: str = ""
    date_format: str = ""
    kept_marks: tuple[str, ...] = ()
    """Cells that are neither values nor holes, such as a dash among numbers."""
    negative: tuple[str, str] | None = None
    """All that stands before and after the digits of a negative number, unless that is a minus in front."""

    @property
    def non_values(self) -> list[str]:
        return ["", *self.null_markers, *self.kept_marks]

    @property
    def pattern(self) -> str:
        """The format of a date, or an example of a number that is not spelled plainly."""
        example = f"{self.prefix}1{self.thousands}234{self.decimal}5{self.suffix}"
        return self.date_format or ("" if example == "1234.5" else example)

    def parse(self, cells: pl.Series) -> pl.Series:
        """Blanks, marks and cells that are no value of the type become null."""
        text = cells.str.strip_chars()
        if not self.type.is_number or any(re.search(r"(?i)\d|nan|inf", mark) for mark in self.non_values):
            text = text.set(text.is_in(self.non_values).fill_null(False), None)
        if self.type.is_number:
            digits = self.digits(text)
            return (digits.str.strip_suffix(".0") if self.type is ValueType.INTEGER else digits).cast(
                self.type.dtype, strict=False
            )
        if self.type.is_time:
            return text.str.strptime(self.type.dtype, self.date_format, strict=False)  # type: ignore[arg-type]
        return self.type.from_text(text.str.to_lowercase()) if self.type is ValueType.BOOLEAN else text

    def known_cells(self, cells: pl.Series) -> pl.DataFrame:
        """Each `cell` of a column once, with its `value`. The commonest come first."""
        counts = cells.alias("cell").value_counts()
        cell = counts["cell"].str.strip_chars().zip_with(stray_padding(counts["cell"], counts["count"]), counts["cell"])
        counts = counts.group_by(cell=cell).agg(pl.col("count").sum()).sort("count", "cell", descending=[True, False])
        return counts.select("cell", value=self.parse(counts["cell"])).drop_nulls()

    def spell(self, values: pl.Series, known: pl.DataFrame) -> pl.Series:
        """Spell values as the column's `known_cells` most often do, and values that it lacks in the same style."""
        if self.type.is_number:
            styled = self._spell_numbers(values, known["cell"])
        elif self.type is ValueType.BOOLEAN and len(known):
            example, styled = known["cell"][0], to_text(values)
            if not example.islower():
                styled = styled.str.to_uppercase() if example.isupper() else styled.str.to_titlecase()
        else:
            styled = values.dt.to_string(self.date_format) if self.type.is_time else to_text(values)
        usual = known.unique("value", keep="first")
        return values.replace_strict(usual["value"], usual["cell"], default=styled, return_dtype=pl.String)

    def with_minus(self, text: pl.Series) -> pl.Series:
        if not self.negative:
            return text
        before, after = self.negative
        plain = f"-{self.prefix}" + text.str.strip_prefix(before).str.strip_suffix(after) + self.suffix
        return plain.zip_with(text.str.starts_with(before) & text.str.ends_with(after), text)

    def digits(self, text: pl.Series) -> pl.Series:
        """Numbers as programs spell them."""
        text = self.with_minus(text)
        if self.prefix:
            text = text.str.replace(self.prefix, "", literal=True)
        if self.suffix:
            text = text.str.strip_suffix(self.suffix)
        if self.thousands:
            text = text.str.replace_all(self.thousands, "", literal=True)
        return text if self.decimal == "." else text.str.replace(self.decimal, ".", literal=True)

    def _spell_numbers(self, values: pl.Series, cells: pl.Series) -> pl.Series:
        decimals = self.digits(cells.str.strip_chars()).str.extract(r"\.(\d+)").str.len_bytes().fill_null(0)
        least_decimals = int(min(decimals.unique(), default=0))
        marks = str.maketrans({",": self.thousands, ".": self.decimal})
        negative = self.negative or (f"-{self.prefix}", self.suffix)

        def spell(number: float) -> str:
            if isinstance(number, int) or 1e-7 < abs(number) < 1e16 or number == 0:
                digits = str(abs(number)) if isinstance(number, int) else np.format_float_positional(abs(number))
                whole, _, fraction = digits.partition(".")
                digits = f"{int(whole):,}.{fraction.ljust(least_decimals, '0')}".removesuffix(".")
            else:
                digits = repr(abs(number))
            before, after = negative if number < 0 else (self.prefix, self.suffix)
            return f"{before}{digits.translate(marks)}{after}"

        distinct = values.drop_nulls().unique()
        return values.replace_strict(distinct, [spell(n) for n in distinct], default=None, return_dtype=pl.String)


def stray_padding(cells: pl.Series, counts: pl.Series | int = 1) -> pl.Series:
    """Whether each cell has spaces around its value, in a column where that is rare. Each occurs `counts` times."""
    lengths = cells.str.strip_chars().str.len_bytes()
    is_padded = ((lengths > 0) & (lengths < cells.str.len_bytes())).fill_null(False)
    padded, filled = (int((which.cast(pl.Int64) * counts).sum()) for which in (is_padded, lengths > 0))
    return is_padded & (padded <= MOST_STRAY_PADDING * filled)


Readings = dict[str, Spelling]
"""The ways to read a column, by the convention that each assumes: a decimal mark, a date order, or "" for none."""


def unless_alike(ways: Readings, values: pl.Series) -> Readings:
    """Two readings that give the same values are one, and say nothing about the table's conventions."""
    parsed = [way.parse(values) for way in ways.values()] if len(ways) == 2 else []
    return {"": next(iter(ways.values()))} if parsed and parsed[0].equals(parsed[1]) else ways
