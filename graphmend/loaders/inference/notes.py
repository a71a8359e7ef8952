"""Whatever about the reading of a file might surprise its owner."""

import polars as pl

from graphmend.graph_schema.model.config import FILE_NAME, Config
from graphmend.graph_schema.model.profile import is_code_name
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.loaders.cell_types.date_formats import LOOKS_LIKE_A_DATE
from graphmend.loaders.cell_types.exactness import NANOSECONDS
from graphmend.loaders.cell_types.markers import MARK
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.header import NUMBER
from graphmend.loaders.inference.marker_notes import marker_notes
from graphmend.loaders.sources import Source, SourceTable

LISTED_LINES = 10
MOSTLY = 0.9
RECENT_SERIAL_DAYS = (32_874, 51_136)
"""1990 to 2040, as spreadsheets count."""


def source_notes(source: Source, config: Config) -> list[str]:
    found = []
    for table in source.tables:
        notes = table.raw.notes + ([] if len(table.raw.rows) else ["there are no rows."])
        if lines := list(table.raw.unread_lines.values()):
            listed = ", ".join(map(str, lines[:LISTED_LINES])) + (", ..." if len(lines) > LISTED_LINES else "")
            notes.append(f"{len(lines):,} rows do not fit the columns and are left as they are (lines {listed}).")
        notes += marker_notes(table, config)
        for name, spelling in table.layout.spellings.items():
            declared = config.column(Field(table.layout.label, name))
            if spelling.type is ValueType.TEXT and not declared.type:
                notes += _why_text(table, name)
            elif spelling.type is ValueType.REAL and not (declared.decimal or config.decimal):
                notes += _doubtful_point(table, name)
            elif spelling.type is ValueType.INTEGER and not (declared.type or is_code_name(name)):
                notes += _serial_dates(table, name)
        where = source.name if len(source.tables) == 1 else f"{source.name}, {table.layout.label}"
        found += [f"{where}: {note}" for note in notes]
    return found


def _why_text(table: SourceTable, name: str) -> list[str]:
    """A few odd cells make a column of numbers or dates text, since no cell is ever dropped."""
    values = table.frame().get_column(name).drop_nulls()
    is_number = f"^({NUMBER.pattern})$|{MARK}"
    if table.raw.types.get(table.place(name)) is ValueType.TEXT or values.is_empty():
        return []
    sample = values.gather_every(len(values) // 200 + 1)
    sample = sample.filter(~sample.str.contains(MARK))
    if sample.is_empty() or sample.str.contains(is_number).sum() < MOSTLY * len(sample):
        return []
    if len(odd := values.filter(~values.str.contains(is_number))):
        return [
            f"{name} is read as text, since it holds {odd[0][:40]!r} among numbers or dates. "
            f"Correct such cells, or list them under null_markers in {FILE_NAME}."
        ]
    if values.str.extract(r":\d\d(?:\.\d+)? ?([-+]\d\d(?::?\d\d)?|Z)$").drop_nulls().n_unique() > 1:
        return [f"{name} is read as text, so that its times keep their offsets."]
    if values.str.contains(NANOSECONDS).any():
        return [f"{name} is read as text, so that its times keep their nanoseconds."]
    if sample.str.contains(r"^-?(0|[1-9]\d*)(\.\d+)?$").all() and values.str.contains(".", literal=True).any():
        cure = f'If it holds measurements, give it type = "real" in {FILE_NAME}.'
        return [f"{name} is read as text, so that its values keep all their digits. {cure}"]
    if sample.str.contains(LOOKS_LIKE_A_DATE).all():
        return [f"{name} is read as text, since no one date format reads all of it. Spell its dates alike."]
    return []


def _serial_dates(table: SourceTable, name: str) -> list[str]:
    values = table.frame().get_column(name).drop_nulls()
    if not values.is_between(*RECENT_SERIAL_DAYS).all() or values.n_unique() < 5:
        return []
    return [f"{name} is read as numbers. If they are a spreadsheet's dates, save them with a date format."]


def _doubtful_point(table: SourceTable, name: str) -> list[str]:
    """Files with semicolons often come from places where 1.234 is over a thousand."""
    text, cells = table.part.format, table.cells(name)
    if not (isinstance(text, Delimited) and text.delimiter == ";" and table.layout.spellings[name].decimal == "."):
        return []
    numbers: pl.Series = cells.filter(table.frame().get_column(name).is_not_null()).str.strip_chars()
    if not numbers.str.contains(r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$").all():
        return []
    return [f"in {name}, the point is read as a decimal mark. If it marks thousands, pass --decimal ,"]
