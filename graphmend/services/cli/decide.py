"""The command that takes review decisions from a file."""

from pathlib import Path
from typing import Annotated

import typer

from graphmend.graph_schema.errors import StoreError
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import say

app = typer.Typer()


@app.command()
def decide(
    file: Annotated[Path, typer.Argument(help="One of the lists that `clean` wrote, or a CSV file like it.")],
    store: arg.Store,
) -> None:
    """Accept, correct or reject values from a script or a spreadsheet.

    Set a line's status to accepted or rejected, and edit its value if you like. After any mistake, nothing is decided.

    Example: graphmend decide reviewed.csv --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.review.deciders import decide_from_file

    with open_store(store) as opened:
        decided = decide_from_file(opened, file)
    say(f"{decided.accepted:,} {decided.what} were accepted and {decided.rejected:,} rejected.")
    if decided.as_before:
        say(f"{decided.as_before:,} were decided like this already.")
    if decided.stale:
        raise StoreError(
            f"Someone changed {decided.stale:,} other {decided.what} meanwhile. Run this again to see their lines."
        )
    say("They are in the store. For files, run the same `graphmend clean` again, or `graphmend export`.")
