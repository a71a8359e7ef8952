"""The files that make up an embedded store. All but one exist only during a command or after a kill."""

import re
from pathlib import Path

LOGS = (".wal", ".wal.checkpoint", ".shadow")
"""They hold committed changes that have not yet reached the store's own file."""
LADYBUGS = r"(\.wal|\.wal\.checkpoint|\.shadow|\.checkpoint\.\w+\.lock|(\.pinned|\.pk_validator\.\w+)?\.tmp)?"


def lock_of(store: Path) -> Path:
    return store.with_name(f".{store.name}.graphmend-lock")


def draft_of(store: Path) -> Path:
    return store.with_name(f".{store.name}.graphmend-draft")


def logs_of(store: Path) -> list[Path]:
    return [path for suffix in LOGS if (path := store.with_name(store.name + suffix)).exists()]


def is_part_of(store: Path, path: Path) -> bool:
    return path == lock_of(store) or _is_ladybugs(store, path) or _is_ladybugs(draft_of(store), path)


def remove_database(database: Path) -> None:
    """The logs go first, since Ladybug would replay them into the next database of this name."""
    for path in sorted(database.parent.iterdir(), reverse=True):
        if _is_ladybugs(database, path):
            path.unlink()


def _is_ladybugs(database: Path, path: Path) -> bool:
    return path.parent == database.parent and bool(re.fullmatch(re.escape(database.name) + LADYBUGS, path.name))
