"""Lines of comment in a CSV file. Whatever they hold, they are not parsed."""

import re
from itertools import takewhile

from graphmend.loaders.formats.csv_dialect import Dialect, lines_of
from graphmend.loaders.formats.header import has_names, is_header

MARK = re.compile(r"(#|//|%|--|!|\*|;(?=;?\s[^;]*$)|REM(?=\s))")
"""A semicolon may also be the separator after an empty first cell."""
SPACED = re.compile(r"(\W+|REM)\s|##")
BLOCK = re.compile(r"\s*/\*.*?\*/[^\r\n]*(\r\n?|\n)", re.DOTALL)


def leading_comments(text: str) -> list[str]:
    """The lines of comment at the top, with the empty lines among them. The last may yet be the header."""
    if block := BLOCK.match(text):
        return list(lines_of(block[0]))
    if not (mark := comment_mark(text)):
        return []
    lines = list(takewhile(lambda line: line.startswith(mark) or not line.strip(), lines_of(text)))
    return lines if sum(map(len, lines)) < len(text) else []  # or else all rows start so, as colours do


def comment_mark(text: str) -> str:
    found = MARK.match(next((line for line in lines_of(text) if line.strip()), ""))
    return found[1] if found else ""


def rows_among(comments: list[str], below: list[list[str]], width: int, dialect: Dialect) -> int:
    """How many of the last lines only look like comments: `#id,name`, `% change,year`, or `#ff0000,red` below it."""

    def fits(line: str) -> bool:
        cells = dialect.split(line)
        return len(cells) == width and 2 * sum(bool(cell.strip()) for cell in cells) > width

    last = max((index for index, line in enumerate(comments) if line.strip()), default=0)
    below = [record for record in below if any(record)]
    is_prose = bool(SPACED.match(comments[last])) and (width == 1 or f"{dialect.delimiter} " in comments[last])
    if not fits(comments[last]) or is_header(below) or (is_prose and has_names(below)):
        return 0
    while last and fits(comments[last - 1]) and not any(map(SPACED.match, comments[last - 1 : last + 1])):
        last -= 1
    return len(comments) - last


def inner_comment_mark(text: str, width: int, dialect: Dialect) -> str:
    """With no comment at the top to show the mark, `# ` is one if no line that starts with it could be a row."""
    lines = re.findall(r"\n(# [^\r\n]*)", text)
    return "#" if lines and all(len(dialect.split(line)) != width for line in lines) else ""
