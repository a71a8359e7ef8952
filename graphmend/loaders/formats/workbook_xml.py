"""Writing cells into a workbook's own XML. Saving through openpyxl would lose charts and the results of formulas."""

import datetime as dt
import posixpath
from bisect import bisect
from math import inf

from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel

from graphmend.loaders.formats.xml import Node, add_child, parse_xml, write_xml
from graphmend.loaders.packing import rezip, unzip

Cells = dict[tuple[int, int], object]
"""By row and column, from 1."""


def write_cells(name: str, content: bytes, changes: dict[str, Cells]) -> bytes:
    members = unzip(name, content)
    book_path = next(path for kind, path in _related(name, members, "").values() if kind.endswith("/officeDocument"))
    book, related = parse_xml(name, members[book_path]), _related(name, members, book_path)
    is_1904 = any(settings.get("date1904") in ("1", "true") for settings in book.iterfind("{*}workbookPr"))
    changed = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        if cells := changes.get(sheet.get("name", "")):
            _, path = related[next(value for key, value in sheet.items() if key.endswith("}id"))]
            root = parse_xml(name, members[path])
            _write_sheet(root, cells, MAC_EPOCH if is_1904 else WINDOWS_EPOCH)
            changed[path] = write_xml(root)
    for calculation in book.iterfind("{*}calcPr"):
        calculation.set("fullCalcOnLoad", "1")
    return rezip(content, changed | {book_path: write_xml(book)})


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


def _write_sheet(root: Node, cells: Cells, epoch: dt.datetime) -> None:
    rows: dict[int, tuple[Node, dict[int, Node]]] = {}
    number_styles: dict[int, str] = {}
    number = 0
    for row in root.iterfind("{*}sheetData/{*}row"):
        number, column = int(row.get("r", number + 1)), 0
        rows[number] = (row, {})
        for cell in row.iterfind("{*}c"):
            column = coordinate_to_tuple(cell.attrib["r"])[1] if "r" in cell.attrib else column + 1
            rows[number][1][column] = cell
            if cell.get("t", "n") in ("n", "d") and len(cell) and "s" in cell.attrib:
                number_styles[column] = cell.attrib["s"]
    for (number, column), value in cells.items():
        row, existing = rows[number]
        if column not in existing:
            existing[column] = add_child(row, "c", r=f"{get_column_letter(column)}{number}")
            row.insert(bisect(sorted(existing), column) - 1, existing[column])
            row.attrib.pop("spans", "")
        _write_cell(existing[column], value, number_styles.get(column), epoch)


def _write_cell(cell: Node, value: object, number_style: str | None, epoch: dt.datetime) -> None:
    if cell.find("{*}f") is not None:
        return  # a formula is its owner's work, even if it gives nothing
    del cell[:]
    cell.attrib.pop("t", "")
    if isinstance(value, str) or value in (inf, -inf):  # a workbook has no infinite number
        cell.set("t", "inlineStr")  # which is never run as a formula
        add_child(add_child(cell, "is"), "t", str(value))
    elif isinstance(value, bool):
        cell.set("t", "b")
        add_child(cell, "v", str(int(value)))
    elif value is not None:
        number = to_excel(value, epoch) if isinstance(value, dt.date) else value  # type: ignore[no-untyped-call]
        add_child(cell, "v", str(number))
        if number_style:  # only its style makes a number a date
            cell.set("s", number_style)
