"""A graph as applications keep it in Neo4j: nodes with names and no keys, points, lists, and many-to-many links."""

import random

import polars as pl
import pytest

from tests.support.guest import Owner

ZONES = ["Lisbon", "Madrid", "Paris", "Rome", "Oslo", "Riga"]
EVIDENCE = {
    "point": "SET n.at = point({latitude: 10 * p.k + p.noise, longitude: 40 * p.noise / 50 + 20 * (p.k % 2)})",
    "list": "SET n.seas = [100 + p.a, 200 + p.b, p.k, 300 + p.id]",
    "linked": "CREATE (n)-[:SERVES {since: p.a}]->(:Town {name: 'town ' + p.id, land: 'land ' + p.k})",
}


@pytest.fixture
def owner(neo4j_location):
    application = Owner(neo4j_location)
    with application.driver:
        yield application


@pytest.fixture
def clean(cli, neo4j_location, tmp_path):
    def run(*options):
        cli(
            "clean",
            "--store",
            neo4j_location,
            "--out",
            tmp_path / "out",
            "--only",
            "holes",
            "--effort",
            "fast",
            *options,
        )
        return pl.read_csv(tmp_path / "out/imputations.csv")

    return run


def ports(owner, evidence):
    """The first six lack their zone."""
    rng = random.Random(0)
    rows = [
        {"id": n, "k": rng.randrange(6), "noise": rng.random(), "a": rng.randrange(90), "b": rng.randrange(90)}
        for n in range(300)
    ]
    zone = "CASE WHEN p.id >= 6 THEN $zones[p.k] END"
    owner.run(
        f"UNWIND $rows AS p CREATE (n:Port {{name: 'port ' + p.id, zone: {zone}}}) {evidence}", rows=rows, zones=ZONES
    )
    return {f"port {row['id']}": ZONES[row["k"]] for row in rows[:6]}


@pytest.mark.parametrize(
    ("kind", "source"), [("point", "nearest"), ("list", "member of seas"), ("linked", "same land")]
)
def test_points_lists_and_linked_nodes_are_evidence(owner, clean, kind, source):
    truth = ports(owner, EVIDENCE[kind])
    found = clean("--apply").filter(status="applied")
    assert dict(found.select("key", "value").rows()) == truth
    assert found["reason"].str.contains(source).any()


def test_a_node_with_no_key_goes_by_its_name_and_no_rule_reads_what_stands_in_for_the_key(
    owner, clean, cli, neo4j_location
):
    owner.run("UNWIND $zones AS zone CREATE (:Land {name: 'Land of ' + zone})", zones=ZONES)
    truth = ports(owner, "WITH n, p MATCH (l:Land {name: 'Land of ' + $zones[p.k]}) CREATE (n)-[:IN]->(l)")
    owner.run(
        "MATCH (a:Port), (b:Port) WHERE a.zone = b.zone AND a.name ENDS WITH '00' "
        "CREATE (a)-[:FERRY {km: size(a.zone)}]->(b)"
    )
    owner.run("MATCH (n:Port {name: 'port 1'}) SET n.name = 'port 0'")
    before, found = owner.dump(marks=False), clean("--apply")
    twins = found.filter(pl.col("key").str.contains(r"^port 0 #\w{6}$"))
    assert sorted(twins["value"]) == sorted([truth.pop("port 0"), truth.pop("port 1")])
    assert dict(found.join(twins, "key", "anti").select("key", "value").rows()) == truth
    rules = cli("rules", "--store", neo4j_location).out
    assert "x->IN" in rules
    assert not any(text in rules for text in ("_graphmend_id", "4:", ".name"))
    assert "Port port 2: zone" in cli("explain", "Port", "port 2", "zone", "--store", neo4j_location).out
    owner.run("MATCH (n:Port {name: 'port 2'}) SET n.name = 'renamed'")
    cli("undo", "--purge", "--store", neo4j_location)
    owner.run("MATCH (n:Port {name: 'renamed'}) SET n.name = 'port 2'")
    assert owner.dump(marks=False) == before
