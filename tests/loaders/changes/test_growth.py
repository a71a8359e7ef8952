"""Files that have gained rows are added to the store, which keeps all that it has."""

import json

from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.services.jobs.loading import Loaded, load_dataset
from tests.support import data
from tests.support.servers import slow_on_neo4j

STAFF = "staff_id,name,team_id,born\n1,Ann,10,1990-02-03\n2,Bo,30,\n3,Cy,20,1985-12-24\n4,Di,10,1970-01-01\n"
TEAMS = "team_id,town\n10,Aue\n20,Bonn\n"


def assert_holds(store, dataset):
    stored = read_snapshot(store, dataset.graph.schema)
    assert {label: frame.rows() for label, frame in stored.frames.items()} == {
        label: frame.rows() for label, frame in dataset.graph.frames.items()
    }
    assert [list(stored.parents[link]) for link in dataset.graph.parents] == [
        *map(list, dataset.graph.parents.values())
    ]


def test_new_rows_get_their_links_and_so_do_earlier_rows_that_waited_for_them(store, load):
    staff = STAFF + "".join(f"{number},N{number},20,\n" for number in range(5, 40))
    load_dataset(store, load({"staff.csv": staff, "teams.csv": TEAMS}), Config())
    grown = load({"staff.csv": staff + "40,O'Ed,20,2001-05-06\n", "teams.csv": TEAMS + "30,Celle\n"})
    assert grown.graph.schema.foreign_keys
    assert load_dataset(store, grown, Config()).loaded is Loaded.NEW_ROWS
    assert_holds(store, grown)
    assert load_dataset(store, grown, Config()).loaded is Loaded.NOTHING


def test_a_dash_in_a_new_row_is_kept(store, load):
    load_dataset(store, load({"staff.csv": STAFF}), Config())
    assert load_dataset(store, load({"staff.csv": STAFF + "5,Ed,-,\n"}), Config()).loaded is Loaded.NEW_ROWS
    assert read_catalog(store).schema.tables["staff"].kept_rows == {"team_id": (5,)}


def test_new_relationships_are_added(store, load):
    nodes, edges = "id:ID,:LABEL\na,Town\nb,Town\n", ":START_ID,:END_ID,:TYPE,km:int\na,b,ROAD,5\n"
    load_dataset(store, load({"towns.csv": nodes, "roads.csv": edges}), Config())
    grown = load({"towns.csv": nodes + "c,Town\n", "roads.csv": edges + "c,a,ROAD,7\n"})
    assert load_dataset(store, grown, Config()).loaded is Loaded.NEW_ROWS
    assert_holds(store, grown)


@slow_on_neo4j
def test_clean_reuse_fills_the_new_rows_and_keeps_the_rest(cli, location, tmp_path):
    source, out = tmp_path / "shop", tmp_path / "out"

    def clean(orders, cells, *options):
        truth = data.punch(tables := data.shop(orders=orders), [("orders", 3, "town"), *cells])
        shown = cli("clean", data.write_tables(source, tables), "--out", out, "--store", location, *options).out
        assert {cell: row["value"] for cell, row in data.imputations(out).items()} == truth
        return shown

    clean(240, [])
    assert "Of 1 holes" in clean(260, [("orders", 250, "town")], "--reuse")
    assert data.read_rows(out / "tables/orders.csv") == [
        {name: str(value) for name, value in row.items()} for row in data.shop(orders=260)["orders"]
    ]
    runs = "MATCH (i:Imputation)-[:IN_RUN]->(r) RETURN count(DISTINCT r.id) AS runs"
    assert json.loads(cli("query", runs, "--store", location, "--format", "json").out) == [{"runs": 2}]
    # Other settings would have decided the earlier holes otherwise.
    assert "Of 2 holes" in clean(270, [("orders", 250, "town")], "--reuse", "--min-confidence", "0.5")
