"""A store follows its sources, and what was written or decided stays with its element."""

import itertools

import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.errors import RuleError, StoreError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.model.schema import to_text
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.backends.server import store as server
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.models import read_models, save_models
from graphmend.graph_schema.store.journal.provenance import Run, read_decisions, write_decisions
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.services.jobs.exporting import exported_tables, stored_sources
from graphmend.services.jobs.loading import Loaded, load_dataset

TEAMS = "team_id,town\nT1,Aue\nT2,Bonn\nT3,Celle\nT4,Dorf\n"
HEADER = "staff_id,name,team_id,age\n"
ROWS = ["11,Ann,T1,31\n", "14,Bo,,42\n", "15,Cy,T2,\n", "19,Di,T1,\n", "22,Ed,T3,\n", "27,Flo,T2,25\n"]
STAFF = HEADER + "".join(ROWS)
RULE = RuleRecord(
    parse_rule("FOR (a:staff)-[:HAS_TEAM]->(t:teams), (b:staff) IF a.name = b.name THEN a.age = b.age"),
    Strength(1, 0, 0.5),
    Origin.USER,
)
OFF = RuleRecord(parse_rule('FOR (a:teams) THEN a.town = "Aue"'), Strength(3, 2, 0.1), Origin.USER, enabled=False)


def put(store, load, **files):
    return load_dataset(store, load({f"{name}.csv": text for name, text in files.items()}), Config())


def write(store, *cells):
    """Each cell is a label, a row, a property, a value, a status, and the row of its donor in `staff`."""
    schema, rows = read_catalog(store).schema, []
    for label, row, name, value, status, donor in cells:
        table = schema.tables[label]
        key = to_text(store.read_table(table)[0].filter(_row=row)[table.identity])[0]
        donors = [{"label": "staff", "row": donor, "key": ROWS[donor - 1][:2]}] if donor else []
        cell = {"label": label, "row": row, "key": key, "property": name, "value": value, "status": status}
        rows.append(cell | {"donors": donors, "rule": rule_id(RULE.rule), "confidence": 0.75, "alternatives": [value]})
    write_decisions(store, schema, Run.start("{}"), pl.DataFrame(rows, DECISIONS))
    return schema


def decisions(store, *columns):
    return read_decisions(store, read_catalog(store).schema).select(columns).rows()


def exported(store, name="staff"):
    return exported_tables(store, read_catalog(store).schema, stored_sources(store))[f"tables/{name}.csv"].decode()


def work_on(store, load):
    """Bo's team is applied. Cy's age is accepted, Di's rejected, and Ed's suggested."""
    put(store, load, staff=STAFF, teams=TEAMS)
    save_rules(store, [RULE, OFF])
    save_models(store, {"model": bytes(range(256))})
    ages = [("staff", row, "age", "40", "suggested", 6) for row in (3, 4, 5)]
    schema = write(store, ("staff", 2, "team_id", "T2", "applied", 1), *ages)
    reviews.accept(store, schema, read_decisions(store, schema, row=3), "44")
    reviews.reject(store, schema, read_decisions(store, schema, row=4))
    return store


@pytest.fixture
def worked(store, load):
    return work_on(store, load)


def filled(text):
    return text.replace("Bo,,", "Bo,T2,").replace("Cy,T2,", "Cy,T2,44")


def test_everything_follows_rows_that_are_edited_deleted_reordered_and_added(worked, load):
    facts = ("key", "property", "value", "status", "proposed", "reviewed", "confidence", "run", "rule", "reason")
    before = set(decisions(worked, *facts))
    staff = HEADER + "30,Gus,T3,50\n" + "".join(ROWS[:0:-1]).replace("Flo,T2", "Flora,T3")
    result = put(worked, load, staff=staff, teams=TEAMS.replace("town\n", "town\nT0,Ulm\n"))
    assert result.notes == [
        "Since the last load, teams has changed: 1 row added.",
        "Since the last load, staff has changed: 1 row edited, 1 row deleted, 1 row added, rows reordered.",
        "2 review decisions stayed with the rows.",
    ]
    assert set(decisions(worked, *facts)) == before
    assert exported(worked) == filled(staff)
    owners = "MATCH (n:staff)-[:HAS_IMPUTATION]->(i) WHERE i.row = n._row RETURN n.name, n._imputed, i.donors"
    assert sorted(worked.run(owners)) == [
        ("Bo", ["team_id"], []),
        ("Cy", ["age"], ["staff 27"]),
        ("Di", None, ["staff 27"]),
        ("Ed", None, ["staff 27"]),
    ]
    assert worked.run("MATCH (:Imputation)-[:FROM_EVIDENCE]->(n:staff) RETURN n.name") == [("Flora",)] * 3
    links = "MATCH (n:staff)-[r:HAS_TEAM]->(t) RETURN n.name + ' ' + t.town, r._inferred"
    plain = dict.fromkeys(["Cy Bonn", "Di Aue", "Ed Celle", "Flora Celle", "Gus Celle"])
    assert sorted(worked.run(links)) == [("Bo Bonn", True), *plain.items()]
    assert read_models(worked) == {"model": bytes(range(256))}
    assert {(r.rule, r.enabled) for r in read_rules(worked)} == {(RULE.rule, True), (OFF.rule, False)}
    assert put(worked, load, staff=staff, teams=TEAMS.replace("town\n", "town\nT0,Ulm\n")).loaded is Loaded.NOTHING


def test_everything_follows_new_names_types_and_keys(worked, load):
    staff = STAFF.replace("age", "years").replace("team_id", "crew_id").replace("31", "31.5").replace("15,Cy", "16,Cy")
    staff, teams = staff.replace("T2", "T7"), TEAMS.replace("T2", "T7").replace("team_id", "crew_id")
    put(worked, load, people=staff, teams=teams)
    assert decisions(worked, "label", "key", "property", "value", "status", "proposed", "donors")[:2] == [
        ("people", "14", "crew_id", "T7", "applied", None, ["people 11"]),
        ("people", "16", "years", "44.0", "accepted", "40.0", ["people 27"]),
    ]
    assert exported(worked, "people") == staff.replace("Bo,,", "Bo,T7,").replace("Cy,T7,", "Cy,T7,44")
    renamed = rule_text(RULE.rule).replace("staff", "people").replace("age", "years").replace("TEAM", "CREW")
    assert set(decisions(worked, "rule")) == {(renamed,)}
    assert worked.run("MATCH (n:people)-[r:HAS_CREW]->(t) WHERE r._inferred RETURN n.name, t.town") == [("Bo", "Bonn")]
    assert worked.run("MATCH (:people)-[r]->(:teams) RETURN count(r)") == [(6,)]
    assert not worked.has_label("staff")


def test_the_source_has_the_last_word_and_each_decision_that_it_ends_is_named(worked, load):
    staff = STAFF.replace("Cy,T2,", "Cy,T2,45").replace(ROWS[3], "").replace("Bo,,", "Bo,T3,")
    assert put(worked, load, staff=staff, teams=TEAMS).notes[1:] == [
        "Set aside 1 review decision, because the source now has something else in the cell: "
        "staff (staff_id 15), age = 44.",
        "Set aside 1 review decision, because the row is no longer in the data: staff (staff_id 19), age left empty.",
    ]
    assert exported(worked) == staff
    assert decisions(worked, "key") == [("22",)]
    assert worked.run("MATCH (n:staff {name: 'Bo'})-[r:HAS_TEAM]->(t) RETURN n._imputed, r._inferred, t.town") == [
        (None, None, "Celle")
    ]


def test_decisions_outlive_feeding_the_cleaned_files_back_in(worked, load):
    put(worked, load, staff=exported(worked), teams=TEAMS)
    assert decisions(worked, "key", "status") == [("15", "accepted"), ("19", "rejected"), ("22", "suggested")]
    assert not worked.run("MATCH (n:staff) WHERE n._imputed IS NOT NULL RETURN 1")
    put(worked, load, staff=STAFF, teams=TEAMS)
    assert exported(worked) == STAFF.replace("Cy,T2,", "Cy,T2,44")


def test_decisions_come_back_with_a_row_a_column_or_a_file(worked, load):
    save_rules(worked, [])
    without_age = "".join(line.rsplit(",", 1)[0] + "\n" for line in STAFF.splitlines())
    for faulty in ({"staff": HEADER + "".join(ROWS[:2])}, {"staff": without_age}, {}):
        put(worked, load, **faulty, teams=TEAMS)
        assert not reviews.count_reviews(worked)
        assert put(worked, load, staff=STAFF, teams=TEAMS).notes[-1] == "2 review decisions came back with the rows."
        assert decisions(worked, "key", "value", "status")[-2:] == [("15", "44", "accepted"), ("19", "40", "rejected")]


def test_a_decision_passes_neither_to_an_identical_row_nor_to_a_new_one_with_its_key(store, load):
    staff, visits = HEADER + "".join(ROWS), "town,mood\nAue,\nBonn,calm\nAue,\nAue,calm\n"
    put(store, load, staff=staff, visits=visits)
    schema = write(store, ("staff", 3, "age", "40", "suggested", None), ("visits", 1, "mood", "sad", "suggested", None))
    reviews.accept(store, schema, read_decisions(store, schema))
    visits = visits.replace("Aue,\n", "", 1)
    for row in ("", "15,Zoe,T2,\n"):
        put(store, load, staff=staff.replace(ROWS[2], row), visits=visits)
        assert not decisions(store, "id")


def test_a_command_that_read_the_rows_before_they_moved_writes_nothing(worked, load):
    schema = read_catalog(worked).schema
    suggested = read_decisions(worked, schema, status="suggested")
    put(worked, load, staff=HEADER + "".join(ROWS[::-1]), teams=TEAMS)
    with pytest.raises(StoreError, match="Start the command again"):
        reviews.accept(worked, schema, suggested)


def test_a_users_rule_that_no_longer_fits_stops_the_load_until_it_is_switched_off(worked, load):
    with pytest.raises(RuleError, match="Switch it off"):
        put(worked, load, staff=STAFF)
    assert exported(worked, "teams") == TEAMS
    save_rules(worked, [OFF])
    assert f"were dropped: {rule_id(OFF.rule)}." in " ".join(put(worked, load, staff=STAFF).notes)
    assert exported(worked) == filled(STAFF)


def test_unrelated_data_is_refused_with_the_count_of_decisions(worked, load):
    other = load({"staff.csv": "planet,moons\nMars,2\nVenus,0\n"})
    for is_result in (False, True):
        with pytest.raises(StoreError, match=r"--replace to drop .* 2 review decisions"):
            load_dataset(worked, other, Config(), is_result=is_result)
    assert exported(worked) == filled(STAFF)


def test_clean_updates_its_own_store_says_so_and_gives_way_to_other_data(cli, tmp_path):
    def clean(text):
        (tmp_path / "staff.csv").write_text(text)
        return cli("clean", tmp_path / "staff.csv", "--out", tmp_path / "out", "--effort", "fast").out

    clean(STAFF)
    assert "staff has changed: 1 row edited." in clean(STAFF.replace("Ann", "Anne"))
    (tmp_path / "staff.csv").write_text(STAFF.replace(ROWS[0], ""))
    notes = graphmend.clean(tmp_path / "staff.csv", out=tmp_path / "out", effort="fast").notes
    assert "Since the last load, staff has changed: 1 row deleted." in notes
    assert "has changed" not in clean("planet,moons\nMars,2\nVenus,0\n")


def test_relationships_keep_their_values_when_they_and_their_nodes_move(store, load):
    towns, roads = ["a,Town\n", "b,Town\n", "c,Town\n"], ["a,b,ROAD,5\n", "b,c,ROAD,\n", "c,a,ROAD,\n"]
    headers = "id:ID,:LABEL\n", ":START_ID,:END_ID,:TYPE,km:int\n"
    put(store, load, towns=headers[0] + "".join(towns), roads=headers[1] + "".join(roads))
    write(store, ("ROAD", 2, "km", "7", "applied", None), ("ROAD", 3, "km", "8", "applied", None))
    put(store, load, towns=headers[0] + "".join(towns[::-1]), roads=headers[1] + "b,c,ROAD,\nc,b,ROAD,\na,b,ROAD,6\n")
    assert sorted(store.run("MATCH (a)-[r:ROAD]->(b) RETURN r._row, a.id + b.id, r.km, r._imputed")) == [
        (1, "bc", 7, ["km"]),
        (2, "cb", None, None),
        (3, "ab", 6, None),
    ]
    assert decisions(store, "row", "value") == [(1, "7")]


def test_what_users_have_done_in_neo4j_stays(neo4j_location, load):
    with open_store(neo4j_location) as store:
        put(store, load, staff=STAFF, teams=TEAMS)
        store.run("MATCH (n:staff {name: 'Ann'}) SET n.age = 32, n.desk = 4 CREATE (n)-[:WROTE]->(:Memo)")
        put(store, load, staff=HEADER + "".join(ROWS[::-1]), teams=TEAMS)
        assert store.run("MATCH (n)-[:WROTE]->() RETURN n._row, n.name, n.age, n.desk") == [(6, "Ann", 32, 4)]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("stride", [17, pytest.param(1, marks=pytest.mark.faults)])
def test_an_update_in_steps_loses_nothing_wherever_it_is_cut_short(neo4j_location, load, monkeypatch, stride):
    """Each transaction in turn is the first that never happens. The next load goes on from there."""
    monkeypatch.setattr(server, "STEP_ROWS", 4)
    versions, retried = itertools.cycle([HEADER + "".join(ROWS[::-1]), STAFF]), server.retried
    with open_store(neo4j_location) as store:
        work_on(store, load)
        before, was_unfinished = set(decisions(store, "key", "value", "status", "reviewed")), False
        for last in itertools.count(stride, stride):
            staff, transactions = next(versions), itertools.count()

            def until_killed(transaction, last=last, transactions=transactions):
                if next(transactions) >= last:
                    raise Killed
                return retried(transaction)

            with monkeypatch.context() as patch:
                patch.setattr(server, "retried", until_killed)
                try:
                    put(store, load, staff=staff, teams=TEAMS)
                    break
                except Killed:
                    pass
            try:
                assert exported(store) in (filled(STAFF), filled(HEADER + "".join(ROWS[::-1])))
            except StoreError as error:
                was_unfinished = "has not finished" in str(error)
            put(store, load, staff=staff, teams=TEAMS)
            assert exported(store) == filled(staff)
            assert set(decisions(store, "key", "value", "status", "reviewed")) == before
            assert store.run("MATCH (s:GraphmendStore) RETURN s.id") == [("store",)]
        assert was_unfinished


def test_an_embedded_store_is_as_before_if_its_update_is_cut_short(tmp_path, load, monkeypatch):
    def die(*_):
        raise Killed

    with open_store(str(tmp_path / "store"), create=True) as store:
        work_on(store, load)
        monkeypatch.setattr(store, "_copy_some", die)
        with pytest.raises(Killed):
            put(store, load, staff=HEADER + "".join(ROWS[::-1]), teams=TEAMS)
        assert exported(store) == filled(STAFF)
