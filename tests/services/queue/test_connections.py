"""Which Redis the workers and Celery talk to, and whom they trust."""

import shutil
import subprocess

import pytest
from kombu.exceptions import OperationalError

from graphmend.services.executors.celery.broker import Broker
from tests.support.servers import free_port, unavailable
from tests.support.workers import RedisServer


@pytest.fixture
def tls(redis_server, tmp_path):
    """The URL of a Redis whose certificate is self-signed, and only for 127.0.0.1; and the option that trusts it."""
    if not shutil.which("openssl"):
        unavailable("This test needs openssl.")
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = ("--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key)
    with RedisServer(*options, "--tls-auth-clients", "no") as server:
        yield f"rediss://:{server.password}@127.0.0.1:{port}/0", f"?ssl_ca_certs={certificate}"


def test_no_connection_is_made_to_a_redis_that_cannot_prove_its_name(tls, cli, monkeypatch):
    url, trusting = tls
    for untrusted in (url, url.replace("127.0.0.1", "localhost") + trusting):
        monkeypatch.setenv("GRAPHMEND_BROKER", untrusted)
        cli("worker", "--check", error="certificate verify failed")
        with Broker().app.connection() as celerys, pytest.raises(OperationalError, match="certificate verify failed"):
            celerys.ensure_connection(max_retries=0)


def test_a_job_runs_over_tls_whatever_celery_variables_say(
    tls, cli, shop, workers, redis_server, monkeypatch, tmp_path
):
    monkeypatch.setenv("GRAPHMEND_BROKER", "".join(tls))
    others = {f"CELERY_{name}": redis_server.url for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL")}
    others |= {"CELERY_RESULT_BACKEND": redis_server.url, "CELERY_CONFIG_MODULE": "absent"}
    for name, value in others.items():
        monkeypatch.setenv(name, value)
    before = redis_server.client.info()["total_connections_received"]
    workers.start()
    assert "The store holds" in cli("submit", "load", shop[0], "--store", tmp_path / "store", "--wait").out
    assert redis_server.client.info()["total_connections_received"] == before


def test_celery_reads_the_url_as_the_redis_client_does(redis_server, submit, monkeypatch, tmp_path):
    with RedisServer(password="a;b/c#d?e@f%") as server:
        monkeypatch.setenv("GRAPHMEND_BROKER", server.url.replace("/0", "?db=3"))
        submit("mine", "--store", tmp_path / "store")
        assert list(server.client.info("keyspace")) == ["db3"]


@pytest.mark.parametrize("password", ["{port}/hunter2", "{port}#hunter2", "{port}?hunter2", "hunter2/a", "[hunter2]"])
def test_a_password_that_breaks_the_url_is_not_printed(cli, redis_server, monkeypatch, password):
    url = f"redis://127.0.0.1:{password}@127.0.0.1:{{port}}".format(port=redis_server.port)
    monkeypatch.setenv("GRAPHMEND_BROKER", url)
    printed = cli("worker", "--check", error="write / as %2F").err
    assert "hunter2" not in printed
    assert str(redis_server.port) not in printed
