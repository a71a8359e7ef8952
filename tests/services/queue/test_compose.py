"""docker-compose.yml, as far as it can be tested without a Docker engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from graphmend.services.executors.celery.workflow import Queue
from tests.support.servers import unavailable
from tests.support.workers import until

ROOT = Path(__file__).parents[3]
PASSWORDS = {"NEO4J_PASSWORD": "one-password", "REDIS_PASSWORD": "another"}


def compose_config(passwords):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    # Compose is a plugin of `docker`, and often not installed with it.
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        unavailable("This test needs Docker Compose, though no Docker engine.")
    environment = {name: value for name, value in os.environ.items() if name not in PASSWORDS} | passwords
    arguments = ["--env-file", os.devnull, "--profile", "cli", "config", "--format", "json"]
    return subprocess.run([*command, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    checked = compose_config(PASSWORDS)
    assert checked.returncode == 0, checked.stderr
    return json.loads(checked.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(missing):
    checked = compose_config({name: value for name, value in PASSWORDS.items() if name != missing})
    assert checked.returncode
    assert missing in checked.stderr


def test_ports_are_on_loopback_and_each_server_has_a_health_check_and_a_volume(services):
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(services[name]["healthcheck"]["test"] for name in ("neo4j", "redis", "s3", *Queue))
    assert all(services[name]["volumes"] for name in ("neo4j", "redis", "s3"))


def test_the_workers_share_the_object_store_and_no_volume(services):
    for name in (*Queue, "cli"):
        environment = services[name]["environment"]
        assert environment["GRAPHMEND_WORK"].startswith("s3://")
        assert services["s3"]["environment"].items() <= environment.items()
        assert [volume["target"] for volume in services[name].get("volumes", [])] == ["/data"] * (name == "store")


@pytest.mark.faults
def test_the_workers_commands_and_health_checks_run(services, workers, cli, shop, neo4j_location, tmp_path):
    for queue in Queue:
        assert services[queue]["command"] == ["worker", "--queue", queue]
        workers.start(*services[queue]["command"][1:])
        cli(*services[queue]["healthcheck"]["test"][2:], "--queue", queue)
    options = ("--out", tmp_path / "out", "--store", neo4j_location, "--engine", "rules", "--wait")
    assert "10 applied" in cli("submit", "clean", shop[0], *options).out
    assert "done" in cli(*services["cli"]["command"]).out
    for process in workers.processes:  # as `docker compose stop` does
        process.terminate()
    until(lambda: [process.poll() for process in workers.processes] == [0] * len(Queue), 30)
