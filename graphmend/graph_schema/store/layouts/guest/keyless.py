"""What stands in for the key of an element that has none: its name, or else its place with a hash of its values."""

import hashlib
from typing import Any

import msgspec

NAME_DIGITS, VALUE_DIGITS = 6, 12
"""Of a hash. The first only tells apart the few elements that share a name."""


def namesake_key(name: str, place: str) -> str:
    """
    >>> namesake_key("Paris", "4:a:7")
    'Paris #309ef6'
    """
    return f"{name} #{hashlib.sha256(place.encode()).hexdigest()[:NAME_DIGITS]}"


def name_in(key: str) -> str:
    return key.rpartition(" #")[0]


def unnamed_key(place: str, around: list[str], known: dict[str, Any]) -> str:
    return f"{place}#{hashlib.sha256(msgspec.json.encode((sorted(around), known))).hexdigest()[:VALUE_DIGITS]}"
