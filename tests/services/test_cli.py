"""What all the commands have in common."""

import os
import shlex
import subprocess
import sys

import pytest
from typer.main import get_command

import graphmend
from graphmend.services.cli import app

COMMANDS = get_command(app).commands
HEAVY = {"torch", "transformers", "neo4j", "ladybug", "celery", "sklearn", "polars", "pandas", "flask"}


@pytest.mark.parametrize(
    "path", [f"{n} {inner}".strip() for n, c in COMMANDS.items() for inner in getattr(c, "commands", [""])]
)
def test_each_help_has_an_example_that_parses(cli, path):
    name, *inner = path.split()
    command = COMMANDS[name].commands[inner[0]] if inner else COMMANDS[name]
    [example] = [line for line in cli(name, *inner, "--help").out.splitlines() if "Example: " in line]
    command.make_context(name, shlex.split(example.partition(f" {path}")[2]))


def test_the_bare_command_gives_help_and_version_gives_the_version(cli):
    assert all(f"\n  {name} " in cli().out for name in COMMANDS)
    assert cli("--version").out == f"graphmend {graphmend.__version__}\n"


@pytest.mark.parametrize("arguments", [["-m", "graphmend", "--help"], ["-c", "import graphmend"]])
def test_starting_loads_no_engine_and_no_driver(arguments):
    traced = subprocess.run(
        [sys.executable, "-X", "importtime", *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    assert "graphmend" in imported
    assert not imported & HEAVY


def test_the_shell_completes_options():
    asked = {"_GRAPHMEND_COMPLETE": "complete_bash", "COMP_WORDS": "graphmend clean --min", "COMP_CWORD": "2"}
    done = subprocess.run([sys.executable, "-m", "graphmend"], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout.split() == ["--min-confidence"]


def test_piped_output_is_plain_even_if_a_header_holds_control_codes(cli, tmp_path):
    (tmp_path / "t.csv").write_text("code,\x1b[31m[bold]size\n" + "a,1\nb,2\n" * 10 + "a,\n")
    result = cli("clean", tmp_path / "t.csv", "--out", tmp_path / "out", "--engine", "rules")
    assert "\\x1b[31m[bold]size" in result.out
    assert "\x1b" not in result.out
    assert result.err == ""
