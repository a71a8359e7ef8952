import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from graphmend.graph_schema.store import open_store
from graphmend.services.cli import main
from graphmend.services.jobs import reading, sizing
from tests.support import data, neo4j_server
from tests.support.servers import unavailable

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis mixes in the constants of whatever modules are imported, so the examples would change with each edit.
providers._get_local_constants = lambda: providers._local_constants


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs all the tests on Neo4j, so one server is enough. The others stay with their file's fixtures."""
    for item in items:
        is_on_neo4j = "neo4j" in item.name or "neo4j_uri" in item.fixturenames or "test_server_" in item.path.name
        item.add_marker(pytest.mark.xdist_group("neo4j" if is_on_neo4j else item.path.stem))


@pytest.fixture(autouse=True)
def no_ambient_store(monkeypatch):
    monkeypatch.delenv("GRAPHMEND_STORE", raising=False)


@pytest.fixture(scope="session")
def neo4j_uri(tmp_path_factory):
    """The server in NEO4J_URI, which must be empty, or else a new one."""
    if uri := os.environ.get("NEO4J_URI"):
        with open_store(uri) as store:
            if store.run("MATCH (n) RETURN 1 LIMIT 1"):
                pytest.exit(f"{uri} holds data, and the tests would delete it.", 1)
        yield uri
        return
    if not neo4j_server.can_start():
        unavailable("The Neo4j tests need Java and Maven, or NEO4J_URI set to an empty server.")
    with neo4j_server.Neo4jServer(tmp_path_factory.mktemp("neo4j")) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEO4J_USERNAME", "neo4j")
        patch.setenv("NEO4J_PASSWORD", server.password)
        patch.delenv("NEO4J_DATABASE", raising=False)
        yield server.uri


@pytest.fixture
def neo4j_location(neo4j_uri):
    """The URI of an empty Neo4j."""
    with open_store(neo4j_uri) as store:
        yield neo4j_uri
        store.run("MATCH (n) DETACH DELETE n")
        for (name,) in store.run("SHOW CONSTRAINTS YIELD name"):
            store.run(f"DROP CONSTRAINT {store.dialect.name(name)}")
        for (name,) in store.run("SHOW INDEXES YIELD name, type WHERE type <> 'LOOKUP' RETURN name"):
            store.run(f"DROP INDEX {store.dialect.name(name)}")


@pytest.fixture(params=["embedded", "neo4j"])
def location(request, tmp_path):
    """Where an empty store of each kind is."""
    return str(tmp_path / "store") if request.param == "embedded" else request.getfixturevalue("neo4j_location")


@pytest.fixture
def store(location):
    with open_store(location, create=True) as opened:
        yield opened


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check that it succeeds, or fails with one message that holds `error`."""

    def run(*arguments, error=None):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        result = Result(stopped.value.code, *capsys.readouterr())
        assert result.code == (1 if error else 0), result.err
        if error:
            assert result.err.startswith("Error: ")
            assert error in result.err
        return result

    return run


@pytest.fixture
def shop(tmp_path):
    """A folder of linked tables with holes, and the truth of each hole."""
    tables = data.shop()
    cells = [("orders", row, "town") for row in (3, 50, 99)] + [("orders", row, "customer_id") for row in (7, 120)]
    cells += [("orders", 1, "total"), ("orders", 30, "total"), ("lines", 1, "price"), ("lines", 200, "quantity")]
    cells += [("customers", 5, "town"), ("customers", 9, "mood")]
    truth = data.punch(tables, cells)
    return data.write_tables(tmp_path / "shop", tables), truth


@pytest.fixture
def memory_for(monkeypatch):
    """Let only so many cells fit. It gives the sizes of the snapshots that are read from then on."""

    def limit(cells):
        monkeypatch.setenv("GRAPHMEND_MEMORY", "4")
        monkeypatch.setattr(sizing.Load, "bytes", property(lambda load: 4e9 * load.cells / cells))
        monkeypatch.setattr(sizing, "LEAST_PART", 100)
        snapshots.clear()
        return snapshots

    def watched(*arguments, **options):
        snapshots.append((read := read_with_journal(*arguments, **options)).snapshot)
        return read

    snapshots, read_with_journal = [], reading.read_with_journal
    monkeypatch.setattr(reading, "read_with_journal", watched)
    return limit
