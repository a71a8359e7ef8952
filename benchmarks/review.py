"""The time of each action on the review page, with 100,000 open changes: a quarter of each kind.

    python -m benchmarks.review [--store embedded neo4j] [--changes 100000]

An action is all the requests that one click makes, over HTTP. It exits 1 if the median of one is over 0.2 s.
"""

import argparse
import json
import sys
import time
import urllib.request
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

import polars as pl

from benchmarks.common import empty_store, show
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from graphmend.loaders.memory import dataset_from_frames
from graphmend.services.jobs.loading import load_dataset
from tests.support.reviewing import serving

TARGET_SECONDS = 0.2
ROUNDS = 5
SONGS = 500


def fill(store: Store, each: int) -> None:
    """Twice as many people as changes of a kind, since a group of duplicates has two."""
    n, key = pl.int_range(1, pl.len() + 1), pl.col("row").cast(pl.String)
    rows = pl.int_range(1, 2 * each + 1, eager=True).to_frame("person_id")
    people = rows.with_columns(
        name=pl.format("Name {}", n), song_id=pl.when(n > each).then(pl.format("s{}", n % SONGS + 1))
    )
    songs = rows.head(SONGS).select(song_id=pl.format("s{}", n), title=pl.format("Song {}", n))
    likes = rows.select(person_id=(n + 1) // 2, song_id=pl.format("s{}", n % SONGS + 1))
    dataset = dataset_from_frames({"people": people, "songs": songs, "likes": likes}, Config())
    load_dataset(store, dataset, Config())
    schema, run = dataset.graph.schema, Run.start("{}")
    stored = read_with_journal(store, schema).changes
    records = rows.select(row="person_id", label=pl.lit("people"), status=pl.lit("suggested"), confidence=n % 97 / 100)
    records = records.with_columns(key=key, reason=pl.format("The reason for row {}, in a sentence.", "row"))
    holes = records.head(each).with_columns(property=pl.lit("song_id"), value=pl.format("s{}", n % SONGS + 1))
    write_decisions(store, schema, run, pl.concat([DECISIONS.to_frame(), holes.drop("reason")], how="diagonal"))
    song, head = (2 * n + 7) % SONGS + 1, n - (n + 1) % 2
    found = {
        Kind.ERRORS: records.head(each).with_columns(
            property=pl.lit("name"),
            old=pl.format("Name {}", n),
            value=pl.format("Name {} {}", n, n % 200),
            doubt=0.9,
            fault=pl.lit("variant"),
        ),
        Kind.LINKS: records.head(each).with_columns(
            property=pl.lit("likes"),
            fault=pl.lit("relationship"),
            other_label=pl.lit("songs"),
            other_row=song,
            other_key=pl.format("s{}", song),
        ),
        Kind.DUPLICATES: records.with_columns(
            entity=pl.format("g{}", head),
            other_label="label",
            other_row=head,
            other_key=head.cast(pl.String),
            method=pl.when(head == n).then(pl.lit("survivor")),
        ),
    }
    for kind, changes in found.items():
        write_changes(store, schema, run.id, as_changes(kind, changes), stored, fixes=False)


class Page:
    """Makes the requests that the page makes, and notes how long each action took."""

    def __init__(self, url: str) -> None:
        self._url = url
        self.times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def ask(self, name: str, body: object = None) -> dict:
        with urllib.request.urlopen(self._url.replace("/?", f"/api/{name}?"), json.dumps(body).encode()) as answer:
            return json.load(answer)

    def load(self, cells: dict, offset: int = 0) -> dict:
        page = self.ask("page", {"cells": cells, "offset": offset})
        return self.ask("detail", page["cells"][page["position"] - page["start"]]["id"])["item"]

    @contextmanager
    def timing(self, action: str) -> Iterator[None]:
        wall, cpu = time.perf_counter(), time.process_time()
        yield
        self.times[action].append((time.perf_counter() - wall, time.process_time() - cpu))

    def act(self, action: str, name: str, body: object, cells: dict) -> dict:
        with self.timing(action):
            assert self.ask(name, body)["changed"], action
            return self.load(cells)


def review(page: Page, number: int) -> None:
    with page.timing("overview"):
        page.ask("overview")
    with page.timing("search a foreign key"):
        page.ask("search", {"field": ["people", "song_id"], "text": f"song {number}"})
    for kind in Kind:
        cells = {"kind": kind, "status": "suggested"}
        with page.timing(f"{kind}: filter"):
            page.load(cells | {"least": 0.2, "text": str(number)})
        with page.timing(f"{kind}: turn a page"):
            item = page.load(cells, 50 * number)
        with page.timing(f"{kind}: preview accept all"):
            page.ask("preview", {"action": "accept", "cells": cells})
        for action in ("accept", "reject"):
            item = page.act(f"{kind}: {action}", "decide", {"action": action, "cells": {"id": item["id"]}}, cells)
        page.act(f"{kind}: undo", "undo", None, cells)
        item = page.act(f"{kind}: redo", "redo", None, cells)
        if kind in (Kind.HOLES, Kind.ERRORS):
            typed = {"action": "accept", "cells": {"id": item["id"]}, "value": f"s{SONGS}"}
            page.act(f"{kind}: type a value", "decide", typed, cells)


def review_many(page: Page) -> None:
    """Of 100,000 changes, this takes some 1,020 cells or links, or 770 groups."""
    for kind in Kind:
        cells = {"kind": kind, "status": "suggested"}
        many = {"action": "accept", "cells": cells | {"least": 0.93}}
        page.act(f"{kind}: accept many", "decide", many, cells)
        page.act(f"{kind}: undo many", "undo", None, cells)


def measure(location: str, name: str) -> pl.DataFrame:
    started = time.perf_counter()
    with open_store(location) as store, serving(store) as url:
        ready, page = time.perf_counter() - started, Page(url)
        for number in range(1, ROUNDS + 1):
            review(page, number)
            review_many(page)
    show(f"On {name}, where the page was ready after {ready:.1f} s. In seconds:", table := summed(page.times))
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--store", nargs="+", choices=["embedded", "neo4j"], default=["embedded"])
    parser.add_argument("--changes", type=int, default=100_000)
    options, tables = parser.parse_args(), []
    for name in options.store:
        with empty_store(name) as location:
            with open_store(location, create=True) as store:
                fill(store, options.changes // len(Kind))
            tables.append(measure(location, name))
    sys.exit(int((pl.concat(tables)["median"] > TARGET_SECONDS).any()))


def summed(times: dict[str, list[tuple[float, float]]]) -> pl.DataFrame:
    rows = [
        (action, median(wall for wall, _ in rounds), max(wall for wall, _ in rounds), median(cpu for _, cpu in rounds))
        for action, rounds in times.items()
    ]
    return pl.DataFrame(rows, ["action", "median", "slowest", "median CPU"], orient="row")


if __name__ == "__main__":
    main()
