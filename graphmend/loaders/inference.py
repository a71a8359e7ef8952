"""Judging each column's type, null markers, decimal mark and date format from its cells."""

import re
from collections.abc import Iterator
from itertools import product

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.config import FILE_NAME, ColumnConfig, Config
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.profile import is_code_name
from graphmend.graph_schema.schema import Field, ValueType
from graphmend.loaders.lookups import Lookups
from graphmend.loaders.markers import Marks, among_quantities, among_words, find_marks
from graphmend.loaders.spelling import Spelling

THOUSANDS = {".": ("", ",", " ", "\u00a0", "'"), ",": ("", ".", " ", "\u00a0", "\u202f")}
AFFIXES = re.compile(r"-?([$€£¥] ?)?.*?(\s?[%$€£¥])?")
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

Readings = dict[str, Spelling]
"""The ways to read a column, by the convention that each assumes: a decimal mark, a date order, or "" for none."""


def infer_spellings(
    label: str, columns: dict[str, pl.Series], source_types: dict[str, ValueType], config: Config, *, has_null: bool
) -> dict[str, Spelling]:
    """A column that can be read in two ways follows the columns of its table that can be read in only one.

    A source that `has_null` needs no markers, so it has only those that the user names.
    """
    distinct = {name: cells.unique().str.strip_chars().unique().drop_nulls().sort() for name, cells in columns.items()}
    named = {name: config.null_markers_of(Field(label, name)) for name in columns}
    readings = {}
    for name, values in distinct.items():
        column = config.column(Field(label, name))
        marks = _marks(values, named[name], column, has_null=has_null)
        if source_types.get(name) is ValueType.REAL:
            marks = marks.with_blank("NaN", "nan")  # a real number's own null
        readings[name] = _readings(values, marks, column, _trusted(name, source_types))
    evident = {convention for ways in readings.values() if len(ways) == 1 for convention in ways}
    declared = {config.decimal, config.date_order}
    spellings = {}
    for name, ways in readings.items():
        field, values = Field(label, name), distinct[name]
        chosen = ways.keys() & declared or ways.keys() & evident or set(ways)
        if chosen == {".", ","} and not values.str.contains(",", literal=True).any():
            chosen = {"."}
        if len(chosen) > 1:
            raise _ambiguity(field, values, ways)
        spellings[name] = ways[chosen.pop()]
        _check_declared(field, values, spellings[name])
    words = [name for name, spelling in spellings.items() if spelling.type is ValueType.TEXT]
    shown = {marker for name in spellings.keys() - words for marker in spellings[name].null_markers}
    judged = {name: distinct[name] for name in words if named[name] is None and not has_null}
    found = among_words(judged, shown, Lookups(columns))
    for name in words:
        kept = tuple(mark for mark in spellings[name].kept_marks if not mark)  # any other is a word like the rest
        blank = found.get(name, spellings[name].null_markers)
        spellings[name] = replace(spellings[name], null_markers=blank, kept_marks=kept)
    return spellings


def _marks(distinct: pl.Series, named: tuple[str, ...] | None, declared: ColumnConfig, *, has_null: bool) -> Marks:
    """The cells that are no values if the column holds numbers, dates or flags."""
    marks = () if named == () and not declared.type else find_marks(distinct)
    if named is None and not has_null:
        return among_quantities(marks)
    blank = tuple(distinct.filter(distinct.is_in(list(named)))) if named else ()
    empty = ("",) if has_null and "" in distinct.head(1) else ()
    return Marks(blank, tuple(mark for mark in empty + marks if mark not in blank))


def _trusted(name: str, source_types: dict[str, ValueType]) -> ValueType | None:
    """pandas turns a column of ids with a hole into real numbers, which would make no link."""
    return None if source_types.get(name) is ValueType.REAL and is_code_name(name) else source_types.get(name)


def _readings(distinct: pl.Series, marks: Marks, declared: ColumnConfig, source_type: ValueType | None) -> Readings:
    values = distinct.filter(~distinct.is_in(["", *marks.blank, *marks.kept]))
    ways: Readings = {}
    if declared.date_format:
        has_time = re.search("%[HIT]", declared.date_format)
        ways = {"": Spelling(ValueType.DATETIME if has_time else ValueType.DATE, date_format=declared.date_format)}
    elif source_type and declared.type in (None, source_type) and not declared.decimal:
        typed = Spelling(source_type, date_format=ISO_FORMATS.get(source_type, ""))
        ways = {} if typed.parse(values).has_nulls() else {"": typed}
    if not ways and len(values) and declared.type is not ValueType.TEXT:
        ways = _numbers(values, declared) or _dates(values)
        if len(values) <= 6 and values.str.to_lowercase().is_in(["true", "false"]).all():
            ways = {"": Spelling(ValueType.BOOLEAN)}
    if declared.type:
        ways = {key: replace(way, type=declared.type) for key, way in ways.items()} or {"": Spelling(declared.type)}
    if all(way.type is ValueType.TEXT for way in ways.values()):
        ways = {"": Spelling(ValueType.TEXT)}
    return {key: replace(way, null_markers=marks.blank, kept_marks=marks.kept) for key, way in ways.items()}


def _numbers(values: pl.Series, declared: ColumnConfig) -> Readings:
    if values.str.contains("^(0|-?[1-9][0-9]{0,17})$").all():  # the commonest case, with one pattern for all columns
        return {"": Spelling(ValueType.INTEGER)}
    affixes = AFFIXES.fullmatch(values[0])
    prefix, suffix = affixes.groups("") if affixes else ("", "")
    # A plus sign with no minus beside it starts a telephone number, and a leading zero starts a code.
    sign = "[-+]?" if values.str.starts_with("-").any() else ""
    ways: Readings = {}
    for decimal in [declared.decimal] if declared.decimal else THOUSANDS:
        for thousands in THOUSANDS[decimal]:
            whole = rf"0|[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}})*" if thousands else "0|[1-9][0-9]*"
            digits = f"(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?|inf|Inf|Infinity"
            pattern = f"^{sign}{pl.escape_regex(prefix)}({digits}){pl.escape_regex(suffix)}$"
            if values.head(5).str.contains(pattern).all() and values.str.contains(pattern).all():
                # pandas spells integers as 7.0 once their column has a hole.
                is_real = values.str.strip_suffix(".0" if decimal == "." else "").str.contains(f"[{decimal}eEf]").any()
                way = Spelling(ValueType.REAL if is_real else ValueType.INTEGER, (), decimal, thousands, prefix, suffix)
                if not way.parse(values).has_nulls():  # an integer past 64 bits stays text, with all its digits
                    ways[decimal] = way
                break
    # 1E5 with no point and no sign anywhere is a code.
    is_code = values.str.contains("[eE][0-9]").any() and not values.str.contains("[.,]").any()
    return {} if is_code else _unless_alike(ways, values)


def _dates(values: pl.Series) -> Readings:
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
    return {"": ways[""]} if "" in ways else _unless_alike(ways, values)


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


def _unless_alike(ways: Readings, values: pl.Series) -> Readings:
    """Two readings that give the same values are one, and say nothing about the table's conventions."""
    parsed = [way.parse(values) for way in ways.values()] if len(ways) == 2 else []
    return {"": next(iter(ways.values()))} if parsed and parsed[0].equals(parsed[1]) else ways


def _ambiguity(field: Field, values: pl.Series, ways: Readings) -> InputError:
    first, second = (way.parse(values) for way in ways.values())
    place = (first != second).arg_true()[0]
    option = "--date-order dmy or --date-order mdy" if "dmy" in ways else "--decimal , or --decimal ."
    return InputError(f"In {field}, {values[place]} may be {first[place]} or {second[place]}. Say which with {option}")


def _check_declared(field: Field, values: pl.Series, spelling: Spelling) -> None:
    misfits = values.filter(spelling.parse(values).is_null() & ~values.is_in(spelling.non_values))
    if len(misfits):
        raise InputError(
            f"{field} holds {misfits[0]!r}, which is no {spelling.type} value as {FILE_NAME} declares it. "
            "Correct the column's settings, or add that text to its null_markers."
        )
