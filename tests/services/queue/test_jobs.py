"""Jobs from submission to their end, with a real Redis and real workers."""

import json
import re
import sys

import pytest
from celery import Celery
from typer.main import get_command

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.journal.models import read_link_model
from graphmend.services.cli import app as cli_app
from graphmend.services.jobs import sizing
from graphmend.services.jobs.request import REQUESTS, Filling
from tests.support import data, rdf
from tests.support.groups import people
from tests.support.guest import Owner
from tests.support.people import copied, with_more
from tests.support.people import people as invented
from tests.support.repairs import shops
from tests.support.servers import free_port
from tests.support.workers import until

RULES = ("--engine", "rules")
LITTLE_MEMORY = """
from graphmend.services import cli
from graphmend.services.jobs import sizing
sizing.Load.bytes, sizing.LEAST_PART = property(lambda load: 4e9 * load.cells / 7_000), 100
cli.program()
"""


def test_a_clean_through_s3_equals_a_direct_one(cli, shop, s3_server, direct, redis_server, workers, submit, tmp_path):
    job = submit("clean", shop[0], "--out", tmp_path / "out", *RULES)
    workers.start("--queue", "store")
    until(lambda: job.status() == ("running", "waits for a worker: miner"))
    [message] = until(lambda: redis_server.client.lrange("graphmend.miner", 0, -1))
    assert json.loads(message)["content-type"] == "application/json"
    assert json.loads(message)["headers"]["argsrepr"] == repr([job.id, "duplicates"])
    cli("worker", "--check", "--queue", "miner", error="No such worker")
    workers.start("--queue", "miner")
    assert "of 11 holes, 10 applied" in cli("jobs", "watch", job.id).out
    cli("worker", "--check", "--queue", "miner")

    assert (tmp_path / "out/imputations.csv").read_bytes() == direct
    for table in (tmp_path / "direct/tables").iterdir():
        assert (tmp_path / "out/tables" / table.name).read_bytes() == table.read_bytes()
    assert not job.work.names(job.folder)
    assert not workers.events("job resumed")  # Celery ran it all, with no help from the watch
    log = workers.log.read_text()
    assert all(json.loads(line)["event"] for line in log.splitlines())
    assert workers.events("step done", job=job.id, step="write")
    kept = log + "".join(str(job.work.get(f"{folder}/{job.id}.json", dict, None)) for folder in ("jobs", "ended"))
    keys = [s3_server.environment[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")]
    assert "10 applied" in kept
    assert not any(secret in kept for secret in (redis_server.password, *keys, "Bonn", "example.org"))


@pytest.mark.faults
def test_queued_and_direct_runs_write_the_same_files(cli, shop, workers, tmp_path):
    """The second run has notes of its own: on the new row, and on the review."""

    def files(out):
        written = (path for path in (tmp_path / out).rglob("*") if path.suffix in (".csv", ".html"))
        texts = {path.relative_to(tmp_path / out).as_posix(): path.read_text("utf-8") for path in written}
        own = rf"\d{{8}}-\d{{6}}-[0-9a-f]{{4}}|last run on .* UTC|{re.escape(str(tmp_path / out))}"
        return {name: re.sub(own, "OWN", text) for name, text in texts.items()}

    def clean_both_ways(*options):
        cli("clean", shop[0], "--out", tmp_path / "direct", *RULES, *options)
        cli("submit", "clean", shop[0], "--out", tmp_path / "queued", *RULES, *options, "--wait")
        assert files("queued") == files("direct")

    workers.start(GRAPHMEND_THREADS="2")  # so it gets several steps in one task
    clean_both_ways("--draws", "2")
    assert "draws/2/orders.csv" in files("queued")
    assert not list((tmp_path / "work/active").iterdir())
    assert (tmp_path / "work").stat().st_mode & 0o077 == 0
    (tmp_path / "decided.csv").write_text("table,row,column,value,status\norders,3,town,,rejected\n")
    for out in ("direct", "queued"):
        cli("decide", tmp_path / "decided.csv", "--store", tmp_path / out / "graph")
    lines = (shop[0] / "customers.csv").read_text().splitlines()
    (shop[0] / "customers.csv").write_text("\n".join([*lines, re.sub(r"^\d+", "9999", lines[5])]) + "\n")
    clean_both_ways("--reuse")
    assert "Only the new rows were filled" in files("queued")["report.html"]
    assert "decided in a review" in files("queued")["report.html"]


def test_a_queued_run_repairs_and_merges_as_a_direct_one(cli, workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data.write_tables(tmp_path / "in", people() | shops({(8, "town"): "Chemmitz"}))
    (tmp_path / "checked.csv").write_text("table,row,column,value\nshops,3,rent,7\n")
    options = (
        "in",
        "--corrected",
        "checked.csv",
        *(f"--{o}={k}" for o in ("only", "fix") for k in ("errors", "duplicates")),
    )
    workers.start()
    cli("clean", *options, "--out", "direct")
    said = cli("submit", "clean", *options, "--out", "queued", "--wait").out
    assert "1 were repaired" in said
    assert "4 were merged" in said
    for path in (tmp_path / "direct").rglob("*.csv"):
        assert (tmp_path / "queued" / path.relative_to(tmp_path / "direct")).read_bytes() == path.read_bytes()


def test_each_kind_of_job_runs_in_turn_and_a_failed_one_can_be_retried(
    cli, shop, workers, submit, listed, redis_server, tmp_path
):
    store = ("--store", tmp_path / "store")
    early, cancelled = submit("mine", *store), submit("load", shop[0], *store)
    cli("jobs", "cancel", cancelled.id)
    workers.start()
    cli("jobs", "watch", early.id, error="There is no store at")
    cli("jobs", "watch", cancelled.id, error="was cancelled")
    assert not (tmp_path / "store").exists()

    loading = cli("jobs", "retry", cancelled.id).out.strip()
    mining = cli("jobs", "retry", early.id).out.strip()
    # Any Celery client can send an order, and sending it twice makes one job.
    arguments = {"store": str(store[1]), "settings": {"engine": "rules"}, "labels": ["lines"]}
    with Celery(broker=redis_server.url, set_as_current=False) as app:
        for task_id, changes in [("nightly", {}), ("nightly", {}), ("wrong", {"lables": []})]:
            app.send_task("graphmend.impute", kwargs=arguments | changes, queue="graphmend.store", task_id=task_id)
    until(lambda: "wrong" in listed())
    cli("jobs", "watch", "nightly")
    jobs = listed()
    assert list(jobs) == [early.id, cancelled.id, loading, mining, "nightly", "wrong"]
    assert [state for state, _ in jobs.values()] == ["failed", "cancelled", "done", "done", "done", "failed"]
    assert "of 2 holes, 2 applied" in jobs["nightly"][1]
    assert "unknown field `lables`" in jobs["wrong"][1]
    cli("jobs", "retry", "nightly", error="Only a failed or cancelled job")
    cli("jobs", "cancel", "nightly", error="nothing to cancel")


def test_a_later_job_writes_the_preview_and_fills_the_new_holes_of_a_live_graph(cli, neo4j_location, workers):
    def impute(*options):
        return cli("submit", "impute", "--store", neo4j_location, "--wait", *RULES, *options).out

    owner = Owner(neo4j_location)
    add = "UNWIND $ids AS i CREATE (:T {id: i, zip: 'z' + i % 3, town: CASE WHEN i % 20 > 0 THEN 't' + i % 3 END})"
    with owner.driver:
        owner.run(add, ids=list(range(1, 121)))
        workers.start()
        assert "Dry run: of 6 holes, 6 applied" in impute("--dry-run")
        assert owner.one("MATCH (n) RETURN count(*)") == 120
        assert "of 6 holes, 0 applied, 6 suggested" in impute()
        owner.run(add, ids=[940, 0])  # the second moves every row
        assert "of 8 holes, 8 applied" in impute("--reuse", "--apply")
        assert owner.one("MATCH (n:T) WHERE n._imputed = ['town'] AND n.town = 't' + n.id % 3 RETURN count(*)") == 8
        assert owner.one("MATCH (i:Imputation) RETURN count(*)") == 8


@pytest.mark.parametrize("name", REQUESTS)
def test_submit_takes_the_options_of_the_direct_command(name):
    commands = get_command(cli_app).commands
    direct, queued = (
        {(*p.opts, p.default) for p in c.params} for c in (commands[name], commands["submit"].commands[name])
    )
    assert queued == direct - {("--verbose", False)} | {("--wait", False)}


def test_settings_reach_the_job(submit, tmp_path):
    options = ("--effort", "fast", "--without", "gig", "--output-column", "a", "--tolerance", "b=2", "--seed", 3)
    job = submit("impute", "--store", tmp_path / "store", *options)
    assert job.submission.request.settings == Filling(
        effort="fast", without=("gig",), outputs=("a",), tolerance={"b": 2}, seed=3
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ("mine", "--store", "bolt://neo4j:hunter2@127.0.0.1:{}"),
        ("load", "postgresql://me:hunter2@127.0.0.1:{}/shop", "--store", "graph"),
        ("load", "postgresql://127.0.0.1:{}/shop?password=hunter2", "--store", "graph"),
    ],
)
def test_a_password_is_never_queued(cli, redis_server, listed, arguments):
    refused = cli("submit", *(word.format(free_port()) for word in arguments), error="may hold no password")
    assert "hunter2" not in refused.err
    assert not listed()


def test_mistakes_in_the_setup_are_named(cli, redis_server, workers, monkeypatch, tmp_path):
    mine = ("submit", "mine", "--store", tmp_path / "store")
    workers.start()
    cli("jobs", "watch", "../jobs", error="There is no job")
    monkeypatch.setenv("GRAPHMEND_WORK", str(tmp_path / "elsewhere"))
    until(lambda: redis_server.client.exists("graphmend.workers"))
    cli(*mine, error="Set GRAPHMEND_WORK to theirs")
    for url, error in [("s3://me:hunter2@work", "may hold no login"), ("s4://work", "Protocol not known")]:
        with monkeypatch.context() as changed:
            changed.setenv("GRAPHMEND_WORK", url)
            assert "hunter2" not in cli("jobs", error=error).err
    for url, error in [
        (f"redis://:hunter2@127.0.0.1:{redis_server.port}", "refused the login"),
        (f"redis://:hunter2@127.0.0.1:{free_port()}", "is not available"),
        ("", "Set GRAPHMEND_BROKER"),
    ]:
        monkeypatch.setenv("GRAPHMEND_BROKER", url)
        assert "hunter2" not in cli(*mine, error=error).err + cli("worker", error=error).err


@pytest.mark.faults
@pytest.mark.parametrize("engine", ["gig", "dini"])
def test_a_neural_engine_runs_on_its_own_queue_with_the_direct_result(cli, shop, workers, submit, tmp_path, engine):
    cli("clean", shop[0], "--out", tmp_path / "direct", "--engine", engine)
    workers.start("--queue", "store", "--queue", "miner")
    job = submit("clean", shop[0], "--out", tmp_path / "out", "--engine", engine)
    until(lambda: job.status() == ("running", f"waits for a worker: {engine}"))
    workers.start("--queue", engine)
    cli("jobs", "watch", job.id)
    assert (tmp_path / "out/imputations.csv").read_bytes() == (tmp_path / "direct/imputations.csv").read_bytes()


def test_a_queued_clean_adds_links_and_leaves_a_model_to_predict_with(cli, workers, submit, tmp_path):
    lost = {f":w{n} :wrote :b{2 * n} ." for n in range(3, 9)}
    path = rdf.write_turtle(tmp_path / "books.ttl", [line for line in rdf.library() if line not in lost])
    job = submit("clean", path, "--out", tmp_path / "out", "--only", "links", "--fix", "links", "--effort", "fast")
    workers.start()
    cli("jobs", "watch", job.id)
    assert rdf.canonical_file(tmp_path / "out/added.nt") == rdf.canonical_file(rdf.write_turtle(path, sorted(lost)))
    with open_store(str(tmp_path / "out/graph"), read_only=True) as store:
        assert read_link_model(store)


@pytest.mark.faults
def test_the_parts_of_a_large_graph_spread_over_workers_with_the_direct_result(
    cli, location, workers, tmp_path, monkeypatch
):
    tables = data.shop(orders=500)
    data.punch(tables, [("orders", row, name) for name in ("total", "town") for row in range(len(name), 500, 41)])
    tables["people"] = with_more(invented(1_200), copies=(copied, 40))[0]
    clean = ("clean", data.write_tables(tmp_path / "shop", tables), "--effort=fast")
    monkeypatch.setenv("GRAPHMEND_MEMORY", "4")
    monkeypatch.setattr(sizing.Load, "bytes", property(lambda load: 4e9 * load.cells / 7_000))
    monkeypatch.setattr(sizing, "LEAST_PART", 100)
    workers.start("--concurrency", "2", program=[sys.executable, "-c", LITTLE_MEMORY])
    cli(*clean, "--out", tmp_path / "direct")
    cli("submit", *clean, "--out", tmp_path / "out", "--store", location, "--wait")
    assert workers.events("step done", step="save-2")
    assert not workers.events("step postponed")
    for path in (tmp_path / "direct").rglob("*.csv"):
        assert (tmp_path / "out" / path.relative_to(tmp_path / "direct")).read_bytes() == path.read_bytes()
