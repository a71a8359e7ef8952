"""The commands that clean, and explain what they did."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.kinds import Kind
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.preview import print_preview
from graphmend.services.cli.printing import TerminalProgress, print_outcome, print_rows, say
from graphmend.services.cli.request_options import with_request_options
from graphmend.services.executors.local.helpers import Helpers
from graphmend.services.jobs.request import FAULT_KINDS, Clean, Filling, Impute

if TYPE_CHECKING:
    from graphmend.services.outcome import Outcome

app = typer.Typer()


@app.command()
@with_request_options()
def clean(context: typer.Context, request: Clean) -> None:
    """Load tables, fill their holes, list their other faults, and write the tables back out.

    With no SOURCE it cleans the graph in --store, and --out is optional. A Neo4j graph that graphmend did not load
    gets suggestions, and values only with --apply.

    Example: graphmend clean data/ --out cleaned/ --tolerance temp=1.5
    """
    _print_result(request, outcome := _run(context, request))
    from graphmend.graph_schema.store.layouts import layout_of

    lists = ["imputations.csv"] * outcome.looked_for_holes + [listed.finder.file for listed in outcome.listed.values()]
    files = f"{', '.join(lists)} and report.html"
    if request.out and not layout_of(outcome.prepared.snapshot.schema).has_files:
        say(f"{files} are in {request.out}.")
    elif request.out:
        say(f"The filled tables are in {Path(request.out, 'tables')}, beside {files}.")


@app.command()
@with_request_options()
def impute(context: typer.Context, request: Impute) -> None:
    """Fill the holes of a graph with its stored rules. If it has none, mine them first.

    A Neo4j graph that graphmend did not load gets suggestions, and values only with --apply.

    Example: graphmend impute --store shop.graph --min-confidence 0.95
    """
    _print_result(request, _run(context, request))


@app.command()
def explain(
    table: str,
    row: Annotated[
        str, typer.Argument(help="1 is the first data row. In a graph that graphmend did not load, the key.")
    ],
    store: arg.Store,
    column: Annotated[str | None, typer.Argument(help="Without it, the record is explained as a duplicate.")] = None,
    link: Annotated[
        bool, typer.Option("--link", help="The three are a link's start, type and end, as in links.csv.")
    ] = False,
) -> None:
    """Show a cell's value, a duplicate or a link, with its confidence, its reason and the records behind it.

    Example: graphmend explain Invoice 12 BillingCity --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.explain.journals import StoreExplainer

    if link and column is None:
        raise InputError("--link needs a start, a type and an end, as in `graphmend explain --link Ann KNOWS Bo`.")
    with open_store(store, read_only=True) as opened:
        explainer = StoreExplainer(opened)
        say(explainer.link(table, row, column or "") if link else explainer.explain(table, row, column))


@app.command()
def demo(
    out: arg.Out = Path("demo"),
    tables: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only write the tables, with their faults, to this new folder.")
    ] = None,
) -> None:
    """Plant four kinds of fault in real flights, mend them, and explain one value.

    Example: graphmend demo --out demo/
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.demo import mended, write_demo_tables
    from graphmend.services.executors.local import direct
    from graphmend.services.explain.journals import StoreExplainer

    if tables:
        planted = write_demo_tables(tables)
        say(f"Wrote five tables to {tables}, with {sum(map(len, planted.values()))} faults planted in them.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        planted = write_demo_tables(Path(scratch) / "tables")
        request = Clean(sources=(f"{scratch}/tables",), out=str(out), settings=Filling(fix=FAULT_KINDS))
        outcome = direct.run(request, TerminalProgress())
    print_outcome(outcome, request.location)
    files = {Kind.HOLES: "imputations.csv"} | {kind: listed.finder.file for kind, listed in outcome.listed.items()}
    say("", "Besides the data's own faults, the demo planted these:", "")
    print_rows(
        ["kind", "planted", "answered rightly", "of those, written", "listed in"],
        [(kind, len(faults), *mended(faults, out / files[kind]), files[kind]) for kind, faults in planted.items()],
    )
    cell = outcome.decisions.filter(label="flights", status="applied").drop_nulls("rule").sort("row").row(0, named=True)
    with open_store(request.location, read_only=True) as opened:
        explained = StoreExplainer(opened).explain(cell["label"], cell["row"], cell["property"])
    say("", explained, "", f"Open {out / 'report.html'} for the rest.")


def _run(context: typer.Context, request: Clean | Impute) -> "Outcome":
    """The helpers start before the slow imports, so that they do their own meanwhile."""
    owns_process, distances = context.obj, context.find_root().params["distances"]
    with Helpers(request.settings, distances) as helpers:
        if owns_process and Kind.HOLES in request.kinds:
            helpers.start()
        from graphmend.services.executors.local import direct

        return direct.run(request, TerminalProgress(), helpers if owns_process else None)


def _print_result(request: Clean | Impute, outcome: "Outcome") -> None:
    from graphmend.graph_schema.store.layouts import layout_of

    if request.is_dry or (layout_of(outcome.prepared.snapshot.schema).needs_apply and not request.apply):
        print_preview(outcome, dry_run=request.is_dry)
    else:
        print_outcome(outcome, request.location)
