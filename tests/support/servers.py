"""What the tests' servers have in common."""

import os
import socket

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unavailable(reason):
    """Skip a test whose server cannot be started. In CI, that is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


slow_on_neo4j = pytest.mark.parametrize(
    "location", ["embedded", pytest.param("neo4j", marks=pytest.mark.faults)], indirect=True
)
"""For a test whose many statements take long on a new server."""
