"""R's `write.table` puts a name before each row, and no heading above those names."""

from graphmend.graph_schema.model.profile import words_of
from graphmend.loaders.formats.header import NUMBER, YEAR

MOSTLY = 0.9
"""A few broken rows do not change how a file is laid out."""


def has_row_names(records: list[list[str]], lines: list[str], delimiter: str) -> bool:
    """`records` start with the header, and `lines` are the source of the first two.

    A separator in each row's text, or a name that the header lacks at its end, gives one field too many as well.
    Reading that as row names would shift all columns.
    """
    names, *body = records
    rows = [record for record in body if len(record) == len(names) + 1]
    if not (names and rows) or len(rows) < MOSTLY * sum(map(any, body)) or not all(name.strip() for name in names):
        return False
    first, second, last = ([row[place].strip() for row in rows] for place in (0, 1, -1))
    if not all(first) or len(set(first)) < len(rows) or not any(last):
        return False
    if all(line.startswith('"') for line in lines):  # as R writes them by default
        return True
    if delimiter == "," and (len(names) == 1 or (", " in lines[1] and ", " not in lines[0])):
        return False  # a decimal comma, or prose
    is_title = len(names) == 1 and " " in names[0]
    return not is_title and not (_suits(names[0], first) and not _suits(names[0], second))


def _suits(heading: str, cells: list[str]) -> bool:
    """Whether the cells are what a telling heading promises."""
    word = "".join(words_of(heading)[-1:])
    if word in ("id", "key", "no", "nr"):
        return len(set(cells)) == len(cells) and all(any(map(str.isdigit, cell)) for cell in cells)
    if word in ("date", "day", "time", "timestamp", "year"):
        return all(YEAR.search(cell) for cell in cells)
    return word == "name" and not any(map(NUMBER.fullmatch, cells))
