"""The steps of a run in parts. Rules and models come from a sample, and each part is read, asked and saved alone."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
from msgspec import structs

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.journal import IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.spill import spilled
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.writing import only_suggested, write_changes
from graphmend.graph_schema.store.journal.models import save_link_model, save_models
from graphmend.graph_schema.store.journal.rules import cite_rules
from graphmend.graph_schema.store.journal.snapshots import addresses_in
from graphmend.imputer.imputing import Imputing
from graphmend.imputer.witness_keys import witness_keys
from graphmend.services.jobs import duplicate_parts, link_parts, sizing
from graphmend.services.jobs.excerpts import excerpt_of_part, find_witnesses
from graphmend.services.jobs.find_steps import without_suspects
from graphmend.services.jobs.finishing import fixes, store_holes
from graphmend.services.jobs.label_steps import fill_in_one_step
from graphmend.services.jobs.part_guards import held_back
from graphmend.services.jobs.progress import Progress
from graphmend.services.jobs.reading import read_prepared, with_shapes
from graphmend.services.jobs.request import IN_STRIPES, Clean, Impute
from graphmend.services.jobs.results import Asked, Learned, Results, Saved
from graphmend.services.jobs.rule_search import counted_in_store
from graphmend.services.jobs.searches import Search
from graphmend.services.jobs.splitting import Split
from graphmend.services.jobs.step_graph import DECIDE, MINE, SNAPSHOT
from graphmend.services.jobs.waiting import fields_that_wait
from graphmend.services.jobs.write_step import begin_run
from graphmend.services.jobs.writing import rehearse_run
from graphmend.services.kinds import FINDERS
from graphmend.services.kinds.finder import Found, Given, own_cells
from graphmend.services.merges.layer import unmerge
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.notes import Rechecked


def learn(store: Store, request: Clean | Impute, results: Results, progress: Progress) -> Learned:
    """Store the rules and models. What was decided about the sample is dropped, as its parts have more evidence."""
    read, models = results[SNAPSHOT], results[SNAPSHOT].models or {}
    if (mined := results[MINE]).is_mined_now:  # the models need each rule, but it binds only if it holds everywhere
        with progress.stage("Counting rules"):
            mined = mined._replace(rules=counted_in_store(store, read.prepared, mined.rules, least_share=None))
    run = begin_run(store, request, read, mined)
    if not request.is_dry:
        unmerge(store)
    if Kind.HOLES in request.kinds and results[DECIDE].models:
        models = results[DECIDE].models
        if not request.is_dry:
            save_models(store, models)
    keys = witness_keys(read.prepared.snapshot.schema, models, are_from_sample=read.models is None)
    with progress.stage("Finding evidence for the parts"):
        witnesses = find_witnesses(store, read.split, keys)
    with progress.stage("Dividing the graph"):
        searches = list(_searches(store, request, read.split, read.prepared))
    stripes, shapes = read.split.asked_stripes * bool(set(request.kinds) & set(IN_STRIPES)), read.prepared.shapes
    return Learned(
        run, read.split, shapes, mined.rules, models, witnesses, read.notes, read.baseline, stripes, searches
    )


def _searches(store: Store, request: Clean | Impute, split: Split, sample: PreparedGraph) -> Iterator[Search]:
    beside = sizing.load_of(split.reading.schema, 0, 0, request.settings if Kind.HOLES in request.kinds else None)
    if Kind.LINKS in request.kinds:
        yield from link_parts.plan_searches(store, split, sample.snapshot, beside)
    if Kind.DUPLICATES in request.kinds:
        yield from duplicate_parts.plan_searches(store, split, sample, beside)


def read_part(store: Store, learned: Learned, part: int) -> PreparedGraph:
    split = learned.split
    if part >= learned.stripes:
        search = learned.searches[part - learned.stripes]
        chosen = (link_parts if search.kind is Kind.LINKS else duplicate_parts).excerpt_of_search(store, split, search)
        prepared = read_prepared(store, structs.replace(split.reading, revisit=None), chosen)
        store.flush()  # a search needs the memory of the store's buffers
        return prepared
    excerpt = excerpt_of_part(store, split, part, learned.witnesses)
    prepared = read_prepared(store, split.reading, excerpt)
    return replace(prepared, shapes=learned.shapes) if learned.shapes else with_shapes(store, prepared, IN_STRIPES)


def ask_part(request: Clean | Impute, learned: Learned, part: int, prepared: PreparedGraph) -> Asked:
    settings, kinds = request.settings.for_imputer(), [kind for kind in request.kinds if kind in IN_STRIPES]
    if part >= learned.stripes:
        kinds = [learned.searches[part - learned.stripes].kind]
    given = Given(prepared, learned.rules, settings, {})
    found: dict[Kind, Found] = {kind: FINDERS[kind].find(given) for kind in kinds if kind is not Kind.HOLES}
    if Kind.HOLES not in kinds:
        return Asked(None, found)
    errors = found.get(Kind.ERRORS)
    context = without_suspects(prepared, errors).context(learned.rules, settings, learned.models)
    imputed = fill_in_one_step(Imputing(replace(context, doubts=errors.doubts) if errors else context))
    return Asked(replace(imputed, models={}), found)


def save_part(
    store: Store, request: Clean | Impute, learned: Learned, prepared: PreparedGraph, asked: Asked, progress: Progress
) -> Saved:
    is_stripe = asked.holes is not None or Kind.ERRORS in asked.found
    placeholders = own_cells(prepared.snapshot, prepared.placeholders).filter(is_stripe)
    counts = placeholders.group_by("label", "property", "old").len().rows()
    saved = Saved(Rechecked(), [], [], [], [(Field(label, name), text, count) for label, name, text, count in counts])
    if holes := asked.holes:
        cause = pl.lit(held_back(store, learned.split, prepared, holes.decisions))
        status = pl.when(cause.is_null()).then("status").otherwise(pl.lit(Status.SUGGESTED.value))
        holes = replace(holes, decisions=holes.decisions.with_columns(status, cause=pl.coalesce(cause, "cause")))
        evidence = without_suspects(prepared, asked.found.get(Kind.ERRORS)).snapshot
        if request.is_dry:
            rechecked, waiting = rehearse_run(store, prepared, evidence, holes, learned.run, learned.rules)
        else:
            may_wait = fields_that_wait(store, prepared)
            rechecked, waiting = store_holes(store, request, learned.run, prepared, evidence, holes, progress, may_wait)
        measures = list(holes.measures.items())
        saved = Saved(rechecked, measures, holes.verdicts, holes.prospects, saved.placeholders, spilled(waiting))
    for kind, found in asked.found.items():
        cite_rules(store, found.cited)
        _save_changes(store, request, learned, prepared, kind, found.changes)
        if kind is Kind.LINKS:  # `predict` needs a model of all the links
            save_link_model(store, found.model * (sum(search.kind is kind for search in learned.searches) == 1))
    store.release_memory(prepared.snapshot.cells)
    return saved


def _save_changes(
    store: Store, request: Clean | Impute, learned: Learned, prepared: PreparedGraph, kind: Kind, found: pl.DataFrame
) -> None:
    """They replace only the stored changes that this part could have found again."""
    snapshot, schema = prepared.snapshot, prepared.snapshot.schema
    stored = prepared.changes.filter(FINDERS[kind].owns(kind), kind=kind.value)
    if kind is Kind.ERRORS:
        # Stray spaces show only in the files, which a part does not read.
        is_padding = pl.col("fault").eq_missing(Fault.SPACING.value) & pl.col("value").eq_missing(pl.col("old"))
        stored, found = own_cells(snapshot, stored.filter(~is_padding)), own_cells(snapshot, found)
        causes = held_back(store, learned.split, prepared, found)
        for cause in causes.drop_nulls().unique():
            found = only_suggested(found, pl.lit(causes.eq_missing(cause)), Cause(cause))
    else:
        # A person's answer may seem void only because its other record was not read.
        own = addresses_in(snapshot, only_own=True)
        stored = stored.filter(pl.col("is_in_force") | ~IS_REVIEWED).join(own, own.columns, "semi")
        found = FINDERS[kind].with_sources(found, Given(prepared, [], request.settings, {}), {})
    write_changes(store, schema, learned.run.id, found, stored, fixes=fixes(request, schema, kind))
