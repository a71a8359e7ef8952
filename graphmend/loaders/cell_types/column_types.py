"""Judging each column's type, null markers, decimal mark and date format from its cells."""

import re

import polars as pl
from msgspec.structs import replace

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, ColumnConfig, Config
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.spill import spilled_column
from graphmend.loaders.cell_types.date_formats import ISO_FORMATS, date_readings
from graphmend.loaders.cell_types.exactness import must_stay_text
from graphmend.loaders.cell_types.lookups import Lookups
from graphmend.loaders.cell_types.markers import Marks, among_quantities, among_words, find_marks
from graphmend.loaders.cell_types.number_formats import number_readings
from graphmend.loaders.cell_types.spelling import Readings, Spelling


def infer_spellings(
    label: str, columns: dict[str, pl.Series], source_types: dict[str, ValueType], config: Config, *, has_null: bool
) -> dict[str, Spelling]:
    """A source that `has_null` needs no markers, so it has only those that the user names."""
    distinct = {name: spilled_column(_distinct(cells)) for name, cells in columns.items()}
    declared = {name: config.column(Field(label, name)) for name in columns}
    named = {name: config.null_markers_of(Field(label, name)) for name in columns}
    readings = {}
    for name, values in distinct.items():
        marks = _marks(values, named[name], declared[name], has_null=has_null)
        if source_types.get(name) is ValueType.REAL:
            marks = marks.with_blank("NaN", "nan")  # a real number's own null
        readings[name] = _readings(values, marks, declared[name], _trusted(name, source_types))
    spellings, lookups = _chosen(label, readings, distinct, config), Lookups(columns)
    shown = {marker for way in spellings.values() if way.type is not ValueType.TEXT for marker in way.null_markers}
    inferred = [name for name, column in declared.items() if not (column.type or column.date_format)]
    words = {name for name in inferred if must_stay_text(name, spellings[name], distinct[name], lookups)}
    words |= {name for name, way in spellings.items() if way.type is ValueType.TEXT}
    judged = {name: distinct[name] for name in words if named[name] is None and not has_null}
    found = among_words(judged, shown, lookups)
    for name in words:
        kept = tuple(mark for mark in spellings[name].kept_marks if not mark)  # any other is a word like the rest
        spellings[name] = Spelling(ValueType.TEXT, found.get(name, spellings[name].null_markers), kept_marks=kept)
    return spellings


def _distinct(cells: pl.Series) -> pl.Series:
    return cells.unique().str.strip_chars().unique().drop_nulls().sort()


def _chosen(
    label: str, readings: dict[str, Readings], distinct: dict[str, pl.Series], config: Config
) -> dict[str, Spelling]:
    """A column that can be read in two ways follows the columns of its table that can be read in only one."""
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
        if config.column(field).type or config.column(field).date_format:
            _check_declared(field, values, spellings[name])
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
        ways = number_readings(values, declared.decimal) or date_readings(values)
        if len(values) <= 6 and values.str.to_lowercase().is_in(["true", "false"]).all():
            ways = {"": Spelling(ValueType.BOOLEAN)}
    if declared.type:
        ways = {key: replace(way, type=declared.type) for key, way in ways.items()} or {"": Spelling(declared.type)}
    if all(way.type is ValueType.TEXT for way in ways.values()):
        ways = {"": Spelling(ValueType.TEXT)}
    return {key: replace(way, null_markers=marks.blank, kept_marks=marks.kept) for key, way in ways.items()}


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
