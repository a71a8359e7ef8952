"""Faults of an S3 server that holds the work folder."""

import pytest

from tests.support.workers import until

RULES = ("--engine", "rules")


@pytest.mark.faults
def test_a_wrong_key_is_named_and_not_printed(cli, s3_server, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    for command in (["jobs"], ["worker"], ["submit", "mine", "--store", tmp_path / "store"]):
        assert "hunter2" not in cli(*command, error="s3://work/tests is not available (PermissionError)").err


@pytest.mark.faults
def test_a_child_is_killed_and_the_s3_server_restarts(cli, shop, s3_server, direct, workers, submit, tmp_path):
    workers.start()
    job = submit("clean", shop[0], "--out", tmp_path / "out", *RULES)
    until(lambda: workers.events("step started", step="snapshot"))
    workers.pool()[0].kill()  # the next one is forked from a process that has connections to S3
    until(lambda: workers.events("step started", step="mine"))
    s3_server.stop()
    until(lambda: workers.events("watch failed"))
    s3_server.start()
    cli("jobs", "watch", job.id)
    assert (tmp_path / "out/imputations.csv").read_bytes() == direct
    assert len(workers.events("worker died")) == 1
