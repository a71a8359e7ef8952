"""From a snapshot to the groups of records that are one thing. docs/duplicates.md describes the method."""

import logging
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import count_in
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import (
    DUPLICATES,
    EARLIER_ENTITIES,
    JUDGED_PAIRS,
    MERGED_VALUES,
    DuplicateCause,
)
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.entities import entity_names
from graphmend.imputer.duplicates.explaining import explain
from graphmend.imputer.duplicates.grouping import Groups
from graphmend.imputer.duplicates.resolving import Resolution, first_records, resolve
from graphmend.imputer.duplicates.survivors import Merge

log = logging.getLogger(__name__)
SUREST = 0.999
"""No estimate is certain, and so `--min-confidence 1` merges only what people have accepted."""


class Duplicates(NamedTuple):
    records: pl.DataFrame
    """Of `DUPLICATES`."""
    values: pl.DataFrame
    """Of `MERGED_VALUES`."""
    rules: list[RuleRecord]
    """Those that the records cite. Each concludes `id(x) = id(y)`."""


def find_duplicates(
    context: Context, judged: pl.DataFrame | None = None, earlier: pl.DataFrame | None = None
) -> Duplicates:
    """`judged` is of `JUDGED_PAIRS`, and `earlier` of `EARLIER_ENTITIES`."""
    snapshot = context.graph.snapshot
    groups, found = resolve(context, JUDGED_PAIRS.to_frame() if judged is None else judged)
    if not (count_in(groups.group, groups.group) > 1).any():
        return Duplicates(DUPLICATES.to_frame(), MERGED_VALUES.to_frame(), [])
    explained = [explain(context, resolution, groups.group) for resolution in found]
    matches = pl.concat(frame for frame, _ in explained).sort(
        "is_decided", "chance", descending=True, maintain_order=True
    )
    members = _members(snapshot, groups)
    others = members.select(match="record", match_label="label", match_row="row", match_key="key")
    matches = matches.unique("record", keep="first").join(others, on="match")
    members = _with_statuses(members.join(matches, on="record", how="left", maintain_order="left"), context)
    entities = entity_names(snapshot, members, EARLIER_ENTITIES.to_frame() if earlier is None else earlier)
    members, values = _with_survivors(context, members.with_columns(entity=entities), found)
    records = members.sort(pl.col("record").min().over("group"), "record").select(DUPLICATES.names())
    log.info("%d records are in %d groups of duplicates", len(records), records["entity"].n_unique())
    cited = set(records["rule"].unique())
    return Duplicates(
        records, values, [rule for _, rules in explained for rule in rules if rule_id(rule.rule) in cited]
    )


def _members(snapshot: Snapshot, groups: Groups) -> pl.DataFrame:
    is_member, parts = count_in(groups.group, groups.group) > 1, []
    for label, start in first_records(snapshot).items():
        positions = np.flatnonzero(is_member[start : start + len(snapshot.frames[label])])
        records, rows = start + positions, snapshot.rows(label)[positions]
        part = pl.DataFrame({"record": records, "position": positions, "row": rows, "group": groups.group[records]})
        keys, confidence = snapshot.keys(label, positions), groups.confidence[records]
        parts.append(part.with_columns(label=pl.lit(label), key=keys, confidence=confidence))
    return pl.concat(parts)


def _with_statuses(members: pl.DataFrame, context: Context) -> pl.DataFrame:
    confidence, is_decided = pl.col("confidence"), pl.col("is_decided").fill_null(False)
    # It takes two to be a group.
    second = confidence.top_k(2).min().over("group")
    members = members.with_columns(
        confidence=pl.when(is_decided).then(1.0).otherwise(pl.min_horizontal(confidence, second, SUREST).round(4))
    )
    is_sure = confidence >= context.settings.min_confidence

    def one_of(decided: str, sure: str, unsure: str) -> pl.Expr:
        return pl.when(is_decided).then(pl.lit(decided)).when(is_sure).then(pl.lit(sure)).otherwise(pl.lit(unsure))

    return members.with_columns(
        status=one_of(Status.ACCEPTED.value, Status.APPLIED.value, Status.SUGGESTED.value),
        cause=one_of(DuplicateCause.DECIDED.value, DuplicateCause.SURE.value, DuplicateCause.UNSURE.value),
    )


def _with_survivors(
    context: Context, members: pl.DataFrame, found: list[Resolution]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Where none of a group's records is sure, the survivor is the one that a merge of them all would keep."""
    traits = {of.pool.labels[0]: of.pool.traits for of in found if not of.pool.is_across}
    taking_part = members.filter(IS_MADE | ~IS_MADE.any().over("group", "label"))
    survivors, values = [], [MERGED_VALUES.to_frame()]
    for (label,), part in taking_part.group_by("label", maintain_order=True):
        merge = Merge(context, label, traits.get(label, []), part["position"].to_numpy(), part["group"].to_numpy())
        survivors.append(part["record"].filter(merge.is_survivor))
        for changes in merge.changes():
            changed = part[changes["place"]].select("entity", "label", "row", "status").with_columns(changes)
            values.append(changed.filter(IS_MADE).select(MERGED_VALUES.names()))
    return members.with_columns(survivor=pl.col("record").is_in(pl.concat(survivors).implode())), pl.concat(values)
