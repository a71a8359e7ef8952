import datetime as dt
import io

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.loaders.dataset import assemble
from graphmend.loaders.formats.parquet import Parquet
from graphmend.loaders.sources import File
from tests.support.dtypes import ARROW, UNLOADED_ARROW, taken
from tests.support.loading import exported, values

LONG_TEXT = "x" * 100_000


def parquet(columns, **options):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options)
    return content.getvalue()


def read(content):
    return pq.read_table(io.BytesIO(content))


@pytest.mark.parametrize("name", ARROW)
def test_a_filled_cell_is_its_donor_and_the_others_stay(load, name):
    def file(places):
        others = {other: taken(array, [0, 1, 2] * 2) for other, array in UNLOADED_ARROW.items()}
        return parquet({"c": taken(ARROW[name], places), **others}, row_group_size=4)

    dataset = load({"t.parquet": file([0, 1, 2, None, None, None])})
    donors = {("t", 4 + place, "c"): value for place, value in enumerate(values(dataset, "t")["c"][:3])}
    assert read(exported(dataset, donors)["t.parquet"]).equals(read(file([0, 1, 2] * 2)))


def test_deleted_rows_go(load):
    dataset = load({"t.parquet": parquet({"c": pa.array(list("abcde"), pa.string_view())})})
    assert read(exported(dataset, {}, [("t", 1), ("t", 3), ("t", 5)])["t.parquet"])["c"].to_pylist() == ["b", "d"]


@pytest.mark.parametrize("time", [pa.scalar(dt.datetime(9999, 12, 31)), pa.scalar(1, pa.timestamp("ns"))])
def test_sparks_times_keep_their_range_and_their_nanoseconds(load, time):
    def file(cells):
        return parquet({"c": pa.array(cells, time.type)}, use_deprecated_int96_timestamps=True, store_schema=False)

    dataset = load({"t.parquet": file([time, None])})
    filled = exported(dataset, {("t", 2, "c"): values(dataset, "t")["c"][0]})["t.parquet"]
    assert (
        pq.read_table(io.BytesIO(filled), coerce_int96_timestamp_unit=time.type.unit)["c"].to_pylist()
        == [time.as_py()] * 2
    )


def test_a_layout_with_local_times_is_still_read_and_filled_that_way():
    def file(places):
        return parquet({"lasts": taken(ARROW["duration[s]"], [0, 1]), "c": taken(ARROW["Europe/Berlin"], places)})

    dataset = assemble([File.made("t.parquet", file([2, None]), Parquet())], Config())
    assert values(dataset, "t") == {"c": [dt.datetime(2024, 10, 27, 3, 30), None]}
    filled = exported(dataset, {("t", 2, "c"): dt.datetime(2024, 10, 27, 3, 30)})["t.parquet"]
    assert read(filled).equals(read(file([2, 2])))


def repeated(text, count):
    return pa.DictionaryArray.from_arrays(pa.repeat(0, count), [text])


@pytest.mark.parametrize(
    "make",
    [
        lambda: parquet({"c": pa.repeat(True, 13_000_000)}),
        lambda: parquet({"c": pa.nulls(13_000_000)}),
        lambda: parquet({"c": pa.ListArray.from_arrays([0, 13_000_000], pa.repeat(True, 13_000_000))}),
        lambda: parquet({"c": repeated(LONG_TEXT, 500_000)}, store_schema=False),
        lambda: parquet(
            {"c": pa.ListArray.from_arrays([0, 500_000], repeated(LONG_TEXT, 500_000))}, store_schema=False
        ),
        lambda: parquet({"c": [LONG_TEXT] * 1_100}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
    ],
    ids=["flags", "nulls", "a list", "one text", "a list of one text", "shared starts"],
)
def test_a_file_that_expands_past_the_limit_is_refused_unread(make):
    with pytest.raises(InputError, match="expands past the limit"):
        Parquet.detect("t.parquet", make(), Config())


@pytest.mark.parametrize("options", [{}, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}])
def test_a_file_within_the_limit_is_measured_and_read(load, options):
    texts = pl.int_range(40_000, eager=True).cast(pl.String).to_arrow().cast(pa.large_string())
    nested = pa.StructArray.from_arrays([texts], ["a"])
    dataset = load({"t.parquet": parquet({"c": texts, "d": nested}, row_group_size=15_000, **options)})
    assert values(dataset, "t")["c"] == texts.to_pylist()


def test_a_damaged_file_is_named(load):
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        load({"t.parquet": parquet({"c": [1]})[:-5]})
