"""The kinds of fault. `--help` reads this module, so it imports nothing that is slow."""

from enum import StrEnum


class Kind(StrEnum):
    """In the order in which a run writes them. `undo` goes backwards."""

    HOLES = "holes"
    ERRORS = "errors"
    LINKS = "links"
    DUPLICATES = "duplicates"
