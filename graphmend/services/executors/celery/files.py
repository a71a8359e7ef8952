"""Files that several processes share, any of which may be killed at any moment."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def put(path: Path, value: object, *, keep_first: bool = False) -> None:
    """Write JSON that a reader sees whole or not at all."""
    draft = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(value))
            file.flush()
            os.fsync(file.fileno())
        if keep_first:
            with suppress(FileExistsError):
                path.hardlink_to(draft)
        else:
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def get(path: Path, kind: Any, default: T) -> T:
    try:
        value: T = msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return default
    return value


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, so it needs no lease that a slow step could outlast."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False
