"""How a column spells its values: reading cells as typed values, and spelling new values the same way."""

import re

import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.schema import ValueType, to_text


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
            digits = self._digits(text)
            return (digits.str.strip_suffix(".0") if self.type is ValueType.INTEGER else digits).cast(
                self.type.dtype, strict=False
            )
        if self.type.is_time:
            return text.str.strptime(self.type.dtype, self.date_format, strict=False)  # type: ignore[arg-type]
        return self.type.from_text(text.str.to_lowercase()) if self.type is ValueType.BOOLEAN else text

    def spell(self, values: pl.Series, cells: pl.Series) -> pl.Series:
        """Spell values as the column's `cells` most often do, and values that it lacks in the same style."""
        counts = cells.alias("cell").value_counts().sort("count", "cell", descending=[True, False])
        known = counts.with_columns(value=self.parse(counts["cell"])).drop_nulls()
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

    def _digits(self, text: pl.Series) -> pl.Series:
        if self.prefix:
            text = text.str.replace(self.prefix, "", literal=True)
        if self.suffix:
            text = text.str.strip_suffix(self.suffix)
        if self.thousands:
            text = text.str.replace_all(self.thousands, "", literal=True)
        return text if self.decimal == "." else text.str.replace(self.decimal, ".", literal=True)

    def _spell_numbers(self, values: pl.Series, cells: pl.Series) -> pl.Series:
        decimals = self._digits(cells.str.strip_chars()).str.extract(r"\.(\d+)").str.len_bytes().fill_null(0)
        least_decimals = int(min(decimals, default=0))
        marks = str.maketrans({",": self.thousands, ".": self.decimal})

        def spell(number: float) -> str:
            if isinstance(number, int) or 1e-7 < abs(number) < 1e16 or number == 0:
                digits = str(abs(number)) if isinstance(number, int) else np.format_float_positional(abs(number))
                whole, _, fraction = digits.partition(".")
                digits = f"{int(whole):,}.{fraction.ljust(least_decimals, '0')}".removesuffix(".")
            else:
                digits = repr(abs(number))
            return f"{'-' if number < 0 else ''}{self.prefix}{digits.translate(marks)}{self.suffix}"

        distinct = values.drop_nulls().unique()
        return values.replace_strict(distinct, [spell(n) for n in distinct], default=None, return_dtype=pl.String)
