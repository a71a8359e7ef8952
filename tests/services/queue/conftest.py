import json
import shutil

import pytest

from graphmend.services.executors.celery import work
from graphmend.services.executors.celery.jobs import Job
from tests.support.s3_server import S3Server
from tests.support.servers import unavailable
from tests.support.workers import RedisServer, Workers


@pytest.fixture
def redis_server(monkeypatch, tmp_path):
    if not shutil.which("redis-server"):
        unavailable("The queue's tests need redis-server.")
    with RedisServer() as server:
        monkeypatch.setenv("GRAPHMEND_BROKER", server.url)
        monkeypatch.setenv("GRAPHMEND_WORK", str(tmp_path / "work"))
        yield server


@pytest.fixture
def s3_server(redis_server, monkeypatch, tmp_path):
    """It takes the place of the local work folder."""
    if not shutil.which("weed"):
        unavailable("This test needs SeaweedFS as its S3 server.")
    (tmp_path / "s3").mkdir()
    with S3Server(tmp_path / "s3") as server:
        for name, value in (server.environment | {"GRAPHMEND_WORK": "s3://work/tests"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("AWS_PROFILE", raising=False)
        yield server
    work._file_system.cache_clear()  # its client has this server's address


@pytest.fixture
def workers(redis_server, tmp_path):
    with Workers(tmp_path / "workers.log") as started:
        yield started


@pytest.fixture
def submit(cli, redis_server):
    """Submit a job, and give it."""
    return lambda *arguments: Job(work.WorkFolder(), cli("submit", *arguments).out.splitlines()[0])


@pytest.fixture
def listed(cli):
    """The state and the detail of each job, as users see them."""
    return lambda: {job["id"]: (job["state"], job["detail"]) for job in json.loads(cli("jobs", "--format", "json").out)}


@pytest.fixture
def direct(cli, shop, tmp_path):
    """The `imputations.csv` of a direct run on the shop."""
    cli("clean", shop[0], "--out", tmp_path / "direct", "--engine", "rules")
    return (tmp_path / "direct/imputations.csv").read_bytes()
