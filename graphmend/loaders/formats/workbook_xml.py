"""A workbook's own XML. Saving through openpyxl would lose charts and the results of formulas."""

import datetime as dt
import posixpath
import re
from bisect import bisect
from copy import deepcopy
from itertools import count
from math import inf

from graphmend.loaders.formats.xml import Node, add_child, parse_xml, write_xml
from graphmend.loaders.packing import rezip, unzip

MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
"""openpyxl's quick mode does not give merged cells."""

Change = tuple[object, int | None]
"""A value, and the row whose cell in the same column shows how to format it."""
Changes = dict[tuple[int, int], Change]
"""By row and column. All count from 1."""


class _Styles:
    """A cell's style is a place in one list, and includes its number format."""

    def __init__(self, root: Node | None) -> None:
        self.root, self.added = root, dict[tuple[int, str], str]()
        self.styles = [] if root is None else root.findall("{*}cellXfs/{*}xf")

    def with_number_format(self, cell: Node, model: Node) -> str:
        """The cell's own colours, font and borders, with the model's number format."""
        own, theirs = int(cell.get("s", 0)), int(model.get("s", 0))
        if not own or max(own, theirs) >= len(self.styles):
            return str(theirs)
        number_format = self.styles[theirs].get("numFmtId", "0")
        if self.styles[own].get("numFmtId", "0") == number_format:
            return str(own)
        if (own, number_format) not in self.added:
            self.added[own, number_format] = str(len(self.styles))
            style = deepcopy(self.styles[own])
            style.attrib.update({"numFmtId": number_format, "applyNumberFormat": "1"})
            self.styles[-1].addnext(style)
            self.styles.append(style)
            next(style.iterancestors()).set("count", str(len(self.styles)))
        return self.added[own, number_format]


def merged_ranges(name: str, members: dict[str, bytes]) -> dict[str, list[tuple[range, range]]]:
    """The rows and columns of each, from 0, by sheet."""
    from openpyxl.worksheet.cell_range import CellRange  # slow to import

    ranges = {}
    for sheet, path in _sheet_paths(name, members).items():
        content = members.get(path, b"")
        found = map(CellRange, map(bytes.decode, MERGE.findall(content, max(0, content.rfind(b"sheetData>")))))
        ranges[sheet] = [(range(r.min_row - 1, r.max_row), range(r.min_col - 1, r.max_col)) for r in found]
    return ranges


def write_cells(name: str, content: bytes, changes: dict[str, Changes]) -> bytes:
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

    members = unzip(name, content)
    book_path, paths = _book_path(name, members), _sheet_paths(name, members)
    book = parse_xml(name, members[book_path])
    is_1904 = any(settings.get("date1904") in ("1", "true") for settings in book.iterfind("{*}workbookPr"))
    parts = _related(name, members, book_path).values()
    styles_path = next((path for kind, path in parts if kind.endswith("/styles") and path in members), "")
    styles, changed = _Styles(parse_xml(name, members[styles_path]) if styles_path else None), {}
    for sheet, cells in changes.items():
        root = parse_xml(name, members[paths[sheet]])
        _write_sheet(root, cells, styles, MAC_EPOCH if is_1904 else WINDOWS_EPOCH)
        changed[paths[sheet]] = write_xml(root)
        if root.find("{*}tableParts") is not None:
            tables = (path for kind, path in _related(name, members, paths[sheet]).values() if kind.endswith("/table"))
            changed |= {path: grown for path in tables if (grown := _grown(name, members[path], cells))}
    if styles.added and styles.root is not None:
        changed[styles_path] = write_xml(styles.root)
    for calculation in book.iterfind("{*}calcPr"):
        calculation.set("fullCalcOnLoad", "1")
    return bytes(rezip(content, changed | {book_path: write_xml(book)}))


def _grown(name: str, content: bytes, changes: Changes) -> bytes | None:
    """A range that is formatted as a table takes in the rows that are added right below it."""
    table, rows = parse_xml(name, content), {row for row, _ in changes}
    start, last = re.split(r"(?=\d+$)", table.get("ref", "0"), maxsplit=1)
    end = next(row for row in count(int(last)) if row + 1 not in rows)
    if end == int(last) or table.get("totalsRowCount", "0") != "0":
        return None
    for ranged in (table, *table.iterfind("{*}autoFilter")):
        ranged.set("ref", f"{start}{end}")
    return write_xml(table)


def _book_path(name: str, members: dict[str, bytes]) -> str:
    return next(path for kind, path in _related(name, members, "").values() if kind.endswith("/officeDocument"))


def _sheet_paths(name: str, members: dict[str, bytes]) -> dict[str, str]:
    book_path = _book_path(name, members)
    related = _related(name, members, book_path)
    return {
        sheet.get("name", ""): related[value][1]
        for sheet in parse_xml(name, members[book_path]).iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and value in related
    }


def _related(name: str, members: dict[str, bytes], path: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that a part refers to, by id."""
    folder, file = posixpath.split(path)
    return {
        link.get("Id", ""): (
            link.get("Type", ""),
            posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
        )
        for link in parse_xml(name, members[posixpath.join(folder, "_rels", f"{file}.rels")])
    }


def _write_sheet(root: Node, changes: Changes, styles: _Styles, epoch: dt.datetime) -> None:
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    rows: dict[int, tuple[Node, dict[int, Node]]] = {}
    number = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        number, column = int(float(row.get("r", number + 1))), 0
        rows[number] = (row, {})
        for cell in row.iterfind("{*}c"):
            column = coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            rows[number][1][column] = cell
    for (number, column), (value, model_row) in changes.items():
        if number not in rows:
            above = rows[max(other for other in rows if other < number)][0]
            rows[number] = (add_child(next(above.iterancestors()), "row", r=str(number)), {})
            above.addnext(rows[number][0])
            for size in root.findall("{*}dimension"):  # some readers would stop where it says
                root.remove(size)
        row, existing = rows[number]
        if column not in existing:
            existing[column] = add_child(row, "c", r=f"{get_column_letter(column)}{number}")
            row.insert(bisect(sorted(existing), column) - 1, existing[column])
            row.attrib.pop("spans", "")
        cell = existing[column]
        if cell.find("{*}f") is not None:
            continue  # a formula is its owner's work, even if it gives nothing
        _write_cell(cell, value, epoch)
        model = rows[model_row][1].get(column) if model_row in rows else None
        # Only its format makes a number a date, a time or a percentage.
        if len(cell) and "t" not in cell.attrib and model is not None and cell.get("s") != model.get("s"):
            cell.set("s", styles.with_number_format(cell, model))


def _write_cell(cell: Node, value: object, epoch: dt.datetime) -> None:
    from openpyxl.utils.datetime import to_excel

    del cell[:]
    cell.attrib.pop("t", "")
    if isinstance(value, str) or value in (inf, -inf):  # a workbook has no infinite number
        cell.set("t", "inlineStr")  # which is never run as a formula
        add_child(add_child(cell, "is"), "t", str(value))
    elif isinstance(value, bool):
        cell.set("t", "b")
        add_child(cell, "v", str(int(value)))
    elif value is not None:
        is_time = isinstance(value, dt.date | dt.time | dt.timedelta)
        add_child(cell, "v", str(to_excel(value, epoch) if is_time else value))  # type: ignore[no-untyped-call]
