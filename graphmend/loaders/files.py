"""Finding the files of tables among the paths that users name."""

from pathlib import Path, PurePath

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats import FORMATS
from graphmend.loaders.formats.triples.rdf import SYNTAXES
from graphmend.loaders.locations import SQLITE_SUFFIXES
from graphmend.loaders.packing import CODECS, ZIP, inner_name, suffix_of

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


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _is_readable(name: str, *, named: bool) -> bool:
    if suffix_of(name) in (ZIP, *SQLITE_SUFFIXES):
        return named or (name[0] != "." and name.lower() != "thumbs.db")
    return suffix_of(inner_name(name)) in SUFFIXES if named else is_table_in_folder(inner_name(name))
