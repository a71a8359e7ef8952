"""Limits on input, far above real use. They keep a wrong or hostile file from exhausting the machine."""

from graphmend.graph_schema.errors import InputError

MOST_COLUMNS = 2_000
MOST_CELL_CHARACTERS = 1_000_000


def check_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{name} has {count:,} columns, and the limit is {MOST_COLUMNS:,}. Split it into tables.")
