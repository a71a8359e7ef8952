"""Finding the files of tables among the paths that users name."""

from pathlib import Path, PurePath

from graphmend.graph_schema.capacity import require
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.spill import Content, spilled_bytes
from graphmend.loaders.formats import FORMATS, IN_BATCHES
from graphmend.loaders.formats.triples.rdf import SYNTAXES
from graphmend.loaders.locations import SQLITE_SUFFIXES
from graphmend.loaders.packing import CODECS, ZIP, inner_name, read_chunks, suffix_of

BYTES_PER_BYTE = 8
"""The least memory that reading a file whole takes. A packed one takes more."""
SUFFIXES = FORMATS.keys() | SYNTAXES.keys()
KNOWN = (
    f"graphmend reads {', '.join([*FORMATS, *SYNTAXES, *SQLITE_SUFFIXES])}, also packed as {', '.join([*CODECS, ZIP])}"
)


def is_table_in_folder(name: str) -> bool:
    """Hidden files and lock files are no tables, and a text file among tables is more often a note."""
    return suffix_of(name) in SUFFIXES - {".txt"} and PurePath(name).name[0] not in ".~"


def find_files(paths: list[Path]) -> list[Path]:
    """The files named, and the tables in the folders named."""
    try:
        return _find_files(paths)
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path and its permissions."
        ) from error


def _find_files(paths: list[Path]) -> list[Path]:
    files = []
    for path in paths:
        if path.is_dir():
            inside = [p for p in path.iterdir() if p.is_file() and _is_readable(p.name, named=False)]
            if not inside:
                raise InputError(f"The folder {path} holds no tables. {KNOWN}. A .txt file must be named.")
            files += inside
        elif not path.exists():
            raise InputError(f"There is no file or folder {path}. Check the path.")
        elif not _is_readable(path.name, named=True):
            raise InputError(f"The format of {path} is not known. {KNOWN}.")
        else:
            files.append(path)
    return list({file.resolve(): file for file in files}.values())


def check_whole_files(sizes: dict[str, int]) -> None:
    """Refuse the files, by their bytes, that cannot be read in batches and do not fit."""
    endings = (SUFFIXES - IN_BATCHES) | {*SQLITE_SUFFIXES}
    if size := sum(size for name, size in sizes.items() if suffix_of(inner_name(name)) in endings):
        cure = "Save their tables as CSV or Parquet, which are read in batches."
        require(BYTES_PER_BYTE * size, f"Reading {size / 10**6:,.0f} MB of files", cure)


def read_file(path: Path) -> Content:
    """A copy, since the file may change while it is worked on."""
    try:
        with path.open("rb") as file:
            return spilled_bytes(read_chunks(file))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _is_readable(name: str, *, named: bool) -> bool:
    if suffix_of(name) in (ZIP, *SQLITE_SUFFIXES):
        return named or (name[0] != "." and name.lower() != "thumbs.db")
    return suffix_of(inner_name(name)) in SUFFIXES if named else is_table_in_folder(inner_name(name))
