"""Whether a run fits in memory, and what would make it. The costs are fitted to the peaks in docs/scale.md."""

from bisect import bisect
from typing import NamedTuple

from graphmend.graph_schema.capacity import (
    GB,
    POOL_SHARE,
    available,
    bytes_for_link_trials,
    has_room_for_networks,
    require,
)
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.imputer.settings import Effort, Engine, Settings, threads

LIBRARIES = 0.4 * GB
TORCH = 0.3 * GB
PER_CELL = 55
PER_HOLE = 1_000
PER_REVIEWED_CELL = 45
PER_COMPARED = 400
PER_LINK = 1_200
FACT_CELLS = 6
"""A relationship that is in no table takes as much as so many cells."""
PER_DIVIDED = 150
"""For each record or link of the whole graph, while they are divided into parts."""
PER_TABLE = 500_000
PER_COLUMN = 60_000
"""The embedded store's buffers, however few the rows."""
MOST_PER_THREAD = 0.4 * GB
KEPT_PER_CELL, MOST_KEPT = 200, 0.4 * GB
"""What the store's buffers and the libraries' allocators keep of earlier stages. The most is besides those buffers."""
LEAST_PART = 200_000
"""Cells. Models learn too little from a smaller sample."""


class Load(NamedTuple):
    cells: int
    holes: int = 0
    threads: int = 0
    has_networks: bool = False
    tables: float = 0
    """Their bytes besides those of the cells."""
    needs_networks: bool = False
    """`auto` can do without."""
    compared: int = 0
    """The cells that the search for duplicates compares by their words."""
    links: int = 0

    @property
    def bytes(self) -> float:
        working = self.threads * min(PER_CELL * self.cells, MOST_PER_THREAD)
        fixed = LIBRARIES + TORCH * self.has_networks + self.tables
        for_links = self.links and PER_LINK * self.links + bytes_for_link_trials()
        in_turn = PER_HOLE * self.holes + working, PER_COMPARED * self.compared, for_links
        return fixed + PER_CELL * self.cells + max(in_turn)

    @property
    def fits(self) -> bool:
        """With room to spare. Work that cannot be split is refused only where its `bytes` do not fit."""
        return self.bytes + min(KEPT_PER_CELL * self.cells, POOL_SHARE * available() + MOST_KEPT) <= available()

    def of_part(self, cells: int) -> "Load":
        holes, compared, links = (of * cells // max(self.cells, 1) for of in (self.holes, self.compared, self.links))
        return self._replace(cells=cells, holes=holes, compared=compared, links=links)


def check_loading(graph: Snapshot) -> None:
    require(
        LIBRARIES + _table_bytes(graph.schema),
        f"Loading {len(graph.frames):,} tables of {len(graph.schema.fields):,} columns in all",
        "Use a machine with more, or give each group of linked tables a store of its own.",
    )


def check_reading(cells: int) -> None:
    require(Load(cells).bytes, f"Reading the graph's {cells:,} cells at once", "Use a machine with more.")


def check_link_model(cells: int, links: int) -> None:
    require(Load(cells, links=links).bytes, f"Fitting one model of {links:,} links", "Use a machine with more.")


def check_review_page(cells: int, changes: int) -> None:
    require(
        LIBRARIES + PER_REVIEWED_CELL * cells + PER_HOLE * changes,
        f"Showing the graph's {cells:,} cells and {changes:,} changes on the review page",
        "Use a machine with more, or set the status of lines in the lists and give them to `graphmend decide`.",
    )


def load_of(schema: Schema, cells: int, holes: int, settings: Settings | None) -> Load:
    """Only a run that fills holes has `settings`."""
    if settings is None:
        return Load(cells, tables=_table_bytes(schema))
    is_fast = settings.engine is Engine.AUTO and settings.effort is Effort.FAST
    has_networks = not is_fast and settings.engine is not Engine.RULES
    return Load(cells, holes, threads(), has_networks, _table_bytes(schema), settings.engine is not Engine.AUTO)


def check_smallest_part(load: Load) -> None:
    least = load.of_part(min(LEAST_PART, load.cells))
    require(least.bytes, f"Cleaning {least.cells:,} cells at a time", _cure(least))


def check_dividing(count: int, things: str) -> None:
    cure = "Use a machine with more, or look for other kinds of fault with --only."
    require(LIBRARIES + PER_DIVIDED * count, f"Dividing {count:,} {things} into parts", cure)


def cells_of_a_part(load: Load) -> int:
    """The most that fit."""
    load = load._replace(has_networks=load.has_networks and (load.needs_networks or has_room_for_networks()))
    return max(LEAST_PART, bisect(range(int(available())), False, key=lambda cells: not load.of_part(cells).fits) - 1)


def _table_bytes(schema: Schema) -> float:
    return PER_TABLE * (len(schema.tables) + len(schema.links)) + PER_COLUMN * len(schema.fields)


def _cure(load: Load) -> str:
    """The mildest options that together make it fit."""
    options: list[str] = []
    for option, change in (
        ("GRAPHMEND_THREADS=1", {"threads": min(load.threads, 1)}),
        ("--engine rules", {"has_networks": False}),
    ):
        if (lighter := load._replace(**change)) != load:
            load, options = lighter, [*options, option]
            if load.bytes <= available():
                return f"It would fit with {' and '.join(options)}."
    return "Use a machine with more."
