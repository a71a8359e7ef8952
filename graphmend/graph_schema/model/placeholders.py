"""Placeholders: known cells, such as -999 or "unknown", that say that the value is not known.

They stay in the data. A run sees them as neither a value nor a hole, so they are no evidence and never an answer.
"""

import datetime as dt
from collections import Counter

import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import FILE_NAME, Config, declared_values
from graphmend.graph_schema.model.repair import CELLS
from graphmend.graph_schema.model.schema import Field, Schema, ValueType, to_text
from graphmend.graph_schema.model.snapshot import CellState, Snapshot

WORDS = (
    *("", "?", "??", "???", "n/a", "n.a.", "#n/a", "<na>", "null", "(null)", "undefined", "missing", "(missing)"),
    *("unknown", "(unknown)", "unk", "not known", "not available", "not recorded", "not reported", "not stated"),
    *(
        "unspecified",
        "not specified",
        "not provided",
        "no data",
        "tbd",
        "tba",
        "xxx",
        "xxxx",
        "-999",
        "-9999",
        "-99999",
    ),
    *("unbekannt", "inconnu", "desconocido", "-999", "-9999", "-99999"),
)
"""In lower case. `NA`, `-` and `none` are not among them, since they are often an answer."""
NUMBERS = (
    *(10**digits - less for digits in range(2, 11) for less in (1, 2, 3, 0.1, 0.01)),
    *(888, 8888, 88888, 777, 7777, 32767, 32768, 65535, 2**31 - 1, 2**31),
)
"""With either sign. Surveys count down from 99 for their several kinds of no answer."""
SMALL_NEGATIVES = (-1, -7, -8, -9)
DATES = (
    *("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"),
    *("2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"),
)
"""Where the calendars of programs begin, and what people write for "never"."""
STANDS_OUT = 3
"""A suspect value close to the others must be this many times as common as any of its neighbours."""
NEIGHBOURS = 5
LEAST_REPEATS = 5
SPIKE = 10
MANY_VALUES = 30
"""Among so many, a 999 that is `SPIKE` times as common as any other is none of them, even within their range."""
THREE_LETTERS = "^[A-Z]{3}$"
"""Among many such codes, UNK and TBA are airports or companies."""
LISTED = 5


def without_placeholders(snapshot: Snapshot, config: Config) -> tuple[Snapshot, tuple[str, ...]]:
    """The snapshot with null in their place, and a note that names those of each column."""
    unusable, notes = {}, []
    for field in snapshot.schema.fields:
        values = snapshot.values(field)
        if len(found := find_placeholders(snapshot, field, config)) and (is_one := values.is_in(found.implode())).any():
            unusable[field] = is_one.arg_true().cast(pl.Int64).to_numpy()
            notes.append(note_on(field, snapshot.schema, Counter(to_text(values.filter(is_one)))))
    return snapshot.marking(CellState.UNUSABLE, unusable).emptying(unusable), tuple(notes)


def emptied_cells(before: Snapshot, after: Snapshot) -> pl.DataFrame:
    """As `CELLS`."""
    parts = [CELLS.to_frame()]
    for field in after.marks:
        old = before.values(field)
        if len(at := (old.is_not_null() & after.values(field).is_null()).arg_true()):
            cells = {"label": field.label, "property": field.name, "row": before.rows(field.label)[at]}
            parts.append(pl.DataFrame(cells | {"old": to_text(old.gather(at))}))
    return pl.concat(parts)


def find_placeholders(snapshot: Snapshot, field: Field, config: Config) -> pl.Series:
    """What identifies a row is none, and neither is a foreign key that names one."""
    schema, values = snapshot.schema, snapshot.values(field)
    value_type, declared = schema.type_of(field), config.column(field).placeholders
    if field.name in (*schema.tables[field.label].key, *schema.linked_to(field.label)):
        return values.clear()
    if links := schema.links_through(field):
        values = values.filter(np.all([snapshot.parents[link] < 0 for link in links], axis=0))
    if declared is not None:
        found = declared_values(schema, field, declared)
        found = found.fill_null("") if value_type is ValueType.TEXT else found.drop_nulls()
    elif value_type is ValueType.TEXT:
        texts = values.unique().drop_nulls()
        found = texts.filter(texts.str.strip_chars().str.to_lowercase().is_in(WORDS))
        if len(texts) >= MANY_VALUES and 2 * texts.str.contains(THREE_LETTERS).sum() > len(texts):
            found = found.filter(~found.str.contains(THREE_LETTERS) | (found == "XXX"))
    else:
        found = values.clear() if value_type is ValueType.BOOLEAN else _among_numbers(snapshot.values(field))
    return found.filter(found.is_in(values.implode())) if len(found) else found


def _among_numbers(values: pl.Series) -> pl.Series:
    """The usual placeholders that lie far beyond the other values, or are far commoner than those."""
    if not _is_usual(values.unique()).any():
        return values.clear()
    counts = values.alias("value").drop_nulls().value_counts().sort("value")
    is_usual, repeats = _is_usual(counts["value"]), counts["count"].to_numpy()
    numbers, others = counts["value"].to_physical().cast(pl.Float64).to_numpy(), np.flatnonzero(~is_usual)
    if len(others) < 2:
        return values.clear()
    low, high = numbers[others[[0, -1]]]
    found = is_usual.copy() if len(others) >= MANY_VALUES else np.zeros_like(is_usual)
    found &= (np.abs(numbers) >= 999) & (repeats >= SPIKE * repeats[others].max())
    for beyond, edge, nearest in (
        (numbers < low, low, others[:NEIGHBOURS]),
        (numbers > high, high, others[-NEIGHBOURS:]),
    ):
        gaps = np.abs(numbers - edge)
        step = np.ptp(numbers[nearest]) / (len(nearest) - 1)
        is_only_negative = values.dtype.is_numeric() & (numbers < 0) & (low >= 0)
        is_common = repeats >= max(LEAST_REPEATS, STANDS_OUT * repeats[nearest].max())
        # Right beside the others, it is more likely the end of the scale, as 99 is of a percentage.
        is_apart = (gaps > STANDS_OUT * step) | (is_only_negative & (len(others) > NEIGHBOURS))
        is_far = (gaps > high - low) & (gaps > STANDS_OUT * step)
        found |= beyond & (is_far | (is_apart & (is_common | (is_only_negative & (numbers <= -99)))))
    return counts["value"].filter(found)


def _is_usual(values: pl.Series) -> np.ndarray:
    if values.dtype.is_temporal():
        return values.cast(pl.Date).is_in([dt.date.fromisoformat(day) for day in DATES]).fill_null(False).to_numpy()
    numbers = values.cast(pl.Float64).to_numpy()
    return np.isin(np.abs(numbers), NUMBERS) | np.isin(numbers, SMALL_NEGATIVES)


def note_on(field: Field, schema: Schema, counts: Counter[str]) -> str:
    commonest = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:LISTED]
    ending = ".0" if schema.type_of(field) is ValueType.REAL else ""
    named = ", ".join(f"{text.removesuffix(ending)!r} in {count:,}" for text, count in commonest)
    return (
        f"{field} has the placeholder {named} of its cells. They stay, and are neither evidence nor an answer. "
        f"If they are real values, set placeholders = [] for the column in {FILE_NAME}."
    )
