"""One random table, as a file of each format."""

import csv
import datetime as dt
import gzip
import json
from itertools import pairwise

import networkx as nx
import polars as pl

TEXTS = ["Aue", "two words", 'a "b", c', "Düren", "=1+1", "it's", "x;y\\z"]
ROWS = 12


def records(rng):
    prefix = f"k{rng.randrange(10**6)}-"  # or the tables would link to each other
    return [
        {
            "id": f"{prefix}{number}",
            "name": rng.choice(TEXTS),
            "count": rng.randrange(-50, 5000),
            "weight": rng.choice([None, 0.5, 12.25, -3.0, 1e-3]),
            "day": dt.date(2024, rng.randint(1, 12), rng.randint(13, 28)),
            "open": rng.random() < 0.5,
        }
        for number in range(ROWS)
    ]


def _plain(rng):
    return json.loads(json.dumps(records(rng), default=str))


def _german(path, rng):
    with path.open("w", newline="", encoding="cp1252") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["id", "name", "price", "day"])
        writer.writerows(
            [r["id"], r["name"], f"{r['count'] / 100:.2f} €".replace(".", ","), f"{r['day']:%d.%m.%Y}"]
            for r in records(rng)
        )


def _graphml(path, rng):
    graph = nx.DiGraph()
    for record in _plain(rng):
        graph.add_node(record.pop("id"), **{name: value for name, value in record.items() if value is not None})
    graph.add_edges_from((*ends, {"cost": rng.randrange(9)}) for ends in pairwise(list(graph)))
    nx.write_graphml(graph, path)


def _triples(path, rng):
    lines = (f"<http://e.org/{r['id']}> <http://e.org/says> {json.dumps(r['name'])} .\n" for r in records(rng))
    path.write_text("".join(lines), "utf-8")


WRITERS = {
    "a.csv": lambda path, rng: pl.DataFrame(records(rng)).write_csv(path),
    "b.csv": _german,
    "c.tsv.gz": lambda path, rng: path.write_bytes(
        gzip.compress(pl.DataFrame(records(rng)).write_csv(separator="\t").encode())
    ),
    "d.json": lambda path, rng: path.write_text(json.dumps(_plain(rng), indent=1)),
    "e.jsonl": lambda path, rng: path.write_text("\n".join(map(json.dumps, _plain(rng)))),
    "f.parquet": lambda path, rng: pl.DataFrame(records(rng)).write_parquet(path),
    "g.xlsx": lambda path, rng: (
        pl.DataFrame(records(rng)).with_columns(pl.col("name").replace("=1+1", "one")).write_excel(path)
    ),
    "h.graphml": _graphml,
    "i.nt": _triples,
}
