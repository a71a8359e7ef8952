"""The airports and routes of Neo4j's Graph Data Science examples, as an application would keep them."""

from pathlib import Path

import polars as pl

from graphmend.graph_schema.store import Store


def build(store: Store, folder: Path, routes: pl.DataFrame) -> None:
    """No node has a key. An airport has a point, and is linked to its country."""
    airports = pl.read_csv(folder / "airport-node-list.csv", null_values=[""]).drop("id")
    store.run("CREATE INDEX airports IF NOT EXISTS FOR (a:Airport) ON (a.iata)")
    store.each(airports.select("country", "continent").unique("country"), "CREATE (:Country {name: country})")
    store.each(
        airports,
        "MATCH (c:Country {name: country}) CREATE (:Airport {iata: iata, name: descr, city: city, region: region, "
        "continent: continent, runways: runways, location: point({latitude: lat, longitude: lon})})-[:IN_COUNTRY]->(c)",
    )
    store.run("CALL db.awaitIndexes()")
    store.each(routes, "MATCH (a:Airport {iata: src}), (b:Airport {iata: dest}) CREATE (a)-[:ROUTE {km: dist}]->(b)")


def read_routes(folder: Path) -> pl.DataFrame:
    return pl.read_csv(folder / "iroutes-edges.csv").unique(["src", "dest"], maintain_order=True)
