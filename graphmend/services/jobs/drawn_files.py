"""The folder `draws`, with a completed copy of `tables` in each of its folders."""

from collections.abc import Iterable, Iterator

from graphmend.graph_schema.spill import Content
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.provenance import read_decisions
from graphmend.imputer.draws.drawing import READ
from graphmend.loaders.sources import Source
from graphmend.services.draws import Draws
from graphmend.services.jobs.exporting import exported_tables
from graphmend.services.outcome import Outcome
from graphmend.services.prepared_graph import PreparedGraph


def drawn_files(
    store: Store, outcome: Outcome, sources: list[Source], count: int, parts: Iterable[PreparedGraph] | None
) -> Iterator[tuple[str, Content]]:
    """One copy at a time, since all might not fit in memory. At the end, the outcome's notes say what stayed empty."""
    schema = outcome.prepared.snapshot.schema
    frames = {label: store.read_table(table)[0] for label, table in schema.tables.items()}
    draws = Draws(outcome, read_decisions(store, schema, READ), frames)
    for number, copy in enumerate(draws.copies(count, parts), 1):
        for name, content in exported_tables(store, schema, sources, copy).items():
            if name.startswith("tables/"):
                yield name.replace("tables", f"draws/{number:0{len(str(count))}}", 1), content
    outcome.notes.extend(draws.notes)
