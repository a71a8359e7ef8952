"""Joining a run's decisions with the earlier ones that it takes over: values that still stand, and previews."""

import logging

import msgspec
import polars as pl

from graphmend.graph_schema.model.decision import DECISIONS, Cause, Method, Status
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.reasons import HELD_BACK
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.base import stored_donors
from graphmend.graph_schema.store.journal.provenance import Run, read_stored
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.loaded.snapshots import positions_of
from graphmend.imputer.settings import Settings
from graphmend.services.recheck import fingerprints
from graphmend.services.recheck.findings import (
    IS_APPLIED,
    IS_PREVIEWED,
    Finding,
    Findings,
    Revisit,
    read_columns,
    with_same_evidence,
)
from graphmend.services.recheck.fingerprints import BY_RULE, RuleReads, each_donor, parsed_rule

log = logging.getLogger(__name__)
CELL = ["table", "property", "position"]
NO_DECISIONS = pl.DataFrame(schema={**DECISIONS, "earlier_reason": pl.String})


def standing_values(
    store: Store, findings: Findings, fresh: pl.DataFrame, snapshot: Snapshot, run: Run, rule_texts: dict[str, str]
) -> pl.DataFrame:
    """For a run that takes the place of earlier ones: the values that it keeps, although it would decide otherwise.

    What people decide elsewhere moves every estimate and every confidence a little, and that is no reason to change a
    value. A rule that names another one is, and so is a blank that has turned out to be meant.
    """
    statement = "MATCH (r:CleaningRun) WHERE r.settings = $settings AND r.config = $config RETURN r.id"
    alike = [id for (id,) in store.run(statement, settings=run.settings, config=run.config)]
    old = findings.cells.filter(IS_APPLIED, pl.col("run").is_in(alike), finding=Finding.STANDS)
    if old.is_empty():
        return old
    applied = as_stored(snapshot, fresh.filter(IS_APPLIED), rule_texts)
    # Another new value may rest on an estimate of these.
    read = {
        str(other)
        for label, name, text in applied.filter(BY_RULE).select("table", "property", "rule").unique().rows()
        for other in RuleReads.of(snapshot.schema, parsed_rule(text), Field(label, name)).fields - {(label, name)}
    }
    firm = applied.filter(BY_RULE | pl.format("{}.{}", "table", "property").is_in(list(read)))
    meant = as_stored(snapshot, fresh.filter(blank=Verdict.MEANT.value), rule_texts)
    old = old.join(firm, on=CELL, how="anti").join(meant, on=CELL, how="anti")
    old = old.join(applied, on=[*CELL, "value"], how="anti")
    return with_same_evidence(snapshot, old, IS_APPLIED, applied.join(old, on=CELL, how="anti"), read_columns(store))


def previewed_values(store: Store, findings: Findings, snapshot: Snapshot, run: Run) -> pl.DataFrame:
    """The values that only lacked --apply, and that still hold, lie in the run's scope and are sure enough for it."""
    standing = findings.cells.filter(finding=Finding.STANDS)
    previews = standing.filter(IS_PREVIEWED)
    least = msgspec.json.decode(run.settings, type=Settings).min_confidence
    wanted = previews.filter("in_scope", pl.col("confidence") >= least)
    if len(wanted) == len(previews):
        return wanted
    log.info("%d previewed values lie outside the scope or below the least confidence", len(previews) - len(wanted))
    return with_same_evidence(snapshot, wanted, IS_PREVIEWED, standing.filter(IS_APPLIED), read_columns(store))


def as_applied(store: Store, snapshot: Snapshot, cells: pl.DataFrame) -> pl.DataFrame:
    """Stored decisions as decisions of this run that apply their value. Their reasons are in words already."""
    if cells.is_empty():
        return NO_DECISIONS
    schema, rest = snapshot.schema, ["id", "low", "high", "reason", "alternatives"]
    stored = pl.concat(read_stored(store, schema, rest, status=status) for status in cells["status"].unique())
    cells = cells.join(stored.select(rest), on="id").unique(CELL).with_row_index("cell")
    named = cells.select("cell", "donors", "donor_labels")
    donors = [
        part.select(
            "cell", label="donor_label", row=snapshot.rows(part["donor_label"][0])[part["donor"]], key="donor_key"
        )
        for part in each_donor(snapshot, named)
        if len(part)
    ]
    cells = cells.drop("donors")
    if donors:
        lists = pl.concat(donors).group_by("cell").agg(donors=pl.struct("label", "row", "key"))
        cells = cells.join(lists, on="cell", how="left")
    rule_ids = {text: rule_id(parsed_rule(text)) for text in cells["rule"].drop_nulls().unique()}
    is_declared = pl.col("method") == Method.DECLARED.value
    cells = pl.concat(
        part.with_columns(
            row=snapshot.rows(label)[part["position"]],
            key=snapshot.keys(label, part["position"].to_numpy()),
        )
        for (label,), part in cells.group_by("table")
    ).with_columns(
        pl.col("rule").replace(rule_ids),
        label="table",
        status=pl.lit(Status.APPLIED.value),
        cause=pl.when(is_declared).then(pl.lit(Cause.DECLARED.value)).otherwise(pl.lit(Cause.SURE.value)),
        earlier_reason=pl.col("reason").str.replace(HELD_BACK, "").str.strip_chars(),
    )
    kept = [name for name in cells.columns if name in NO_DECISIONS.columns]
    return pl.concat([NO_DECISIONS, cells.select(kept)], how="diagonal")


def as_stored(snapshot: Snapshot, decisions: pl.DataFrame, rule_texts: dict[str, str]) -> pl.DataFrame:
    """What a fingerprint needs of a run's decisions, in the form in which it will be read back."""
    cells = decisions.select("label", "property", "row", "key", "value", "status", "method", "rule", "donors")
    positions = pl.zeros(len(cells), pl.Int64, eager=True)
    for (label,), part in cells.select("label", "row").with_row_index().group_by("label"):
        positions.scatter(part["index"], positions_of(snapshot.frames[label], part["row"]))
    return cells.with_columns(
        *stored_donors(),
        rule=pl.col("rule").replace_strict(rule_texts, default=None, return_dtype=pl.String),
        id=layout_of(snapshot.schema).cell_id(),
        table="label",
        position=positions,
    )


def with_fingerprints(
    snapshot: Snapshot, decisions: pl.DataFrame, findings: Findings, rule_texts: dict[str, str]
) -> pl.DataFrame:
    """Add each decision's `fingerprint`, and as `before` the value of graphmend's that its cell holds until now."""
    cells = as_stored(snapshot, decisions, rule_texts)
    earlier = findings.cells.filter(IS_APPLIED, pl.col("finding") != Finding.OBSOLETE.value)
    staying = earlier.filter(finding=Finding.STANDS).head(0 if findings.revisit is Revisit.ALL else len(earlier))
    written = pl.concat([part.select(*CELL, "value") for part in (staying, cells.filter(IS_APPLIED))])
    parts = fingerprints.take_fingerprints(snapshot, cells, written, fingerprints.columns_of(snapshot.schema))
    before = cells.select("id").join(earlier.select("id", "value").unique("id"), "id", "left", maintain_order="left")
    return decisions.with_columns(fingerprints.as_text(parts), before=before["value"])
