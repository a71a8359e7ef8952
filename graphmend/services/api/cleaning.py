"""`graphmend.clean`."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import polars as pl

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.journal.cell_reviews import read_cells
from graphmend.graph_schema.store.journal.snapshots import addresses_in
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import stored_sources
from graphmend.services.api.added import with_typed_rows
from graphmend.services.api.inputs import Frame, Frames, as_csv_file, as_pandas, locations_in, take
from graphmend.services.api.options import from_arguments, with_keywords_of
from graphmend.services.api.result import Result
from graphmend.services.executors.local import direct
from graphmend.services.executors.local.helpers import Helpers
from graphmend.services.jobs.configuration import reading_config
from graphmend.services.jobs.exporting import added_rows, edited_cells
from graphmend.services.jobs.reading import Reading, read_prepared, with_shapes
from graphmend.services.jobs.request import Clean
from graphmend.services.outcome import Outcome
from graphmend.services.verbose import verbose_log

PathLike = str | os.PathLike[str]


@with_keywords_of(Clean)
def clean(
    data: "PathLike | Sequence[PathLike] | Frame | Mapping[str, Frame] | nx.Graph | None" = None,
    *,
    verbose: bool = False,
    **options: Any,
) -> Result:
    """Fill the holes that can be filled with confidence, and list the other faults. `data` is never changed.

    The keyword arguments are the options of `graphmend clean`. Without `out` or `store`, no file is kept. An option
    that the command repeats takes one value or a list, and three take a dict: `tolerance={"temp": 1.5}`,
    `blank_is={"discount": 0}` and `leave_if={"refund": {"status": ["kept", "open"]}}`.
    `corrected` takes a DataFrame too.

    Raises:
        GraphmendError: The data or an argument cannot be used.

    Args:
        data: Files, folders or database URLs; a pandas or polars DataFrame; a dict of them, whose links are
            inferred; or a networkx graph. Without it, the graph in `store` is cleaned.
        verbose: Log what each step decided, to standard error.
    """
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as given, verbose_log(verbose):
        out = Path(options.get("out") or scratch)
        if isinstance(corrected := options.get("corrected"), Frame):
            options["corrected"] = as_csv_file(corrected, Path(given, "corrected.csv"))
        request = from_arguments(Clean, options | {"out": out, "sources": locations_in(data)})
        if data is None:
            request.check_complete()
        taken = None if data is None else take(data, reading_config(request))
        with Helpers(request.settings) as helpers:
            dataset, is_kept = taken.dataset if taken else None, bool(options.get("out"))
            outcome = direct.run(request, helpers=helpers, dataset=dataset, is_kept=is_kept)
        schema = outcome.prepared.snapshot.schema
        with open_store(request.location, read_only=True) as opened:
            frames, decisions = _read_frames(opened, schema), read_cells(opened, schema)
            if outcome.prepared.snapshot.is_excerpt and outcome.looked_for_holes:
                outcome, decisions = _with_whole_graph(opened, outcome, decisions)
            sources = taken.dataset.sources if taken else stored_sources(opened)
            edited, added = edited_cells(opened, schema, sources), added_rows(opened, schema, sources)
        report = (out / "report.html").read_text("utf-8")

    def give_back(frames: Frames) -> tuple[Any, dict[str, Frame]]:
        if taken:
            return taken.give_back(frames, edited, added)
        return (as_pandas(with_typed_rows(frames, tables_of(sources), added)),) * 2

    return Result(outcome, sources, give_back, frames, decisions, report)


def _with_whole_graph(store: Store, outcome: Outcome, decisions: pl.DataFrame) -> tuple[Outcome, pl.DataFrame]:
    """A run in parts keeps no rows, and draws need them. Each part has numbered a guest's rows in its own way."""
    schema, config = outcome.prepared.snapshot.schema, outcome.prepared.config
    whole = with_shapes(store, read_prepared(store, Reading(schema, config)), [Kind.HOLES])
    if not layout_of(schema).has_files:
        rows = addresses_in(whole.snapshot).with_columns(row=pl.int_range(1, pl.len() + 1).over("label"))
        decisions = decisions.update(rows, on=["label", "key"])
    return replace(outcome, prepared=whole), decisions


def _read_frames(store: Store, schema: Schema) -> Frames:
    if not (layout := layout_of(schema)).has_files:
        return layout.read_graph(store).snapshot.frames
    return {label: store.read_table(table)[0] for label, table in schema.tables.items()}
