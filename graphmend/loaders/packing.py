"""Compressed files and zip archives."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath
from typing import Any

import pyarrow as pa

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.limits import check_expansion, most_unpacked

CHUNK_BYTES = 1 << 22
CODECS: dict[str, tuple[Callable[[io.BytesIO], Any], Callable[[bytes], bytes]]] = {
    ".gz": (gzip.open, partial(gzip.compress, compresslevel=6, mtime=0)),
    ".bz2": (bz2.open, bz2.compress),
    ".xz": (lzma.open, lzma.compress),
    ".zst": (partial(pa.CompressedInputStream, compression="zstd"), partial(pa.compress, codec="zstd", asbytes=True)),
}
"""How to open a stream, and how to compress."""
ZIP = ".zip"


def suffix_of(name: str) -> str:
    return PurePath(name).suffix.lower()


def inner_name(name: str) -> str:
    """
    >>> inner_name("flights.csv.gz"), inner_name("flights.csv")
    ('flights.csv', 'flights.csv')
    """
    return PurePath(name).stem if suffix_of(name) in CODECS else name


def unpack(name: str, content: bytes) -> dict[str, bytes]:
    """The files in a file, by name. A plain one holds itself."""
    if suffix_of(name) == ZIP:
        return unzip(name, content)
    if suffix_of(name) not in CODECS:
        return {name: content}
    open_stream, _ = CODECS[suffix_of(name)]
    unpacked = io.BytesIO()
    with _readable(name), open_stream(io.BytesIO(content)) as stream:
        while unpacked.tell() <= most_unpacked(len(content)) and (chunk := stream.read(CHUNK_BYTES)):
            unpacked.write(chunk)
    check_expansion(name, len(content), unpacked.tell())
    return {inner_name(name): unpacked.getvalue()}


def repack(name: str, content: bytes, changed: dict[str, bytes]) -> bytes:
    if suffix_of(name) == ZIP:
        return rezip(content, changed)
    [only] = changed.values()
    return CODECS[suffix_of(name)][1](only) if suffix_of(name) in CODECS else only


def unzip(name: str, content: bytes) -> dict[str, bytes]:
    with _readable(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile never gives more than the size that a member states.
        check_expansion(name, len(content), sum(member.file_size for member in archive.infolist()))
        return {member.filename: archive.read(member) for member in archive.infolist()}


def rezip(content: bytes, changed: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(packed, "w") as new:
        for member in old.infolist():
            new.writestr(member, changed[member.filename] if member.filename in changed else old.read(member))
    return packed.getvalue()


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} cannot be unpacked ({error}). Check that it is whole, has no password and is a "
            f"{suffix_of(name)} file."
        ) from error
