import datetime as dt
import io
import zipfile

import msgspec
import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import PatternFill

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats import Format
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


def saved(rows, merges=(), formats=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merges:
        book.active.merge_cells(cells)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


def sheet_of(files):
    return openpyxl.load_workbook(io.BytesIO(files["t.xlsx"])).active


STOCK = [[n, ["north", "south"][n > 6], ["bolt", "nut"][n % 2], n * 3] for n in range(1, 13)]
NAMES = ["sku", "depot", "part", "grams"]


@pytest.mark.parametrize(
    ("above", "merges"),
    [
        ([["Stock"], ["Counted by us", None, "Draft", "Page 1"], NAMES], []),
        ([[None, "Stock"], ["By:", "Ann", "On:", dt.date(2024, 5, 6)], ["Checked", "yes"], NAMES], []),
        ([["Stock", "of", "all", "depots"], [], NAMES], []),
        ([["Stock"], [], NAMES], ["A1:D2"]),
        ([["sku", "Where and what", None, "grams"], [None, "depot", "part"]], ["A1:A2", "B1:C1", "D1:D2"]),
        ([NAMES, []], ["A1:A2", "B1:B2", "C1:C2", "D1:D2"]),
    ],
)
def test_notes_and_merged_names_above_the_rows(load, above, merges):
    dataset = load({"t.xlsx": saved([*above, *STOCK], merges)})
    assert values(dataset, "t") == values(load({"t.xlsx": saved([NAMES, *STOCK])}), "t")
    row = dataset.graph.frames["t"][1, 0]
    assert sheet_of(exported(dataset, {("t", row, "part"): "pin"})).cell(len(above) + 2, 3).value == "pin"


def test_repeated_names_take_that_of_their_group(load):
    rows = [["shop", "Plan", None, "Sold"], [None, "Q1", "Q2", "Q1", "Q2"], *([f"s{n}", n, 2, 3, 4] for n in range(9))]
    dataset = load({"t.xlsx": saved(rows, ["A1:A2", "B1:C1", "D1:E1"])})
    assert list(values(dataset, "t")) == ["shop", "Plan Q1", "Plan Q2", "Sold Q1", "Sold Q2"]


def test_merged_cells_show_their_value_and_are_never_written(load):
    rows = [NAMES, *STOCK[:6], ["The south"], *STOCK[6:]]
    dataset = load({"t.xlsx": saved(rows, ["B2:B7", "A8:D8", "B9:B14", "C13:D13"])})
    assert values(dataset, "t")["depot"] == ["north"] * 6 + ["south"] * 6
    assert values(dataset, "t")["sku"] == list(range(1, 13))
    assert dataset.graph.schema.tables["t"].kept_rows["grams"] == (12,)
    files = exported(dataset, {("t", 12, "grams"): 5, ("t", 2, "depot"): "west"}, [("t", 1)])
    with zipfile.ZipFile(io.BytesIO(files["t.xlsx"])) as archive:
        assert b"west" not in archive.read("xl/worksheets/sheet1.xml")
    assert [cell.value for cell in sheet_of(files)[2]] == [None, "north", None, None]


def test_a_workbook_that_was_stored_without_its_merges_reads_as_it_did():
    stored = msgspec.json.decode(b'{"type":"workbook","headers":{"Sheet":{}}}', type=Format)
    [raw] = stored.read("t.xlsx", saved([NAMES, *STOCK], ["B2:B3"]))
    assert (raw.columns[1][:2].to_list(), raw.kept_rows) == (["north", None], {})


@pytest.mark.parametrize(
    ("value", "number_format"),
    [
        (dt.time(7, 45), "h:mm AM/PM"),
        (dt.time(0, 1, 2, 500_000), "mm:ss.0"),
        (dt.timedelta(hours=51, minutes=5), "[h]:mm"),
        (dt.timedelta(minutes=-90), "[h]:mm"),
        (dt.datetime(2024, 5, 6, 7, 8), "dd/mm/yy hh:mm"),
        (0.125, "0.0%"),
        (42, "00000"),
    ],
)
@pytest.mark.parametrize("beside", [None, "closed"])
def test_a_filled_cell_has_the_type_and_format_of_its_like_and_keeps_its_colour(load, value, number_format, beside):
    rows = [["n", "v"], *([n, value] for n in range(9)), [9, beside], [10, None], [11, None]]
    book = openpyxl.load_workbook(io.BytesIO(saved(rows, formats={f"B{n}": number_format for n in range(2, 11)})))
    book.active["B13"].fill = PatternFill("solid", fgColor="FFFF00")
    book.save(content := io.BytesIO())
    dataset = load({"t.xlsx": content.getvalue()})
    known = values(dataset, "t")["v"][0]
    sheet = sheet_of(exported(dataset, {("t", 11, "v"): known, ("t", 12, "v"): known}))
    assert {(sheet[cell].value, sheet[cell].number_format) for cell in ("B12", "B13")} == {(value, number_format)}
    assert sheet["B13"].fill.fgColor.rgb == "00FFFF00"


def test_a_new_time_or_duration_is_no_text(load):
    rows = [["starts", "lasts"], *([dt.time(8, n), dt.timedelta(hours=n + 1)] for n in range(4))]
    sheet = sheet_of(
        exported(load({"t.xlsx": saved(rows)}), {("t", 1, "starts"): "9:15", ("t", 1, "lasts"): "40:30:00"})
    )
    assert (sheet["A2"].value, sheet["B2"].value) == (dt.time(9, 15), dt.timedelta(hours=40.5))
