"""Finding where a grid of text starts, and whether its first row names the columns."""

import re
from collections import Counter
from itertools import chain, islice, zip_longest

import polars as pl
from msgspec import UNSET, Struct, UnsetType, field

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import FILE_NAME, TableConfig
from graphmend.loaders.cell_types.markers import MARK

SAMPLE_ROWS = 1_000
MOST_TITLE_ROWS, MOST_NOTE_ROWS = 100, 30
JUDGED_ROWS = 50
"""The rows below a possible header that show whether it is one."""
NUMBER = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?")
COMMON_MARKS = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "\\N", "?", "-", "--", "\u2013", "\u2014", "."),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"),
    *("None", "none", "na", "Null", "nil", "n.a.", "missing", "not available", "unknown", "Unknown"),
)
"""These decide which rows of a stored file are records. With another list, export would drop a row as deleted."""
YEAR = re.compile(r"(19|20)\d\d")


class Header(Struct, frozen=True):
    title_rows: int = 0
    has_names: bool = True
    may_have_totals: bool = field(default=False, name="may_have_strays")  # as stored layouts call it
    """People made the file, so it may have rows of units or totals."""
    has_rare_marks: bool | UnsetType = UNSET
    """Cells such as `..`, beyond `COMMON_MARKS`, stand for numbers. A row of them is no note."""

    def notes(self) -> list[str]:
        notes = [f"the table starts below {self.title_rows} rows of titles."] if self.title_rows else []
        return notes + ([] if self.has_names else ["no header, so the columns are column_1, column_2 and so on."])


def find_header(records: list[list[str]], declared: TableConfig) -> Header:
    title_rows = _count_title_rows(records) if declared.title_rows is None else declared.title_rows
    if title_rows >= len(records):
        raise InputError(f"title_rows = {title_rows} in {FILE_NAME} leaves no rows. Give a smaller number.")
    is_named = has_names(records[title_rows:]) if declared.header is None else declared.header
    has_rare_marks = _has_rare_marks(records[title_rows + is_named :])
    return Header(title_rows, is_named, not declared.keep_all_rows, has_rare_marks or UNSET)


def _has_rare_marks(rows: list[list[str]]) -> bool:
    cells = pl.Series(list(set(chain(*rows))), dtype=pl.String)
    marks = set(cells.filter(cells.str.strip_chars().str.contains(MARK)))
    rare = {mark for mark in marks if mark.strip() not in COMMON_MARKS}
    columns = (set(column) for column in zip_longest(*rows, fillvalue="")) if rare else ()
    return any(rare & column and _are_numbers(_filled(list(column - marks))) for column in columns)


def usual_width(records: list[list[str]]) -> int:
    """The commonest number of fields. On a tie, the larger: a title is narrower than its table."""
    widths = Counter(len(record) for record in records if any(record))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _count_title_rows(records: list[list[str]]) -> int:
    """Count the titles, notes and empty rows above the table."""
    width = usual_width(records)
    for index, record in enumerate(records[:MOST_TITLE_ROWS]):
        filled = [place for place, cell in enumerate(record) if cell.strip()]
        is_set_off = "".join(record).startswith("#") or records[index + 1 : index + 2] == [[]]
        is_title = (filled == [0] or len(record) <= width / 2 or (is_set_off and len(record) != width)) and width > 1
        if filled and not is_title and not _stands_above_names(record, records[index + 1 :]):
            return index + _count_notes(records[index:], has_titles=index > 0)
    return 0


def _count_notes(records: list[list[str]], *, has_titles: bool) -> int:
    """Notes of several cells look like a header, but have the real one below them.

    A note has fewer cells than the header, or a label, or an empty row below it. Otherwise the second row is units.
    """
    sizes = [len(_filled(record)) for record in records[:MOST_NOTE_ROWS]]
    labelled = list(map(is_labelled, records[:MOST_NOTE_ROWS]))
    for index, size in enumerate(sizes[1:], start=1):
        are_notes = all(
            sizes[above] < size or labelled[above] or (index == 2 and not sizes[1]) for above in range(index)
        )
        # Above words alone, names may look like any row. Then only notes that leave many columns unnamed tell.
        widest = max(sizes[:index])
        is_evident = 2 * widest < size or (has_titles and widest < size and bool(records[0][0].strip()))
        if size and are_notes and records[index] != records[0] and is_header(records[index:], is_expected=is_evident):
            return index
    return 0


def is_labelled(record: list[str]) -> bool:
    """As `Issued:` or `Status: draft` is."""
    return bool(re.search(r"\w:(\s|$)", " ".join(record)))


def _filled(record: list[str]) -> list[str]:
    return [cell.strip() for cell in record if cell.strip()]


def is_header(records: list[list[str]], *, is_expected: bool = False) -> bool:
    """Whether the first row has words above all columns, unlike the numbers or the repeated labels in them."""
    all_columns = zip_longest(*records[: 1 + JUDGED_ROWS], fillvalue="")
    columns = [(name.strip(), cells) for name, *below in all_columns if (cells := _filled(below))]
    if sum(bool(YEAR.fullmatch(name)) for name, _ in columns) > 1:
        columns = [
            (f"y{n}" if YEAR.fullmatch(n) and not YEAR.fullmatch(cells[0]) else n, cells) for n, cells in columns
        ]
    if len(columns) < 2 or any(not name or name in cells or NUMBER.fullmatch(name) for name, cells in columns):
        return False
    above_numbers = [name for name, cells in columns if _are_numbers(cells)]
    if any(not re.search(r"[^\W\d]", name) or name in COMMON_MARKS for name in above_numbers):
        return False
    return is_expected or bool(above_numbers) or sum(len(set(cells)) * 5 <= len(cells) for _, cells in columns) > 1


def _are_numbers(cells: list[str]) -> bool:
    return len(cells) > 1 and sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > 0.8 * len(cells)


def _stands_above_names(record: list[str], below: list[list[str]]) -> bool:
    """A title of several cells, or a row that names groups of columns, has fewer names than the header below it."""
    names, *body = [[cell.strip() for cell in row] for row in islice(filter(any, below), JUDGED_ROWS)] or [[]]
    if len(set(record) - {""}) > len(set(names) - {""}) / 2 or any(NUMBER.fullmatch(name) for name in names):
        return False
    return any(
        name and len(cells) > 1 and all(NUMBER.fullmatch(cell) for cell in cells)
        for place, name in enumerate(names)
        for cells in [[row[place] for row in body[:20] if len(row) > place and row[place]]]
    )


def has_names(records: list[list[str]]) -> bool:
    """A first row is data when it has numbers or repeated labels as its columns do, and no name above numbers."""
    first, body = [cell.strip() for cell in records[0]], records[1:]
    if not any(NUMBER.fullmatch(cell) for cell in first) and set(first).isdisjoint(map(str.strip, chain(*body))):
        return True
    counting = [int(cell) for cell in first if cell.isdecimal() and len(cell) < 5]
    if len(counting) > 2 and counting == list(range(counting[0], counting[0] + len(counting))):
        return True  # numbered columns
    years = [place for place, cell in enumerate(first) if YEAR.fullmatch(cell)]
    if len(years) > 1 and not any(YEAR.fullmatch(r[place]) for r in body[:3] for place in years if place < len(r)):
        return True
    like_data = like_names = 0
    for place, cell in enumerate(first):
        below = [record[place].strip() for record in body if len(record) == len(first) and record[place].strip()]
        if not cell or not below:
            continue
        are_numbers = sum(bool(NUMBER.fullmatch(value)) for value in below) > 0.8 * len(below)
        # pandas tells repeated names apart as 2.5 and 2.5.1.
        is_suffixed = re.fullmatch(r"-?\d+\.\d+\.\d+", cell) and all(value.count(".") < 2 for value in below)
        if cell in below or (are_numbers and NUMBER.fullmatch(cell) and not is_suffixed):
            like_data += 1
        elif are_numbers or len(set(below)) * 10 <= len(below):
            like_names += 1
    return like_data <= 4 * like_names
