"""What was found of each kind, and the columns whose blanks need an answer."""

from collections.abc import Iterator
from typing import Any

import msgspec
import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.reasons import evidence_about_blank
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.provenance import settings_in_force
from graphmend.imputer.settings import Settings
from graphmend.services.review.page.decisions import IS_FLAGGED
from graphmend.services.review.page.items import IS_OPEN, IS_UNCLEAR
from graphmend.services.review.page.journal import Journal


def counts_by_kind(items: pl.DataFrame) -> dict[str, dict[str, int]]:
    sums = {status.value: (pl.col("status") == status.value).sum() for status in Status} | {"flagged": IS_FLAGGED.sum()}
    found = items.select("kind", "status", "flag").group_by("kind").agg(**sums).rows_by_key("kind", named=True)
    return {kind.value: found[kind][0] if kind in found else dict.fromkeys(sums, 0) for kind in Kind}


def least_confidence(store: Store) -> float:
    """What the runs asked of a value to apply it."""
    asked = (msgspec.json.decode(text).get("min_confidence") for text in settings_in_force(store))
    return max((least for least in asked if least is not None), default=Settings().min_confidence)


def is_sure(least: float) -> pl.Expr:
    return pl.col("value").is_not_null() & (pl.col("confidence") >= least).fill_null(False)


def unclear_columns(journal: Journal, least: float) -> Iterator[dict[str, Any]]:
    """Each with how many of its blanks would be filled if they are lost, and with why they are unclear."""
    blanks = journal.where(IS_UNCLEAR, IS_OPEN | (pl.col("status") == Status.SKIPPED.value))
    columns = blanks.group_by("label", "property").agg(
        blanks=pl.len(), sure=is_sure(least).sum(), reason=pl.col("reason").first()
    )
    for column in columns.sort(-pl.col("blanks").cast(pl.Int64), "label", "property").iter_rows(named=True):
        yield column | {"reason": evidence_about_blank(column["reason"] or "")}
