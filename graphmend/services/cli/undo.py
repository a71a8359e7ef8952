"""The command that takes values back."""

from typing import Annotated

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import say

app = typer.Typer()


@app.command()
def undo(
    store: arg.Store,
    run: Annotated[str | None, typer.Argument(help="By default, the latest.")] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Undo every run, and remove all of graphmend from a graph it did not load.")
    ] = False,
) -> None:
    """Take back the values of one run. A value that someone has changed since stays.

    Example: graphmend undo --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.graph_schema.store.catalog import read_catalog
    from graphmend.graph_schema.store.journal.undo import purge as purge_graph
    from graphmend.graph_schema.store.journal.undo import undo_run
    from graphmend.graph_schema.store.layouts import layout_of

    if purge and run:
        raise InputError("--purge undoes every run. Leave out either the run or --purge.")
    with open_store(store) as opened:
        schema = None if purge else read_catalog(opened).schema
        runs = purge_graph(opened) if schema is None else [undo_run(opened, schema, run)]
    for undone in runs:
        say(f"Undid run {undone.run}: {undone.removed:,} values were taken back.")
        if undone.changed_since:
            say(f"{undone.changed_since:,} were changed since the run, and stay as they are.")
    if schema is None:
        say("Nothing of graphmend's is left in the graph.")
    elif layout_of(schema).has_files:
        say("Files that were written before are unchanged; `graphmend export` writes them again.")
