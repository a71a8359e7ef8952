"""One opening of a Ladybug database: within this process's memory, and with failures in plain words."""

import ctypes
import re
import time
from contextlib import suppress
from math import ceil, log2
from pathlib import Path
from typing import Any

import ladybug
import psutil

from graphmend.graph_schema import capacity
from graphmend.graph_schema.errors import StoreError, StoreUnavailableError

IN_USE = "The store {} is in use by another process. Wait for that to end, or share a Neo4j server."
LEAST_POOL = 256 * 2**20
"""Enough to load and fill small tables."""
FILE_PER_MEMORY = 16
"""A graph must fit in memory, and each commit may write the parts that it touches anew."""
ADDRESS_SHARE = 1 / 8
"""Of what `ulimit -v` leaves, for the pool and again for the file."""
KEPT_PLANS = 32
"""Ladybug keeps the plan of each statement with its buffers, about a megabyte, and each table has its own."""
LONG_STATEMENT_SECONDS = 0.05
"""The plan of one that takes longer keeps far more, and making plans anew costs little beside it."""
FAILED_WRITE = re.compile("Cannot write to file|Failed to sync|refuses further writes")
NO_SPACE = re.compile("No space left|not enough space|quota exceeded|File too large|numBytesWritten: [1-9]")
NO_MEMORY = re.compile("buffer pool is full|bad_alloc|Mmap for size|Maximum database size|larger max_db_size")


class Database:
    def __init__(self, path: Path, location: str, *, read_only: bool) -> None:
        """`location` is the store as the user named it."""
        self._path, self._location = path, location
        self.is_broken = False
        """A write has failed. The log may end in half a record, behind which later ones would be lost."""
        try:
            # A kill can tear the log's last record. That transaction never committed, so replay stops before it.
            self._database = ladybug.Database(
                path, read_only=read_only, throw_on_wal_replay_failure=False, **_limits(path)
            )
            self._connection = ladybug.Connection(self._database)
        except (RuntimeError, OSError, MemoryError) as error:
            if "Could not set lock" in str(error):
                raise StoreUnavailableError(IN_USE.format(location)) from error
            unknown = StoreError(f"{location} cannot be opened as a store ({error}). Check --store.")
            raise shortage(error, location) or unknown from error

    def close(self) -> None:
        self._connection.close()
        if self.is_broken:
            self._abandon()
        else:
            self._database.close()

    def execute(self, statement: str, parameters: dict[str, object] | None = None) -> Any:
        if len(self._connection._pybind_implicit_prepared_cache) >= KEPT_PLANS:
            self.forget_plans()
        started = time.monotonic()
        try:
            return self._connection.execute(statement, parameters or {})
        except (RuntimeError, MemoryError) as error:
            self.is_broken |= bool(FAILED_WRITE.search(str(error)))
            unknown = StoreError(f"The embedded store refused the statement: {error}")
            raise shortage(error, self._location) or unknown from error
        finally:
            if time.monotonic() - started > LONG_STATEMENT_SECONDS:
                self.forget_plans()

    def forget_plans(self) -> None:
        """The only public way is a new connection, which would end the transaction."""
        self._connection._pybind_implicit_prepared_cache.clear()

    def _abandon(self) -> None:
        """Ladybug's destructor would try the write again, and abort the process. So it must never run, as in a kill."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._database))
        with suppress(OSError):
            self._path.open("rb").close()  # on POSIX this frees Ladybug's lock


def shortage(error: Exception, location: str) -> StoreError | None:
    if NO_SPACE.search(str(error)):
        return StoreError(
            f"There is no space left on the disk of {location}. Free some, and run the command again. "
            "No decision that was saved is lost."
        )
    if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        return StoreError(f"The store {location} needs more memory than it may use. {capacity.how_to_get_more()}")
    return None


def _limits(path: Path) -> dict[str, Any]:
    """By itself Ladybug would fill 80% of the machine's memory, and reserve 8 TB of addresses for the file."""
    memory = min(capacity.available(), psutil.virtual_memory().total)
    addresses, size = capacity.addresses_left() * ADDRESS_SHARE, path.stat().st_size if path.exists() else 0
    pool = max(LEAST_POOL, min(memory * capacity.POOL_SHARE, addresses))
    file = max(LEAST_POOL, 2 * size, min(FILE_PER_MEMORY * (memory + size), addresses / 2))
    return {"buffer_pool_size": int(pool), "max_db_size": 2 ** ceil(log2(file))}
