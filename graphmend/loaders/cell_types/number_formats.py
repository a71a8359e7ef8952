"""The marks, signs and units that read all of a column's cells as numbers."""

import re

import polars as pl

from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.cell_types.spelling import Readings, Spelling, unless_alike

THOUSANDS = {".": ("", ",", " ", "\u00a0", "'"), ",": ("", ".", " ", "\u00a0", "\u202f")}
AFFIXES = re.compile(r"([$€£¥]\s?)?.*?(\s?[%$€£¥])?")
SIGNS = re.compile(r"[-()\u2212\u2013]")
ODD_NEGATIVE = r"^([$€£¥]\s?)?(\(.*\)(\s?[%$€£¥])?$|[\u2212\u2013])|^[$€£¥]\s?-|\d-(\s?[%$€£¥])?$"
"""(5) as accountants write it, 5- as mainframes do, a typesetter's minus, or a minus behind the currency sign."""
AROUND_DIGITS = re.compile(r"([^\d.,]*).*?([^\d.,]*)")


def number_readings(values: pl.Series, declared_decimal: str | None) -> Readings:
    if values.str.contains("^(0|-?[1-9][0-9]{0,17})$").all():  # the commonest case, with one pattern for all columns
        return {"": Spelling(ValueType.INTEGER)}
    if values.head(5).str.contains("[a-zA-Z]{2}").all() and not values.str.contains("^-?[iI]nf").any():
        return {}
    affixes = AFFIXES.fullmatch(SIGNS.sub("", values[0]))
    prefix, suffix = affixes.groups("") if affixes else ("", "")
    negative = _negative(values, prefix, suffix)
    plain = Spelling(ValueType.REAL, prefix=prefix, suffix=suffix, negative=negative).with_minus(values)
    # A plus sign with no minus beside it starts a telephone number, and a leading zero starts a code.
    sign = "[-+]?" if plain.str.starts_with("-").any() else ""
    ways: Readings = {}
    for decimal in [declared_decimal] if declared_decimal else THOUSANDS:
        for thousands in THOUSANDS[decimal]:
            whole = rf"0|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})*" if thousands else "0|[1-9][0-9]*"
            digits = f"(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?|inf|Inf|Infinity"
            pattern = f"^{sign}{pl.escape_regex(prefix)}({digits}){pl.escape_regex(suffix)}$"
            if plain.head(5).str.contains(pattern).all() and plain.str.contains(pattern).all():
                # pandas spells integers as 7.0 once their column has a hole.
                is_real = plain.str.strip_suffix(".0" if decimal == "." else "").str.contains(f"[{decimal}eEf]").any()
                value_type = ValueType.REAL if is_real else ValueType.INTEGER
                way = Spelling(value_type, (), decimal, thousands, prefix, suffix, negative=negative)
                if not way.parse(values).has_nulls():  # an integer past 64 bits stays text, with all its digits
                    ways[decimal] = way
                break
    # 1E5 with no point and no sign anywhere is a code.
    is_code = ways and values.str.contains("[eE][0-9]").any() and not values.str.contains("[.,]").any()
    return {} if is_code else unless_alike(ways, values)


def _negative(values: pl.Series, prefix: str, suffix: str) -> tuple[str, str] | None:
    """What stands before and after the digits of a negative number, unless that is a plain minus in front."""
    odd = values.filter(values.str.contains(ODD_NEGATIVE))
    around = AROUND_DIGITS.fullmatch(odd[0]) if len(odd) else None
    if around is None or [SIGNS.sub("", side) for side in around.groups()] != [prefix, suffix]:
        return None
    # Brackets around all numbers, or beside a minus, mark something else, such as footnotes or standard errors.
    if around[2] != suffix and (len(odd) == len(values) or values.str.starts_with("-").any()):
        return None
    return around[1], around[2]
