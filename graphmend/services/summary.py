"""A run in a few numbers."""

import polars as pl

from graphmend.graph_schema.decision import Status
from graphmend.graph_schema.schema import Field
from graphmend.imputer.measures import Measured

IS_SUGGESTED = pl.col("status") == Status.SUGGESTED.value
IS_APART = IS_SUGGESTED & pl.col("confidence").is_null()
"""No hidden cell vouches for a blank that is unlike them all, so it has no confidence."""


def percent(share: float) -> str:
    """Only a share that is whole may read as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


def headline(decisions: pl.DataFrame) -> str:
    if decisions.is_empty():
        return "There are no holes to fill."
    applied, suggested, skipped = ((decisions["status"] == name).sum() for name in ("applied", "suggested", "skipped"))
    return f"Of {len(decisions):,} holes, {applied:,} were applied, {suggested:,} suggested and {skipped:,} skipped."


def by_property(decisions: pl.DataFrame, measures: dict[Field, Measured]) -> pl.DataFrame:
    """For each property, most holes first: how many have each status or stand apart, and the measured accuracy."""
    counts = {status.value: (pl.col("status") == status.value).sum() for status in Status}
    frame = decisions.group_by("label", "property", maintain_order=True).agg(
        holes=pl.len(), **counts, apart=IS_APART.sum()
    )
    fields = (Field(*names) for names in frame.select("label", "property").iter_rows())
    accuracy = pl.Series([measures[f].accuracy if f in measures else None for f in fields], dtype=pl.Float64)
    return frame.with_columns(accuracy=accuracy).sort("holes", descending=True, maintain_order=True)


def why_left(decisions: pl.DataFrame, min_confidence: float) -> pl.DataFrame:
    """Each `cause` for which holes stay empty, with its `cure`, its `holes` and its `columns`, the commonest first."""
    is_unsure = IS_SUGGESTED & (pl.col("confidence") < min_confidence)
    has_interval = pl.col("low").is_not_null()
    unsure = f"less than {min_confidence * 100:g}% sure"
    causes = [
        (
            IS_APART,
            "These blanks are unlike the known cells, and may have no true value.",
            "If they have one, pass --fill COLUMN.",
        ),
        (
            is_unsure & has_interval,
            f"The estimate is {unsure} to be right.",
            "Say how close is close enough with --tolerance COLUMN=AMOUNT.",
        ),
        (is_unsure, f"The best value is {unsure}.", "Review them, or lower --min-confidence."),
        (IS_SUGGESTED, "The value conflicts with another of this run.", "Review them."),
    ]
    cause = pl.coalesce(*(pl.when(test).then(pl.lit(text)) for test, text, _ in causes), "reason")
    left = decisions.filter(pl.col("status").is_in([Status.SUGGESTED.value, Status.SKIPPED.value]))
    return (
        left.group_by(cause.alias("cause"), "label", "property")
        .len()
        .sort("len", "label", "property", descending=[True, False, False])
        .group_by("cause", maintain_order=True)
        .agg(holes=pl.col("len").sum(), columns=pl.format("{}.{}", "label", "property"))
        .with_columns(cure=pl.col("cause").replace_strict({text: cure for _, text, cure in causes}, default=None))
        .sort("holes", descending=True, maintain_order=True)
    )
