"""Which of a run's values a guest may write."""

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.store.layouts.guest.natives import NATIVES


def only_writable(snapshot: Snapshot, decisions: pl.DataFrame) -> pl.DataFrame:
    parts = [decisions.clear()]
    for (label, name), cells in decisions.group_by("label", "property", maintain_order=True):
        if (allowed := _allowed(snapshot, Field(label, name))) is not None:
            is_unknown = ~pl.col("value").is_in(allowed.implode())
            cells = cells.with_columns(
                pl.when(is_unknown).then(None).otherwise(pl.col("value", "confidence", "source")).name.keep(),
                status=pl.when(is_unknown).then(pl.lit(Status.SKIPPED.value)).otherwise("status"),
                cause=pl.when(is_unknown).then(pl.lit(Cause.NOT_IN_GRAPH.value)).otherwise("cause"),
            )
        parts.append(cells)
    return pl.concat(parts)


def withheld(decisions: pl.DataFrame) -> pl.DataFrame:
    """Only suggest the values that would be applied."""
    is_withheld = pl.col("status") == Status.APPLIED.value
    return decisions.with_columns(
        status=pl.when(is_withheld).then(pl.lit(Status.SUGGESTED.value)).otherwise("status"),
        cause=pl.when(is_withheld).then(pl.lit(Cause.WITHHELD.value)).otherwise("cause"),
    )


def _allowed(snapshot: Snapshot, field: Field) -> pl.Series | None:
    """The imputer can spell new text, which need not be a key, a point or a list. None if any value will do."""
    for link in snapshot.schema.links_through(field):
        return to_text(snapshot.values(Field(link.target, link.target_columns[0])))
    types = {
        Field(label, name): cypher_type
        for label, table in snapshot.schema.tables.items()
        for name, cypher_type in (table.guest.cypher_types if table.guest else {}).items()
    }
    if not NATIVES[types[field]].is_disguised:
        return None
    return pl.concat(
        snapshot.values(other).drop_nulls().unique().alias("") for other in types if types[other] == types[field]
    )
