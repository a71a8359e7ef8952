"""Limits on input, far above real use. They keep a wrong or hostile file from exhausting the machine."""

from graphmend.graph_schema.errors import InputError

MOST_COLUMNS = 2_000
MOST_CELL_CHARACTERS = 1_000_000
MOST_NESTING = 32
MOST_EXPANSION = 200
FREE_EXPANSION_BYTES = 100_000_000
"""A small file may well pack better than `MOST_EXPANSION`, and does no harm."""


def check_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Split it into tables.")


def check_cell(name: str, characters: int) -> None:
    if characters > MOST_CELL_CHARACTERS:
        raise InputError(f"{name}: a cell is longer than the limit of {MOST_CELL_CHARACTERS:,} characters. Shorten it.")


def check_nesting(name: str, depth: int) -> None:
    if depth > MOST_NESTING:
        raise InputError(f"{name} is nested deeper than the limit of {MOST_NESTING} levels. Flatten its records.")


def most_unpacked(packed_bytes: int) -> int:
    return max(FREE_EXPANSION_BYTES, MOST_EXPANSION * packed_bytes)


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > most_unpacked(packed_bytes):
        raise InputError(
            f"{name} expands past the limit of {MOST_EXPANSION} times its size and {FREE_EXPANSION_BYTES // 10**6} MB. "
            "If it is sound, give its tables as plain CSV files."
        )
