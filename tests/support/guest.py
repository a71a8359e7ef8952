"""A graph that an application made, with everything that graphmend's own graphs never have."""

import os
import random

import neo4j

MARKS = ("_imputed", "_inferred", "_graphmend_id")
TOWNS = ["Aue", "Bonn", "Celle", "Düren"]
STATEMENTS = [
    "CREATE CONSTRAINT own FOR (c:Company) REQUIRE c.name IS UNIQUE",
    "UNWIND range(0, 3) AS k CREATE (:Company {name: 'Firm ' + k, town: $towns[k]}), (:Desk {wing: 'wing ' + k})",
    """UNWIND $people AS p
    MATCH (c:Company {name: 'Firm ' + p.k}), (d:Desk {wing: 'wing ' + p.k})
    CREATE (n:Person {
        id: p.id, postcode: 'P' + p.k, town: $towns[p.k], floor: p.k * 3, rate: 0.5 + p.k, remote: p.k < 2,
        opened: date('2020-01-01') + duration({years: p.k}), tags: ['t' + p.k, 'a "b"'], codes: [p.k, 7],
        place: point({latitude: 50.5 + p.k, longitude: 7.25}), notice: duration({months: p.k + 1}),
        seen: datetime('2024-03-01T10:00:00.123456789[Europe/Berlin]') + duration({days: p.k}),
        lunch: localtime('12:00') + duration({minutes: 15 * p.k}), embedding: [i IN range(1, 40) | 0.5 * i]
    })
    CREATE (n)-[:WORKS_AT]->(c), (d)-[:SEATS]->(n), (n)-[:BOUGHT {item: 'item ' + p.j, price: 10 + p.j}]->(c)
    CREATE (:Note {topic: 'topic ' + p.j, shelf: 'shelf ' + p.j, number: p.id})""",
    "MATCH (n:Person) WHERE n.id % 10 = 0 SET n:Vip",
    "MATCH (n:Person) WHERE n.id % 10 = 5 SET n.nickname = 'nick ' + n.postcode",
    "MATCH (n:Person) WHERE n.id > 160 SET n:Manager, n.bonus = 100 + n.floor",
]


class Owner:
    """The application, with its own driver."""

    def __init__(self, uri):
        auth = (os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ["NEO4J_PASSWORD"])
        self.driver = neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF")

    def run(self, statement, **parameters):
        return [tuple(record) for record in self.driver.execute_query(statement, parameters).records]

    def one(self, statement, **parameters):
        [(value,)] = self.run(statement, **parameters)
        return value

    def build(self):
        rng = random.Random(0)
        people = [{"id": n, "k": rng.randrange(4), "j": rng.randrange(3)} for n in range(1, 241)]
        for statement in STATEMENTS:
            self.run(statement, towns=TOWNS, people=people)

    def dump(self, marks=True):
        """Everything in the database, with or without graphmend's marks. `repr` tells 3 from 3.0."""
        nodes = self.run("MATCH (n) RETURN elementId(n), labels(n), properties(n)")
        edges = self.run("MATCH (a)-[r]->(b) RETURN elementId(a) + elementId(b), type(r), properties(r)")
        return set(self.run("SHOW INDEXES YIELD name")) | {
            repr((at, kind, sorted(item for item in values.items() if marks or item[0] not in MARKS)))
            for at, kind, values in nodes + edges
        }
