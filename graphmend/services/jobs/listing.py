"""The lists and the report. They tell of all that the store holds, whichever run or person decided it."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.spill import Content, batches_of, spilled_batches
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.models import read_models
from graphmend.graph_schema.store.journal.provenance import has_reviews, latest_run, live_runs, read_decisions
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.journal.rules import read_rule_texts, read_rules
from graphmend.services.kinds import FINDERS
from graphmend.services.kinds.finder import Tables
from graphmend.services.outcome import SHOWN, Listed, Outcome
from graphmend.services.report import render_report
from graphmend.services.report.standing import Standing, stored_measures, stored_verdicts
from graphmend.services.tables import csv_of_batches, imputation_lines, spelled


def read_listed(store: Store, schema: Schema, tables: Tables, even_if_empty: Collection[str]) -> dict[Kind, Listed]:
    changes, listed = read_changes(store).with_columns(pl.col("rule").replace(read_rule_texts(store))), {}
    for kind, finder in FINDERS.items():
        if len(of_kind := changes.filter(finder.owns(kind))) or kind in even_if_empty:
            listed[kind] = Listed(finder, of_kind, finder.lines(of_kind, schema, tables), [])
    return listed


def lists_of_run(store: Store, outcome: Outcome, tables: Tables, *, is_kept: bool) -> dict[str, Content]:
    snapshot, config = outcome.prepared.snapshot, outcome.prepared.config
    standing = Standing(
        outcome.run,
        snapshot.schema,
        {label: table.frame() for label, table in tables.items()}
        if snapshot.is_excerpt and tables
        else snapshot.frames,
        tables,
        outcome.decisions,
        outcome.listed,
        outcome.rules,
        outcome.measures,
        {str(field): amount for field in outcome.measures if (amount := config.column(field).tolerance)},
        outcome.verdicts,
        store.location if is_kept else None,
        outcome.kinds,
        outcome.advice,
        outcome.notes,
        {} if tables else snapshot.sizes,
    )
    if has_reviews(store) or len(live_runs(store)) > 1:
        standing = _with_stored_holes(store, standing)
    return _files(standing, lists_holes=outcome.looked_for_holes)


def lists_of_store(store: Store, schema: Schema, tables: Tables) -> dict[str, Content]:
    """There are none before the first run, nor once all runs are undone and no decision is left."""
    if not (run := latest_run(store)):
        return {}
    frames, listed = (
        {label: table.frame() for label, table in tables.items()},
        read_listed(store, schema, tables, FINDERS),
    )
    standing = Standing(
        run, schema, frames, tables, pl.DataFrame(), listed, read_rules(store), {}, {}, [], store.location
    )
    standing = _with_stored_holes(store, standing)
    has_lines = len(standing.holes) or any(len(of.lines) for of in listed.values())
    return _files(standing, lists_holes=True) if has_lines or live_runs(store) else {}


def _with_stored_holes(store: Store, standing: Standing) -> Standing:
    holes = spilled_batches(map(credited, batches_of(read_decisions(store, standing.schema, SHOWN))))
    measures, tolerances = stored_measures(read_models(store), standing.schema)
    return replace(standing, holes=holes, measures=measures, tolerances=tolerances, verdicts=stored_verdicts(holes))


def _files(standing: Standing, *, lists_holes: bool) -> dict[str, Content]:
    files = {listed.finder.file: csv_of_batches(batches_of(listed.lines)) for listed in standing.listed.values()}
    if lists_holes or len(standing.holes):
        batches = (spelled(holes, standing.tables, ["value"]) for holes in batches_of(standing.holes))
        files["imputations.csv"] = csv_of_batches(map(imputation_lines, batches))
    return files | {"report.html": render_report(standing).encode()}
