import json
import tarfile
from pathlib import Path

import pytest

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.provenance import read_decisions


class Released:
    """An unpacked archive. `decisions.json` and `rules.json` are what the release itself read from its store."""

    def __init__(self, archive, folder):
        with tarfile.open(Path(__file__).parent / archive) as packed:
            packed.extractall(folder, filter="data")
        self.folder, self.store = folder, str(folder / "cleaned/graph")
        self.rules = json.loads((folder / "rules.json").read_bytes())
        self.decisions = {cell["id"]: cell for cell in json.loads((folder / "decisions.json").read_bytes())}

    def decisions_now(self):
        with open_store(self.store, read_only=True) as store:
            return {cell["id"]: cell for cell in read_decisions(store, read_catalog(store).schema).to_dicts()}

    def reviews(self, decisions=None):
        facts = ("status", "value", "proposed", "reviewed")
        cells = (decisions or self.decisions).values()
        return {cell["id"]: [cell[name] for name in facts] for cell in cells if cell["reviewed"]}


@pytest.fixture
def embedded(tmp_path):
    return Released("d38f353/embedded.tar.xz", tmp_path / "released")


@pytest.fixture
def guest(tmp_path, neo4j_location):
    released = Released("d38f353/guest.tar.xz", tmp_path / "released")
    released.store = neo4j_location
    # Cypher has no literal for bytes, so the models are parameters.
    parameters = {path.name: path.read_bytes() for path in (released.folder / "parameters").iterdir()}
    with open_store(neo4j_location) as store:
        for statement in (released.folder / "graph.cypher").read_text("utf-8").split(";\n")[:-1]:
            store.run(statement, **parameters)
    return released


@pytest.fixture(params=["embedded", "guest"])
def released(request):
    return request.getfixturevalue(request.param)
