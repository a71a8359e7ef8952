"""The options that the command line, Python and the queue share."""

import csv
import inspect
import logging

import msgspec
import pytest
from typer.main import get_command

import graphmend
from graphmend.rule_miner.search.context import MiningOptions
from graphmend.services.cli import app
from graphmend.services.executors.celery.jobs import Submission
from graphmend.services.jobs.request import Mine
from graphmend.services.verbose import verbose_log
from tests.support.guest import Owner

FAST = ("--engine", "rules", "--effort", "fast")


@pytest.fixture
def towns(tmp_path):
    rows = (f"{i},z{i % 3},{'' if i % 20 == 0 else f't{i % 3}'}\n" for i in range(1, 121))
    (tmp_path / "towns.csv").write_text("id,zip,town\n" + "".join(rows))
    return tmp_path / "towns.csv"


def listed(out, *columns):
    with (out / "imputations.csv").open() as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_python_takes_every_option_of_the_command():
    options = {parameter.name for parameter in get_command(app).commands["clean"].params}
    assert set(inspect.signature(graphmend.clean).parameters) == options - {"sources"} | {"data"}
    with pytest.raises(graphmend.GraphmendError, match="no option 'seeds'"):
        graphmend.clean("t.csv", seeds=1)


def test_mine_has_the_defaults_with_which_a_run_mines():
    asked = Mine(store="graph")
    assert MiningOptions(asked.min_share, asked.max_premises, asked.budget, asked.max_rules) == MiningOptions()


def test_a_job_that_an_earlier_release_stored_is_still_read():
    settings = '{"min_confidence": 0.5, "fit_all": false, "independent_rows": false, "tolerance": {"a": 1}}'
    request = f'{{"kind": "clean", "sources": ["/in"], "out": "/out", "store": null, "settings": {settings}}}'
    stored = f'{{"kind": "clean", "submitted": "2026-01-01T00:00:00Z", "order": {request}}}'
    assert msgspec.json.decode(stored, type=Submission).request.location == "/out/graph"


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("t.csv --out out --only gaps", "no kind 'gaps'. Use one of: holes"),
        ("t.csv --out out --only none", "no kind 'none'"),
        ("t.csv --out out --fix gaps", "Use one of: holes, errors"),
        ("t.csv --out out --fix holes --fix none", "cannot go with another"),
        ("t.csv --store graph", "Missing option '--out'"),
        ("--out out", "Name files, or a store"),
        ("--store graph --replace", "--replace is about sources"),
        ("--store graph --out out", "There is no store at graph"),
    ],
)
def test_a_wrong_request_is_named_and_leaves_nothing(cli, tmp_path, monkeypatch, options, error):
    monkeypatch.chdir(tmp_path)
    cli("clean", *options.split(), error=error)
    assert not list(tmp_path.iterdir())


def test_fix_none_changes_no_value(cli, towns, tmp_path):
    out = tmp_path / "out"
    cli("clean", towns, "--out", out, "--only", "holes", "--fix", "none", *FAST)
    assert (out / "tables/towns.csv").read_bytes() == towns.read_bytes()
    assert listed(out, "value", "status") == [(f"t{i % 3}", "suggested") for i in range(20, 121, 20)]
    cli("clean", towns, "--out", out, "--fix", "holes", *FAST)
    filled = (out / "tables/towns.csv").read_bytes()
    assert b",\n" not in filled
    cli("clean", towns, "--out", out, "--fix", "none", *FAST)
    assert (out / "tables/towns.csv").read_bytes() == filled
    assert listed(out, "status") == [("applied",)] * 6


def test_cleaning_a_store_gives_what_cleaning_its_sources_gives(cli, towns, tmp_path):
    store = ("--store", tmp_path / "store")
    cli("clean", towns, "--out", tmp_path / "files", *FAST)
    cli("load", towns, *store)
    assert "6 were applied" in cli("clean", *store, *FAST).out
    assert "6 were applied" in cli("clean", *store, "--out", tmp_path / "out", *FAST).out
    for name in ("imputations.csv", "tables/towns.csv"):
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "files" / name).read_bytes()
    result = graphmend.clean(store=store[1], engine="rules", effort="fast", only="holes")
    assert result.tables["towns"]["town"][19] == result.explain("towns", 20, "town").imputation["value"] == "t2"


def test_a_graph_of_ones_own_on_neo4j_gets_values_only_with_apply(cli, neo4j_location, tmp_path):
    owner, out = Owner(neo4j_location), tmp_path / "out"
    clean = ("clean", "--store", neo4j_location, "--out", out, *FAST)
    with owner.driver:
        owner.run(
            "UNWIND range(1001, 1120) AS i "
            "CREATE (:T {id: i, zip: 'z' + i % 3, town: CASE WHEN i % 20 > 0 THEN 't' + i % 3 END})"
        )
        expected = [(str(i), f"t{i % 3}") for i in range(1020, 1121, 20)]
        for options, towns in [((), 114), (("--apply", "--fix", "none"), 114), (("--apply",), 120), ((), 120)]:
            cli(*clean, *options)
            assert owner.one("MATCH (n:T) RETURN count(n.town)") == towns
            assert listed(out, "key", "value") == expected
        assert sorted(path.name for path in out.glob("[!.]*")) == [
            "duplicates.csv",
            "imputations.csv",
            "links.csv",
            "repairs.csv",
            "report.html",
        ]
        result = graphmend.clean(store=neo4j_location, engine="rules", effort="fast")
        assert result.tables["T"]["town"].notna().all()
        assert result.explain("T", 1020, "town").imputation["value"] == "t0"


def test_verbose_logs_the_steps_of_one_command_only(cli, towns, tmp_path):
    clean = ("clean", towns, "--out", tmp_path / "out", *FAST)
    logged = cli(*clean, "--verbose").err
    assert all(f"Step {step} took" in logged for step in ("snapshot", "mine", "decide", "write"))
    assert "towns.town" in logged
    assert cli("--verbose", *clean, "--verbose").err.count("Step mine") == 1
    assert cli(*clean).err == ""


def test_the_log_holds_no_password_and_no_control_code(capsys):
    with verbose_log(True):
        logging.getLogger("graphmend.loaders").info("Read \x1b[31m from %s", "postgresql://me:hunter2@host/shop")
    assert capsys.readouterr().err.endswith("loaders: Read \\x1b[31m from postgresql://me:***\n")
