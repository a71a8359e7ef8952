"""The parts of a large graph in which duplicates or links are looked for. A stripe would part what belongs together."""

from typing import NamedTuple

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Link
from graphmend.graph_schema.spill import spilled
from graphmend.graph_schema.store.layouts.interface import Places


class Joint(NamedTuple):
    """Relationships that are asked about. Each is a row of `table`, or lies between such a row and one end."""

    table: str
    to_start: Link | None
    to_end: Link | None

    @property
    def start(self) -> str:
        return self.to_start.target if self.to_start else self.table

    @property
    def end(self) -> str:
        return self.to_end.target if self.to_end else self.table


class Search(Struct, frozen=True):
    kind: Kind
    cells: int
    """The most that it may hold."""
    own: dict[str, pl.DataFrame]
    """By label, the `place` of each record that it asks about."""
    near: dict[str, pl.DataFrame]
    """The nodes whose links it reads as evidence."""
    joints: list[Joint] = []

    @classmethod
    def of(cls, kind: Kind, cells: int, own: Places, near: Places) -> "Search":
        kept = ({label: spilled(at.to_frame("place")) for label, at in of.items() if len(at)} for of in (own, near))
        return cls(kind, cells, next(kept), next(kept))


def places_in(frames: dict[str, pl.DataFrame]) -> Places:
    return {label: frame["place"] for label, frame in frames.items()}
