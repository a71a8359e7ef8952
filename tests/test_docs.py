"""The manual's examples run, and show what the manual says."""

import doctest
import json
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from graphmend.graph_schema.store import open_store
from graphmend.services import demo
from graphmend.services.cli import app
from graphmend.services.review.review_list import Decision, Filter, ReviewList

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def commands_in(text):
    lines = re.findall(r"^(?:\$ )?graphmend (\w.*)", text.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(re.split(r" (?:[|>&]|&&)(?: |$)", line)[0], comments=True) for line in lines]


@pytest.fixture(autouse=True)
def fewer_flights(monkeypatch):
    monkeypatch.setattr(demo, "FLIGHTS", 900)


def test_every_command_is_in_the_manual():
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
    assert [name for name in COMMANDS if f"`{name}`" not in manual] == []


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, text in blocks("tutorial.md", "sh", "text"):
        if language == "sh":
            # `review` waits for a person, and has a test of its own.
            shown = "".join(cli(*words).out for words in commands_in(text) if words[0] != "review")
        else:
            assert [line for line in text.splitlines() if line not in shown] == []
    restored = {path.name: path.read_bytes() for path in Path("restored/tables").iterdir()}
    assert restored == {path.name: path.read_bytes() for path in Path("flights").iterdir()}


def test_each_cypher_recipe_finds_something(cli, location, tmp_path, monkeypatch):
    cli("demo", "--tables", tmp_path / "flights")
    cli("clean", tmp_path / "flights", "--out", tmp_path / "out", "--store", location, "--engine", "rules")
    with open_store(location) as store:
        ReviewList(store).decide(Decision("reject", Filter(field=("flights", "air_time"))))
    recipes = blocks("provenance.md", "cypher")
    assert recipes
    for _, statement in recipes:
        rows = json.loads(cli("query", statement, "--store", location, "--format", "json").out)
        assert rows, statement
        assert any(value is not None for value in rows[0].values()), statement


@pytest.mark.parametrize("page", ["python.md", "draws.md"])
def test_the_python_examples(page):
    text = "\n".join(text for _, text in blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_in_the_manual_parses(page, monkeypatch):
    monkeypatch.setenv("GRAPHMEND_STORE", "store")
    for _, text in blocks(page, "sh", "bash", "console", ""):
        for name, *words in commands_in(text):
            command = COMMANDS[name]
            if hasattr(command, "commands") and words and words[0][0] != "-":  # a group leaves the rest unread
                command = command.commands[words.pop(0)]
            if "--help" not in words:
                command.make_context(name, words)
