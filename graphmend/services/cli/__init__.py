"""The command line. Commands import the stages only when they run, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import graphmend
from graphmend.graph_schema.errors import GraphmendError
from graphmend.services.cli import cleaning, graph, rules
from graphmend.services.cli.printing import printable

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (cleaning, graph, rules):
    app.add_typer(commands.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphmend {graphmend.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    distances: Annotated[
        Path | None, typer.Option(envvar="GRAPHMEND_DISTANCES", help="A Python file whose functions are distances.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Fill the missing values of tables and graphs, with measured confidence and provenance.

    Example: graphmend clean data/ --out cleaned/
    """
    if distances:
        from graphmend.rule_miner.distances import register_file

        register_file(distances)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="graphmend")
    except (GraphmendError, OSError) as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(1)
