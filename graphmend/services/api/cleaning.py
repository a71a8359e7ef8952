"""`graphmend.clean`."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.services.api.inputs import Frame, locations_in, take
from graphmend.services.api.options import from_arguments, with_keywords_of
from graphmend.services.api.result import Result
from graphmend.services.executors.local import direct
from graphmend.services.jobs.options import reading_config
from graphmend.services.jobs.request import Clean

PathLike = str | os.PathLike[str]


@with_keywords_of(Clean)
def clean(data: "PathLike | Sequence[PathLike] | Frame | Mapping[str, Frame] | nx.Graph", **options: Any) -> Result:
    """Fill the holes that can be filled with confidence. `data` is never changed.

    The keyword arguments are the options of `graphmend clean`. Without `out` or `store`, no file is kept. An option
    that the command repeats takes one value or a list, and three take a dict: `tolerance={"temp": 1.5}`,
    `blank_is={"discount": 0}` and `leave_if={"refund": {"status": ["kept", "open"]}}`.

    Raises:
        GraphmendError: The data or an argument cannot be used.

    Args:
        data: Files, folders or database URLs; a pandas or polars DataFrame; a dict of them, whose links are
            inferred; or a networkx graph.
    """
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(options.get("out") or scratch)
        request = from_arguments(Clean, options | {"out": out, "sources": locations_in(data)})
        taken = take(data, reading_config(request))
        outcome, schema = direct.run(request, dataset=taken.dataset), taken.dataset.graph.schema
        with open_store(request.location, read_only=True) as opened:
            frames = {label: opened.read_table(table)[0] for label, table in schema.tables.items()}
            decisions = credited(read_decisions(opened, schema))
        report = (out / "report.html").read_text("utf-8")
    return Result(taken, frames, decisions, outcome.rules, outcome.notes, report)
