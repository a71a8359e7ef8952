"""The output folder. graphmend overwrites only what it wrote itself, and leaves nothing half written."""

import errno
import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Self

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.locks import FileLock
from graphmend.graph_schema.passwords import holds_password
from graphmend.graph_schema.spill import Content
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.backends.embedded.paths import is_part_of
from graphmend.services.jobs.request import STORE_IN_OUT

MANIFEST = ".graphmend.json"
"""The checksum of each file that graphmend wrote."""
STAGING = ".graphmend-staging"
LOCK = ".graphmend-lock"
LITTER = {".DS_Store", "Thumbs.db"}


class OutputFolder:
    """One command has it at a time. A command that fails removes what it added to a new folder, and nothing else."""

    def __init__(self, folder: Path, store: str, sources: Sequence[Path] = ()) -> None:
        if holds_password(str(folder)):  # a folder would be made with that name
            raise InputError("--out takes a folder, and no database. For Neo4j, use --store.")
        if folder.exists() and not folder.is_dir():
            raise InputError(f"{folder} is a file. --out takes a folder.")
        for source in sources:
            if source.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{source} lies in the output folder {folder}. Choose another with --out.")
        self._folder, self._store = folder, store
        busy = f"The output folder {folder} is in use by another process. Wait for that to end, or choose another."
        self._lock = FileLock(folder / LOCK, busy)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._new_folders = [path for path in (self._folder, *self._folder.parents) if not path.exists()]
            stack.callback(self._remove_empty_folders)
            self._folder.mkdir(parents=True, exist_ok=True)
            stack.callback(self._lock.release)
            self._lock.acquire()
            self._written = self._read_manifest()
            self._check_all()
            shutil.rmtree(self._folder / STAGING, ignore_errors=True)
            stack.callback(shutil.rmtree, self._folder / STAGING, ignore_errors=True)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @contextmanager
    def open_store(self) -> Iterator[Store]:
        is_inside = Path(self._store).resolve().is_relative_to(self._folder.resolve())
        with open_store(self._store, create=True) as store:
            try:
                yield store
            except BaseException:
                if is_inside and self._new_folders:
                    store.discard_if_new()
                raise

    def write(self, files: Mapping[str, Content], more: Iterable[tuple[str, Content]] = ()) -> None:
        """Put these files in place of all that graphmend wrote before, which would no longer match them."""
        try:
            self._replace(chain(files.items(), more))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise InputError(
                    f"There is no space left on the disk of {self._folder}. Free some, and run the command again."
                ) from error
            raise

    def _replace(self, files: Iterable[tuple[str, Content]]) -> None:
        staging, new = self._folder / STAGING, {}
        for name, content in files:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
            new[name] = [hashlib.sha256(content).hexdigest()]
        for name in self._written | new:  # someone may have saved a file here during the run
            if (self._folder / name).exists():
                self._check(name)
        # Until the last file has moved, the manifest owns both versions, so that a crash blocks no later run.
        self._write_manifest({name: self._written.get(name, []) + new.get(name, []) for name in self._written | new})
        for name in new:
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self._folder / name)
        for name in self._written.keys() - new.keys():
            (self._folder / name).unlink(missing_ok=True)
            for emptied in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self._folder / emptied).rmdir()
        self._write_manifest(new)

    def _check_all(self) -> None:
        stores = {Path(self._store).resolve(), *([(self._folder / STORE_IN_OUT).resolve()] if self._written else [])}
        for path in self._folder.rglob("*"):
            name = path.relative_to(self._folder).as_posix()
            if path.is_dir() or path.name in LITTER or name in (MANIFEST, LOCK) or name.startswith(STAGING):
                continue
            if not any(is_part_of(store, path.resolve()) for store in stores):
                self._check(name)

    def _check(self, name: str) -> None:
        path = self._folder / name
        if name not in self._written or _checksum(path) not in self._written[name]:
            cause = "was changed after graphmend wrote it" if name in self._written else "is not graphmend's"
            raise InputError(f"{path} {cause}. Move it away, or choose a new or empty folder with --out.")

    def _remove_empty_folders(self) -> None:
        for folder in self._new_folders:
            with suppress(OSError):
                folder.rmdir()

    def _read_manifest(self) -> dict[str, list[str]]:
        try:
            listed = json.loads((self._folder / MANIFEST).read_bytes())
        except (OSError, ValueError):
            return {}
        present = (path.relative_to(self._folder).as_posix() for path in self._folder.rglob("*"))
        return {name: listed[name] for name in present if name in listed}

    def _write_manifest(self, checksums: dict[str, list[str]]) -> None:
        staged = self._folder / STAGING / MANIFEST
        staged.write_text(json.dumps(checksums, indent=1))
        staged.replace(self._folder / MANIFEST)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
