"""How many of the sure links are right, through the product and at its default settings.

python -m benchmarks.links DATA aifb airports umls

DATA holds the folders aifb, gds_airports and umls. `airports` uses the empty Neo4j in NEO4J_URI, or else starts one.
"""

import argparse
import gzip
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyoxigraph as ox

import graphmend
from benchmarks import airports
from graphmend.graph_schema.model.vocabulary import RDF_TYPE
from graphmend.graph_schema.store import open_store
from graphmend.services.cli import main as command
from tests.support import rdf
from tests.support.neo4j_server import Neo4jServer

SURE = 0.9
HIDDEN = 0.1
Triple = tuple[str, str, str]


def sure_links(*data: Path, **options: object) -> set[Triple]:
    started = time.perf_counter()
    links = graphmend.clean(list(data) or None, only="links", **options).links
    sure = links[links.confidence >= SURE]
    print(f"  {len(links):,} lines and {len(sure):,} sure ones in {time.perf_counter() - started:.0f} s")
    return set(zip(sure.start, sure.type, sure.end, strict=True))


def report(what: str, sure: set[Triple], hidden: set[Triple]) -> None:
    precision, recall = (len(sure & hidden) / max(len(links), 1) for links in (sure, hidden))
    print(f"  {what}: precision {precision:.3f} of {len(sure):,}, recall {recall:.3f} of {len(hidden):,}")


def aifb(data: Path, scratch: Path, seed: int) -> None:
    """Blank nodes get IRIs, so that their triples can be compared."""
    [packed] = (data / "aifb").glob("*.n3.gz")
    names: dict[object, ox.NamedNode] = {}

    def named(term: object) -> object:
        return (
            names.setdefault(term, ox.NamedNode(f"{rdf.EX}blank{len(names)}")) if type(term) is ox.BlankNode else term
        )

    triples = list(
        dict.fromkeys(ox.Triple(*map(named, q.triple)) for q in rdf.quads(gzip.decompress(packed.read_bytes()), ".n3"))
    )
    edges = [triple for triple in triples if type(triple.object) is not ox.Literal]
    gone = set(random.Random(seed).sample(edges, round(HIDDEN * len(edges))))
    path, out = scratch / "aifb.nt", scratch / "out"
    path.write_bytes(ox.serialize((triple for triple in triples if triple not in gone), format=ox.RdfFormat.N_TRIPLES))
    sure, hidden = sure_links(path, out=out, fix="links"), {tuple(term.value for term in triple) for triple in gone}
    report("all", sure, hidden)
    for what, is_type in (("types", True), ("relationships", False)):
        report(what, *({link for link in links if (link[1] == RDF_TYPE) == is_type} for links in (sure, hidden)))
    grown = rdf.canonical_file(out / "tables/aifb.nt") == rdf.canonical_file(path) | rdf.canonical_file(
        out / "added.nt"
    )
    for arguments in (["undo"], ["export", "--out", str(scratch / "undone")]):
        try:
            command([*arguments, "--store", str(out / "graph")])
        except SystemExit as stopped:
            assert not stopped.code
    print(f"  input and added.nt make the export: {grown}")
    print(f"  the same bytes after undo: {(scratch / 'undone/tables/aifb.nt').read_bytes() == path.read_bytes()}")


def routes(data: Path, scratch: Path, seed: int) -> None:
    every = airports.read_routes(data / "gds_airports")
    gone = every.sample(fraction=HIDDEN, seed=seed)
    with _neo4j(scratch) as uri:
        with open_store(uri) as store:
            if store.run("MATCH (n) RETURN 1 LIMIT 1"):
                raise SystemExit(f"{uri} holds data.")
            airports.build(store, data / "gds_airports", every.join(gone, on=["src", "dest"], how="anti"))
        sure = sure_links(store=uri, fix="links", apply=True)
        with open_store(uri) as store:
            added = store.run("MATCH (a)-[r:ROUTE {_inferred: true}]->(b) RETURN a.iata, type(r), b.iata")
    print(f"  {len(sure) - len(added):,} of the sure ones are no added route")
    report("routes", set(added), set(gone.select("src", pl.lit("ROUTE"), "dest").rows()))


def umls(data: Path, scratch: Path, seed: int) -> None:
    files = sorted((data / "umls").glob("*.txt.gz"))
    count = sum(len(gzip.decompress(path.read_bytes()).splitlines()) for path in files)
    print(f"  {len(sure_links(*files)) / count:.2%} of {count:,} triples")


@contextmanager
def _neo4j(scratch: Path) -> Iterator[str]:
    if uri := os.environ.get("NEO4J_URI"):
        yield uri
        return
    with Neo4jServer(scratch / "neo4j") as server:
        os.environ |= {"NEO4J_USERNAME": "neo4j", "NEO4J_PASSWORD": server.password}
        yield server.uri


TASKS = {"aifb": aifb, "airports": routes, "umls": umls}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("tasks", nargs="+", choices=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for task in given.tasks:
        print(task)
        with tempfile.TemporaryDirectory() as folder:
            TASKS[task](given.data, Path(folder), given.seed)
