"""A small graph with changes of every kind, stored as a run stores them, and the page that reviews it."""

import threading
from contextlib import contextmanager

import polars as pl

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.makers import as_changes
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import write_changes
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.snapshots import read_with_journal
from graphmend.loaders.dataset import read_dataset
from graphmend.services.jobs.loading import load_dataset
from graphmend.services.jobs.rulebook import change_rules
from graphmend.services.merges.layer import beneath_merges
from graphmend.services.review.page.reading import PageRequest
from graphmend.services.review.review_list import Filter, ReviewList
from graphmend.services.review.server import ReviewServer
from tests.support.browser import MARKUP

TOWNS = ["Aue", "Bonn", "Celle", "Düren"]
NOTE = f"First line\r\nsecond line {MARKUP} " + "and on " * 80 + "to its end"
RULE = "FOR (a:people), (b:people) IF a.postcode = b.postcode THEN a.town = b.town"


def tables():
    people = [
        {"person_id": n, "name": f"Name{n}", "postcode": f"P{n % 4}", "town": TOWNS[n % 4], "firm": f"Firm {n % 3}"}
        | {"born": f"19{n % 50 + 40}-03-25", "note": f"note {n % 2}", "weight": f"{60 + n % 30} kilo"}
        for n in range(1, 241)
    ]
    for name, rows in {"town": range(1, 7), "firm": range(11, 19), "born": [7], "note": [8]}.items():
        for row in rows:
            people[row - 1][name] = None
    people[20]["name"], people[21]["name"] = "Nmae21", "???"
    for row in (24, 25, 26):
        people[row - 1]["weight"] += "s"
    visits = [{"visit_id": 1000 + n, "person_id": n * 7 % 120 + 1, "rooms": n % 5} for n in range(1, 161)]
    visits[0]["person_id"] = visits[1]["rooms"] = None
    songs = [{"song_id": f"s{n}", "title": f"Song {n}"} for n in range(1, 9)]
    likes = [{"person_id": n, "song_id": f"s{(n + k) % 8 + 1}"} for n in range(1, 21) for k in (0, 1)]
    found = {"people": people, "visits": visits, "songs": songs, "likes": likes}
    return {name: pl.DataFrame(rows) for name, rows in found.items()}


def write_tables(folder):
    folder.mkdir()
    for name, frame in tables().items():
        if name == "visits":
            frame.cast({"rooms": pl.Int8}).write_parquet(folder / "visits.parquet")
        else:
            frame.write_csv(folder / f"{name}.csv")
    return folder


def load(location, folder):
    """With a binding rule: one postcode, one town."""
    (folder / "rule.txt").write_text(RULE)
    with open_store(str(location), create=True) as store:
        load_dataset(store, read_dataset([write_tables(folder / "in")], Config()), Config())
        change_rules(store, folder / "rule.txt", [], [])
        plant(store)


def build_guest(store):
    rows = {name: frame.to_dicts() for name, frame in tables().items()}
    store.run("UNWIND $rows AS row CREATE (n:people) SET n = row", rows=rows["people"])
    store.run("UNWIND $rows AS row CREATE (n:songs) SET n = row", rows=rows["songs"])
    store.run(
        "UNWIND $rows AS row MATCH (a:people {person_id: row.person_id}), (b:songs {song_id: row.song_id}) "
        "CREATE (a)-[:likes]->(b)",
        rows=rows["likes"],
    )


def plant(store):
    """The people 50 and 51 are merged, and the hole in row 6 is filled. All else is open."""
    schema, run = read_catalog(store).schema, Run.start("{}")
    snapshot, _, stored, _ = read_with_journal(store, schema)

    def element(label, key, end=""):
        at = snapshot.keys(label, range(len(snapshot.frames[label]))).index_of(str(key))
        return {f"{end}label": label, f"{end}row": int(snapshot.rows(label)[at]), f"{end}key": str(key)}

    def cell(label, key, name, value, confidence, **more):
        own = element(label, key)
        old = to_text(snapshot.values(Field(label, name)))[own["row"] - 1]
        return (
            own | {"property": name, "old": old, "value": value, "confidence": confidence, "status": "suggested"} | more
        )

    unclear = {"blank": "unclear", "cause": "unclear"}
    holes = [cell("people", n, "town", TOWNS[n % 4], 0.9 - n / 100, cause="withheld") for n in range(1, 6)]
    holes += [cell("people", 6, "town", "Aue", 0.95, status="applied"), cell("people", 8, "note", NOTE, 0.6)]
    holes += [cell("people", n, "firm", "Firm 0", 0.97 if n < 13 else 0.1, **unclear) for n in range(11, 19)]
    holes += [cell("people", 7, "born", None, None, status="skipped")]
    if "visits" in schema.tables:
        holes += [
            cell("visits", 1001, "person_id", "3", 0.5, alternatives=["51"]),
            cell("visits", 1002, "rooms", "2", 0.4),
        ]
    holes = pl.concat([DECISIONS.to_frame(), pl.DataFrame(holes).drop("old")], how="diagonal")
    write_decisions(store, schema, run, holes)

    repairs = [cell("people", 21, "name", "Name21", 0.9, fault="typo")]
    repairs += [cell("people", 22, "name", None, None, fault="placeholder", status="skipped")]
    repairs += [cell("people", n, "weight", f"{60 + n} kilo", 0.8, fault="stray_text") for n in (24, 25, 26)]
    groups = [("applied", 50, 51), ("suggested", 60, 61), ("suggested", 70, 71, 72)]
    members = [
        element("people", key)
        | element("people", head, "other_")
        | ({"method": "survivor"} if key == head else {"value": "SAME_AS"})
        | {"entity": f"g{head}", "status": status, "confidence": 1 - head / 1000}
        for status, head, *rest in groups
        for key in (head, *rest)
    ]
    links = [
        element("people", n)
        | element("songs", f"s{n + 3}", "other_")
        | {"fault": "relationship", "property": "likes", "status": "suggested", "confidence": 0.8 - n / 10}
        | {"method": f"({n})-[:likes]->(s{n + 2})<-[:likes]-({n + 1})-[:likes]->(s{n + 3})"}
        for n in (1, 2)
    ]
    found = {Kind.ERRORS: pl.DataFrame(repairs).with_columns(doubt=0.99), Kind.LINKS: pl.DataFrame(links)}
    with beneath_merges(store):
        for kind, changes in (found | {Kind.DUPLICATES: pl.DataFrame(members)}).items():
            changes = as_changes(kind, changes.with_columns(reason=pl.lit("Made up.")))
            write_changes(store, schema, run.id, changes, stored, fixes=True)


def page_of(review_list, **cells):
    return review_list.reader.page(PageRequest(Filter(**cells)))


@contextmanager
def serving(store, files=None):
    review_list = ReviewList(store)
    review_list.prepare()
    server = ReviewServer(review_list, files=files)
    thread = threading.Thread(target=server.serve)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


def idle(page):
    page.wait_for_selector("body[aria-busy=false]", state="attached")


def visit(page, url, filters=""):
    page.goto(f"{url}#{filters}")
    idle(page)


def click(page, target, **options):
    page.click(target, **options)
    idle(page)


def person(store, key, name):
    return store.run(f"MATCH (n:people) WHERE n.person_id = $key RETURN n.{name}", key=key)[0][0]


def decided(store):
    """The statuses that people have given, by kind, key and property."""
    cells = read_decisions(store, read_catalog(store).schema).with_columns(kind=pl.lit("holes"))
    records = pl.concat([cells, read_changes(store)], how="diagonal").drop_nulls("reviewed")
    return {tuple(what): status for *what, status in records["kind", "key", "property", "status"].rows()}
