"""Duplicates and links are looked for in a graph that does not fit in memory."""

import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.signatures import parts_of
from graphmend.imputer.links.regions import regions
from graphmend.services.jobs import part_steps
from tests.support import data, people, rdf
from tests.support.guest import Owner
from tests.support.servers import slow_on_neo4j

LINKS, DUPLICATES = (("--effort", "fast", "--only", kind, "--fix", kind) for kind in ("links", "duplicates"))
PAIRS = st.lists(st.tuples(st.integers(0, 59), st.integers(0, 59)), max_size=120).map(
    lambda pairs: np.array(pairs, np.int64).reshape(-1, 2).T.copy()
)


def customers():
    """The copies are far from their originals. Each customer has an order, and so do the copies."""
    records, pairs = people.with_more(people.people(1_200), copies=(people.copied, 60))
    rows = [{"customer_id": number} | record for number, record in enumerate(records, 1)]
    orders = [{"order_id": n, "customer_id": n, "paid": n % 7} for n in range(1, len(rows) + 1)]
    return {"customers": rows, "orders": orders}, pairs["copies"]


def groups(out, status="applied", by="row"):
    found = pl.read_csv(out / "duplicates.csv", infer_schema=False).filter(status=status)
    return {tuple(sorted(map(int, rows))) for rows in found.group_by("entity").agg(by)[by]}


def friends():
    """Friendships are mutual, and within clubs whose members' numbers are far apart. Some lack their way back."""
    rng = random.Random(0)
    numbers = rng.sample(range(1, 901), 900)
    pairs = {(numbers[n], numbers[n // 30 * 30 + rng.randrange(30)]) for n in range(900) for _ in range(2)}
    pairs = sorted({tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1]})
    lost = {pair[::-1] for pair in rng.sample(pairs, 60)}
    return [pair for pair in pairs + [pair[::-1] for pair in pairs] if pair not in lost], lost


def links(out, *names):
    return set(pl.read_csv(out / "links.csv", infer_schema=False).filter(status="applied").select(names).rows())


@slow_on_neo4j
def test_duplicates_are_merged_in_parts_and_again_beneath_those_merges(cli, location, tmp_path, memory_for):
    (tables, copies), out = customers(), tmp_path / "out"
    folder, snapshots = data.write_tables(tmp_path / "shop", tables), memory_for(4_000)
    for _ in range(2):
        assert "cleaned in" in cli("clean", folder, "--out", out, "--store", location, *DUPLICATES).out
        assert groups(out) == copies
        left = {row["customer_id"] for row in data.read_rows(out / "tables/customers.csv")}
        assert len(left) == 1_200
        assert {row["customer_id"] for row in data.read_rows(out / "tables/orders.csv")} == left
    assert max(snapshot.cells for snapshot in snapshots) <= 4_400
    cli("undo", "--store", location)
    cli("export", "--store", location, "--out", tmp_path / "undone")
    for file in folder.iterdir():
        assert (tmp_path / "undone/tables" / file.name).read_bytes() == file.read_bytes()


def test_merges_are_back_after_a_part_has_failed(cli, tmp_path, memory_for, monkeypatch):
    out, folder = tmp_path / "out", data.write_tables(tmp_path / "shop", customers()[0])
    cli("clean", folder, "--out", out, *DUPLICATES)
    memory_for(4_000)
    monkeypatch.delattr(part_steps, "ask_part")
    with pytest.raises(AttributeError):
        cli("impute", "--store", out / "graph", "--effort", "fast")
    assert "1200" in cli("query", "MATCH (n:customers) RETURN count(n)", "--store", out / "graph").out.replace(",", "")


@pytest.mark.faults
def test_a_persons_answer_about_a_pair_outlasts_a_run_in_parts(cli, tmp_path, memory_for):
    (tables, copies), out = customers(), tmp_path / "out"
    clean = "clean", data.write_tables(tmp_path / "shop", tables), "--out", out, "--only", "duplicates"
    memory_for(4_000)
    cli(*clean)
    apart = min(copies)
    lines = pl.read_csv(out / "duplicates.csv").filter(pl.col("row").is_in(apart))
    lines.with_columns(status=pl.lit("rejected")).write_csv(tmp_path / "decided.csv")
    cli("decide", tmp_path / "decided.csv", "--store", out / "graph")
    cli(*clean, "--fix", "duplicates")
    assert groups(out) | groups(out, "suggested") == copies - {apart}


def test_equal_rows_of_a_table_that_names_nothing_are_listed(cli, tmp_path, memory_for):
    rng = random.Random(0)
    rows = [{name: rng.randrange(10**4) / 10 for name in "abc"} for _ in range(1_500)]
    memory_for(2_000)
    cli(
        "clean",
        data.write_tables(tmp_path / "in", {"readings": rows + rows[:30]}),
        "--out",
        tmp_path / "out",
        *DUPLICATES,
    )
    assert groups(tmp_path / "out", "suggested") == {(row, row + 1_500) for row in range(1, 31)}


@pytest.mark.faults
def test_a_link_table_gains_its_rows_in_parts_and_none_twice(cli, tmp_path, memory_for):
    (kept, lost), out = friends(), tmp_path / "out"
    tables = {
        "person": [{"id": number} for number in range(1, 901)],
        "friends": [{"person1_id": a, "person2_id": b} for a, b in kept],
    }
    folder, snapshots = data.write_tables(tmp_path / "in", tables), memory_for(8_000)
    for _ in range(2):
        assert "cleaned in" in cli("clean", folder, "--out", out, *LINKS).out
        added = {(int(a), int(b)) for a, b in links(out, "start", "end")}
        assert added <= lost
        assert len(added) > 0.8 * len(lost)
        assert len(data.read_rows(out / "tables/friends.csv")) == len(kept) + len(added)
    assert max(len(snapshot.frames["friends"]) for snapshot in snapshots) < 0.7 * len(kept)


@slow_on_neo4j
def test_a_graph_of_triples_gets_its_values_and_links_in_parts(cli, location, tmp_path, memory_for):
    (kept, lost), out = friends(), tmp_path / "out"
    lines = [f":p{a} :knows :p{b} ." for a, b in kept] + [f':p{n} :postcode "P{n % 5}" .' for n in range(1, 901)]
    lines += [f':p{n} :town "Town {n % 5}" .' for n in range(1, 901) if n % 100]
    path, snapshots = rdf.write_turtle(tmp_path / "friends.ttl", lines), memory_for(14_000)
    cli("clean", path, "--out", out, "--store", location, *LINKS, "--only", "holes", "--fix", "holes")
    assert [row["value"] for row in data.imputations(out).values()] == ["Town 0"] * 9
    added = links(out, "start", "end")
    assert added <= {(f"{rdf.EX}p{a}", f"{rdf.EX}p{b}") for a, b in lost}
    assert len(added) > 0.8 * len(lost)
    assert max(len(snapshot.facts) for snapshot in snapshots) < 0.7 * len(kept)


@pytest.mark.faults
def test_a_guest_gains_links_and_groups_in_parts(cli, neo4j_location, tmp_path, memory_for):
    (kept, lost), (tables, copies), out = friends(), customers(), tmp_path / "out"
    owner = Owner(neo4j_location)
    owner.run("CREATE CONSTRAINT FOR (n:Customer) REQUIRE n.customer_id IS UNIQUE")
    owner.run("UNWIND $rows AS row CREATE (n:Customer) SET n = row", rows=tables["customers"])
    ends = "(a:Customer {customer_id: pair[0]}), (b:Customer {customer_id: pair[1]})"
    owner.run(f"UNWIND $pairs AS pair MATCH {ends} CREATE (a)-[:KNOWS]->(b)", pairs=kept)
    before = owner.dump()
    memory_for(9_000)
    for _ in range(2):
        assert "cleaned in" in cli("clean", "--store", neo4j_location, "--out", out, *LINKS, *DUPLICATES, "--apply").out
        added = owner.run("MATCH (a)-[:KNOWS {_inferred: true}]->(b) RETURN a.customer_id, b.customer_id")
        assert 0.8 * len(lost) < len(added) == len(lost.intersection(added))
        assert groups(out, by="key") == copies
        assert owner.one("MATCH ()-[r:SAME_AS]->() RETURN count(r)") == len(copies)
    cli("undo", "--store", neo4j_location, "--purge")
    assert owner.dump() == before


@given(PAIRS, PAIRS, st.integers(1, 6))
def test_records_that_are_tied_share_a_part(alike, tied, count):
    parts = parts_of(60, Pairs(*alike), Pairs(*tied), count)
    assert (parts[tied[0]] == parts[tied[1]]).all()
    assert set(parts) <= set(range(count))


@given(PAIRS, st.integers(25, 200))
def test_each_node_is_asked_about_in_one_region_that_fits(edges, most):
    costs, is_asked = 1 + np.bincount(edges[0], minlength=60), np.arange(60) % 3 > 0
    found = list(regions(*edges, np.ones(60), is_asked, most))
    assert sorted(node for own, _ in found for node in own) == np.flatnonzero(is_asked & (costs <= most)).tolist()
    assert all(costs[own].sum() + costs[near].sum() <= most for own, near in found)
