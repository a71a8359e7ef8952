"""A graph that does not fit in memory is cleaned in parts, and `--label` reads only what it needs."""

import json
import random

import pytest

import graphmend
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.services.jobs import first_reading
from tests.support import data
from tests.support.guest import TOWNS, Owner
from tests.support.servers import slow_on_neo4j

QUICK = "--effort", "fast", "--only", "holes"


def visits(rows=1_500):
    """Each patient comes three times, at any place in the file, and only those rows tell their doctor."""
    rng = random.Random(0)
    doctors = [f"Dr {rng.choice('ABCDEFGHIJKL')}" for _ in range(rows // 3)]
    patients = rng.sample([number // 3 for number in range(rows)], rows)
    return {
        "visits": [
            {"patient": f"p{n * 7919 % 10007}", "doctor": doctors[n], "ward": rng.choice("xyz")} for n in patients
        ]
    }


def applied(out):
    return {cell: row["value"] for cell, row in data.imputations(out).items() if row["status"] == "applied"}


@slow_on_neo4j
def test_totals_are_solved_in_parts_and_all_is_undone(cli, location, tmp_path, memory_for):
    tables = data.shop(orders=500)
    cells = [("orders", row, "total") for row in range(1, 500, 41)] + [
        ("orders", row, "town") for row in range(5, 500, 53)
    ]
    truth, out = data.punch(tables, cells), tmp_path / "out"
    folder, snapshots = data.write_tables(tmp_path / "shop", tables), memory_for(7_000)
    said = cli("clean", folder, "--out", out, "--store", location, *QUICK).out
    assert "parts, with models from a sample" in said
    assert max(snapshot.cells for snapshot in snapshots) <= 7_000
    assert {cell: value.rstrip("0") for cell, value in applied(out).items()} == {
        c: v.rstrip("0") for c, v in truth.items()
    }
    cli("undo", "--store", location)
    cli("export", "--store", location, "--out", tmp_path / "undone")
    for file in folder.iterdir():
        assert (tmp_path / "undone" / "tables" / file.name).read_bytes() == file.read_bytes()


@slow_on_neo4j
def test_a_part_borrows_the_rows_that_tell_its_blanks_and_a_second_run_keeps_them(cli, location, tmp_path, memory_for):
    tables = visits()
    patients = {row["patient"]: number for number, row in enumerate(tables["visits"], 1)}
    truth = data.punch(tables, [("visits", row, "doctor") for row in list(patients.values())[::10]])
    folder, out = data.write_tables(tmp_path / "visits", tables), tmp_path / "out"
    memory_for(2_600)
    assert "cleaned in 3 parts" in cli("clean", folder, "--out", out, "--store", location, *QUICK).out
    assert applied(out) == truth
    said = cli("impute", "--store", location, "--reuse").out
    assert "judged again" not in said
    with open_store(location, read_only=True) as store:
        assert store.run("MATCH (:Imputation)-[:IN_RUN]->(r) RETURN count(*), count(DISTINCT r.id)") == [
            (len(truth), 1)
        ]


@pytest.mark.faults
def test_a_dry_run_in_parts_stores_nothing_and_counts_what_a_real_one_then_writes(cli, tmp_path, memory_for):
    tables, store = visits(), tmp_path / "store"
    truth = data.punch(tables, [("visits", row, "doctor") for row in range(1, 1_500, 97)])
    cli("load", data.write_tables(tmp_path / "visits", tables), "--store", store)
    memory_for(2_600)
    loaded, command = store.read_bytes(), ("impute", "--store", store, "--effort", "fast")
    said = cli(*command, "--dry-run").out
    assert "cleaned in 3 parts" in said
    assert store.read_bytes() == loaded
    assert f"{len(truth)} have a value that is sure enough" in said
    assert f"{len(truth)} were applied" in cli(*command).out


def test_wrong_values_are_repaired_once_beside_the_other_kinds(cli, tmp_path, memory_for):
    tables = {"people": [{"id": n, "postcode": f"P{n % 6}", "town": data.TOWNS[n % 6]} for n in range(1, 901)]}
    tables["firms"] = [
        {"firm": n, "name": f"Firm {n * 7919 % 10007}", "phone": f"555-{n * 104729 % 99991}"} for n in range(1, 41)
    ]
    tables["firms"].append(tables["firms"][6] | {"firm": 41})
    for row in (14, 400, 777):
        tables["people"][row - 1]["town"] += "x"
    folder, out = data.write_tables(tmp_path / "people", tables), tmp_path / "out"
    memory_for(2_000)
    said = cli("clean", folder, "--out", out, "--effort", "fast", "--fix", "errors").out
    assert "parts, with models from a sample" in said
    assert [row["key"] for row in data.read_rows(out / "duplicates.csv") if float(row["confidence"]) > 0.9] == [
        "7",
        "41",
    ]
    repairs = [(int(row["row"]), row["value"], row["status"]) for row in data.read_rows(out / "repairs.csv")]
    assert repairs == [(row, data.TOWNS[row % 6], "applied") for row in (14, 400, 777)]


def test_a_value_that_another_part_holds_is_not_written_twice(cli, tmp_path, memory_for):
    rows = [{"id": n, "login": f"user{n * 7919 % 10007}"} for n in range(1, 901)]
    rows = [row | {"email": f"{row['login']}@example.org"} for row in rows]
    rows[40]["email"], rows[0]["email"], rows[500]["email"] = rows[0]["email"], "", ""
    out = tmp_path / "out"
    memory_for(1_800)
    cli("clean", data.write_tables(tmp_path / "users", {"users": rows}), "--out", out, *QUICK)
    assert applied(out) == {("users", 501, "email"): f"{rows[500]['login']}@example.org"}
    assert "another row takes this value" in data.imputations(out)["users", 1, "email"]["reason"]


@pytest.mark.faults
def test_a_guest_is_cleaned_in_parts(cli, neo4j_location, tmp_path, memory_for):
    owner = Owner(neo4j_location)
    owner.build()
    owner.run("MATCH (n:Person) WHERE n.id % 40 = 3 REMOVE n.town")
    owner.run("MATCH (n:Person)-[r:WORKS_AT]->() WHERE n.id % 60 = 7 DELETE r")
    before, snapshots = owner.dump(), memory_for(6_000)
    assert "cleaned in" in cli("clean", "--store", neo4j_location, "--out", tmp_path, "--apply", "--effort", "fast").out
    assert "240" in (tmp_path / "report.html").read_text("utf-8")
    assert max(snapshot.cells for snapshot in snapshots) <= 6_000
    assert owner.one("MATCH (n:Person) WHERE NOT EXISTS { (n)-[:WORKS_AT]->({town: n.town}) } RETURN count(n)") == 0
    cli("undo", "--store", neo4j_location, "--purge")
    assert owner.dump() == before
    [drawn] = graphmend.clean(store=neo4j_location, only="holes", effort="fast").draws(1)
    assert drawn["Person"]["town"].tolist() == [TOWNS[int(code[1])] for code in drawn["Person"]["postcode"]]


def test_a_label_is_read_with_its_evidence_alone(cli, tmp_path, memory_for):
    tables, store = data.shop() | visits(60), tmp_path / "store"
    truth = data.punch(tables, [("orders", 3, "town"), ("visits", 2, "doctor")])
    cli("load", data.write_tables(tmp_path / "all", tables), "--store", store)
    cli("mine", "--store", store)
    snapshots = memory_for(10**6)
    cli("impute", "--store", store, "--label", "orders", "--effort", "fast")
    assert [label for label, frame in snapshots[0].frames.items() if frame.is_empty()] == ["visits"]
    with open_store(str(store), read_only=True) as opened:
        assert opened.run("MATCH (i:Imputation) RETURN i.value, i.status") == [(truth["orders", 3, "town"], "applied")]


def test_a_later_run_on_a_guest_reads_only_what_has_changed(cli, neo4j_location, memory_for, monkeypatch):
    owner, rows = Owner(neo4j_location), visits()["visits"]
    owner.run("UNWIND range(0, size($rows) - 1) AS n CREATE (v:Visit {id: n}) SET v += $rows[n]", rows=rows)
    first, second, third = (
        [n for n, row in enumerate(rows) if row["patient"] == rows[at]["patient"]] for at in (700, 800, 900)
    )
    owner.run("MATCH (v:Visit) WHERE v.id IN $ids REMOVE v.doctor", ids=[first[0], second[0]])
    monkeypatch.setattr(first_reading, "SLOW_CELLS", 0)
    monkeypatch.setattr(first_reading, "SAMPLE_CELLS", 1_500)
    command = "impute", "--store", neo4j_location, "--apply", "--effort", "fast"
    cli(*command)

    def doctors(*ids):
        return [owner.one("MATCH (v:Visit {id: $id}) RETURN v.doctor", id=id) for id in ids]

    owner.run("MATCH (v:Visit) WHERE v.id IN $ids SET v.doctor = 'Dr Z'", ids=first[1:])  # the donors of a value
    owner.run(
        "MATCH (v:Visit {id: $id}) SET v.ward = CASE v.ward WHEN 'x' THEN 'y' ELSE 'x' END", id=second[0]
    )  # a cell that its value does not rest on
    owner.run("CREATE (:Visit {id: 5000, patient: $patient, ward: 'x'})", patient=rows[third[0]]["patient"])
    snapshots = memory_for(10**6)
    said = cli(*command, "--reuse").out
    assert "with what rests on it: 5 records" in said
    assert "1 values of earlier runs were judged again" in said
    assert doctors(first[0], second[0], 5000) == ["Dr Z", rows[second[0]]["doctor"], rows[third[0]]["doctor"]]
    assert max(len(snapshot.frames["Visit"]) for snapshot in snapshots) < len(rows) / 4

    cli("undo", "--store", neo4j_location, "--column", "Visit.doctor")
    assert "Only what has changed" not in cli(*command, "--reuse").out
    assert None not in doctors(first[0], second[0], 5000)


@pytest.mark.faults
def test_rows_that_were_added_to_the_files_are_all_that_a_later_run_looks_at(cli, tmp_path, memory_for):
    tables, store = visits(), tmp_path / "store"
    data.punch(tables, [("visits", 7, "doctor")])
    cli("load", data.write_tables(tmp_path / "visits", tables), "--store", store)
    memory_for(2_600)
    cli("impute", "--store", store, "--effort", "fast")
    tables["visits"].append(tables["visits"][100] | {"doctor": ""})
    cli("load", data.write_tables(tmp_path / "visits", tables), "--store", store)
    assert "with what rests on it: 1 record." in cli("impute", "--store", store, "--effort", "fast", "--reuse").out
    with open_store(str(store), read_only=True) as opened:
        assert opened.run("MATCH (n:visits {_row: 1501}) RETURN n.doctor") == [(tables["visits"][100]["doctor"],)]


def test_many_values_that_rest_on_one_changed_node_are_no_crowd_of_blanks(cli, neo4j_location, monkeypatch):
    owner, rng = Owner(neo4j_location), random.Random(0)
    codes = [rng.randrange(8) for _ in range(4_000)]
    rows = [{"id": n, "code": f"P{code}", "town": f"Town {code}", "note": "x"} for n, code in enumerate(codes)]
    holes = rng.sample(range(100, len(rows)), 320)
    owner.run("UNWIND $rows AS row CREATE (n:Shop) SET n = row", rows=rows)
    owner.run("MATCH (n:Shop) WHERE n.id IN $ids REMOVE n.town", ids=holes)
    monkeypatch.setattr(first_reading, "SLOW_CELLS", 0)
    monkeypatch.setattr(first_reading, "SAMPLE_CELLS", 1_500)
    command = "impute", "--store", neo4j_location, "--apply", "--effort", "fast"
    cli(*command)
    donor = owner.one("MATCH (i:Imputation) RETURN i.donors[0] AS donor ORDER BY donor LIMIT 1")
    owner.run("MATCH (n:Shop {id: $id}) DELETE n", id=int(donor.split()[1]))
    assert "judged again" in (said := cli(*command, "--reuse").out)
    assert "Only what has changed" in said
    assert owner.one("MATCH (n:Shop) WHERE n.town IS NULL RETURN count(n)") == 0


@pytest.mark.faults
def test_draws_fill_the_holes_of_every_part(cli, tmp_path, memory_for):
    tables, out = visits(), tmp_path / "out"
    holes = [("visits", row, name) for name in ("doctor", "ward") for row in range(len(name), 1_500, 23)]
    data.punch(tables, holes)
    folder = data.write_tables(tmp_path / "visits", tables)
    snapshots = memory_for(2_600)
    cli("clean", folder, "--out", out, *QUICK, "--draws", 2)
    assert max(snapshot.cells for snapshot in snapshots) <= 2_600
    first, second = (data.read_rows(out / "draws" / number / "visits.csv") for number in "12")
    assert first != second
    for drawn, given in zip(first + second, tables["visits"] * 2, strict=True):
        assert all(drawn.values())
        assert all(drawn[name] == value for name, value in given.items() if value)
    [copy] = graphmend.clean(folder, only="holes", effort="fast").draws(1)
    assert not copy["visits"].isna().any(axis=None)


def test_the_commands_that_are_no_run_work_in_parts(cli, tmp_path, memory_for):
    people = [{"id": n, "postcode": f"P{n % 6}", "town": data.TOWNS[n % 6]} for n in range(1, 901)]
    for row in (14, 400, 777):
        people[row - 1]["town"] += "x"
    folder, store = data.write_tables(tmp_path / "people", {"people": people}), tmp_path / "store"
    cli("load", folder, "--store", store)
    snapshots = memory_for(1_500)
    suspects = json.loads(cli("check", "--store", store, "--format", "json").out)
    assert [(found["row"], found["expected"]) for found in suspects] == [(n, data.TOWNS[n % 6]) for n in (14, 400, 777)]
    for source in ([folder], ["--store", store]):
        said = cli("profile", *source).out
        assert "people: 900 rows" in said
        assert " of 900 in people" in said
    evaluated = cli("evaluate", "--store", store, "--column", "town", "--effort", "fast", "--format", "json")
    assert json.loads(evaluated.out)[0]["accuracy"] > 0.9
    assert " of 900 in people" in evaluated.err
    (tmp_path / "rules.gdd").write_text("FOR (x:people), (y:people) IF x.postcode = y.postcode THEN x.town = y.town")
    cli("rules", "--store", store, "--add", tmp_path / "rules.gdd")
    with open_store(str(store), read_only=True) as opened:
        [in_parts] = read_rules(opened)
    (tmp_path / "checked.csv").write_text("table,row,column,value\npeople,400,town,Ulm\n")
    cli("clean", "--store", store, "--out", tmp_path / "out", *QUICK, "--corrected", tmp_path / "checked.csv")
    assert data.read_rows(tmp_path / "out/tables/people.csv")[399]["town"] == "Ulm"
    assert max(snapshot.cells for snapshot in snapshots) <= 1_500

    memory_for(10**6)
    cli("load", folder, "--store", tmp_path / "whole")
    cli("rules", "--store", tmp_path / "whole", "--add", tmp_path / "rules.gdd")
    with open_store(str(tmp_path / "whole"), read_only=True) as opened:
        [whole] = read_rules(opened)
    assert (in_parts.strength.support, in_parts.strength.violations) == (
        whole.strength.support,
        whole.strength.violations,
    )
