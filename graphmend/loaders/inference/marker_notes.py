"""Telling users which texts were read as blanks, and which were not although they look like one."""

import polars as pl

from graphmend.graph_schema.model.config import FILE_NAME, Config
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.loaders.cell_types.markers import ALWAYS_BLANK, MAYBE_BLANK
from graphmend.loaders.sources import SourceTable

LISTED_COLUMNS = 5
LOOKALIKES = [*ALWAYS_BLANK, *MAYBE_BLANK, "-"]

Counts = dict[str, dict[str, int]]
"""By text, then by column."""


def marker_notes(table: SourceTable, config: Config) -> list[str]:
    blank: Counts = {}
    kept: Counts = {}
    words: Counts = {}
    for name, spelling in table.layout.spellings.items():
        is_judged = config.null_markers_of(Field(table.layout.label, name)) is None
        values = table.frame().get_column(name)
        if spelling.null_markers or spelling.kept_marks:
            cells = table.cells(name).filter(values.is_null()).str.strip_chars()
            _count(blank, name, cells, list(spelling.null_markers))
            _count(kept, name, cells, list(spelling.kept_marks))
        if spelling.type is ValueType.TEXT and is_judged:
            _count(words, name, values, LOOKALIKES)
    cure = f"If it means missing, list it under null_markers in {FILE_NAME}."
    return [
        *(f"{_quoted(text)} is read as a blank {_where(counts)}." for text, counts in blank.items()),
        *(
            f"{_quoted(text)} may be meant, so it is left as it is {_where(counts)}. {cure}"
            for text, counts in kept.items()
        ),
        *(f"{_quoted(text)} is read as a value {_where(counts)}. {cure}" for text, counts in words.items()),
    ]


def _count(counts: Counts, name: str, cells: pl.Series, texts: list[str]) -> None:
    if texts and len(found := cells.filter(cells.is_in(texts))):
        for text, count in sorted(found.alias("text").value_counts().rows()):
            counts.setdefault(text, {})[name] = count


def _quoted(text: str) -> str:
    return f'"{text}"' if text else 'the empty text ""'


def _where(counts: dict[str, int]) -> str:
    """
    >>> _where({"age": 1}), _where({"age": 1, "sex": 11})
    ('in 1 cell of age', 'in 12 cells of age (1), sex (11)')
    """
    total, more = sum(counts.values()), len(counts) - LISTED_COLUMNS
    listed = [f"{name} ({count:,})" if len(counts) > 1 else name for name, count in counts.items()][:LISTED_COLUMNS]
    return f"in {total:,} cell{'s' * (total > 1)} of {', '.join(listed)}" + f" and {more:,} more" * (more > 0)
