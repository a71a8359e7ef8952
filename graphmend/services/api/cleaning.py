"""`graphmend.clean`."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import networkx as nx

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.loaders.values import as_text
from graphmend.services.api.inputs import Frame, locations_in, take
from graphmend.services.api.result import Result
from graphmend.services.api.settings import checked_settings
from graphmend.services.jobs import pipeline
from graphmend.services.jobs.options import CleanRequest, ColumnOptions, find_config

PathLike = str | os.PathLike[str]


def clean(
    data: "PathLike | Sequence[PathLike] | Frame | Mapping[str, Frame] | nx.Graph",
    *,
    out: PathLike | None = None,
    store: PathLike | None = None,
    min_confidence: float = 0.9,
    tolerance: Mapping[str, float] | None = None,
    fill: str | Sequence[str] = (),
    leave: str | Sequence[str] = (),
    blank_is: Mapping[str, object] | None = None,
    leave_if: Mapping[str, Mapping[str, object]] | None = None,
    engine: str = "auto",
    effort: str = "normal",
    seed: int = 0,
    config: PathLike | None = None,
) -> Result:
    """Fill the holes that can be filled with confidence. `data` is never changed.

    Args:
        data: Files, folders or database URLs; a pandas or polars DataFrame; a dict of them, whose links are
            inferred; or a networkx graph.
        out: A folder for the tables, imputations.csv, report.html and the store. Without it, no file is kept.
        store: A path for the embedded store, or a Neo4j URI.
        min_confidence: Values that are at least this sure are applied. Others are only suggested.
        tolerance: For `column` or `table.column`, how close a number must be to count as right.
        fill: Columns whose blanks all have a true value.
        leave: Columns whose blanks are meant.
        blank_is: For a column, the value that its blanks stand for, as in `{"discount": 0}`. It is written.
        leave_if: For a column, where its blanks are meant, as in `{"refund": {"status": ["kept", "open"]}}`. Its
            other blanks have a true value.
        engine: Which engines propose values.
        effort: "fast", "normal" or "best", which trades time for accuracy.
        seed: Picks the hidden cells.
        config: A graphmend.toml that overrides what is inferred.

    Raises:
        GraphmendError: The data or an argument cannot be used.
    """
    settings, locations = checked_settings(min_confidence, seed, engine, effort), locations_in(data)
    declared = find_config(Path(config) if config else None, locations)
    columns = ColumnOptions(
        dict(tolerance or {}),
        _names(fill),
        _names(leave),
        {name: _text(value) for name, value in (blank_is or {}).items()},
        {name: {other: _texts(of) for other, of in where.items()} for name, where in (leave_if or {}).items()},
    )
    taken = take(data, declared)
    schema = taken.dataset.graph.schema
    with tempfile.TemporaryDirectory() as scratch:
        location = os.fspath(store) if store else None
        request = CleanRequest(locations, Path(out or scratch), location, declared, columns, settings)
        outcome = pipeline.clean(request, dataset=taken.dataset)
        with open_store(request.location, read_only=True) as opened:
            frames = {label: opened.read_table(table)[0] for label, table in schema.tables.items()}
            decisions = credited(read_decisions(opened, schema))
        report = (request.out / "report.html").read_text("utf-8")
    return Result(taken, frames, decisions, outcome.rules, outcome.notes, report)


def _text(value: object) -> str:
    return as_text(value) or ""


def _texts(values: object) -> tuple[str, ...]:
    return tuple(map(_text, values if isinstance(values, list | tuple | set) else [values]))


def _names(columns: str | Sequence[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)
