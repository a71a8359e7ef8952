"""Text around a value that is no part of it: a unit after some numbers, or a mark after some names."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.hunches.hunch import BY_PROGRAM, Hunch
from graphmend.imputer.errors.slips import POWERS_OF_TEN

NUMBER = r"-?(?:\d+\.?\d*|\.\d+)"
WITH_UNIT = rf"^(?<before>[$€£¥] ?)?(?<number>{NUMBER})(?<after> ?[%$€£¥°*]| \p{{L}}{{1,12}}\.?|\p{{L}}{{2,4}}\.?)?$"
"""Not `<5`, `60+` or `12b`, whose signs mean something."""
MOSTLY_PLAIN = 0.6
LEAST_NUMBERS = 10
UNITS = frozenset(
    re.findall(
        r"\w+",
        "mg g kg t oz lb lbs mm cm m km in ft mi ml cl l ms s sec min mins h hr hrs d days yr yrs years "
        "w kw kwh v hz kb mb gb mph kph bpm pcs usd eur gbp",
    )
)
ODDS_OF_UNIT, ODDS_OF_OTHER_WORD, LESS_IF_RESCALED = 30.0, 0.7, 10
"""Another word may change the meaning, as in `2 plus` or `1OT`."""
ODDS_OF_WORD, WORDS_BELOW = 1.5, 0.01
"""For a text among numbers that occurs once, where they are this rare."""
MARKED = r"^(?<before>[*_~|;,\x22'`]*)(?<core>[\p{L}\d].*?[\p{L}\d)])(?<after>[ -]?[*_~|;,^\x22`]+)?$"
ODDS_OF_MARK, MOST_ODDS_OF_MARK = 1.5, 100.0
"""For one value that also occurs without the mark. They grow with the square of how many do."""
MARKED_BELOW = 0.2
"""A mark on more of a column than this is part of its format."""
DIGITS = 12
"""Enough for any measurement, and few enough to drop the noise of binary arithmetic."""


def spelled_number(number: float) -> str:
    """
    >>> spelled_number(12.0), spelled_number(0.055999999999999994), spelled_number(1e-7)
    ('12', '0.056', '0.0000001')
    """
    digits = None if number == round(number) else DIGITS
    return np.format_float_positional(number + 0.0, digits, fractional=False, trim="-")


def units(texts: pl.Series, counts: Floats) -> Iterator[Hunch]:
    """In a column of mostly plain numbers, the others."""
    is_plain = texts.str.contains(f"^{NUMBER}$").to_numpy()
    if counts @ is_plain < max(MOSTLY_PLAIN * counts.sum(), LEAST_NUMBERS) or is_plain.all():
        return
    plain = texts.filter(is_plain).cast(pl.Float64).to_numpy()
    low, least, most, high = np.quantile(
        plain, [0.02, 0.1, 0.9, 0.98], weights=counts[is_plain] + 1e-9, method="inverted_cdf"
    )
    parts = texts.str.extract_groups(WITH_UNIT).struct.unnest().with_row_index("code").filter(~is_plain)
    for (_, unit), group in parts.drop_nulls("number").group_by("before", "after", maintain_order=True):
        numbers = group["number"].cast(pl.Float64).to_numpy()
        factors = [factor for factor in (1.0, *POWERS_OF_TEN) if low <= np.median(numbers) * factor <= high]
        name = (unit or "").strip(" .").lower()
        odds = ODDS_OF_UNIT if not name.isalpha() or name in UNITS else ODDS_OF_OTHER_WORD
        if factors[:1] == [1.0] and name.isalpha() and not least <= np.median(numbers) <= most:
            odds /= LESS_IF_RESCALED  # the unit may be all that tells it from the column's own
        for code, text, number in zip(group["code"], group["number"], numbers, strict=True):
            if factors[:1] == [1.0]:
                value = text if len(text) < DIGITS else spelled_number(number)
                yield Hunch(code, value, Fault.STRAY_TEXT, odds, "Other cells have only the number.", 1.0)
            else:
                rescaled = spelled_number(number * factors[0]) if len(factors) == 1 else None
                yield Hunch(code, rescaled, Fault.SCALE, odds / LESS_IF_RESCALED, "Other cells have no unit.", 1.0)
    if counts @ ~is_plain <= WORDS_BELOW * counts.sum():
        for code in parts.filter(pl.col("number").is_null())["code"]:
            if counts[code] == 1 and any(map(str.isalpha, texts[code])):
                yield Hunch(code, None, Fault.OUTLIER, ODDS_OF_WORD, "Nearly all the column's values are numbers.")


def marked_values(texts: pl.Series, counts: Floats) -> pl.DataFrame:
    """`code`, `core` and `mark` of the values that have one, and whether the column `has_core` without it."""
    codes = texts.str.contains(r"^[*_~|;,\x22'`]|[*_~|;,^\x22`]$").arg_true()
    parts = texts.gather(codes).str.extract_groups(MARKED).struct.unnest().with_columns(code=codes)
    parts = parts.with_columns(mark=pl.concat_str("before", pl.lit("/"), pl.col("after").fill_null("")))
    # A quote at one end may close one within, or stand for inches.
    is_quote = pl.col("mark").str.contains("['\"]") & (pl.col("before") != pl.col("after").fill_null(""))
    parts = parts.drop_nulls("core").filter(~is_quote, pl.col("mark") != "/")
    parts = parts.with_columns(count=counts[parts["code"].to_numpy()], has_core=pl.col("core").is_in(texts.implode()))
    return parts.filter(pl.sum("count").over("mark") < MARKED_BELOW * counts.sum())


def marks(marked: pl.DataFrame, in_table: pl.DataFrame) -> Iterator[Hunch]:
    """`in_table` has the `marked_values` of all the table's columns, since one program marks them all."""
    shown = in_table.group_by("mark").agg(shown=pl.sum("has_core"))
    for code, core, count in marked.join(shown, on="mark").select("code", "core", "shown").iter_rows():
        source = f"{count:,} of the table's values occur both with and without that mark."
        odds = min(ODDS_OF_MARK * count**2, MOST_ODDS_OF_MARK)
        yield Hunch(code, core, Fault.STRAY_TEXT, odds, source, 2 * BY_PROGRAM)
