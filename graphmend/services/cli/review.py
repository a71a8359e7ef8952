"""The command that serves the review page."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import say

app = typer.Typer()


@app.command()
def review(
    store: arg.Store,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where the page writes the files. By default the folder that has the store."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, unless the output is piped.")] = True,
) -> None:
    """Accept, correct or reject changes of every kind on a local web page.

    Example: graphmend review --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.graph_schema.store.catalog import read_catalog
    from graphmend.services.jobs.exporting import export
    from graphmend.services.jobs.output import MANIFEST
    from graphmend.services.jobs.viewing import check_page_fits
    from graphmend.services.review.review_list import ReviewList
    from graphmend.services.review.server import Files, ReviewServer

    with open_store(store) as opened:
        schema = read_catalog(opened).schema
        check_page_fits(opened, schema)
        review_list = ReviewList(opened, schema)
        if review_list.is_empty():
            say("There is nothing to review. `graphmend clean` and `graphmend impute` find the changes.")
            return
        if out is None and not opened.is_shared and (Path(opened.location).parent / MANIFEST).exists():
            out = Path(opened.location).parent
        server = ReviewServer(review_list, port, Files(out, partial(export, opened, out)) if out else None)
        review_list.prepare()
        say(f"Review {review_list.counts()['suggested']:,} suggestions at {server.url}", "Ctrl-C stops the page.")
        sys.stdout.flush()
        if browser and sys.stdout.isatty():
            typer.launch(server.url)
        server.serve()
        say(
            "",
            "{accepted:,} are accepted, {rejected:,} rejected and {suggested:,} still open.".format_map(
                review_list.counts()
            ),
            "They are in the store. For files, run the same `graphmend clean` again, or `graphmend export`.",
        )
