"""Dates and numbers that are written in another way than the rest of their column, which they have turned into text."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.hunches.strays import MOSTLY_PLAIN, NUMBER

DATE_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d, %Y", "%b %d, %Y"),
)
LIKE_A_DATE = r"^(\d{4}\W\d\d?\W\d\d?|\w{1,9}\W\w{1,9}\W{1,2}\d{4})$"
ODDS = 40.0
"""Shared between the readings, where there are two."""
SOURCE = "The column's other values are written in that way."


def date_notations(texts: pl.Series, counts: Floats) -> Iterator[Hunch]:
    codes = texts.str.contains(LIKE_A_DATE).arg_true()
    dates, cells = texts.gather(codes), counts[codes.to_numpy()]
    if not len(dates) or cells.sum() < MOSTLY_PLAIN * counts.sum():
        return
    readings = {form: dates.str.to_date(form, strict=False) for form in DATE_FORMATS}
    usual = max(readings, key=lambda form: cells @ readings[form].is_not_null().to_numpy())
    is_usual = readings[usual].is_not_null()
    if cells @ is_usual.to_numpy() < MOSTLY_PLAIN * counts.sum():
        return
    others = pl.DataFrame([read.dt.to_string(usual).alias(form) for form, read in readings.items()]).filter(~is_usual)
    for code, spellings in zip(codes.filter(~is_usual), others.iter_rows(), strict=True):
        values = sorted(set(filter(None, spellings)))
        yield from (Hunch(code, value, Fault.VARIANT, ODDS / len(values), SOURCE, 1.0) for value in values)
        if not values:
            yield Hunch(code, None, Fault.TYPO, ODDS, "There is no such date.")


def number_notations(texts: pl.Series, counts: Floats) -> Iterator[Hunch]:
    """A comma is a decimal mark or sets thousands apart. In `1,250` it is the one that keeps the number in range."""
    codes = texts.str.contains(r"^-?\d+(,\d+|([, ]\d{3})+(\.\d+)?)$").arg_true()
    is_plain = texts.str.contains(f"^{NUMBER}$").to_numpy() if len(codes) else None
    if is_plain is None or counts @ is_plain < MOSTLY_PLAIN * counts.sum():
        return
    plain = texts.filter(is_plain).cast(pl.Float64).to_numpy()
    for code in codes:
        text, values = texts[code], []
        if text.count(",") == 1 and "." not in text and " " not in text and (plain % 1).any():
            values.append(text.replace(",", "."))
        if all(len(group) == len("000") for group in text.partition(".")[0].replace(" ", ",").split(",")[1:]):
            values.append(text.replace(",", "").replace(" ", ""))
        values = [value for value in values if plain.min() / 2 <= abs(float(value)) <= 2 * abs(plain).max()]
        yield from (Hunch(code, value, Fault.VARIANT, ODDS / len(values), SOURCE, 1.0) for value in values)
