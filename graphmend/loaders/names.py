"""Names that both stores accept. The embedded one ignores case, and keeps some names for itself."""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePath

from graphmend.graph_schema.model.profile import CODE_WORDS, words_of
from graphmend.graph_schema.model.schema import IMPUTED, INFERRED, OWN_LABELS, OWN_TYPES, ROW

RESERVED_LABELS = (*OWN_LABELS, *OWN_TYPES)
RESERVED_PROPERTIES = (
    *(ROW, IMPUTED, INFERRED, "_lock", "*", "_id", "_label", "_src", "_dst", "_nodes", "_rels"),
    *("_length", "_direction", "_place_holder", "_row_offset", "_src_offset", "_dst_offset"),
)
LONGEST_NAME = 200


def unused(name: str, taken: Iterable[str]) -> str:
    """
    >>> unused("City", ["city", "city_2"])
    'City_3'
    """
    folded = {other.lower() for other in taken}
    candidate, number = name, 1
    while candidate.lower() in folded:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def tidy(name: str) -> str:
    return re.sub(r"[\s\0]+", " ", name).strip()[:LONGEST_NAME]


def as_label(name: str) -> str:
    """The embedded store reads what stands before a dot as the name of a database."""
    return tidy(name).replace(".", "_") or "table"


def file_stem(table: str, taken_files: list[str]) -> str:
    """A table's name as that of a file, which cannot lead out of its folder."""
    return unused(re.sub(r'[/\\:*?"<>|]|^\.', "_", tidy(table)) or "table", (PurePath(f).stem for f in taken_files))


def property_names(headers: list[str]) -> list[str]:
    names: list[str] = []
    for place, header in enumerate(headers, start=1):
        name = tidy(header) or f"column_{place}"
        if name.startswith("^") and name.endswith("$"):  # polars would read it as a pattern
            name = f"_{name}"
        names.append(unused(name, [*RESERVED_PROPERTIES, *names]))
    return names


@lru_cache(maxsize=10_000)
def stems(name: str) -> list[str]:
    """A name's words, less plural endings and words such as `id`.

    >>> stems("categories") == stems("CategoryID")
    True
    """
    words = (word for word in words_of(name) if word not in CODE_WORDS)
    return [word.removesuffix("s").removesuffix("e").removesuffix("i").removesuffix("y") or word for word in words]


def link_type(columns: tuple[str, ...], target: str, taken: Iterable[str]) -> str:
    """
    >>> link_type(("SupportRepId",), "Employee", [])
    'HAS_SUPPORT_REP'
    """
    words = [word for word in words_of(columns[0]) if word not in CODE_WORDS] if len(columns) == 1 else []
    return unused("_".join(["has", *(words or words_of(target))]).upper(), [*RESERVED_LABELS, *taken])
