"""How a CSV file separates and quotes its cells: told by CleverCSV, then read and written."""

import csv
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from graphmend.graph_schema.model.config import TableConfig
from graphmend.loaders.formats.encoding import Text
from graphmend.loaders.limits import MOST_CELL_CHARACTERS

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
QUOTES = ('"', "'", "")
BACKSLASH = "\\"
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
QUOTED_AND_SPACED = re.compile(r'"[^"]*"( +"|\r?\n"[^"]*" +\S)')
"""How the output of R's `write.table` starts."""
SNIFFED_LINES, SNIFFED_CHARACTERS, FEWEST_SNIFFED_LINES = 100, 4_000, 5
LONGEST_SNIFFED_LINE = 10_000
"""The sniffer takes about a millisecond for a thousand characters."""
ODD_LINES, LINES_AFTER_ODD = 10, 5
"""Odd quotes may first occur anywhere, so the sample gets a few such lines, with what may be the rest of their cell."""
ESCAPED_MARK = r'\\["\',;\t|]'
STRAY_QUOTE = r'(?:^|[,;\t|])"(?:[^"\r\n]|"")*(?:$|"[^",;\t|\r\n])'
"""A cell whose opening quote is not closed at its end on the same line."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str = ""
    skips_spaces: bool = True
    """Spaces before a cell are padding. Where spaces separate, this makes several count as one."""

    @property
    def is_aligned(self) -> bool:
        return self.delimiter == " " and self.skips_spaces

    def reader(self, lines: Iterable[str], *, strict: bool = True) -> "Reader":
        csv.field_size_limit(MOST_CELL_CHARACTERS)
        if self.escape:  # `csv` would drop the backslash of \N and of C:\temp, which escapes nothing
            escaping = re.compile(rf"(\\[{self._marks}])|\\")
            lines = (escaping.sub(lambda match: match[1] or 2 * BACKSLASH, line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=self.skips_spaces,
            strict=strict,
        )

    def split(self, line: str) -> list[str]:
        return next(self.reader([line[:MOST_CELL_CHARACTERS]], strict=False), [])

    def fields(self, source: str, record: list[str]) -> list[str]:
        """Each cell of a record as its source spells it. A delimiter that does not separate is in the cell too.

        >>> Dialect(",").fields('1, "a,b",', ["1", "a,b", ""])
        ['1', ' "a,b"', '']
        """
        pieces, fields, start = source.split(self.delimiter), [], 0
        for cell in record:
            end = start
            while self.is_aligned and end < len(pieces) - 1 and not pieces[end]:
                end += 1
            end += 1 + cell.count(self.delimiter)
            fields.append(self.delimiter.join(pieces[start:end]))
            start = end
        return fields

    def spell(self, value: str, *, quoted: bool, bare_quotes: bool) -> str | None:
        """A cell that reads as the value, or None if this dialect has none."""
        breaks = f"{re.escape(self.delimiter)}\r\n"
        if self.escape:
            value = re.sub(rf"\\(?=[{self._marks}]|\Z)", r"\\\\", value)
            if not self.quote:
                return re.sub(f"[{breaks}]", r"\\\g<0>", value)
        if not self.quote:
            return None if re.search(f"[{breaks}]", value) else value
        if quoted or re.search(f"[{breaks}]", value) or (self.quote in value and (self.escape or not bare_quotes)):
            return self.quote + value.replace(self.quote, (self.escape or self.quote) + self.quote) + self.quote
        return value

    @property
    def _marks(self) -> str:
        return re.escape(f"{self.delimiter}{self.quote}{BACKSLASH}\r\n")


class _Fit(NamedTuple):
    """How well a dialect reads a text."""

    share: float
    """Of the rows, those with the usual width."""
    rows: int
    """Their number. A stray quote swallows the rows up to the next."""
    width: int

    @property
    def as_separator(self) -> tuple[float, int]:
        """Any text fits a single column, so that counts half."""
        return self.share if self.width > 1 else self.share / 2, self.width


def lines_of(text: str) -> Iterator[str]:
    return map(re.Match.group, LINE.finditer(text))


def find_dialect(text: Text, declared: TableConfig) -> Dialect:
    """The sniffer's answer, where it reads the file better than the plain one: the first line's mark, and `"`.

    It can mistake `'s-Gravenhage` for a quote, or the tabs in a column of long texts for the separator.
    """
    sample = _sample(text)
    first = next(lines_of(sample), "")
    # Elsewhere, spaces are more often inside the cells of a single column.
    may_use_spaces = bool(QUOTED_AND_SPACED.match(sample)) or (
        " " in first.strip() and text.name.lower().endswith(".txt")
    )
    delimiters = declared.delimiter or DELIMITERS + " " * may_use_spaces
    plain, found = Dialect(declared.delimiter or max(DELIMITERS, key=first.count)), None
    if sum(mark in first for mark in delimiters) != 1 or _may_misread(sample, plain):
        import clevercsv  # which takes as long as reading a small table

        found = clevercsv.Sniffer().sniff(sample, delimiters=delimiters)
    if found and found.delimiter and found.delimiter != plain.delimiter:
        plain = max(plain, Dialect(found.delimiter), key=lambda choice: _fit(lines_of(sample), choice).as_separator)
    choices = [plain, replace(plain, escape=BACKSLASH)] if '\\"' in sample else [plain]
    # A file that quotes its names uses quotes, however broken some rows are.
    if found and found.quotechar in QUOTES and not first.startswith('"'):
        escape = BACKSLASH if found.escapechar == BACKSLASH else ""
        choices.append(Dialect(plain.delimiter, found.quotechar or ("" if escape or '"' in sample else '"'), escape))
        if found.quotechar == "'" and first.startswith("'") and f"'{plain.delimiter}'" in first:
            choices.reverse()  # the names are quoted that way
    if plain.delimiter == " ":
        choices += [replace(choice, skips_spaces=False) for choice in choices]
    given = {name: value for name in ("quote", "escape") if (value := getattr(declared, name)) is not None}
    choices = list(dict.fromkeys(replace(choice, **given) for choice in choices))
    return choices[0] if len(choices) == 1 else max(choices, key=lambda choice: _fit(text.lines(), choice)[:2])


def _may_misread(sample: str, plain: Dialect) -> bool:
    has_odd_quotes = pl.Series([sample]).str.contains(rf"(?mR)\\|(?:^|[,;\t|]) *'|{STRAY_QUOTE}").item()
    return bool(has_odd_quotes) or _fit(lines_of(sample), plain).as_separator[0] < 1


def _sample(text: Text) -> str:
    head = list(islice(text.lines(), SNIFFED_LINES))
    head = head[: max(FEWEST_SNIFFED_LINES, bisect(list(accumulate(map(len, head))), SNIFFED_CHARACTERS))]
    head += _odd_lines(text, len(head))
    cut = (line if len(line) < LONGEST_SNIFFED_LINE else f"{line[:LONGEST_SNIFFED_LINE]}\n" for line in head)
    return "".join(cut).replace("\0", "")  # which the sniffer refuses


def _odd_lines(text: Text, above: int) -> list[str]:
    found, wanted = [], dict.fromkeys([ESCAPED_MARK, STRAY_QUOTE], ODD_LINES)
    for number, block in enumerate(text.blocks()):
        whole = pl.Series([block if '"' in block or BACKSLASH in block else ""])
        if not any(wanted.values()) or not whole.str.contains(f"(?mR){ESCAPED_MARK}|{STRAY_QUOTE}").item():
            continue
        lines, chosen = whole.str.split("\n").explode().slice(0 if number else above), set[int]()
        for kind, count in wanted.items():
            for first in lines.str.strip_suffix("\r").str.contains(kind).arg_true().head(count):
                chosen.update(range(first, min(first + LINES_AFTER_ODD, len(lines))))
                wanted[kind] -= 1
        found += [f"{line}\n" for line in lines.gather(sorted(chosen)) if line]
    return found


def _fit(lines: Iterable[str], dialect: Dialect) -> _Fit:
    reader, widths, broken = dialect.reader(lines), Counter[int](), 0
    line = two_line_rows = 0
    while True:
        try:
            for record in reader:
                widths[len(record)] += bool(record)
                two_line_rows += reader.line_num == line + 2
                line = reader.line_num
            break
        except csv.Error:
            broken += 1
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    # The halves of a cell with a line break and commas may look like two rows. Text has no tabs by chance.
    rows = widths[width] + two_line_rows * (dialect.delimiter != "\t")
    return _Fit(widths[width] / max(1, widths.total() + broken), rows, width)
