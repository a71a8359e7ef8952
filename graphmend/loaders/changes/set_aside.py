"""Review decisions whose cell has left the data. A file that is cut short or forgotten once must not cost them.

Each keeps only a checksum of its row, so what was deleted from the sources does not live on in the store.
"""

import hashlib
from collections import defaultdict

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Snapshot


class WaitingDecision(Struct, frozen=True, array_like=True):
    checksum: str
    status: Status
    value: str | None


class WaitingColumn(Struct, frozen=True):
    field: Field
    content: tuple[str, ...]
    """The columns of which the checksums are. The cell's own is among them, unless it was a blank."""
    decisions: list[WaitingDecision]


class SetAside(Struct, frozen=True):
    columns: list[WaitingColumn] = []
    looked_for_in: str = ""
    """The digest of the latest input that was searched for their cells."""

    @property
    def count(self) -> int:
        return sum(len(column.decisions) for column in self.columns)

    @classmethod
    def from_json(cls, text: str | None) -> "SetAside":
        return msgspec.json.decode(text, type=cls) if text else cls()

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()


def set_aside(
    old: Snapshot, new: Snapshot, field: Field, cells: pl.DataFrame, *, is_known: bool = False
) -> WaitingColumn:
    """`cells` has the old position as `was`. A decision whose row has an identical one left would pass to that."""
    content = tuple(name for name in old.schema.tables[field.label].properties if is_known or name != field.name)
    checksums = _checksums(old.frames[field.label][cells["was"]], content)
    twins = _cells_by_checksum(new, field, content)
    decided = zip(checksums, cells["status"], cells["value"], strict=True)
    decisions = [WaitingDecision(checksum, Status(status), value) for checksum, status, value in decided]
    return WaitingColumn(field, content, [decision for decision in decisions if decision.checksum not in twins])


def find_again(graph: Snapshot, column: WaitingColumn) -> tuple[dict[int, WaitingDecision], WaitingColumn]:
    """By position, the decisions whose row is back as it was. Then those that wait on."""
    holes, found, waiting = _cells_by_checksum(graph, column.field, column.content), {}, []
    for decision in column.decisions:
        if (positions := holes.get(decision.checksum)) and _fits(graph, column.field, decision):
            found[positions.pop(0)] = decision
        else:
            waiting.append(decision)
    return found, WaitingColumn(column.field, column.content, waiting)


def _fits(graph: Snapshot, field: Field, decision: WaitingDecision) -> bool:
    value = graph.schema.type_of(field).from_text(pl.Series([decision.value], dtype=pl.String))
    return decision.value is None or not value.has_nulls()


def _cells_by_checksum(graph: Snapshot, field: Field, content: tuple[str, ...]) -> dict[str, list[int]]:
    table, found = graph.schema.tables.get(field.label), defaultdict(list)
    if table and {field.name, *content} <= table.properties.keys():
        holes = np.arange(len(graph.frames[field.label])) if field.name in content else graph.holes(field)
        for position, checksum in zip(holes, _checksums(graph.frames[field.label][holes], content), strict=True):
            found[checksum].append(int(position))
    return found


def _checksums(rows: pl.DataFrame, content: tuple[str, ...]) -> list[str]:
    """polars' own hashes change with its version."""
    columns = [to_text(rows[name]).to_list() for name in content]
    texts = (msgspec.json.encode([column[index] for column in columns]) for index in range(len(rows)))
    return [hashlib.blake2b(text, digest_size=16).hexdigest() for text in texts]
