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
    run: Annotated[str | None, typer.Argument(help="By default the latest, or with --column or --rule any.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="[TABLE.]COLUMN", help="Only this column's values.")
    ] = None,
    row: Annotated[
        list[str] | None,
        typer.Option(help="With --column: only this row's. In a graph that graphmend did not load, the key."),
    ] = None,
    rule: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only the values that came from this rule.")
    ] = None,
    entity: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only split this merged group of duplicates.csv.")
    ] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Undo every run, and remove all of graphmend from a graph it did not load.")
    ] = False,
) -> None:
    """Take back what a run did, or a column's or a rule's values, or a merge. What someone has changed since stays.

    Example: graphmend undo --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.graph_schema.store.catalog import read_catalog
    from graphmend.graph_schema.store.journal.undo import purge as purge_graph
    from graphmend.graph_schema.store.journal.undo import undo_run
    from graphmend.graph_schema.store.layouts import layout_of
    from graphmend.services.merges.layer import beneath_merges
    from graphmend.services.merges.splitting import split_groups

    is_partial = bool(column or row or rule or entity)
    if purge and (run or is_partial):
        raise InputError("--purge undoes every run. Leave out either the run and the other options, or --purge.")
    if entity and (run or column or row or rule):
        raise InputError("--entity names all that is to be taken back. Leave out the run and the other options.")
    with open_store(store) as opened, beneath_merges(opened):
        schema = None if purge else read_catalog(opened).schema
        if schema is None:
            runs = purge_graph(opened)
        elif entity:
            runs = [split_groups(opened, schema, entity)]
        elif is_partial:
            from graphmend.services.jobs.undoing import undo_values

            runs = [undo_values(opened, schema, run, column or [], row or [], rule or [])]
        else:
            runs = [undo_run(opened, schema, run)]
    for undone in runs:
        what = "records" if entity else "values"
        say(f"{'' if is_partial else f'Undid run {undone.run}: '}{undone.removed:,} {what} were taken back.")
        if undone.changed_since:
            say(f"{undone.changed_since:,} were changed since the run, and stay as they are.")
    if is_partial:
        say("The next run looks at these again. `graphmend decide` can reject them for good.")
    if schema is None:
        say("Nothing of graphmend's is left in the graph.")
    elif layout_of(schema).has_files:
        say("Files that were written before are unchanged; `graphmend export` writes them again.")
