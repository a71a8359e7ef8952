import shutil

import pytest
from playwright.sync_api import expect

from graphmend.graph_schema.store import open_store
from tests.support import reviewing
from tests.support.browser import open_browser, open_page


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with open_browser() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with open_page(browser) as opened:
        yield opened


@pytest.fixture(scope="session")
def planted_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    reviewing.load(folder / "graph", folder)
    return folder / "graph"


@pytest.fixture
def planted(planted_file, tmp_path):
    """An embedded store with changes of every kind."""
    with open_store(str(shutil.copy(planted_file, tmp_path / "graph"))) as store:
        yield store
