"""The command line. Commands import the steps only when they run, so that `--help` is quick."""

import gc
import io
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import graphmend
from graphmend.graph_schema import addresses
from graphmend.graph_schema.errors import GraphmendError, panics_as_errors
from graphmend.graph_schema.passwords import holds_password, without_password
from graphmend.services.cli import (
    checking,
    cleaning,
    datasets,
    decide,
    graph,
    predict,
    queue,
    review,
    rules,
    submit,
    undo,
)
from graphmend.services.cli.printing import printable
from graphmend.services.tuning import tune_process
from graphmend.services.verbose import verbose_log

FIRST_COMMANDS = (
    "demo",
    "clean",
    "review",
    "decide",
    "predict",
    "explain",
    "undo",
    "export",
    "load",
    "profile",
    "mine",
    "rules",
    "check",
)
QUEUE_COMMANDS = ("submit", "worker", "jobs")
"""Workers have a log of their own, which holds no cell."""


def _verbose_option() -> Any:
    """It is taken before the command's name and after it. Typer makes an option only as part of a command."""

    def start_log(context: typer.Context, is_wanted: bool) -> None:
        context.with_resource(verbose_log(is_wanted))

    described = "Log what each step decided, to standard error."
    option = typer.Option("--verbose", callback=start_log, expose_value=False, help=described)
    holder = typer.Typer(add_completion=False)

    @holder.command()
    def command(verbose: Annotated[bool, option] = False) -> None: ...

    return typer.main.get_command(holder).params[0]


class _Commands(TyperGroup):
    """Lists the commands in the order in which people need them, and cuts neither a summary nor an example."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        inner = [command for group in self.commands.values() for command in getattr(group, "commands", {}).values()]
        for command in (*self.commands.values(), *inner):
            text = command.help or ""
            command.short_help = text.partition("\n\n")[0].partition(". ")[0].removesuffix(".") + "."
            command.help = text.replace("\n\nExample:", "\n\n\b\nExample:")
        verbose = _verbose_option()
        for command in (self, *(self.commands[name] for name in self.commands if name not in QUEUE_COMMANDS)):
            command.params.append(verbose)

    def list_commands(self, ctx: object) -> list[str]:
        return list(dict.fromkeys([*FIRST_COMMANDS, *self.commands]))


app = typer.Typer(
    cls=_Commands,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
for commands in (cleaning, review, decide, predict, undo, graph, rules, checking, submit, queue):
    app.add_typer(commands.app)
app.add_typer(datasets.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"graphmend {graphmend.__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _common(
    context: typer.Context,
    distances: Annotated[
        Path | None, typer.Option(envvar="GRAPHMEND_DISTANCES", help="A Python file whose functions are distances.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Mend the holes, wrong values, missing links and duplicates of tables and graphs, with measured confidence.

    Example: graphmend clean data/ --out cleaned/
    """
    if context.invoked_subcommand is None:
        print(context.get_help())
    elif distances:
        from graphmend.rule_miner.matching.distances import register_file

        register_file(distances)


def main(arguments: list[str] | None = None, *, owns_process: bool = False) -> None:
    """Every mistake of a user ends in one message and the status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal's encoding may lack users' characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with panics_as_errors():
            sys.exit(app(arguments, prog_name="graphmend", standalone_mode=False, obj=owns_process) or 0)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "graphmend")
        # What a missing option is for says more than its name.
        is_missing = not error.message
        purpose = getattr(getattr(error, "param", None), "help", None) if is_missing else None
        message = f"{error.format_message()}{f' {purpose}' if purpose else ''} (See `{command} --help`.)"
    except (GraphmendError, OSError) as error:
        message = addresses.ran_out(error) or str(error)
    except (MemoryError, ImportError, RuntimeError) as error:
        if not (message := addresses.ran_out(error) or ""):
            raise
    message = _without_passwords(message, sys.argv[1:] if arguments is None else arguments)
    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(1)


def _without_passwords(message: str, arguments: list[str]) -> str:
    """An address in the wrong place is quoted back: as it was typed, as a path, or with escapes."""
    for address in filter(holds_password, (re.sub(r"^--[\w-]+=", "", argument) for argument in arguments)):
        for spelling in (address, str(Path(address))):
            for quoted in (spelling, repr(spelling)[1:-1]):
                message = message.replace(quoted, without_password(address))
    return message


def program() -> None:
    addresses.reserve_few()
    tune_process()
    try:
        main(owns_process=True)
    finally:
        gc.freeze()  # or the libraries' objects are all searched for garbage at exit
