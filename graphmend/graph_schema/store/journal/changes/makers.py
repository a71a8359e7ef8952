"""The `Maker` of each kind."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.model.journal import CHANGES
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store.base import Store, stored_donors
from graphmend.graph_schema.store.journal.changes.duplicates import DuplicateMaker
from graphmend.graph_schema.store.journal.changes.links import LinkMaker
from graphmend.graph_schema.store.journal.changes.maker import Maker
from graphmend.graph_schema.store.journal.changes.repairs import RepairMaker
from graphmend.graph_schema.store.layouts import layout_of

MAKERS: dict[Kind, type[Maker]] = {
    Kind.ERRORS: RepairMaker,
    Kind.DUPLICATES: DuplicateMaker,
    Kind.LINKS: LinkMaker,
}


def by_maker(store: Store, schema: Schema, changes: pl.DataFrame) -> Iterator[tuple[Maker, pl.DataFrame]]:
    """For changes whose run is stored. The kind that a run writes last comes first."""
    for kind in reversed(Kind):
        if len(of_kind := changes.filter(kind=kind.value)):
            for layout, part in layout_of(schema).by_run(store, of_kind):
                yield MAKERS[kind](store, layout), part


def with_ids(store: Store, schema: Schema, changes: pl.DataFrame) -> pl.DataFrame:
    parts = [changes.clear()]
    for (kind,), part in changes.group_by("kind", maintain_order=True):
        name = MAKERS[kind](store, layout_of(schema)).name()
        parts.append(part.with_columns(id=pl.concat_str("kind", name, separator=":")))
    return pl.concat(parts)


def as_changes(kind: Kind, found: pl.DataFrame) -> pl.DataFrame:
    """What a finder gave, as `CHANGES`. Its `donors` are as in `DECISIONS`."""
    found = found.with_columns(*(stored_donors() if "donors" in found.columns else ()), kind=pl.lit(kind.value))
    return pl.concat([CHANGES.to_frame(), found], how="diagonal").select(CHANGES.names())
