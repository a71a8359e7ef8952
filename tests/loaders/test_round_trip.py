"""Generated tables come back as they were, and a changed cell changes nothing else."""

import csv
import datetime as dt
import io
import json
import tempfile
from pathlib import Path

import polars as pl
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.model.config import Config, TableConfig
from graphmend.graph_schema.model.schema import ROW
from graphmend.graph_schema.store import open_store
from graphmend.loaders.dataset import assemble
from graphmend.loaders.sources import File
from graphmend.services.jobs import exporting
from graphmend.services.jobs.loading import load_dataset
from tests.support.loading import changed, exported

TEXT = st.text(' ab,;"\n\r\\`=é\u4e2d0-', max_size=6)
KINDS = [
    TEXT,
    st.integers(-(2**70), 2**70),
    st.integers(-5, 5),
    st.floats(allow_nan=False, allow_infinity=False),
    st.booleans(),
    st.dates(dt.date(1950, 1, 1), dt.date(2050, 1, 1)),
    st.from_regex(r"0[0-9]{4}", fullmatch=True),
]
HEADER = st.sampled_from(["a", "A", "b c", "_row", "*", "^a$", "`", "é", "n.m"])


@st.composite
def files(draw):
    """A file's name and content, and settings for what a tiny table cannot show."""
    count = draw(st.integers(2, 6))
    blanks = st.sampled_from([None, "NA"])
    cells = st.sampled_from(KINDS).flatmap(lambda kind: st.lists(kind | blanks, min_size=count, max_size=count))
    columns = {"key": [f"k{row}" for row in range(count)]} | draw(
        st.dictionaries(HEADER, cells, min_size=1, max_size=4)
    )
    rows, content = list(zip(*columns.values(), strict=True)), io.BytesIO()
    suffix = draw(st.sampled_from(["csv", "csv", "json", "jsonl", "xlsx", "parquet"]))
    delimiter, encoding = draw(st.sampled_from(",;\t")), draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    if suffix == "csv":
        quoting, text = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])), io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([columns, *rows])
        content.write(text.getvalue().replace("\r\n", draw(st.sampled_from(["\r\n", "\n", "\r"]))).encode(encoding))
    elif suffix == "xlsx":
        with xlsxwriter.Workbook(content, {"default_date_format": "d/m/yy", "strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate([list(columns), *rows]):
                sheet.write_row(number, 0, row)
    elif suffix == "parquet":
        typed = {name: [None if cell == "NA" else cell for cell in column] for name, column in columns.items()}
        wide = {
            name
            for name, column in typed.items()
            if any(type(cell) is int and cell.bit_length() > 62 for cell in column)
        }
        pl.DataFrame({name: list(map(str, c)) if name in wide else c for name, c in typed.items()}).write_parquet(
            content
        )
    else:
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        documents, indent = ([records], 2) if suffix == "json" else (records, None)
        content.write("\n".join(json.dumps(d, default=str, indent=indent) for d in documents).encode(encoding))
    table = TableConfig(encoding=encoding, delimiter=delimiter, header=True)
    return f"t.{suffix}", content.getvalue(), Config(tables={"t": table}, decimal=".", null_markers=("NA",))


def read(name, content, config):
    return assemble([File.detect(name, content, config)], config)


@settings(max_examples=20)
@given(files())
def test_a_table_comes_back_from_the_store_byte_for_byte(file):
    name, content, config = file
    dataset = read(*file)
    with tempfile.TemporaryDirectory() as folder, open_store(f"{folder}/graph", create=True) as store:
        load_dataset(store, dataset, config)
        exporting.export(store, Path(folder, "out"))
        assert Path(folder, "out/tables", name).read_bytes() == content


@settings(max_examples=120)
@given(files(), st.data())
def test_filled_cells_read_back_and_the_others_stay(file, data):
    name, _, config = file
    dataset = read(*file)
    frame = dataset.graph.frames["t"]
    cells = {
        ("t", row, column.name): data.draw(st.sampled_from(column.drop_nulls().to_list()))
        for column in frame
        for row in frame[ROW].filter(column.is_null())
        if column.count()
    }
    again = read(name, exported(dataset, cells)[name], config)
    assert again.graph.frames["t"].rows() == changed(dataset, cells)["t"].rows()
