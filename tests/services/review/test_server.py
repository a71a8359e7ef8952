"""Who the review page's server lets in, and the command that starts it."""

import http.client
import json
import signal
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from graphmend.graph_schema.store import open_store
from tests.support.reviewing import serving
from tests.support.suggestions import suggest_sizes

ACCEPT_ALL = json.dumps({"action": "accept", "cells": {}})


@pytest.fixture
def sizes(tmp_path):
    with open_store(str(tmp_path / "store"), create=True) as store:
        suggest_sizes(store, 100)
        yield store


def written(store):
    return dict(store.run("MATCH (n:things) WHERE n.size IS NOT NULL RETURN n._row, n.size"))


def status_of(url, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, body, headers)
        return connection.getresponse().status


def test_only_the_page_with_its_token_gets_in(sizes):
    with serving(sizes) as url:
        address = urlsplit(url)
        decide = f"/api/decide?{address.query}"
        assert address.hostname == "127.0.0.1"
        assert status_of(url, "GET", "/") == status_of(url, "GET", "/static/review.js") == 403
        assert status_of(url, "GET", f"/{address.query.removeprefix('token=')}/review.js") == 200
        assert status_of(url, "POST", "/api/decide?token=%C3%A9", ACCEPT_ALL) == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin="http://127.0.0.1:1") == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin="null") == 403
        assert status_of(url, "POST", decide, ACCEPT_ALL, Host="site.example", Origin="http://site.example") == 400
        assert status_of(url, "GET", decide) == 405
        assert status_of(url, "POST", decide, json.dumps({"action": "accept", "cells": {"lest": 1}})) == 400
        assert written(sizes) == {}
        assert status_of(url, "POST", decide, ACCEPT_ALL, Origin=f"http://{address.netloc}") == 200
        assert len(written(sizes)) == 100


def test_the_command_prints_its_address_and_stops_on_ctrl_c(cli, tmp_path):
    location = str(tmp_path / "store")
    with open_store(location, create=True) as store:
        suggest_sizes(store, 3)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cli("review", "--store", location, "--port", taken.getsockname()[1], error="is taken")
    command = [sys.executable, "-m", "graphmend", "review", "--store", location]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert status_of(url, "POST", f"/api/decide?{urlsplit(url).query}", ACCEPT_ALL) == 200
            process.send_signal(signal.SIGINT)
            assert "3 are accepted, 0 rejected and 0 still open." in process.communicate(timeout=30)[0]
            assert process.returncode == 0
        finally:
            process.kill()
