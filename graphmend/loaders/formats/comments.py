"""Lines of comment in a CSV file. Whatever they hold, they are not parsed."""

import re
from itertools import islice

from graphmend.loaders.formats.csv_dialect import Dialect, lines_of
from graphmend.loaders.formats.encoding import Text
from graphmend.loaders.formats.header import has_names, is_header

MARK = re.compile(r"(#|//|%|--|!|\*|;(?=;?\s[^;]*$)|REM(?=\s))")
"""A semicolon may also be the separator after an empty first cell."""
SPACED = re.compile(r"(\W+|REM)\s|##")
BLOCK = re.compile(r"\s*/\*.*?\*/[^\r\n]*(\r\n?|\n)", re.DOTALL)


def leading_comments(text: Text) -> list[str]:
    """The lines of comment at the top, with the empty lines among them. The last may yet be the header."""
    if block := BLOCK.match(next(text.blocks(), "")):
        return list(lines_of(block[0]))
    if not (mark := comment_mark(text)):
        return []
    below = (index for index, line in enumerate(text.lines()) if line.strip() and not line.startswith(mark))
    return list(islice(text.lines(), next(below, 0)))  # none, if all rows start so, as colours do


def comment_mark(text: Text) -> str:
    found = MARK.match(next((line for line in text.lines() if line.strip()), ""))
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


def inner_comment_mark(text: Text, width: int, dialect: Dialect) -> str:
    """With no comment at the top to show the mark, `# ` is one if no line that starts with it could be a row."""
    blocks = ("\n" * (index > 0) + block for index, block in enumerate(text.blocks()))
    fit = {len(dialect.split(line)) == width for block in blocks for line in re.findall(r"\n(# [^\r\n]*)", block)}
    return "#" if fit == {False} else ""
