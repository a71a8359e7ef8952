"""What is recorded of every kind of fault but holes: a `GraphmendChange` for each change that is made or suggested."""

import polars as pl

from graphmend.graph_schema.model.decision import REVIEWED, Status

CHANGE_PROPERTIES = pl.Schema(
    {
        "id": pl.String(),  # names what is changed, so one thing has at most one record of a kind
        "kind": pl.String(),
        "label": pl.String(),
        "row": pl.Int64(),
        "key": pl.String(),
        "property": pl.String(),
        "other_label": pl.String(),  # a second element, such as the end of a relationship
        "other_row": pl.Int64(),
        "other_key": pl.String(),
        "entity": pl.String(),  # a group of duplicates
        "old": pl.String(),  # the state before. Values are spelled by `schema.to_text`.
        "value": pl.String(),
        "status": pl.String(),
        "doubt": pl.Float64(),
        "confidence": pl.Float64(),
        "fault": pl.String(),
        "method": pl.String(),
        "cause": pl.String(),
        "reason": pl.String(),
        "alternatives": pl.List(pl.String),
        "donors": pl.List(pl.String),
        "donor_labels": pl.List(pl.String),
        "reviewed": pl.String(),  # when a person decided it
        "proposed": pl.String(),  # graphmend's value, where the person chose another
    }
)
"""Those of the node. A kind leaves null what it has no use for."""

CHANGES = pl.Schema({**CHANGE_PROPERTIES, "run": pl.String(), "rule": pl.String()})
"""With the ids at the ends of `IN_RUN` and `BY_RULE`."""
SEEN_CHANGES = pl.Schema({**CHANGES, "is_in_force": pl.Boolean()})
"""With whether the graph is still as each record says."""

MADE = (Status.APPLIED, Status.ACCEPTED)
IS_MADE = pl.col("status").is_in(MADE).fill_null(False)
"""Whether the graph has the change."""
IS_REVIEWED = pl.col("status").is_in(REVIEWED).fill_null(False)
