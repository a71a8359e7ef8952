import datetime as dt

import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, TableConfig
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.header import Header
from tests.support.loading import exported, values

CLEAN = "name,town,amount,day\nZoë,Köln,1234.5,2024-03-14\nJosé,,7.25,2024-01-02\nAndré,Besançon,,2024-11-30\n"
EXPECTED = {
    "name": ["Zoë", "José", "André"],
    "town": ["Köln", None, "Besançon"],
    "amount": [1234.5, 7.25, None],
    "day": [dt.date(2024, 3, 14), dt.date(2024, 1, 2), dt.date(2024, 11, 30)],
}


def dated(spelling):
    text = CLEAN
    for day in EXPECTED["day"]:
        text = text.replace(str(day), day.strftime(spelling))
    return text


def each_line(form):
    return "".join(form.format(line) + "\n" for line in CLEAN.splitlines())


RESAVED = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "big-endian utf-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": CLEAN.encode("cp1252"),
    "title": "Sales report\nMade in May\n\n" + CLEAN,
    "padded title": "Sales report,,,\n,,,\n" + CLEAN,
    "comments": "# From us, with love, in May\n# v2\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "groups above the names": "Who,,What,\n" + CLEAN,
    "title of two cells": "Made:,2024-05-01,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN + "\n,,,\n\n",
    "spaces": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "margins": each_line(",{},"),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "dotted dates": dated("%d.%m.%Y"),
    "named months": dated('"%b %d, %Y"'),
    "null markers": CLEAN.replace(",,7", ",NULL,7").replace(",,2", ",\\N,2"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_a_resaved_file_reads_as_the_clean_one_and_is_filled_in_place(load, form):
    dataset = load({"t.csv": RESAVED[form]})
    assert values(dataset, "t") == EXPECTED
    filled = exported(dataset, {("t", 2, "town"): "Köln", ("t", 3, "amount"): 7.25})
    assert values(load(filled), "t") == EXPECTED | {
        "town": ["Köln", "Köln", "Besançon"],
        "amount": [1234.5, 7.25, 7.25],
    }
    assert filled["t.csv"][:40] == dataset.sources[0].content[:40]


def test_missing_and_repeated_names(load):
    assert list(values(load({"t.csv": "a,A,,a\n1,2,3,4\n5,6,7,8\n"}), "t")) == ["a", "A_2", "column_3", "a_3"]
    assert list(values(load({"t.csv": "land,1952,1957\nA,1.5,2\nB,3,4\n"}), "t")) == ["land", "1952", "1957"]
    dataset = load({"t.csv": CLEAN.partition("\n")[2]})
    assert list(values(dataset, "t").values()) == list(EXPECTED.values())
    assert "no header" in dataset.notes[0]


@pytest.mark.parametrize(("above", "below"), [(",,kg\n", ""), ("", "Total,,45\n"), ("", ",Sum,45\n\nSource: us,,\n")])
def test_units_totals_and_notes_are_no_records(load, above, below):
    body = "".join(f"{n},x{n},{n}\n" for n in range(1, 10))
    dataset = load({"t.csv": (text := f"id,name,weight\n{above}{body}{below}")})
    assert values(dataset, "t") == values(load({"t.csv": f"id,name,weight\n{body}"}), "t")
    assert "keep_all_rows" in dataset.notes[0]
    assert exported(dataset, {("t", 2 + bool(above), "name"): "y"})["t.csv"].decode() == text.replace("x2", "y")
    kept = load({"t.csv": text}, Config(tables={"t": TableConfig(keep_all_rows=True)}))
    assert len(kept.graph.frames["t"]) > 9


def test_a_record_with_one_odd_cell_stays_and_is_reported(load):
    dataset = load({"t.csv": "name,town,weight\nAnn,Aue,about 5\n" + "Bo,Bonn,7\n" * 20})
    assert values(dataset, "t")["weight"][0] == "about 5"
    assert "weight is read as text, since it holds 'about 5'" in dataset.notes[0]


def test_the_layout_can_be_declared(load):
    config = Config(tables={"t": TableConfig(delimiter=":", title_rows=1, header=False)})
    assert values(load({"t.csv": "x:y\na:b\n"}, config), "t") == {"column_1": ["a"], "column_2": ["b"]}


def test_rows_with_too_many_fields_are_reported_and_left_alone(load):
    text = 'id,street,n\n1,"Two\nlines",\n2,Rua do Paço, 67,5\n3,Elm,6\n4,Oak,7\n'
    dataset = load({"t.csv": text})
    assert values(dataset, "t")["n"] == [None, None, 6, 7]
    assert values(dataset, "t")["id"] == [1, None, 3, 4]
    assert "1 rows do not fit the columns and are left as they are (lines 4)" in dataset.notes[0]
    filled = exported(dataset, {("t", 1, "n"): 9, ("t", 2, "n"): 9})
    assert filled["t.csv"].decode() == text.replace('lines",', 'lines",9')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ('a,b\n"1,0",2\n"2,0",2\n"3,0","x\n4,5\n', "line 4: a quote"),
        ('"a","b"\n1,2\n3,"x\n4,5\n', "line 3: a quote"),
        (bytes(range(256)), "not text"),
    ],
)
def test_broken_files_are_refused(load, content, message):
    with pytest.raises(InputError, match=message):
        load({"t.csv": content})


def test_a_value_that_the_encoding_lacks_is_refused(load):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        exported(load({"t.csv": RESAVED["windows"]}), {("t", 2, "town"): "\u4e2d"})


def test_a_row_of_rare_marks_is_a_record_unless_it_was_stored_as_a_note(load):
    text = "land,a,b\n" + "".join(f"land {n},{n},{n}\n" for n in range(12)) + "Tuvalu,..,..\n"
    assert values(load({"t.csv": text}), "t")["land"][-1] == "Tuvalu"
    stored = Delimited("utf-8", ",", Header(may_have_totals=True))
    assert len(stored.read("t.csv", text.encode())[0].rows) == 12
