"""`query` on Neo4j, beside the graph's owner."""

import json

import pytest

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.store import open_store
from graphmend.services.jobs.reading import prepare_graph
from tests.support.guest import Owner


@pytest.fixture
def query(cli, neo4j_location):
    def run(statement, error=None):
        printed = cli("query", statement, "--store", neo4j_location, "--format", "json", error=error).out
        return error or json.loads(printed, parse_constant=pytest.fail)

    return run


@pytest.fixture
def owner(neo4j_location):
    application = Owner(neo4j_location)
    with application.driver:
        yield application


def test_nothing_ends_the_owners_transaction_or_administers_the_server(query, owner):
    with owner.driver.session() as session, session.begin_transaction(metadata={"by": "owner"}) as writing:
        writing.run("CREATE (:T)").consume()
        theirs = "SHOW TRANSACTIONS YIELD transactionId AS t, connectionId AS c, metaData WHERE metaData.by = 'owner'"
        [found] = query(f"{theirs} RETURN t, c")
        for statement in [
            f"TERMINATE TRANSACTIONS '{found['t']}'",
            f"profile /* CALL db.labels() */ terminate transaction '{found['t']}'",
            f"{theirs} TERMINATE TRANSACTIONS t YIELD message RETURN message",
            f"CALL dbms.components() YIELD name CALL `dbms`.killConnection('{found['c']}') YIELD message RETURN 1",
            "RETURN EXISTS { CALL db.clearQueryCaches() YIELD value RETURN value }",
            "CALL db.prepareForReplanning()",
            "CREATE USER other SET PASSWORD 'long enough'",
            "CREATE INDEX FOR (n:T) ON n.a",
        ]:
            query(statement, error="only reads")
        writing.commit()
    assert query("MATCH (n:T) RETURN count(*) AS n, 'TERMINATE' AS word") == [{"n": 1, "word": "TERMINATE"}]
    assert query("CALL db.labels()") == [{"label": "T"}]
    assert query("SHOW DATABASES")
    assert query("CALL dbms.components()")


VALUES = [
    ("duration", "'P1Y2M3DT4H5M6.000000007S'"),
    ("duration", "'-P1MT0.5S'"),
    ("point", "{latitude: 50.5, longitude: 7.25}"),
    ("point", "{x: 1, y: 2, z: 3}"),
    ("datetime", "'2024-03-01T10:00:00.123456789[Europe/Berlin]'"),
    ("datetime", "'+10000-01-01T10:00Z'"),
    ("localdatetime", "'-0044-03-15T10:00:00.5'"),
    ("date", "'+999999999-12-31'"),
    ("date", "'0000-01-01'"),
    ("time", "'10:00+02:00'"),
    ("toFloat", "'-Infinity'"),
]


def test_each_value_can_be_made_again_from_its_json(query, owner):
    for function, argument in VALUES:
        value = f"{function}({argument})"
        owner.run(f"CREATE (:T {{v: {value}}})-[:R {{v: [{value}]}}]->()")
        [row] = query("MATCH p = (n:T)-[r]->() RETURN n.v AS v, {a: [n.v]} AS nested, n, r, p")
        assert owner.one(f"RETURN {function}($printed) = {value}", printed=row["v"]), row
        node, relationship = {"v": row["v"]}, {"_type": "R", "v": [row["v"]]}
        assert list(row.values())[1:] == [{"a": [row["v"]]}, node, relationship, [node, relationship, {}]]
        owner.run("MATCH (n) DETACH DELETE n")


def test_a_far_date_in_the_owners_graph_is_neither_evidence_nor_a_hole(owner, cli, neo4j_location):
    owner.run(
        "UNWIND range(1, 60) AS i CREATE (:T {id: i, zip: 'z' + i % 3, town: CASE WHEN i > 1 THEN 't' + i % 3 END, "
        "until: CASE WHEN i < 20 THEN date('+10000-01-01') WHEN i < 60 THEN date('2020-01-01') END})"
    )
    with open_store(neo4j_location) as store:
        snapshot = prepare_graph(store).snapshot
    assert snapshot.values(Field("T", "until")).null_count() == 20
    assert list(snapshot.holes(Field("T", "until"))) == [59]
    cli("impute", "--store", neo4j_location, "--engine", "rules")
    assert "until=+10000-01-01" in cli("explain", "T", 1, "town", "--store", neo4j_location).out
