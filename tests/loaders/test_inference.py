import datetime as dt

import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import ColumnConfig, Config, TableConfig
from tests.support.loading import exported, values


@pytest.fixture
def column(load):
    def run(cells, config=None):
        return load({"t.csv": "n;c\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))}, config)

    return run


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01067", "80331"], ["01067", "80331"]),
        (["9007199254740993"], [9007199254740993]),
        (["123456789012345678901234", "1"], ["123456789012345678901234", "1"]),
        (["+4930123", "+4940123"], ["+4930123", "+4940123"]),
        (["1E5", "2E7"], ["1E5", "2E7"]),
        (["7.0", "#DIV/0!", "-12.0"], [7, None, -12]),
        (["1e-05", "2"], [1e-5, 2]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["$1,200.50", "-$3"], [1200.5, -3]),
        (["(1,200.50)", "3"], [-1200.5, 3]),
        (["($5)", "$3", "$ -"], [-5, 3, None]),
        (["1.200,50-", "3,25"], [-1200.5, 3.25]),
        (["\u22125", "-4", "3"], [-5, -4, 3]),
        (["\u20131.5%"], [-1.5]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["-0.5", "(0.1)"], ["-0.5", "(0.1)"]),
        (["1+", "2-", "2"], ["1+", "2-", "2"]),
        (["1-2", "5-"], ["1-2", "5-"]),
        (["1.5", "1.50", "2.25"], [1.5, 1.5, 2.25]),
        (["1.1", "1.9", "1.10"], [1.1, 1.9, 1.1]),
        (["3.9", "3.10", "3.11"], ["3.9", "3.10", "3.11"]),
        ([f"{0.1:.18e}", f"{1 / 3:.17g}", "2.500000000000000000"], [0.1, 1 / 3, 2.5]),
        (["0.123456789012345678", "NA"], ["0.123456789012345678", None]),
        (["1.5e-99999999999999999999"], [0]),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"]),
        (["2024-03-04 05:06:07.123456789"], ["2024-03-04 05:06:07.123456789"]),
        (["2024-03-04 05:06:07.1234560"], [dt.datetime(2024, 3, 4, 5, 6, 7, 123456)]),
        (["TRUE", "false"], [True, False]),
        (["2024-03-04T05:06:07Z"], [dt.datetime(2024, 3, 4, 5, 6, 7)]),
    ],
)
def test_each_column_is_judged_by_its_cells(column, cells, expected):
    assert values(column(cells), "t")["c"] == expected


@pytest.mark.parametrize(
    ("cells", "value", "spelled"),
    [
        (["1,50", "20,00"], 3.5, "3,50"),
        (["1.200,5 €", "7,25 €"], 4321.5, "4.321,5 €"),
        (["$(1.50)", "$2.00"], -3.5, "$(3.50)"),
        (["$-1", "$2"], -3, "$-3"),
        (["1,5- €", "2 €"], -3.5, "3,5- €"),
        (["\u22121", "2"], -3, "\u22123"),
        (["1.0", "2.0"], 3.0, "3.0"),
        (["TRUE", "FALSE"], False, "FALSE"),
        (["True"], False, "False"),
        (["2024-03-14T17:05:00+02:00"], dt.datetime(2024, 1, 2, 3, 4), "2024-01-02T03:04:00+02:00"),
        (["14/3/2024"], dt.date(2024, 1, 2), "2/1/2024"),
        (["03/14/2024 17:05"], dt.datetime(2024, 1, 2, 3, 4), "01/02/2024 03:04"),
    ],
)
def test_a_filled_value_is_spelled_as_its_column(column, cells, value, spelled):
    text = exported(column(["NA", *cells]), {("t", 1, "c"): value})["t.csv"].decode()
    assert text.splitlines()[1] == f"0;{spelled}"


@pytest.mark.parametrize(
    ("cell", "option", "config", "value"),
    [
        ("03/04/2024", "--date-order", Config(date_order="dmy"), dt.date(2024, 4, 3)),
        ("1,234", "--decimal", Config(decimal=","), 1.234),
    ],
)
def test_what_is_ambiguous_needs_an_option(column, cell, option, config, value):
    with pytest.raises(InputError, match=f"In t.c, {cell} may be .* or .*{option}"):
        column([cell])
    assert values(column([cell], config), "t")["c"] == [value]


def test_doubtful_readings_are_reported(column):
    assert "--decimal ," in column(["1.234", "12"]).notes[0]
    assert not column(["1.234", "0.5"]).notes
    assert "spreadsheet's dates" in column(range(45_000, 45_010)).notes[0]
    assert "their offsets" in column(["2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00"]).notes[0]
    assert "no one date format" in column(["2024-03-14", "14.03.2024"]).notes[0]


def test_a_last_zero_counts_in_a_numbering_and_not_in_a_measurement(load):
    def read(header, cell):
        rows = "".join(f"item{row % 4},{cell(row)}\n" for row in range(80))
        dataset = load({"t.csv": f"item,{header}\n{rows}"})
        return set(values(dataset, "t")[header]), dataset.notes

    cells = ["2.1", "2.10", "2.2", "4.0"]
    assert read("c", lambda row: cells[row % 4])[0] == set(cells)
    assert read("clause", lambda row: cells[row % 3])[0] == set(cells[:3])
    assert "keep all their digits" in read("clause", lambda row: cells[row % 3])[1][0]
    assert read("c", lambda row: cells[row % 3])[0] == {2.1, 2.2}
    assert read("c", lambda row: f"{row % 4}.5" + "0" * (row % 3 == 0))[0] == {0.5, 1.5, 2.5, 3.5}


def test_another_column_settles_an_ambiguous_one(load):
    assert values(load({"t.csv": "a,b\n03/04/2024,25/04/2024\n"}), "t")["a"] == [dt.date(2024, 4, 3)]


def test_declarations_override_and_are_checked(column):
    def declared(**settings):
        return Config(tables={"t": TableConfig(columns={"c": ColumnConfig(**settings)})})

    assert values(column(["-999", "5"], declared(null_markers=("-999",))), "t")["c"] == [None, 5]
    assert values(column(["20240304"], declared(date_format="%Y%m%d")), "t")["c"] == [dt.date(2024, 3, 4)]
    with pytest.raises(InputError, match="holds 'x'"):
        column(["x", "y"], declared(date_format="%Y%m%d"))
