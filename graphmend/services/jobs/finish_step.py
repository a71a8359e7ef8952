"""The last step of a run in parts: one outcome from all that the parts have stored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
from msgspec import structs

from graphmend.graph_schema.capacity import give_back
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.placeholders import note_on
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.phrases import counted
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import take_back_changes
from graphmend.graph_schema.store.journal.provenance import STORED, count_holes, read_decisions
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.decisions.prospects import Prospect
from graphmend.services.jobs.excerpts import excerpt_of_part
from graphmend.services.jobs.finishing import fixes, notes_on, take_place_of_earlier_runs
from graphmend.services.jobs.kept_digests import keep_digests
from graphmend.services.jobs.part_steps import read_part
from graphmend.services.jobs.reading import read_no_rows, read_prepared
from graphmend.services.jobs.request import IN_STRIPES, Clean, Impute
from graphmend.services.jobs.results import Learned, Saved
from graphmend.services.jobs.splitting import Split
from graphmend.services.jobs.waiting import write_waiting
from graphmend.services.jobs.workspace import Workspace
from graphmend.services.jobs.write_step import conclude
from graphmend.services.kinds import FINDERS
from graphmend.services.merges.layer import merge
from graphmend.services.outcome import SHOWN, Outcome
from graphmend.services.prepared_graph import PreparedGraph
from graphmend.services.recheck.notes import Rechecked


def finish(request: Clean | Impute, workspace: Workspace, learned: Learned, parts: Sequence[Saved]) -> Outcome:
    store, schema = workspace.store(), learned.split.reading.schema
    waiting = [part.waiting for part in parts if part.waiting is not None]
    rechecked = sum((part.rechecked for part in parts), Rechecked())
    outcome = Outcome(
        learned.run,
        request.settings.for_imputer(),
        _shown(store, request, learned.split),
        learned.rules,
        pl.DataFrame(schema=STORED),
        {field: measured for part in reversed(parts) for field, measured in part.measures},
        _verdicts(parts),
        [
            *learned.notes,
            *_notes_on_parts(learned),
            *_notes_on_placeholders(schema, parts),
            *notes_on(rechecked, request, schema),
        ],
        request.kinds,
    )
    if request.is_dry:
        return conclude(request, workspace, replace(outcome, decisions=pl.concat(waiting, how="diagonal")), [], {})
    write_waiting(store, learned, waiting, workspace.progress)
    if isinstance(request, Clean):
        _take_back_stale(store, request, learned)
        take_place_of_earlier_runs(store, outcome)
    with workspace.progress.stage("Writing"):
        merge(store)
    if learned.baseline:
        _free_memory(store, learned)
        with workspace.progress.stage("Taking digests"):
            keep_digests(store, request, learned.baseline)
    if outcome.looked_for_holes:
        _free_memory(store, learned)
        with workspace.progress.stage("Listing"):
            decisions = read_decisions(store, schema, SHOWN, run=learned.run.id)
        outcome = replace(outcome, decisions=decisions, totals=count_holes(store))
    _free_memory(store, learned)
    return conclude(request, workspace, outcome, _prospects(parts), {}, _stripes(store, learned))


def _shown(store: Store, request: Clean | Impute, split: Split) -> PreparedGraph:
    """The report takes its known values from the files. A guest has none, so it gets a sample."""
    if isinstance(request, Impute) or layout_of(split.reading.schema).has_files:
        return read_no_rows(store, split.reading)
    return read_prepared(store, structs.replace(split.reading, revisit=None), excerpt_of_part(store, split, 0))


def _stripes(store: Store, learned: Learned) -> Iterator[PreparedGraph]:
    split = structs.replace(learned.split, reading=structs.replace(learned.split.reading, revisit=None))
    for part in range(learned.stripes):
        _free_memory(store, learned)
        yield read_part(store, learned._replace(split=split), part)


def _free_memory(store: Store, learned: Learned) -> None:
    """Each pass over the whole graph needs all that there is."""
    store.release_memory(learned.split.cells)
    give_back()


def _take_back_stale(store: Store, request: Clean, learned: Learned) -> None:
    """What earlier runs found in records that are gone, or that no part had a reason to search."""
    schema = learned.split.reading.schema
    for kind in (kind for kind in request.kinds if kind not in IN_STRIPES):
        stays = IS_REVIEWED | (IS_MADE & (not fixes(request, schema, kind))) | (pl.col("run") == learned.run.id)
        stays |= pl.col("label") == ""  # no part reads the nodes without a label
        take_back_changes(store, schema, read_changes(store, kind=kind).filter(FINDERS[kind].owns(kind), ~stays))


def _notes_on_parts(learned: Learned) -> list[str]:
    if (only := learned.split.only) is not None:
        records = counted(sum(map(len, only.values())), "record")
        return [f"Only what has changed since the last run was looked at, with what rests on it: {records}."]
    note = f"The graph does not fit in memory, so it was cleaned in {counted(learned.parts, 'part')}"
    sampled = ", with models from a sample" * bool(learned.stripes)
    return [f"{note}{sampled}. The rows that a reason counts are those of one part."]


def _notes_on_placeholders(schema: Schema, parts: Sequence[Saved]) -> list[str]:
    counts: dict[Field, Counter[str]] = defaultdict(Counter)
    for field, text, count in (found for part in parts for found in part.placeholders):
        counts[field][text] += count
    return [note_on(field, schema, counts[field]) for field in schema.fields if field in counts]


def _verdicts(parts: Sequence[Saved]) -> list[ColumnVerdict]:
    """Each with the evidence of the part in which it covers the most holes."""
    alike = defaultdict(list)
    for found in (found for part in parts for found in part.verdicts):
        alike[found.field, found.verdict].append(found)
    return [
        max(group, key=lambda found: found.holes)._replace(holes=sum(found.holes for found in group))
        for group in alike.values()
    ]


def _prospects(parts: Sequence[Saved]) -> list[Prospect]:
    alike = defaultdict(list)
    for found in (found for part in parts for found in part.prospects):
        alike[found.option, found.field, found.amount].append(found)
    return [
        Prospect(*option, sum(found.fills for found in group), sum(found.wrong for found in group))
        for option, group in alike.items()
    ]
