"""What a run decided for each hole. Decisions travel as one Arrow table, a row for each hole."""

from enum import StrEnum

import polars as pl


class Status(StrEnum):
    APPLIED = "applied"
    SUGGESTED = "suggested"
    SKIPPED = "skipped"


class Method(StrEnum):
    RULE = "rule"
    FORMULA = "formula"
    GIG = "gig"
    DINI = "dini"
    MODEL = "model"
    BLEND = "blend"


DONOR = pl.Struct({"label": pl.String, "row": pl.Int64, "key": pl.String})

DECISIONS = pl.Schema(
    {
        "label": pl.String,
        "property": pl.String,
        "row": pl.Int64,
        "key": pl.String,
        "value": pl.String,  # as `schema.to_text` spells it
        "status": pl.String,
        "confidence": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "method": pl.String,
        "rule": pl.String,  # a `rule_id`
        "reason": pl.String,
        "donors": pl.List(DONOR),
    }
)
