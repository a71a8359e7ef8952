"""Whether all that a command does fits in memory at once, and how the graph is split if not."""

import logging
from collections.abc import Collection

from msgspec.structs import replace

from graphmend.graph_schema.addresses import share_one_heap
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import BETWEEN_RESOURCES
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.duplicates import count_merged, is_merged
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.labels import EXPECTED_SHARE
from graphmend.graph_schema.store.queries.reach import Reach
from graphmend.services.jobs import sizing
from graphmend.services.jobs.duplicate_parts import compared_cells, label_sets
from graphmend.services.jobs.excerpts import excerpt_of_part
from graphmend.services.jobs.link_parts import Linked
from graphmend.services.jobs.reading import Reading, read_prepared
from graphmend.services.jobs.request import Filling
from graphmend.services.jobs.splitting import Split, cells_in, split_graph

log = logging.getLogger(__name__)


def split_if_too_large(
    store: Store,
    reading: Reading,
    needed: Collection[str],
    filling: Filling | None,
    kinds: Collection[Kind],
    hidden_share: float = 0,
) -> Split | None:
    """Only a command that fills holes has a `filling`. Each closer count takes a pass, so the roughest comes first."""
    schema, reach = reading.schema, Reach(store, reading.schema)
    related = reach.count_pairs(BETWEEN_RESOURCES) if schema.vocabulary else 0
    compares, links = Kind.DUPLICATES in kinds, Kind.LINKS in kinds

    def at_most(cells: int, holes: int) -> sizing.Load:
        load = sizing.load_of(schema, cells + sizing.FACT_CELLS * related, holes, filling)
        return load._replace(compared=cells * compares, links=(cells + related) * links)

    cells, has_merges = layout_of(schema).count_cells(store), is_merged(store)
    if not has_merges and at_most(cells, cells * bool(filling)).fits:
        return None
    sizes = {label: reach.count_rows(label) + (has_merges and count_merged(store, label)) for label in needed}
    cells, holes = cells_in(schema, sizes), sum(_count_holes(reach, reading, sizes)) if reading.revisit else 0
    load = at_most(cells, holes + int(hidden_share * cells))
    if load.fits:
        return None
    sizing.check_smallest_part(load := load._replace(compared=0, links=0))
    cells = sizing.cells_of_a_part(load)
    split = replace(split_graph(reading, sizes, cells), related=related)
    if load.cells <= cells and (not (compares or links) or _searches_fit(store, split, load, kinds)):
        return None
    log.info("The graph does not fit in memory, so it is read in parts")
    share_one_heap()
    return split


def _searches_fit(store: Store, split: Split, load: sizing.Load, kinds: Collection[Kind]) -> bool:
    """What they need depends on what the tables hold, which a glance at some rows shows."""
    if load.cells <= sizing.LEAST_PART:
        return True
    glance = split_graph(split.reading, split.sizes, sizing.LEAST_PART)
    sample = read_prepared(store, replace(split.reading, revisit=None), excerpt_of_part(store, glance, 0))
    if Kind.DUPLICATES in kinds:
        load = load._replace(compared=sum(compared_cells(pools, split.sizes) for pools in label_sets(sample)))
    if Kind.LINKS in kinds:
        load = load._replace(links=Linked.of(sample.snapshot).load(split, load).links)
    return load.cells <= sizing.cells_of_a_part(load)


def _count_holes(reach: Reach, reading: Reading, sizes: dict[str, int]) -> list[int]:
    """In a guest or a graph of triples, a property that most nodes lack has none, unless the user names it."""
    schema = reading.schema
    asked, is_any_blank = reading.scope.fields(schema), layout_of(schema).has_files and not schema.vocabulary
    return [
        blanks
        for label in {field.label for field in asked}
        for field, blanks in reach.count_blanks(label).items()
        if field in asked
        if is_any_blank or reading.scope.properties or blanks < (1 - EXPECTED_SHARE) * sizes[label]
    ]
