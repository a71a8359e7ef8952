"""CSV files that quote, escape and comment in their own ways."""

import csv
import io

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config, TableConfig, read_config
from graphmend.loaders.dataset import assemble, read_dataset
from graphmend.loaders.formats import Format
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.raw import Edits
from graphmend.loaders.sources import File
from tests.support.loading import exported, values

PARTS = ["bolt", "nut", "hinge", "rivet"]
NAMES = ["sku", "part", "grams"]


def table(count=40, delimiter=",", parts=None):
    """A header and rows. `parts` gives cells of the second column by row, as they are spelled."""
    rows = [[str(100 + n), (parts or {}).get(n, PARTS[n % 4]), str(5 + n % 7)] for n in range(1, count + 1)]
    return "".join(delimiter.join(row) + "\n" for row in [NAMES, *rows])


@pytest.mark.parametrize("delimiter", ["\t", ",", "|"])
@pytest.mark.parametrize("start", [3, 2_500])
@pytest.mark.parametrize("cells", [['"Jumbo bolt', "nut", 'rod 3"'], ['"Jumbo" bolt'], ['"Jumbo']])
def test_quotes_that_do_not_pair_up_are_text(load, delimiter, start, cells):
    parts = dict(enumerate(cells, start))
    dataset = load({"t.csv": table(start + 30, delimiter, parts)})
    assert values(dataset, "t")["part"][start - 1 :][: len(cells)] == cells
    assert "quotes do not pair up" in dataset.notes[0]
    assert exported(dataset, {("t", 1, "part"): cells[0]})["t.csv"].decode() == table(
        start + 30, delimiter, parts | {1: cells[0]}
    )
    with pytest.raises(InputError, match="quotes no cells"):
        exported(dataset, {("t", 1, "part"): f"a{delimiter}b"})


def test_an_inch_mark_comes_back_unquoted_if_the_file_has_it_so(load):
    dataset = load({"t.tsv": table(9, "\t", {2: 'rod 3"'})})
    assert exported(dataset, {("t", 1, "part"): 'rod 3"'})["t.tsv"].decode() == table(
        9, "\t", {1: 'rod 3"', 2: 'rod 3"'}
    )


@pytest.mark.parametrize("row", [2, 2_500])
@pytest.mark.parametrize(
    ("spelled", "value"),
    [
        (r'"rod 3\", bent"', 'rod 3", bent'),
        (r'"\"A\" in C:\temp"', r'"A" in C:\temp'),
        (r"nut\, big", "nut, big"),
        ("'nut, big'", "nut, big"),
    ],
)
def test_escapes_and_other_quotes_are_read_and_written(load, row, spelled, value):
    if row > 2 and spelled.startswith("'"):
        row = 20  # apostrophes are too common to look for them past the first lines
    parts = {row: spelled, 5: r"\N"}
    dataset = load({"t.csv": table(row + 20, parts=parts)})
    assert values(dataset, "t")["part"][row - 1] == value
    assert dataset.sources[0].tables[0].raw.columns[1][4] == r"\N"
    assert exported(dataset, {("t", 1, "part"): value})["t.csv"].decode() == table(row + 20, parts=parts | {1: spelled})


@pytest.mark.parametrize("value", ["'s-Hertogenbosch'", "~5~", "a/", "C:\\", "a,b\nc,d", 'x\\"', "a;b;c;d;e", "# 5"])
def test_a_standard_file_is_read_in_the_standard_way(load, value):
    rows = [NAMES, *([n, value, n] for n in range(30))]
    csv.writer(text := io.StringIO()).writerows(rows)
    assert values(load({"t.csv": text.getvalue()}), "t")["part"] == [value] * 30


@pytest.mark.parametrize(
    "above",
    [
        "# by the lab\n" * 150,
        "# unit: grams, dry, net\n\n#\n",
        "#version,2,final\n",
        '# he said, "weigh it\n',
        "// one, two, three\n// four\n",
        "% a, b, c\n",
        "-- a, b, c\n",
        "; a, b, c\n",
        "/* a, b, c\nd, e, f\n*/\n",
        "# saved by a spreadsheet,,\n",
        "".join(f"Setting {n}: on\n" for n in range(30)),
        "Stock,,\nCounted by us,,Draft\n",
        "Counted by:,Ann,Monday\n",
        "Depot,North,Draft\n\n",
    ],
)
def test_comments_and_notes_above_the_header(load, above):
    dataset = load({"t.csv": above + table()})
    assert values(dataset, "t") == values(load({"t.csv": table()}), "t")
    assert exported(dataset, {("t", 2, "part"): "pin"})["t.csv"].decode() == above + table(parts={2: "pin"})


@pytest.mark.parametrize("above", ["", "# stock\n"])
def test_comments_among_the_rows(load, above):
    text = above + table().replace("\n105,", "\n# recounted, twice\n105,") + "# end\n"
    dataset = load({"t.csv": text})
    assert values(dataset, "t") == values(load({"t.csv": table()}), "t")
    assert exported(dataset, {("t", 5, "part"): "pin"})["t.csv"].decode() == text.replace("105,nut", "105,pin")


@pytest.mark.parametrize("first", ["#sku", "# sku", "#", "% of stock"])
@pytest.mark.parametrize("above", ["", "## made today\n"])
def test_a_header_may_start_like_a_comment(load, above, first):
    found = values(load({"t.csv": above + table().replace("sku", first)}), "t")
    assert list(found) == [first, "part", "grams"]
    assert len(found["part"]) == 40


def test_rows_may_start_like_a_comment(load):
    assert values(load({"t.csv": "#hex,name\n#f00,red\n#0f0,lime\nnone,clear\n"}), "t")["name"] == [
        "red",
        "lime",
        "clear",
    ]


def written_by_r(delimiter, quote, blank="NA"):
    rows = [
        [f"{quote}{n}{quote}", str(100 + n), blank if n == 3 else quote + PARTS[n % 4] + quote, "7"]
        for n in range(1, 31)
    ]
    return "".join(delimiter.join(row) + "\n" for row in [[quote + name + quote for name in NAMES], *rows])


@pytest.mark.parametrize("blank", ["NA", ""])
@pytest.mark.parametrize(("delimiter", "quote"), [(" ", '"'), ("\t", '"'), ("\t", ""), (",", ""), (";", '"')])
def test_row_names_of_r(load, delimiter, quote, blank):
    text = written_by_r(delimiter, quote, blank)
    dataset = load({"t.csv": text})
    assert list(values(dataset, "t")) == ["column_1", *NAMES]
    assert values(dataset, "t")["part"][1:4] == ["hinge", None, "bolt"]
    assert "row_names" in dataset.notes[0]
    assert exported(dataset, {("t", 3, "part"): "rivet"})["t.csv"].decode() == written_by_r(delimiter, quote, "rivet")


def test_row_names_beside_one_column(load):
    text = '"grams"\n' + "".join(f'"part {n}" {n}\n' for n in range(9))
    assert values(load({"t.csv": text}), "t")["grams"] == list(range(9))


def test_a_text_file_may_be_aligned_with_spaces(tmp_path):
    (file := tmp_path / "t.txt").write_text(
        text := "sku  part   grams\n1    bolt   5\n22   hinge  6\n333  nut    7\n4           8\n"
    )
    dataset = read_dataset([file], Config())
    assert values(dataset, "t")["part"] == ["bolt", "hinge", "nut", None]
    assert exported(dataset, {("t", 2, "part"): "rivet"})["t.txt"].decode() == text.replace("hinge", "rivet")


def rows_like(header, row, count=30):
    return header + "\n" + "".join(row.format(n=n, part=PARTS[n % 4]) + "\n" for n in range(count))


MISFITS = {
    "two more": rows_like("sku,part,grams", "{n},{part},5,6,7"),
    "far more": rows_like("sku,part", "{n},{part},5,6,7"),
    "a last name is lacking": rows_like("id,part,grams", "{n},{part},5,6"),
    "no names of rows": rows_like("part,grams", "{part},5,6"),
    "commas in text": rows_like("street,grams", "Elm {n}, rear,5"),
    "decimal commas": rows_like("grams", "{n},5"),
    "fewer": rows_like("sku,part,grams,shelf", "{n},{part},5"),
    "another separator": rows_like("sku;part;grams", "{n},{part},5"),
    "another table further down": table(1_100) + "1,2,3,4,5\n" * 1_200,
}


@pytest.mark.parametrize("kind", MISFITS)
def test_a_file_whose_rows_mostly_misfit_is_refused(load, kind):
    with pytest.raises(InputError, match=r"rows of t\.csv do not fit its header.*graphmend\.toml"):
        load({"t.csv": MISFITS[kind]})


def test_the_settings_that_the_refusal_names_cure_it(load):
    def loaded(kind, **declared):
        return values(load({"t.csv": MISFITS[kind]}, Config(tables={"t": TableConfig(**declared)})), "t")

    assert loaded("no names of rows", row_names=True)["grams"] == [6] * 30
    assert len(loaded("two more", title_rows=1, header=False)) == 5
    assert loaded("decimal commas", delimiter=";")["grams"][:2] == [0.5, 1.5]
    quoted = load({"t.csv": table(parts={1: '"nut"'})}, Config(tables={"t": TableConfig(quote="")}))
    assert values(quoted, "t")["part"][0] == '"nut"'


def test_profile_writes_the_dialect(cli, tmp_path):
    files = {
        "a.csv": "# x\n" * 120 + table(parts={1: r'"3\", bent"'}),
        "b.tsv": table(9, "\t", {1: '"a'}),
        "c.csv": written_by_r(" ", '"', ""),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    cli("profile", tmp_path, "--write", tmp_path / "graphmend.toml")
    config = read_config(tmp_path / "graphmend.toml")
    assert (config.table("a").escape, config.table("b").quote, config.table("c").row_names) == ("\\", "", True)
    inferred, declared = (read_dataset([tmp_path], given).sources for given in (Config(), config))
    assert [source.parts[0].format for source in declared] == [source.parts[0].format for source in inferred]


def test_a_layout_that_was_stored_without_a_dialect_reads_as_it_did():
    stored = (
        b'{"type":"delimited","encoding":"utf-8","delimiter":",",'
        b'"header":{"title_rows":0,"has_names":true,"may_have_strays":true}}'
    )
    [raw] = msgspec.json.decode(stored, type=Format).read("t.csv", b'a,b\n"1\n2",x\\\n3,4,5\n6,7,8\n# 9,9,9\n')
    assert (raw.columns[0].to_list(), list(raw.unread_lines)) == (["1\n2", None, None, None], [2, 3, 4])
    assert msgspec.json.encode(Delimited.detect("t.csv", table().encode(), Config())) == stored


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*",,;\t \n\n\r\"'\\#\0", "a", "id", "12", "# ", '" "', "/*", "*/"]), max_size=40),
    st.sampled_from(["t.csv", "t.txt"]),
)
def test_any_text_is_refused_or_read_and_patched(pieces, name):
    content, config = "".join(pieces).encode(), Config(encoding="utf-8")
    try:
        [source] = assemble([File.detect(name, content, config)], config).sources
    except InputError:
        return
    [part], raw = source.parts, source.tables[0].raw
    for row in set(raw.rows) - set(raw.unread_lines):
        place = row % len(raw.columns)
        [patched] = part.format.read(name, part.patch([Edits({row: {place: "new"}}, frozenset())]))
        expected = [cells.to_list() for cells in raw.columns]
        expected[place][raw.rows.index_of(row)] = "new"
        assert [cells.to_list() for cells in patched.columns] == expected
