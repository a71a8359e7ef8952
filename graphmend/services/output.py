"""The output folder. graphmend overwrites only what it wrote itself, and leaves nothing half written."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from graphmend.graph_schema.errors import InputError

MANIFEST = ".graphmend.json"
"""The checksum of each file that graphmend wrote."""
STAGING = ".graphmend-staging"
LITTER = {".DS_Store", "Thumbs.db"}


class OutputFolder:
    def __init__(self, folder: Path, store: str, sources: Sequence[Path] = ()) -> None:
        self._folder = folder
        self._is_new = not folder.exists()
        if not self._is_new and not folder.is_dir():
            raise InputError(f"{folder} is a file. --out takes a folder.")
        for source in sources:
            if source.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{source} lies in the output folder {folder}. Choose another with --out.")
        self._written = self._read_manifest()
        stores = {Path(store).resolve(), *([(folder / "graph").resolve()] if self._written else [])}
        for path in folder.rglob("*"):
            name = path.relative_to(folder).as_posix()
            is_store = path.resolve() in stores or path.resolve().with_suffix("") in stores
            if path.is_dir() or is_store or path.name in LITTER or name == MANIFEST or name.startswith(STAGING):
                continue
            if _checksum(path.read_bytes() if name in self._written else b"") not in self._written.get(name, []):
                cause = "was changed after graphmend wrote it" if name in self._written else "is not graphmend's"
                raise InputError(f"{path} {cause}. Move it away, or choose a new or empty folder with --out.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        shutil.rmtree(self._folder if error and self._is_new else self._folder / STAGING, ignore_errors=True)

    def write(self, files: dict[str, bytes]) -> None:
        """Put these files in place of all that graphmend wrote before, which would no longer match them."""
        staging = self._folder / STAGING
        for name, content in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        new = {name: [_checksum(content)] for name, content in files.items()}
        # Until the last file has moved, the manifest owns both versions, so that a crash blocks no later run.
        self._write_manifest({name: self._written.get(name, []) + new.get(name, []) for name in self._written | new})
        for name in files:
            (self._folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(self._folder / name)
        for name in self._written.keys() - files.keys():
            (self._folder / name).unlink(missing_ok=True)
        self._write_manifest(new)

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


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
