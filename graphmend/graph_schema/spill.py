"""Holding large columns and files on disk, so that memory follows what is stated and not the data.

What is spilled is the same kind of object as before, mapped from a temporary file that has no name. To hold it costs no
memory. An operation that copies it does, so code that may meet a large table works on a column or a batch at a time.
"""

import ctypes
import errno
import io
import mmap
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import IO

import polars as pl
import psutil
import pyarrow as pa

from graphmend.graph_schema.capacity import available
from graphmend.graph_schema.errors import InputError

Content = bytes | memoryview
"""The bytes of a file."""
HELD_SHARE = 1 / 5
"""A process that holds more of its memory than this spills. The work on one column and the store need the rest."""
LEAST_SPILLED_BYTES = 500_000
BATCH_SHARE = 1 / 256
"""Of the memory. A batch of text takes some twenty times its bytes while it is parsed or patched."""
MOST_BATCH_BYTES = 32_000_000
"""Larger batches are no quicker."""
CELL_BYTES = 16
"""What a cell of text takes, besides any text that is longer than twelve bytes."""
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOENT)
"""The last is what `tempfile` says if it can write to no folder."""
SWEEP_SECONDS = 0.05


def batch_bytes() -> int:
    return int(min(MOST_BATCH_BYTES, available() * BATCH_SHARE))


def batch_rows(columns: int) -> int:
    """About as many as a batch of text has."""
    return max(1, batch_bytes() // (4 * max(1, columns)))


def spilled(frame: pl.DataFrame) -> pl.DataFrame:
    if not _is_due(frame.estimated_size() + CELL_BYTES * frame.height * frame.width):
        return frame
    columns = _table_on_disk(frame.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())).columns
    return pl.DataFrame([pl.Series(name, cells) for name, cells in zip(frame.columns, columns, strict=True)])


def spilled_arrow(table: pa.Table) -> pa.Table:
    return _table_on_disk(table) if _is_due(table.nbytes) else table


def spilled_column(values: pl.Series) -> pl.Series:
    return spilled(values.to_frame()).to_series()


def spilled_columns(columns: Iterable[pl.Series]) -> pl.DataFrame:
    """Each is on disk before the next is made."""
    return pl.DataFrame([spilled_column(values) for values in columns])


def spilled_batches(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The rows of one or more, of which each is on disk before the next is made."""
    return pl.concat([spilled(batch) for batch in batches], rechunk=False)


def spilled_bytes(chunks: Iterable[Content]) -> Content:
    held, rest = io.BytesIO(), iter(chunks)
    for chunk in rest:
        held.write(chunk)
        if _is_due(held.tell()):
            return _file_on_disk(lambda file: file.writelines(chain([held.getbuffer()], rest)))
    return held.getvalue()


def spilled_file(expected_bytes: int, write: Callable[[IO[bytes]], object]) -> Content:
    if _is_due(expected_bytes):
        return _file_on_disk(write)
    write(file := io.BytesIO())
    return file.getvalue()


def gathered(frame: pl.DataFrame, positions: pl.Series) -> pl.DataFrame:
    return spilled_columns(values.gather(positions) for values in frame)


def batches_of(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """An empty frame is one batch."""
    return frame.iter_slices(batch_rows(frame.width)) if len(frame) else iter([frame])


def chunks_of(content: Content, size: int) -> Iterator[bytes]:
    return (bytes(content[start : start + size]) for start in range(0, len(content), size))


def _is_due(size: float) -> bool:
    can_spill = size >= LEAST_SPILLED_BYTES and hasattr(mmap, "MADV_DONTNEED")
    return can_spill and psutil.Process().memory_info().rss + size > HELD_SHARE * available()


class _Mapping:
    """It lives for as long as any column or view of its bytes does."""

    def __init__(self, buffer: pa.Buffer) -> None:
        self.buffer = buffer


def _table_on_disk(table: pa.Table) -> pa.Table:
    def write(file: IO[bytes]) -> None:
        with pa.ipc.new_stream(file, table.schema) as stream:
            stream.write_table(table)

    return pa.ipc.open_stream(_on_disk(write)).read_all()


def _file_on_disk(write: Callable[[IO[bytes]], object]) -> memoryview:
    return memoryview(_on_disk(write)).cast("B")


def _on_disk(write: Callable[[IO[bytes]], object]) -> pa.Buffer:
    try:
        with tempfile.TemporaryFile() as file:
            write(file)
            file.flush()
            with pa.memory_map(f"/dev/fd/{file.fileno()}") as mapped:  # unlike Python's, it keeps no file open
                mapping = _Mapping(mapped.read_buffer())
    except OSError as error:
        if error.errno not in NO_ROOM:  # it may come from reading what is written
            raise
        raise InputError(
            f"The data does not fit in memory, and {tempfile.gettempdir()} cannot take it ({error.strerror or error}). "
            "Free some space there, or set TMPDIR to a folder on another disk."
        ) from error
    _mappings().append(weakref.ref(mapping))
    return pa.foreign_buffer(mapping.buffer.address, mapping.buffer.size, mapping)


@cache
def _mappings() -> list[weakref.ref[_Mapping]]:
    mappings: list[weakref.ref[_Mapping]] = []
    threading.Thread(target=_sweep, args=[mappings], name="graphmend-spill", daemon=True).start()
    return mappings


def _sweep(mappings: list[weakref.ref[_Mapping]]) -> None:
    """Hand the pages that were read back to the system's file cache. Until then they count as this process's."""
    advise = ctypes.PyDLL(None).madvise  # which keeps Python's lock, and so need not wait for it after each call
    advise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    while True:
        time.sleep(SWEEP_SECONDS)
        for reference in mappings.copy():
            if mapping := reference():
                advise(mapping.buffer.address, mapping.buffer.size, mmap.MADV_DONTNEED)
            else:
                mappings.remove(reference)
        mapping = None
