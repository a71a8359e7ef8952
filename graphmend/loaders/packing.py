"""Compressed files and zip archives."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import IO, Any

import pyarrow as pa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.spill import Content, spilled_bytes, spilled_file
from graphmend.loaders.limits import check_expansion, most_unpacked

CHUNK_BYTES = 1 << 22
CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Content], bytes]]] = {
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


def unpack(name: str, content: Content) -> dict[str, Content]:
    """The files in a file, by name. A plain one holds itself."""
    if suffix_of(name) == ZIP:
        return _unzip(name, content)
    if suffix_of(name) not in CODECS:
        return {name: content}
    open_stream, _ = CODECS[suffix_of(name)]
    with _readable(name), open_stream(_as_file(content)) as stream:
        unpacked = spilled_bytes(islice(read_chunks(stream), most_unpacked(len(content)) // CHUNK_BYTES + 1))
    check_expansion(name, len(content), len(unpacked))
    return {inner_name(name): unpacked}


def repack(name: str, content: Content, changed: Mapping[str, Content]) -> Content:
    if suffix_of(name) == ZIP:
        return rezip(content, changed)
    [only] = changed.values()
    return spilled_bytes([CODECS[suffix_of(name)][1](only)]) if suffix_of(name) in CODECS else only


def unzip(name: str, content: bytes) -> dict[str, bytes]:
    return {member: bytes(inner) for member, inner in _unzip(name, content).items()}


def rezip(content: Content, changed: Mapping[str, Content]) -> Content:
    def write(packed: IO[bytes]) -> None:
        with zipfile.ZipFile(_as_file(content)) as old, zipfile.ZipFile(packed, "w") as new:
            for member in old.infolist():
                new.writestr(member, changed[member.filename] if member.filename in changed else _read(old, member))

    return spilled_file(len(content), write)


def read_chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def _unzip(name: str, content: Content) -> dict[str, Content]:
    with _readable(name), zipfile.ZipFile(_as_file(content)) as archive:
        # zipfile never gives more than the size that a member states.
        check_expansion(name, len(content), sum(member.file_size for member in archive.infolist()))
        return {member.filename: _read(archive, member) for member in archive.infolist()}


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Content:
    with archive.open(member) as stream:
        return spilled_bytes(read_chunks(stream))


def _as_file(content: Content) -> Any:
    """Neither copies it."""
    return io.BytesIO(content) if isinstance(content, bytes) else pa.BufferReader(content)


@contextmanager
def _readable(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{name} cannot be unpacked ({error}). Check that it is whole, has no password and is a "
            f"{suffix_of(name)} file."
        ) from error
