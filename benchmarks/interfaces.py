"""The programs that `benchmarks.speed` times, one for each interface. Each imports only what its user would."""

import json
import sys
import threading
import urllib.request
from pathlib import Path

from benchmarks.stopwatch import stage


def command(*arguments: str) -> None:
    from graphmend.services.cli import printing, program

    printing.TerminalProgress.stage = staticmethod(stage)
    sys.argv[1:] = arguments
    program()


def python(folder: str, store: str, effort: str, *kinds: str) -> None:
    import polars as pl

    import graphmend

    frames = {path.stem: pl.read_csv(path, infer_schema_length=None) for path in Path(folder).iterdir()}
    with stage("clean"):
        graphmend.clean(frames, store=store, effort=effort, only=list(kinds))


def transformer(folder: str, effort: str) -> None:
    """On the largest table."""
    import pandas as pd

    import graphmend

    table = pd.read_csv(max(Path(folder).iterdir(), key=lambda path: path.stat().st_size))
    with stage("fit"):
        imputer = graphmend.Imputer(effort=effort).fit(table)
    with stage("transform 100 rows"):
        imputer.transform(table.sample(100, replace=True, random_state=0))


def review(store: str) -> None:
    """The requests that the page makes."""
    from graphmend.graph_schema.store import open_store
    from graphmend.services.review.review_list import ReviewList
    from graphmend.services.review.server import ReviewServer

    def ask(name: str, body: object) -> dict:
        with (
            stage(name),
            urllib.request.urlopen(server.url.replace("/?", f"/api/{name}?"), json.dumps(body).encode()) as got,
        ):
            return json.load(got)

    with open_store(store) as opened:
        with stage("start"):
            server = ReviewServer(ReviewList(opened))
        threading.Thread(target=server.serve, daemon=True).start()
        for cell in ask("page", {"cells": {"status": "suggested"}})["cells"][:1]:
            ask("detail", cell["id"])
            ask("decide", {"action": "accept", "cells": {"id": cell["id"]}})
            ask("undo", None)
        server.stop()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
