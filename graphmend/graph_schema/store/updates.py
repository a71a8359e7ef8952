"""What brings a stored graph up to date with its sources, as data. Each store carries it out in its own way."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.schema import Link
from graphmend.graph_schema.model.snapshot import Snapshot

Tags = dict[str, pl.Series]
"""For each label, the `_imputed` list of each element."""


class Statement(NamedTuple):
    """Cypher that is run later: once, or for each of the `rows`."""

    text: str
    rows: pl.DataFrame | None = None
    parameters: dict[str, object] | None = None


@dataclass(frozen=True)
class KeptTable:
    label: str
    """The new one."""
    columns: dict[str, str]
    """The new name of each property that stays."""
    rows: pl.DataFrame
    """`was` and `row` for each element that stays."""


@dataclass(frozen=True)
class RecordChanges:
    """Of one of graphmend's own labels. Any node or property that is not named here stays as it is."""

    dropped: list[str] = field(default_factory=list)
    rewritten: list[pl.DataFrame] = field(default_factory=list)
    """Each has `was`, the node's id until now, and the properties to set, with `id` among them."""


@dataclass(frozen=True)
class GraphUpdate:
    before: Snapshot
    after: Snapshot
    """Both hold the values that were written into the graph, and the links that those make."""
    tags_before: Tags
    tags_after: Tags
    tables: dict[str, KeptTable]
    """By the old label."""
    records: dict[str, RecordChanges]


def is_inferred(link: Link, tags: Tags) -> pl.Series:
    """The `_inferred` of each source element's relationship: true, or else null."""
    tagged = tags[link.source].list.eval(pl.element().is_in(link.columns)).list.any().fill_null(False)
    return tagged.set(~tagged, None)
