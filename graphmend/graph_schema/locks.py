"""A lock between processes, which readers share and a writer holds alone. The system frees it when its holder dies."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from graphmend.graph_schema.errors import StoreUnavailableError

WAIT_SECONDS = 2
"""Enough for a killed process to vanish or a short command to end, and soon enough for a person to be told."""
PAUSE_SECONDS = 0.02

if sys.platform == "win32":
    import portalocker  # here alone, since it imports Redis's client, which would slow every command

    def _lock(descriptor: int, *, shared: bool) -> None:
        try:
            portalocker.lock(descriptor, (portalocker.LOCK_SH if shared else portalocker.LOCK_EX) | portalocker.LOCK_NB)
        except portalocker.LockException as error:
            raise BlockingIOError from error

    def _unlock_and_remove(descriptor: int, path: Path) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Windows refuses while another process has it open
            path.unlink()

else:
    import fcntl

    def _lock(descriptor: int, *, shared: bool) -> None:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)

    def _unlock_and_remove(descriptor: int, path: Path) -> None:
        with suppress(OSError):  # another reader still holds it
            _lock(descriptor, shared=False)
            if _is_at(descriptor, path):
                path.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would leave it with a forked child
        os.close(descriptor)


class LockBusyError(StoreUnavailableError):
    """Another process holds the lock."""


class FileLock:
    """The last holder removes the file. One that a killed process has left is in nobody's way."""

    def __init__(self, path: Path, busy: str) -> None:
        self._path, self._busy = path, busy
        self._descriptor: int | None = None

    @property
    def is_held(self) -> bool:
        return self._descriptor is not None

    def acquire(self, *, shared: bool = False) -> None:
        """Where no lock can be had, as in a folder that is read-only, it returns without one."""
        deadline = time.monotonic() + WAIT_SECONDS
        while not self.is_held:
            try:
                self._try(shared)
            except (BlockingIOError, FileNotFoundError):
                if time.monotonic() > deadline:
                    raise LockBusyError(self._busy) from None
                time.sleep(PAUSE_SECONDS)
            except OSError:
                return

    def release(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            _unlock_and_remove(descriptor, self._path)

    def _try(self, shared: bool) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)  # the last holder may have removed it
        is_foreign = self._path.exists() and not os.access(self._path, os.W_OK)
        descriptor = os.open(self._path, os.O_RDONLY if is_foreign else os.O_RDWR | os.O_CREAT, 0o666)
        try:
            _lock(descriptor, shared=shared)
            if not _is_at(descriptor, self._path):  # the last holder removed the file after it was opened here
                raise BlockingIOError
        except BaseException:
            os.close(descriptor)
            raise
        self._descriptor = descriptor


def _is_at(descriptor: int, path: Path) -> bool:
    return os.path.samestat(os.fstat(descriptor), path.stat())
