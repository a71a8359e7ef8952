import hashlib
import http.server
import threading
from functools import partial

import pytest

from graphmend.loaders.datasets import benchmarks
from tests.support import data

TEXT = "id,town,size\n" + "".join(f"{n},town {n % 7},{n % 13}.50\n" for n in range(1, 101))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with one small dataset. Gives its options, and the served file."""
    pins = {"some data/t.csv": hashlib.sha256(TEXT.encode()).hexdigest()}
    tiny = benchmarks.Benchmark("GIG", "Towns", "The towns' people", "owner/repo", "abc", pins)
    monkeypatch.setattr(benchmarks, "benchmarks", lambda: {"tiny": tiny})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    served = tmp_path / "served/owner/repo/abc/some data/t.csv"
    served.parent.mkdir(parents=True)
    served.write_text(TEXT)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield ("--mirror", f"http://127.0.0.1:{server.server_port}", "--out", tmp_path / "out"), served
        server.shutdown()


def test_a_download_is_credited_cached_and_loaded(cli, mirror, tmp_path):
    options, served = mirror
    assert "The towns' people" in cli("datasets", "load", "tiny", *options).out
    served.unlink()
    assert "Loaded 100 nodes" in cli("datasets", "load", "tiny", *options, "--store", tmp_path / "graph").out
    assert (tmp_path / "out/tables/t.csv").read_text() == TEXT


def test_only_the_pinned_file_is_taken(cli, mirror, tmp_path):
    options, served = mirror
    served.write_text(TEXT + "101,x,1\n")
    cli("datasets", "load", "tiny", *options, error="does not have the pinned checksum")
    cli("datasets", "load", "tiny", *options, "--from", tmp_path / "served", error="has the pinned checksum")
    served.unlink()
    cli("datasets", "load", "tiny", *options, error="--from DIR")
    cli("datasets", "load", "huge", *options, error="Use one of: tiny")
    assert not (tmp_path / "out").exists()


def test_holes_are_punched_and_their_truth_is_kept(cli, mirror, tmp_path):
    options, _ = mirror
    cli("datasets", "load", "tiny", *options, "--missing", 0.2, "--mechanism", "streams")
    rows, truth = data.read_rows(tmp_path / "out/tables/t.csv"), data.read_rows(tmp_path / "out/truth.csv")
    assert len(truth) == 40
    assert {cell["column"] for cell in truth} <= {"town", "size"}
    for cell in truth:
        assert rows[int(cell["row"]) - 1][cell["column"]] == ""
        rows[int(cell["row"]) - 1][cell["column"]] = cell["value"]
    assert [",".join(row.values()) for row in rows] == TEXT.splitlines()[1:]


def test_the_list_has_both_papers(cli):
    assert {line.split()[1] for line in cli("datasets", "list").out.splitlines()[1:]} == {"GIG", "DINI"}


@pytest.mark.parametrize("name", ["restaurant", "dini_yacht", "wwc2019", "entity_resolution"])
def test_public_copies_load_offline(cli, name, tmp_path):
    cli("datasets", "load", name, "--from", data.shared(name).parent, "--out", tmp_path, "--missing", 0.05)
    assert len(data.read_rows(tmp_path / "truth.csv")) > 100
