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
NO_PROPOSAL = ""
"""`proposed`, where a person gave a value to a cell for which graphmend had none."""


class Cause(StrEnum):
    """Why a run gave a hole its status."""

    SURE = "sure"
    DECLARED = "declared"
    """The user said what the blank stands for."""
    UNSURE = "unsure"
    MEANT = "meant"
    UNCLEAR = "unclear"
    ONLY_COMMONEST = "only_commonest"
    TAKEN = "taken"
    """The property is unique, and the run gives the value to another row."""
    CLOSES_CIRCLE = "closes_circle"
    CONFLICTS = "conflicts"
    """Together with other values of the run, it would break a binding rule."""
    UNTESTED = "untested"
    """The run read the table in parts, and only all of it would show whether the value fits."""
    WITHHELD = "withheld"
    """The value is sure enough, but the run was only to suggest."""
    REFUSED = "refused"
    """By a constraint of the graph."""
    ONLY_LISTED = "only_listed"
    """A duplicate of a sort that is never merged."""
    NOT_MERGED = "not_merged"
    """The merge would lose something, break a key, or has no survivor."""
    BREAKS_RULE = "breaks_rule"
    ALL_DIFFER = "all_differ"
    NOTHING_FITS = "nothing_fits"
    NOTHING_KNOWN = "nothing_known"
    NOT_IN_GRAPH = "not_in_graph"
    """The value would have to be a key, a point or a list that the graph holds."""


class Flag(StrEnum):
    """Why a value that stays in its cell needs another look."""

    ROW_CHANGED = "row_changed"
    """Since a person accepted it."""
    OUTDATED = "outdated"
    """Its evidence has changed, and the run that saw this was not to change its cell."""


class Method(StrEnum):
    RULE = "rule"
    FORMULA = "formula"
    GIG = "gig"
    DINI = "dini"
    MODEL = "model"
    BLEND = "blend"
    DECLARED = "declared"


DONOR = pl.Struct({"label": pl.String(), "row": pl.Int64(), "key": pl.String})

GROUNDS = pl.Schema(
    {
        "blank_evidence": pl.String(),  # for the verdict
        "broken_rule": pl.String(),  # a rule's text
        "source": pl.String(),  # what completes "From ..."
        "source_rule": pl.String(),  # the text of the dependency that the source read
        "tolerance": pl.Float64(),  # the column's, if it has one
    }
)
"""What a cause refers to. The store keeps these only as a `reason` in words."""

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
        "cause": pl.String(),
        **GROUNDS,
        "alternatives": pl.List(pl.String),  # other likely values, the likeliest first
        "donors": pl.List(DONOR),
    }
)
