"""The decisions of a part that are written only once all parts are done.

The embedded store writes anew each group of rows that a change touches, and a part has rows in many groups. So the
decisions wait on disk, and are then written in the order of their rows, all or none.
"""

from collections.abc import Iterator, Sequence
from math import ceil

import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.backends.embedded.records import GROUP_ROWS
from graphmend.graph_schema.store.journal.provenance import write_in_turn
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.results import Learned
from graphmend.services.prepared_graph import PreparedGraph


def fields_that_wait(store: Store, prepared: PreparedGraph) -> list[Field]:
    """Not those with unique values: the next part must see which are taken."""
    fields = [] if store.is_shared else prepared.snapshot.schema.fields
    return [field for field in fields if not prepared.profile[field].unique]


def write_waiting(store: Store, learned: Learned, parts: Sequence[pl.DataFrame], progress: Progress) -> None:
    if count := sum(map(len, parts)):
        with progress.stage("Writing") as advance:
            schema, slabs = learned.split.reading.schema, _in_order_of_rows(parts, learned.split.sizes)
            write_in_turn(store, schema, learned.run, slabs, count, on_batch=advance)


def _whole_groups(rows: int) -> int:
    """So that no group is written twice, where that changes the size of a range little."""
    return round(rows / GROUP_ROWS) * GROUP_ROWS or rows


def _in_order_of_rows(parts: Sequence[pl.DataFrame], sizes: dict[str, int]) -> Iterator[pl.DataFrame]:
    """About as many frames as there are parts, each with a range of the rows of every table."""
    rows_each = {label: _whole_groups(ceil(size / len(parts)) or 1) for label, size in sizes.items()}
    slab = ((pl.col("row") - 1) // pl.col("label").replace_strict(rows_each, return_dtype=pl.Int64)).clip(0)
    numbers = [part.select(slab.cast(pl.UInt32)).to_series() for part in parts]
    for number in pl.concat(of.unique() for of in numbers).unique().sort():
        yield pl.concat([part.filter(of == number) for part, of in zip(parts, numbers, strict=True)], how="diagonal")
