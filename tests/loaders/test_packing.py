import bz2
import gzip
import io
import lzma
import zipfile

import polars as pl
import pyarrow as pa
import pytest

from graphmend.graph_schema.errors import InputError
from tests.support.loading import exported, values

TEXT = b"a,b\n1,\n2,y\n"


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, inner in files.items():
            archive.writestr(name, inner)
    return content.getvalue()


CODECS = {
    "gz": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "zst": (lambda b: pa.compress(b, "zstd", asbytes=True), lambda b: pa.decompress(b, len(TEXT) + 1, "zstd")),
    "zip": (lambda b: zipped({"t.csv": b}), lambda b: zipfile.ZipFile(io.BytesIO(b)).read("t.csv")),
}


@pytest.mark.parametrize("suffix", CODECS)
def test_compressed_files_come_back_compressed(load, suffix):
    name, (pack, unpack) = f"t.csv.{suffix}", CODECS[suffix]
    dataset = load({name: (packed := pack(TEXT))})
    assert exported(dataset, {}) == {name: packed}
    assert bytes(unpack(exported(dataset, {("t", 1, "b"): "x"})[name])) == b"a,b\n1,x\n2,y\n"
    with pytest.raises(InputError, match="cannot be unpacked"):
        load({name: packed[:-12]})


def test_an_archive_keeps_its_other_members(load):
    members = {"d/t.csv": TEXT, "d/u.jsonl": b'{"c": 1}', "README.txt": b"Hello", "__MACOSX/._t.csv": b"\0"}
    dataset = load({"all.zip": zipped(members)})
    assert values(dataset, "u") == {"c": [1]}
    with zipfile.ZipFile(io.BytesIO(exported(dataset, {("u", 1, "c"): 2})["all.zip"])) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == members | {"d/u.jsonl": b'{"c": 2}'}


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


PAST_A_LIMIT = {
    "wide.csv": (lambda: "a," * 2_000 + "a\n", "limit is 2,000"),
    "wide.json": (lambda: "[{" + ",".join(f'"{n}": 1' for n in range(2_001)) + "}]", "limit is 2,000"),
    "wide.parquet": (lambda: parquet(pl.DataFrame({str(n): [1] for n in range(2_001)})), "limit is 2,000"),
    "long.csv": (lambda: "a,b\n1," + "x" * 1_000_001, "limit of 1,000,000 characters"),
    "late.csv": (lambda: "a,b\n" + "1,x\n" * 2_000 + "1," + "x" * 1_000_001, "limit of 1,000,000 characters"),
    "long.json": (lambda: '[{"a": "' + "x" * 1_000_001 + '"}]', "limit of 1,000,000 characters"),
    "deep.json": (lambda: "[" + '{"a":' * 40 + "1" + "}" * 40 + "]", "limit of 32 levels"),
    "deeper.json": (lambda: "[" * 100_000, "limit of 32 levels"),
    "lists.json": (lambda: '[{"a": ' + "[" * 500 + "]" * 500 + "}]", "limit of 32 levels"),
    "bomb.csv.gz": (lambda: gzip.compress(bytes(10**6)) * 400, "expands past the limit"),
    "bomb.xlsx": (lambda: zipped({"sheet.xml": bytes(101 * 10**6)}), "expands past the limit"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_refusal_names_the_limit(load, name):
    make, message = PAST_A_LIMIT[name]
    with pytest.raises(InputError, match=message):
        load({name: make()})
