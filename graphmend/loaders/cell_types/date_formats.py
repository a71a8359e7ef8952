"""The formats that read all of a column's cells as dates or times."""

import re
from collections.abc import Iterator
from itertools import product

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.cell_types.spelling import Readings, Spelling, unless_alike

DATE_FORMATS = {
    "": ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y"),
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%b-%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"),
}
TIME_FORMATS = (
    *("", " %H:%M:%S", " %H:%M", " %H:%M:%S%.3f", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"),
    *("T%H:%M:%S", "T%H:%M:%SZ", "T%H:%M", "T%H:%M:%S%.3fZ", "T%H:%M:%S%.f", "T%H:%M:%S%.fZ"),
)
ISO_FORMATS = {ValueType.DATE: "%Y-%m-%d", ValueType.DATETIME: "%Y-%m-%d %H:%M:%S%.f"}
LOOKS_LIKE_A_DATE = r"^(\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Za-z]{3,9} \d\d?, \d{4})([ T]\d.*)?$"


def date_readings(values: pl.Series) -> Readings:
    if not values.head(5).str.contains(LOOKS_LIKE_A_DATE).all():
        return {}
    ways: Readings = {}
    sample = values.gather_every(len(values) // 200 + 1)
    for order, date_formats in DATE_FORMATS.items():
        closest_first = sorted(
            _date_spellings(date_formats, values),
            key=lambda way: -(way.parse(sample).dt.to_string(way.date_format) == sample).sum(),
        )
        if fitting := next((way for way in closest_first if not way.parse(values).has_nulls()), None):
            ways[order] = fitting
    return {"": ways[""]} if "" in ways else unless_alike(ways, values)


def _date_spellings(date_formats: tuple[str, ...], values: pl.Series) -> Iterator[Spelling]:
    """The formats that read the first value, with and without leading zeros."""
    first = values.head(1)
    time_formats: tuple[str, ...] = TIME_FORMATS[1:] if ":" in first[0] else TIME_FORMATS[:1]
    if offset := re.search(r":\d\d(?:\.\d+)?( ?[-+]\d\d(:?\d\d)?| UTC)$", first[0]):  # the same in all cells, or text
        time_formats = tuple(time_format + offset[1] for time_format in time_formats)
    has_century = bool(re.search(r"\d{4}", first[0].split(":")[0]))
    marks = _punctuation(re.sub(r"(?<=:\d\d)\.\d+", "", first[0]))
    for date_format, time_format in product(date_formats, time_formats):
        if _punctuation(re.sub(r"%\.?", "", date_format + time_format)) != marks:
            continue  # each try costs a millisecond
        way = Spelling(ValueType.DATETIME if time_format else ValueType.DATE, date_format=date_format + time_format)
        if ("%Y" in date_format) == has_century and not way.parse(first).has_nulls():
            yield way
            yield replace(way, date_format=re.sub("%([dmI])", r"%-\1", way.date_format))


def _punctuation(text: str) -> str:
    return re.sub(r"[\w\s]", "", text)
