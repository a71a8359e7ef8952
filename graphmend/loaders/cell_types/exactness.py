"""Columns that can be read as numbers or times, but would lose something by it. They stay text."""

from decimal import Context, Decimal

import polars as pl

from graphmend.graph_schema.model.profile import CODE_WORDS, FEW_VALUES, words_of
from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.cell_types.lookups import Lookups
from graphmend.loaders.cell_types.spelling import Spelling

SAFE_DIGITS = 15
"""A real number holds any decimal of this many digits."""
CHECKED_VALUES = 500
CHECKED_TWINS = 3
NANOSECONDS = r":\d\d\.\d{6}\d*[1-9]"
"""Times are stored to the microsecond."""
NUMBERING_WORDS = (CODE_WORDS - {"index"}) | {
    *("version", "ver", "release", "revision", "rev", "build", "firmware"),
    *("chapter", "section", "clause", "paragraph"),
}
HALF = 50
"""Measurements with two decimals reach .50, and a count of releases or sections seldom does."""


def must_stay_text(name: str, spelling: Spelling, distinct: pl.Series, lookups: Lookups) -> bool:
    if spelling.type is ValueType.DATETIME:
        return bool(distinct.str.contains(NANOSECONDS).any())
    if spelling.type is not ValueType.REAL:
        return False
    values = distinct.filter(~distinct.is_in(spelling.non_values))
    return _loses_digits(spelling, values) or _is_numbering(name, values, lookups)


def _loses_digits(spelling: Spelling, values: pl.Series) -> bool:
    """Programs print real numbers with up to 20 digits, and those come back. A long decimal does not."""
    long = values.filter(values.str.len_bytes() > SAFE_DIGITS)
    if long.is_empty():
        return False
    longest = long.gather(long.str.len_bytes().arg_sort(descending=True).head(CHECKED_VALUES))
    digits = spelling.digits(longest)
    shortest = digits.cast(pl.Float64, strict=False).cast(pl.String)
    return not all(map(_comes_back, digits.filter(digits != shortest).to_list()))


def _comes_back(digits: str) -> bool:
    """
    >>> _comes_back("0.10000000000000001"), _comes_back("0.10000000000000003"), _comes_back("0.100000000000000001")
    (True, True, False)
    """
    exact, real = Decimal(digits, Context(traps=[])), float(digits)
    count = len("".join(map(str, exact.as_tuple().digits)).rstrip("0"))
    return count <= SAFE_DIGITS or exact in (Decimal(repr(real)), Decimal(f"{real:.{count - 1}e}"))


def _is_numbering(name: str, values: pl.Series, lookups: Lookups) -> bool:
    """Whether 1.10 is the tenth after 1.0, or a code, and not a measurement that is spelled with one more zero."""
    if not (values.str.contains(r"\.[0-9]+0$").any() and values.str.contains(r"^\d+(\.\d+)?$").all()):
        return False
    parts = values.str.split_exact(".", 1).struct.rename_fields(["major", "minor"]).struct.unnest().drop_nulls()
    major, minor = parts["major"], parts["minor"]
    widths = minor.str.len_bytes()
    if not (minor.str.ends_with("0") & (widths > widths.min())).any():
        return False
    are_counts = not minor.str.contains(r"^0\d").any()
    if not (are_counts or len(values) <= FEW_VALUES):
        return False
    if NUMBERING_WORDS.intersection(words_of(name)[-1:]):
        return True
    counts_on = major.filter(minor == "10").is_in(major.filter(minor.is_in(["11", "12"])).implode()).any()
    if are_counts and counts_on and (minor.cast(pl.Float64) < HALF).all() and minor.is_in(list("56789")).any():
        return True
    spelled = pl.DataFrame({"cell": major + "." + minor}).group_by(pl.col("cell").cast(pl.Float64).alias("value"))
    twins = spelled.agg("cell").filter(pl.col("cell").list.len() > 1).sort("value").head(CHECKED_TWINS)
    return any(lookups.sets_apart(name, *cells) for cells in twins["cell"].to_list())
