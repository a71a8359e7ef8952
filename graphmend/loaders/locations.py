"""What users name as sources: files, folders and database URLs."""

import re
from collections.abc import Sequence
from pathlib import Path

from graphmend.graph_schema.passwords import holds_password

Location = str | Path
SQLITE_SUFFIXES = (".sqlite", ".sqlite3", ".db")


def is_url(location: Location) -> bool:
    """Whatever holds a password counts, since a path is printed. A URL that went through `Path` has lost a slash."""
    return bool(re.match(r"[A-Za-z][\w+]+:/|jdbc:", str(location))) or holds_password(str(location))


def local_paths(locations: Sequence[Location]) -> list[Path]:
    """The files and folders among the sources, with the file that a SQLite URL names."""
    plain = (re.sub(r"^sqlite(\+\w+)?:///([^?]+).*", r"\2", str(location)) for location in locations)
    return [Path(location) for location in plain if not is_url(location)]
