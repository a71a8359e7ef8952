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
