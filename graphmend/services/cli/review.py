"""The command that serves the review page."""

import sys
from typing import Annotated

import typer

from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import say

app = typer.Typer()


@app.command()
def review(
    store: arg.Store,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page, unless the output is piped.")] = True,
) -> None:
    """Accept, edit or reject suggestions on a local web page.

    Example: graphmend review --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.review.review_list import ReviewList
    from graphmend.services.review.server import ReviewServer

    with open_store(store) as opened:
        review_list = ReviewList(opened)
        if not any(review_list.counts().values()):
            say("There are no suggestions to review. `graphmend clean` and `graphmend impute` make them.")
            return
        server = ReviewServer(review_list, port)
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
