import datetime as dt
import io
import zipfile

import openpyxl
import pytest
import xlsxwriter

from graphmend.graph_schema.errors import InputError
from tests.support import data
from tests.support.loading import exported, links, values


def workbook(**options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd.mm.yyyy", **options}) as book:
        towns, people = book.add_worksheet("towns"), book.add_worksheet("people")
        book.add_worksheet("empty")
        for row, cells in enumerate([["town_id", "zip"], [1, "01067"], [2, "80331"]]):
            towns.write_row(row, 0, cells)
        people.write("B1", "Our people")
        people.write_row("B3", ["name", "town_id", "born", "height", "member", "twice"])
        people.write_row("B4", ["Ann", 1, dt.date(1990, 3, 4), 1.625, True])
        people.write_row("B6", [None, 1, None, "NA"])
        people.write_row("B7", ["Cy", 2, dt.date(1980, 1, 2), 2, False])
        people.write_formula("G4", "=C4*2", None, 2)
        people.write_formula("G6", "=NA()", None, "#N/A")
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=people!$E$4:$E$7"})
        people.insert_chart("J1", chart)
    return content.getvalue()


def test_each_sheet_is_a_table(load):
    dataset = load({"book.xlsx": workbook()})
    assert values(dataset, "towns")["zip"] == ["01067", "80331"]
    assert values(dataset, "people") == {
        "name": ["Ann", None, "Cy"],
        "town_id": [1, 1, 2],
        "born": [dt.date(1990, 3, 4), None, dt.date(1980, 1, 2)],
        "height": [1.625, None, 2],
        "member": [True, None, False],
        "twice": [2, None, None],
    }
    assert links(dataset) == {"people.town_id>towns"}


def test_a_formula_that_gives_nothing_is_no_hole(cli, tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook())
    cli("clean", tmp_path / "book.xlsx", "--out", tmp_path / "out", "--min-confidence", 0)
    assert [row for _, row, column in data.imputations(tmp_path / "out") if column == "twice"] == [4]


@pytest.mark.parametrize("options", [{}, {"date_1904": True}])
def test_filling_keeps_charts_formulas_and_their_results(load, options):
    original = workbook(**options)
    new = {"name": "=1+1", "born": dt.date(2000, 5, 6), "height": 1.75, "member": True, "twice": 2}
    filled = exported(load({"book.xlsx": original}), {("people", 3, name): v for name, v in new.items()})["book.xlsx"]
    sheet = openpyxl.load_workbook(io.BytesIO(filled))["people"]
    assert [cell.value for cell in sheet[6]] == [None, "=1+1", 1, dt.datetime(2000, 5, 6), 1.75, True, "=NA()"]
    assert (sheet["B6"].data_type, sheet["D6"].number_format) == ("s", "dd.mm.yyyy")
    assert values(load({"book.xlsx": filled}), "people")["twice"] == [2, None, None]
    with zipfile.ZipFile(io.BytesIO(original)) as old, zipfile.ZipFile(io.BytesIO(filled)) as patched:
        differing = {name for name in old.namelist() if old.read(name) != patched.read(name)}
    assert differing == {"xl/workbook.xml", "xl/worksheets/sheet2.xml"}


def test_a_deleted_row_is_cleared(load):
    files = exported(load({"book.xlsx": workbook()}), {}, [("people", 4)])
    assert values(load(files), "people")["name"] == ["Ann", None]


def test_other_files_are_refused(load):
    with pytest.raises(InputError, match=r"book\.xlsx cannot be unpacked"):
        load({"book.xlsx": "a,b\n1,2\n"})
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "a")
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        load({"book.xlsx": content.getvalue()})
