"""Whether a run fits in memory, and what would make it. The costs are fitted to the peaks in docs/scale.md."""

from math import ceil
from typing import NamedTuple

from graphmend.graph_schema.capacity import GB, available, require
from graphmend.graph_schema.model.snapshot import CellState, Snapshot
from graphmend.imputer.settings import Effort, Engine, Settings, threads

LIBRARIES = 0.4 * GB
TORCH = 0.3 * GB
PER_CELL = 55
PER_HOLE = 1_000
PER_TABLE = 500_000
PER_COLUMN = 60_000
"""The embedded store's buffers, however few the rows."""
MOST_PER_THREAD = 0.4 * GB


class Load(NamedTuple):
    cells: int
    holes: int = 0
    threads: int = 0
    has_networks: bool = False
    tables: float = 0
    """Their bytes besides those of the cells."""

    @property
    def bytes(self) -> float:
        working = self.threads * min(PER_CELL * self.cells, MOST_PER_THREAD)
        fixed = LIBRARIES + TORCH * self.has_networks + self.tables
        return fixed + PER_CELL * self.cells + PER_HOLE * self.holes + working


def check_loading(graph: Snapshot) -> None:
    held = sum(frame.estimated_size() for frame in graph.frames.values())
    require(
        LIBRARIES + _table_bytes(graph) + held,
        f"Loading {len(graph.frames):,} tables of {len(graph.schema.fields):,} columns in all",
        "Use a machine with more, or give each group of linked tables a store of its own.",
    )


def check_reading(cells: int) -> None:
    require(Load(cells).bytes, f"Reading the graph's {cells:,} cells", _split(Load(cells)))


def check_filling(snapshot: Snapshot, settings: Settings) -> None:
    holes = [len(snapshot.cells_in(field, CellState.BLANK)) for field in snapshot.schema.fields]
    is_fast = settings.engine is Engine.AUTO and settings.effort is Effort.FAST
    has_networks = not is_fast and settings.engine is not Engine.RULES
    load = Load(snapshot.cells, sum(holes), threads(), has_networks, _table_bytes(snapshot))
    require(load.bytes, f"Filling {load.holes:,} holes among {load.cells:,} cells", _cure(load, max(holes, default=0)))


def _table_bytes(graph: Snapshot) -> float:
    return PER_TABLE * (len(graph.frames) + len(graph.schema.links)) + PER_COLUMN * len(graph.schema.fields)


def _cure(load: Load, most_holes: int) -> str:
    """The mildest options that together make it fit."""
    options: list[str] = []
    for option, change in (
        ("GRAPHMEND_THREADS=1", {"threads": 1}),
        ("--engine rules", {"has_networks": False}),
        ("one column at a time, by `graphmend load` and `graphmend impute --property`", {"holes": most_holes}),
    ):
        if (lighter := load._replace(**change)) != load:
            load, options = lighter, [*options, option]
            if load.bytes <= available():
                return f"It would fit with {' and '.join(options)}."
    return _split(load)


def _split(load: Load) -> str:
    if (room := available() - LIBRARIES) <= 0:
        return "Use a machine with more."
    parts = max(2, ceil((load.bytes - LIBRARIES) / room))
    return f"Use a machine with more, or split the rows into {parts:,} parts, each with a store of its own."
