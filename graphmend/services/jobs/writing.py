"""Writing what a run decided about the holes."""

import logging
from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Flag, Status
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.models import save_models
from graphmend.graph_schema.store.journal.provenance import (
    Run,
    in_words,
    save_flags,
    within_constraints,
    write_decisions,
)
from graphmend.graph_schema.store.journal.rules import cite_rules, read_rule_texts
from graphmend.graph_schema.store.journal.undo import take_back
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.graph_schema.store.layouts.guest.decisions import withheld
from graphmend.imputer.imputing import Imputed
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck import carrying
from graphmend.services.recheck.findings import IS_APPLIED, Finding, Findings, Revisit
from graphmend.services.recheck.notes import Rechecked

log = logging.getLogger(__name__)


class Written(NamedTuple):
    rechecked: Rechecked
    waiting: pl.DataFrame


def write_run(
    store: Store,
    prepared: PreparedGraph,
    evidence: Snapshot,
    imputed: Imputed,
    run: Run,
    progress: Progress = SILENT,
    *,
    changes_values: bool,
    link: bool = False,
    waiting: Collection[Field] = (),
) -> Written:
    """A graph that graphmend did not load gets evidence links only with `link`.

    The decisions on the `waiting` fields are left to the caller, but for those that replace a stale one.
    """
    snapshot, findings, layout = prepared.snapshot, prepared.findings, layout_of(prepared.snapshot.schema)
    assert findings is not None
    with progress.stage("Writing") as advance:
        cite_rules(store, imputed.cited)
        texts = read_rule_texts(store)
        decisions = _with_carried(store, prepared, evidence, imputed, run, texts, with_previews=changes_values)
        decisions = carrying.with_fingerprints(snapshot, decisions, findings, texts)
        if not changes_values:
            decisions = withheld(decisions).drop("before")
        decided = decisions.select("status", "value", id=layout.cell_id())
        stale = _stale(findings, changes_values)
        # A value that is replaced is never empty in between. Where that failed, it is withdrawn after all.
        take_back(store, layout.schema, stale.join(decided, on="id", how="anti"))
        decisions, later = _split_off(decisions, waiting, layout.cell_id().is_in(stale["id"].implode()))
        write_decisions(store, layout.schema, run, decisions, link=link, on_batch=advance)
        take_back(store, layout.schema, stale.join(decided, on="id", how="semi"))
        _flag(store, findings, changes_values)
        if imputed.models:
            save_models(store, imputed.models)
    return Written(Rechecked.of(findings, decided, changes_values=changes_values), later)


def rehearse_run(
    store: Store, prepared: PreparedGraph, evidence: Snapshot, imputed: Imputed, run: Run, rules: list[RuleRecord]
) -> Written:
    """What `write_run` would leave with `apply`. All the decisions wait, and nothing is stored."""
    schema = prepared.snapshot.schema
    assert prepared.findings is not None
    texts = read_rule_texts(store) | {
        rule_id(record.rule): rule_text(record.rule) for record in (*rules, *imputed.cited)
    }
    decisions = within_constraints(
        store, schema, _with_carried(store, prepared, evidence, imputed, run, texts, with_previews=True)
    )
    decided = decisions.select("status", "value", id=layout_of(schema).cell_id())
    worded = in_words(decisions, schema).with_columns(pl.col("rule").replace(texts), flag=pl.lit(None, pl.String))
    return Written(Rechecked.of(prepared.findings, decided, changes_values=True), worded)


def _with_carried(
    store: Store,
    prepared: PreparedGraph,
    evidence: Snapshot,
    imputed: Imputed,
    run: Run,
    rule_texts: dict[str, str],
    *,
    with_previews: bool,
) -> pl.DataFrame:
    snapshot, findings = prepared.snapshot, prepared.findings
    assert findings is not None
    fresh = layout_of(snapshot.schema).only_writable(snapshot, imputed.decisions)
    if findings.revisit is Revisit.ALL:
        earlier = carrying.standing_values(store, findings, fresh, evidence, run, rule_texts)
    else:
        earlier = carrying.previewed_values(store, findings, snapshot, run) if with_previews else findings.cells.clear()
    log.info("The run takes over %d values of earlier runs", len(earlier))
    carried = carrying.as_applied(store, snapshot, earlier)
    if len(carried):
        fresh = fresh.join(carried, on=["label", "property", "row"], how="anti", maintain_order="left")
    return pl.concat([fresh, carried], how="diagonal")


def _split_off(decisions: pl.DataFrame, fields: Collection[Field], stays: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    if not fields:
        return decisions, decisions.clear()
    named = pl.DataFrame(list(fields), {"label": pl.String, "property": pl.String}, orient="row").to_struct()
    goes = decisions.select(pl.struct("label", "property").is_in(named.implode()) & ~stays).to_series()
    return decisions.filter(~goes), decisions.filter(goes)


def _stale(findings: Findings, changes_values: bool) -> pl.DataFrame:
    is_stale = (pl.col("finding") == Finding.OBSOLETE.value) | (
        ~IS_APPLIED & (pl.col("finding") == Finding.OUTDATED.value)
    )
    return pl.concat([findings.cells.filter(is_stale), findings.outdated_values(changes_values=changes_values)[0]])


def _flag(store: Store, findings: Findings, changes_values: bool) -> None:
    standing = findings.cells.filter(finding=Finding.STANDS)
    _, outdated = findings.outdated_values(changes_values=changes_values)
    parts = [
        standing.filter(status=Status.ACCEPTED),
        standing.filter(flag=Flag.OUTDATED).with_columns(flag=pl.lit(None, pl.String)),
        outdated.with_columns(flag=pl.lit(Flag.OUTDATED.value)),
    ]
    save_flags(store, pl.concat(parts))
