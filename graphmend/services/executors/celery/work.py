"""The work folder: a local one, or any that fsspec has a URL for."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import fsspec
import msgspec

from graphmend.graph_schema.errors import GraphmendError, InputError, StoreUnavailableError
from graphmend.graph_schema.passwords import holds_password

T = TypeVar("T")


class WorkError(StoreUnavailableError):
    """The work folder is down or full, or refused the login."""


class WorkFolder:
    def __init__(self) -> None:
        given = os.environ.get("GRAPHMEND_WORK") or str(Path.home() / ".local/state/graphmend")
        if "://" in given and (holds_password(given) or re.search(r"[@*?[]", given)):
            raise InputError(
                "GRAPHMEND_WORK may hold no login, option or wildcard. Write s3://BUCKET/FOLDER, "
                "and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        given = given.removeprefix("file://")
        self._is_local = "://" not in given
        self.url = str(Path(given).absolute()) if self._is_local else given.rstrip("/")

    def make(self) -> None:
        with self._reaching("") as (files, path), suppress(PermissionError):  # writing to it may still be allowed
            if self._is_local:
                Path(path).mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of users' data
            files.makedirs(path, exist_ok=True)

    def get(self, name: str, kind: Any, default: T) -> T:
        with self._reaching(name) as (files, path), suppress(FileNotFoundError):
            default = msgspec.json.decode(files.cat_file(path), type=kind)
        return default

    def put(self, name: str, value: object) -> None:
        with self.open(name, "wb") as file:
            file.write(msgspec.json.encode(value))

    @contextmanager
    def open(self, name: str, mode: str) -> Iterator[IO[bytes]]:
        """Others see what is written once it is closed. An object store does that by itself."""
        with self._reaching(name) as (files, path):
            if mode == "rb" or not self._is_local:
                with files.open(path, mode) as file:
                    yield file
                return
            with files.open(draft := Path(path).with_name(f".draft-{secrets.token_hex(8)}"), mode) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)

    def names(self, folder: str) -> list[str]:
        with self._reaching(folder) as (files, path), suppress(FileNotFoundError):
            names = (found.rpartition("/")[2] for found in files.ls(path, detail=False))
            return [name for name in names if name and not name.startswith(".")]
        return []

    def remove(self, folder: str) -> None:
        """Another process may be removing it too."""
        with self._reaching(folder) as (files, path), suppress(FileNotFoundError):
            shutil.rmtree(path, ignore_errors=True) if self._is_local else files.rm(path, recursive=True)

    @contextmanager
    def _reaching(self, name: str) -> Iterator[tuple[Any, str]]:
        files = _file_system("file" if self._is_local else self.url.partition("://")[0], os.getpid())
        try:
            yield files, f"{self.url}/{name}"
        except (GraphmendError, msgspec.MsgspecError, MemoryError, TypeError):  # waiting would not help
            raise
        except Exception as error:  # each file system has its own, whose text may quote a login
            cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else type(error).__name__
            raise WorkError(
                f"The work folder {self.url} is not available ({cause}). Check GRAPHMEND_WORK, and the login for it."
            ) from None


@cache
def _file_system(protocol: str, _process: int) -> Any:
    """A forked child can neither use its parent's connections nor safely close them, so each process has its own."""
    try:
        options = {"auto_mkdir": True} if protocol == "file" else {"use_listings_cache": False}
        return fsspec.filesystem(protocol, skip_instance_cache=True, **options)
    except (ValueError, ImportError) as error:
        raise InputError(f"GRAPHMEND_WORK cannot be used: {error}. Give a folder, or s3://BUCKET/FOLDER.") from None
