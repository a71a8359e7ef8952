"""What the release d38f353 stored opens whole.

It cleaned made-up beams twice over: as linked CSV, Excel, JSON and Parquet files in an embedded store, and as a guest
in a Neo4j graph. Each store has mined rules, a user's rule, a disabled one, models of all three engines, applied
values and suggestions. Of `paint`, one suggestion was accepted, one edited to `teal`, and one rejected.
"""

import json

import ladybug
import pytest

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.base import FORMAT
from graphmend.graph_schema.store.journal.models import read_models
from graphmend.imputer import manifest
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.groups import merge
from tests.support.repairs import repair


def rules_of(cli, released):
    return json.loads(cli("rules", "--store", released.store, "--format", "json").out)


def models_of(released):
    with open_store(released.store, read_only=True) as store:
        return read_models(store)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_same_values(released):
    now = released.decisions_now()
    assert now.keys() == released.decisions.keys()
    for cell, then in released.decisions.items():
        if then["property"] == "sag":  # an estimate, by models that were fitted again
            assert float(now[cell]["value"]) == pytest.approx(float(then["value"]), abs=0.2)
        elif (then["confidence"] or 1) < 0.5:  # a guess among equals, which another network may make otherwise
            assert now[cell]["confidence"] == pytest.approx(then["confidence"], abs=0.15)
        else:
            assert (now[cell]["proposed"] or now[cell]["value"]) == (then["proposed"] or then["value"])


def test_its_decisions_and_rules_are_read(cli, released):
    now = released.decisions_now()
    assert {cell: {name: now[cell][name] for name in then} for cell, then in released.decisions.items()} == (
        released.decisions
    )
    assert {cell["blank"] for cell in now.values()} == {None}
    assert rules_of(cli, released) == released.rules
    assert {(rule["origin"], rule["enabled"]) for rule in released.rules} >= {("user", True), ("user", False)}


def test_its_values_are_explained(cli, released):
    cell = next(cell for cell in released.decisions.values() if cell["property"] == "town")
    place = cell["key"] if "://" in released.store else cell["row"]
    assert cell["value"] in cli("explain", cell["label"], place, "town", "--store", released.store).out


def test_its_review_goes_on_and_can_be_taken_back(released):
    with open_store(released.store) as store:
        review_list = ReviewList(store)
        assert (review_list.counts()["accepted"], review_list.counts()["rejected"]) == (2, 1)
        assert review_list.decide(Decision("reopen", Filter()))["changed"] == 3
        assert not store.run("MATCH (n) WHERE n.paint = 'teal' RETURN 1")
        edited = next(cell for cell in released.decisions.values() if cell["proposed"])
        assert review_list.decide(Decision("accept", Filter(id=edited["id"])))["changed"] == 1
    assert released.decisions_now()[edited["id"]]["value"] == edited["proposed"]


def test_its_store_takes_repairs_and_merges_and_gives_them_back(cli, embedded, tmp_path):
    cell = next(cell for cell in embedded.decisions.values() if cell["property"] == "town")
    label, before = cell["label"], embedded.decisions_now()
    known = max({1, 2} - {cell["row"] for cell in before.values() if cell["property"] == "town"})
    with open_store(embedded.store) as store:
        assert repair(store, {(label, known, "town"): "Ulm"}) == {(label, known, "town"): "applied"}
        assert len(merge(store, [(label, known, cell["row"])])) == 2
    for _ in range(2):
        cli("undo", "--store", embedded.store)
    assert embedded.decisions_now() == before
    cli("export", "--store", embedded.store, "--out", tmp_path / "out")
    assert contents(tmp_path / "out/tables") == contents(embedded.folder / "cleaned/tables")


def test_its_files_are_exported_as_they_were(cli, embedded, tmp_path):
    cli("export", "--store", embedded.store, "--out", tmp_path / "out")
    assert contents(tmp_path / "out/tables") == contents(embedded.folder / "cleaned/tables")


def test_its_run_is_undone_to_the_files_that_were_loaded(cli, embedded, tmp_path):
    assert "9 values were taken back" in cli("undo", "--store", embedded.store).out
    assert embedded.reviews(embedded.decisions_now()) == embedded.reviews()
    with open_store(embedded.store) as store:
        ReviewList(store).decide(Decision("reopen", Filter()))
    cli("export", "--store", embedded.store, "--out", tmp_path / "out")
    assert contents(tmp_path / "out/tables") == contents(embedded.folder / "data")


def test_its_models_are_fitted_again_once_and_give_the_same_values(cli, embedded, caplog):
    of_beams = {'["gig", "beams"]', '["dini", "beams"]', '["rules", ["beams", "sag"]]'}
    assert of_beams <= models_of(embedded).keys()
    reuse = ("clean", embedded.folder / "data", "--out", embedded.folder / "cleaned", "--reuse")
    cli(*reuse)
    for row in (149, 182, 223):  # their paint is `NA`, which is now read as a value
        del embedded.decisions[f"{row}:5:beams:paint"]
    assert_same_values(embedded)
    assert embedded.reviews(embedded.decisions_now()) == embedded.reviews()
    models = models_of(embedded)
    assert of_beams <= models.keys()
    assert manifest.format_of(models) == manifest.FORMAT
    cli(*reuse)
    assert models_of(embedded) == models
    assert caplog.text.count("fitted again, this once") == 1


def test_its_applied_values_are_judged_again_once(cli, released):
    impute = ("impute", "--store", released.store, "--apply", "--engine", "rules", "--effort", "fast")
    assert "judged again, since an earlier graphmend wrote them" in cli(*impute).out
    now = released.decisions_now()
    assert {cell["blank"] for cell in now.values() if cell["status"] == "applied"} == {"missing"}
    assert released.reviews(now) == released.reviews()
    assert "earlier runs" not in cli(*impute, "--dry-run").out


def test_cleaning_the_same_files_again_keeps_decisions_and_users_rules(cli, embedded):
    cli("clean", embedded.folder / "data", "--out", embedded.folder / "cleaned", "--effort", "fast")
    assert embedded.reviews(embedded.decisions_now()) == embedded.reviews()
    assert b";teal;" in (embedded.folder / "cleaned/tables/beams.csv").read_bytes()
    assert ";NA" in (embedded.folder / "cleaned/tables/beams.csv").read_text("latin-1").splitlines()[97]
    listed = data.imputations(embedded.folder / "cleaned")
    assert [listed["beams", row, "paint"]["status"] for row in (24, 65, 97)] == ["accepted", "accepted", "rejected"]
    users = {rule["text"]: rule["enabled"] for rule in rules_of(cli, embedded) if rule["origin"] == "user"}
    assert users == {rule["text"]: rule["enabled"] for rule in embedded.rules if rule["origin"] == "user"}


def test_a_command_that_only_reads_brings_the_store_to_the_present_format(cli, embedded):
    statement = "MATCH (i:Imputation), (s:GraphmendStore) RETURN s.format, count(i), count(i.blank)"
    for _ in range(2):
        assert cli("query", statement, "--store", embedded.store, "--format", "csv").out.endswith(f"{FORMAT},22,0\n")


def test_a_guests_run_is_undone_and_its_models_give_the_same_values(cli, guest):
    models = models_of(guest)
    assert {'["gig", "Beam"]', '["dini", "Beam"]', '["rules", ["Beam", "sag"]]'} <= models.keys()
    assert "11 values were taken back" in cli("undo", "--store", guest.store).out
    assert guest.reviews(guest.decisions_now()) == guest.reviews()
    with open_store(guest.store) as store:
        assert store.run("MATCH (b:Beam) RETURN count(b.town), count(b.opened), count(b.paint)") == [(235, 237, 236)]
        assert store.run("MATCH ()-[r:MADE_BY]->() RETURN count(r)") == [(237,)]
        ReviewList(store).decide(Decision("reopen", Filter()))  # accepted values are evidence that the first run lacked
    cli("impute", "--store", guest.store, "--reuse", "--apply")
    assert_same_values(guest)


def test_its_files_get_todays_reading_and_keep_their_decisions(cli, embedded, tmp_path):
    """Today the `NA` among the paints is read as a value. Where a person has decided it, it stays a blank."""
    load = ("load", embedded.folder / "data", "--store", embedded.store)
    assert "now read in another way: beams.csv" in cli(*load).out
    assert "already holds" in cli(*load).out
    now = embedded.decisions_now()
    assert embedded.reviews(now) == embedded.reviews()
    assert [cell["row"] for cell in now.values() if cell["property"] == "paint"] == [24, 65, 97]
    cli("undo", "--store", embedded.store)
    with open_store(embedded.store) as store:
        ReviewList(store).decide(Decision("reopen", Filter()))
    cli("export", "--store", embedded.store, "--out", tmp_path / "out")
    assert contents(tmp_path / "out/tables") == contents(embedded.folder / "data")


def test_a_store_that_cannot_be_written_is_read_as_it_lies(embedded, monkeypatch):
    store, database = embedded.folder / "cleaned/graph", ladybug.Database

    def on_a_read_only_disk(path, *, read_only, **options):
        if path == store and not read_only:
            raise RuntimeError(f"IO exception: Cannot open file {path}: Read-only file system")
        return database(path, read_only=read_only, **options)

    before = store.read_bytes()
    monkeypatch.setattr(ladybug, "Database", on_a_read_only_disk)
    assert embedded.reviews(embedded.decisions_now()) == embedded.reviews()
    assert store.read_bytes() == before
