"""The records that are one thing. They travel as Arrow tables."""

from enum import StrEnum

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.journal import IS_MADE


class DuplicateCause(StrEnum):
    """Why a record of a group has its status."""

    SURE = "sure"
    UNSURE = "unsure"
    DECIDED = "decided"
    """A person said that it is the same thing as its match."""


SURVIVOR = "survivor"
"""The `method` of the stored change of a record that a merge keeps."""
IS_SURVIVOR = pl.col("method").eq_missing(SURVIVOR)
PAIR = "pair"
"""The `fault` of the stored change that holds a person's answer about two records."""
IS_PAIR = pl.col("fault").eq_missing(PAIR)
SAME_AS = "SAME_AS"
"""The relationship that stands for a merge in a graph that graphmend did not load."""

DUPLICATES = pl.Schema(
    {
        "entity": pl.String(),  # names the group, from run to run
        "label": pl.String(),
        "row": pl.Int64(),
        "key": pl.String(),
        "status": pl.String(),  # `applied` where it is sure enough to merge, `suggested`, or `accepted` by a person
        "confidence": pl.Float64(),  # that it belongs to the group
        "survivor": pl.Boolean(),  # one for each entity and label: the record that a merge keeps
        "rule": pl.String(),  # a `rule_id`
        "cause": pl.String(),
        "match_label": pl.String(),  # the record of the group that it is most like
        "match_row": pl.Int64(),
        "match_key": pl.String(),
        "agree": pl.String(),  # the properties in which the two are equal, with commas between
        "alike": pl.String(),  # those that are spelled otherwise, each with both values
        "overlap": pl.String(),  # those that share some of their words
        "differ": pl.String(),
    }
)
"""A row for each record in a group of two or more."""

MERGED_VALUES = pl.Schema(
    {
        "entity": pl.String(),
        "label": pl.String(),
        "row": pl.Int64(),  # the survivor's
        "property": pl.String(),
        "value": pl.String(),  # as `schema.to_text` spells it
        "donor_row": pl.Int64(),  # a record that has the value
    }
)
"""Where the best-supported value of the records to be merged is not the survivor's own. Keys are never among them."""

JUDGED_PAIRS = pl.Schema(
    {"label": pl.String(), "row": pl.Int64(), "other_label": pl.String(), "other_row": pl.Int64(), "same": pl.Boolean()}
)
"""What people have said about two records."""

EARLIER_ENTITIES = pl.Schema({"entity": pl.String(), "label": pl.String(), "row": pl.Int64()})
"""The groups of the last run."""


def members_as_answered(changes: pl.DataFrame) -> pl.DataFrame:
    """One that is not merged, and that a person has said is the same as another of its group, reads as accepted."""
    members, same = changes.filter(~IS_PAIR), changes.filter(IS_PAIR, IS_MADE)
    ends = pl.concat([same.select("label", "key"), same.select(label="other_label", key="other_key")])
    accepted = members.filter(~IS_MADE).join(ends, on=ends.columns, how="semi")
    return members.update(accepted.select("id", status=pl.lit(Status.ACCEPTED.value)), on="id")
