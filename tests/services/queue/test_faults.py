"""Whatever fails, a job resumes by itself within a minute and gives the result of an undisturbed one.

The cases that are marked `faults` take long, and run only with `pytest -m faults`.
"""

import random
import signal
import time

import psutil
import pytest

from graphmend.graph_schema.store import open_store
from graphmend.services.executors.celery.broker import Broker
from graphmend.services.executors.celery.workflow import advancing, queue_of, task_name
from tests.support.guest import Owner
from tests.support.neo4j_server import Neo4jServer
from tests.support.servers import free_port
from tests.support.workers import until

RULES = ("--engine", "rules")
STAGES = ["snapshot", "mine", "choose", "decide", "write"]
long = pytest.mark.faults


@pytest.fixture
def clean(submit, shop, neo4j_location, tmp_path):
    return lambda out="out": submit("clean", shop[0], "--out", tmp_path / out, "--store", neo4j_location, *RULES)


@pytest.fixture
def assert_clean(direct, neo4j_location, tmp_path):
    def check(job, out="out"):
        assert finished(job)
        assert (tmp_path / out / "imputations.csv").read_bytes() == direct
        with open_store(neo4j_location) as store:
            assert_one_imputation_each(store, "_row", "row", 10)

    return check


def finished(job):
    """The minute is for the whole rest of the job, and not only for its resuming."""
    started = time.monotonic()
    ending = until(lambda: job.ending, 60)
    print(f"ended {time.monotonic() - started:.1f} s after the fault")
    assert ending.state == "done", ending.detail
    return True


def assert_one_imputation_each(store, key, named_by, values):
    written = store.run(f"MATCH (n) UNWIND n._imputed AS name RETURN labels(n)[0], n.{key}, name, n[name]")
    recorded = store.run(
        f"MATCH (i:Imputation {{status: 'applied'}}) RETURN i.label, i.{named_by}, i.property, i.value"
    )
    assert sorted(written) == sorted(recorded)
    assert len(written) == len(set(written)) == values


def freeze_in(stage, job, workers):
    """Stop the worker while it is inside a step of the stage, so that a fault is sure to hit that step."""

    def inside():
        return [name for name in job.record().running if name.startswith(stage)]

    [child] = workers.pool()
    until(inside)
    child.suspend()
    assert inside()
    return child


@pytest.mark.parametrize("stages", [pytest.param(["write"], id="short"), pytest.param(STAGES, marks=long, id="all")])
def test_a_worker_is_killed(clean, assert_clean, workers, stages):
    workers.start()
    job = clean()
    for stage in stages:
        freeze_in(stage, job, workers)
        killed = len(workers.events("step started"))
        workers.kill()
        workers.start()
        until(lambda killed=killed: len(workers.events("step started")) > killed, 60)
    assert_clean(job)


@long
def test_a_worker_is_killed_while_a_network_trains(cli, submit, shop, workers, tmp_path):
    options = ("--engine", "dini", "--effort", "fast")
    cli("clean", shop[0], "--out", tmp_path / "direct", *options)
    workers.start()
    job = submit("clean", shop[0], "--out", tmp_path / "out", *options)
    freeze_in("propose", job, workers)
    workers.kill()
    workers.start()
    assert finished(job)
    assert (tmp_path / "out/imputations.csv").read_bytes() == (tmp_path / "direct/imputations.csv").read_bytes()


@long
def test_a_worker_is_killed_in_the_middle_of_a_load(clean, assert_clean, workers, neo4j_location):
    workers.start()
    job = clean()
    with open_store(neo4j_location) as store:
        until(lambda: store.has_label("customers"))
        workers.kill()
        assert store.run("MATCH (s:GraphmendStore) RETURN s.id") == [("loading",)]
    workers.start()
    assert_clean(job)


@long
def test_workers_on_the_embedded_store_are_killed_at_random_moments(submit, shop, direct, workers, tmp_path):
    rng = random.Random(0)
    for number in range(4):
        job = submit("clean", shop[0], "--out", tmp_path / str(number), *RULES)
        for stage in ("snapshot", "write"):
            workers.start()
            until(lambda job=job, stage=stage: job.ending or workers.events("step started", job=job.id, step=stage))
            time.sleep(rng.uniform(0, 0.8))
            workers.kill()
        workers.start()
        assert finished(job)
        workers.kill()
        assert (tmp_path / str(number) / "imputations.csv").read_bytes() == direct


@long
@pytest.mark.parametrize(("stage", "seconds_down"), [("choose", 1), ("snapshot", 0), ("decide", 20)])
def test_redis_restarts_and_loses_its_messages(clean, assert_clean, workers, redis_server, stage, seconds_down):
    workers.start()
    job = clean()
    child = freeze_in(stage, job, workers)
    done = len(workers.events("step done"))
    redis_server.stop()
    child.resume()
    if seconds_down:  # the step ends while there is nobody to tell
        until(lambda: len(workers.events("step done")) > done)
        time.sleep(seconds_down)
    redis_server.start()
    assert_clean(job)


@long
def test_steps_are_delivered_twice_and_two_jobs_share_a_graph(clean, assert_clean, workers):
    workers.start("--concurrency", "2")
    jobs, app = [clean("first"), clean("second")], Broker().app
    for _ in range(600):
        for job in jobs:
            for name, step in job.record().steps.items():  # before its time, while it runs, and after it is done
                app.send_task(task_name(step.stage), [job.id, name], queue=queue_of(step).key)
            advancing(app, job.id).delay()
        if jobs[1].ending:
            break
        time.sleep(0.5)
    assert_clean(jobs[0], "first")
    assert_clean(jobs[1], "second")
    started = [(event["job"], event["step"]) for event in workers.events("step started")]
    assert len(started) == len(set(started))
    assert [job for job, _ in started] == [job.id for job in jobs for _ in range(len(started) // 2)]


def start_a_long_write(uri, submit, workers):
    """Start a job on a live graph, and stop its worker once some of its 4,000 values are written."""
    owner = Owner(uri)
    with owner.driver:
        owner.run(
            "UNWIND range(1, 20000) AS i WITH i, toInteger(abs(sin(i)) * 1e6) % 7 AS k "
            "CREATE (:T {id: i, zip: 'z' + k, town: CASE WHEN i % 5 > 0 THEN 't' + k END})"
        )
        workers.start()
        job = submit("impute", "--store", uri, "--apply", "--fill", "town", *RULES)
        until(lambda: owner.one("MATCH (i:Imputation) RETURN count(*)"))
        [child] = workers.pool()
        child.suspend()
        assert owner.one("MATCH (i:Imputation) RETURN count(*)") < 4000
    return job, child


def assert_all_written(uri):
    with open_store(uri) as store:
        assert_one_imputation_each(store, "id", "key", 4000)
        assert store.run("MATCH (n:T) WHERE n.town = 't' + right(n.zip, 1) RETURN count(*)") == [(20000,)]


@long
def test_a_worker_is_killed_between_two_batches(neo4j_location, submit, workers):
    job, _ = start_a_long_write(neo4j_location, submit, workers)
    workers.kill()
    workers.start()
    assert finished(job)
    assert_all_written(neo4j_location)


@long
def test_cancelling_stops_a_write_between_two_batches(cli, neo4j_location, submit, workers):
    job, child = start_a_long_write(neo4j_location, submit, workers)
    cli("jobs", "cancel", job.id)
    child.resume()
    cli("jobs", "watch", job.id, error="was cancelled")
    with open_store(neo4j_location) as store:
        [(written,)] = store.run("MATCH (i:Imputation) RETURN count(*)")
        assert_one_imputation_each(store, "id", "key", written)
    assert written < 4000


@long
@pytest.mark.parametrize(("stop", "seconds_down"), [(signal.SIGTERM, 0), (signal.SIGKILL, 45)])
def test_neo4j_restarts_during_the_write(submit, workers, tmp_path, monkeypatch, stop, seconds_down):
    (tmp_path / "neo4j").mkdir()
    with Neo4jServer(tmp_path / "neo4j") as server:
        monkeypatch.setenv("NEO4J_PASSWORD", server.password)
        job, child = start_a_long_write(server.uri, submit, workers)
        server.stop(stop)
        child.resume()
        time.sleep(seconds_down)
        server.start()
        assert finished(job)
        assert_all_written(server.uri)


def test_a_fault_that_lasts_ends_the_job_with_its_cause(submit, workers, listed, redis_server, tmp_path):
    workers.start("--queue", "store", GRAPHMEND_PATIENCE="2")
    job = submit("mine", "--store", f"bolt://127.0.0.1:{free_port()}")
    until(lambda: listed()[job.id][0] == "retrying")
    until(lambda: listed()[job.id][0] == "failed")
    assert "is not available" in listed()[job.id][1]

    workers.kill()
    workers.start("--queue", "gig", GRAPHMEND_PATIENCE="2")
    job = submit("mine", "--store", tmp_path / "store")
    redis_server.stop()
    until(lambda: listed()[job.id][0] == "failed")
    assert listed()[job.id][1].startswith("Redis at 127.0.0.1")


@long
def test_a_job_waits_for_an_embedded_store_that_is_in_use(cli, submit, workers, shop, listed, tmp_path):
    cli("load", shop[0], "--store", tmp_path / "store")
    workers.start()
    with open_store(str(tmp_path / "store")):
        job = submit("mine", "--store", tmp_path / "store")
        until(lambda: "in use by another process" in listed()[job.id][1], 30)
    assert finished(job)


@long
def test_a_step_that_keeps_killing_its_worker_ends_the_job(submit, workers, shop, tmp_path, cli):
    workers.start()
    job = submit("load", shop[0], "--store", tmp_path / "store")
    for death in range(1, 4):
        until(lambda death=death: len(workers.events("step started")) == death)
        workers.pool()[0].kill()
    cli("jobs", "watch", job.id, error="3 workers died in the step load")


@long
def test_a_worker_that_was_taken_for_dead_stops_when_it_wakes(submit, shop, direct, workers, tmp_path):
    first = psutil.Process(workers.start().pid)
    job = submit("clean", shop[0], "--out", tmp_path / "out", *RULES)
    child = freeze_in("mine", job, workers)
    first.suspend()
    workers.start()
    assert finished(job)
    first.resume()
    child.resume()
    until(lambda: workers.events("step stopped", step="mine"))
    assert (tmp_path / "out/imputations.csv").read_bytes() == direct
    assert len(workers.events("step done", step="mine")) == 1


@long
def test_a_job_whose_workers_have_all_died_can_be_cancelled(cli, submit, shop, workers, tmp_path):
    workers.start()
    job = submit("clean", shop[0], "--out", tmp_path / "out", *RULES)
    freeze_in("mine", job, workers)
    workers.kill()
    until(lambda: not Broker().workers())
    cli("jobs", "cancel", job.id)
    cli("jobs", "watch", job.id, error="was cancelled")
    assert not list((tmp_path / "work/active").iterdir())
