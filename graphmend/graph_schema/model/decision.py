"""What a run decided for each hole. Decisions travel as one Arrow table, a row for each hole."""

from enum import StrEnum

import polars as pl


class Status(StrEnum):
    APPLIED = "applied"
    SUGGESTED = "suggested"
    SKIPPED = "skipped"
    ACCEPTED = "accepted"
    """A person chose the value. It is evidence like any known cell."""
    REJECTED = "rejected"
    """A person said that the cell stays empty, so no later run looks at it."""


REVIEWED = (Status.ACCEPTED, Status.REJECTED)


class Method(StrEnum):
    RULE = "rule"
    FORMULA = "formula"
    GIG = "gig"
    DINI = "dini"
    MODEL = "model"
    BLEND = "blend"
    DECLARED = "declared"


DONOR = pl.Struct({"label": pl.String(), "row": pl.Int64(), "key": pl.String})

DECISIONS = pl.Schema(
    {
        "label": pl.String(),
        "property": pl.String(),
        "row": pl.Int64(),
        "key": pl.String(),
        "value": pl.String(),  # as `schema.to_text` spells it
        "status": pl.String(),
        "blank": pl.String(),  # the verdict on the blank: `missing`, `meant` or `unclear`
        "confidence": pl.Float64(),
        "low": pl.Float64(),
        "high": pl.Float64(),
        "method": pl.String(),
        "rule": pl.String(),  # a `rule_id`
        "reason": pl.String(),
        "alternatives": pl.List(pl.String),  # other likely values, the likeliest first
        "donors": pl.List(DONOR),
    }
)
