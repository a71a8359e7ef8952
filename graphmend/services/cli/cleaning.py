"""The commands that fill holes, explain the values and take them back."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from graphmend.imputer.settings import Body, Effort, Engine, Settings
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.preview import print_preview
from graphmend.services.cli.printing import TerminalProgress, print_outcome, say
from graphmend.services.executors.local import helper

app = typer.Typer()


@app.command()
def clean(
    context: typer.Context,
    sources: arg.Sources,
    out: arg.Out,
    store: arg.OptionalStore = None,
    min_confidence: arg.MinConfidence = 0.9,
    tolerance: arg.Tolerance = None,
    fill: arg.Fill = None,
    leave: arg.Leave = None,
    blank_is: arg.BlankIs = None,
    leave_if: arg.LeaveIf = None,
    engine: arg.EngineChoice = Engine.AUTO,
    effort: arg.EffortChoice = Effort.NORMAL,
    without: arg.Without = None,
    text_encoder: arg.TextEncoder = None,
    surrogate: arg.Surrogate = Body.DENSE,
    outputs: arg.Outputs = None,
    seed: arg.Seed = 0,
    config: arg.ConfigFile = None,
    encoding: arg.Encoding = None,
    date_order: arg.DateOrder = None,
    decimal: arg.Decimal = None,
    replace: arg.Replace = False,
    reuse: arg.Reuse = False,
) -> None:
    """Load tables, mine rules, fill the holes and write the tables back out.

    Example: graphmend clean data/ --out cleaned/ --tolerance temp=1.5
    """
    settings = Settings(
        min_confidence, seed, engine, effort, text_encoder, surrogate, tuple(outputs or ()), tuple(without or ())
    )
    _start_helper(context, settings, reuse)
    from graphmend.services.jobs import pipeline
    from graphmend.services.jobs.options import CleanRequest

    request = CleanRequest(
        sources,
        out,
        store,
        arg.loading_config(sources, config, encoding=encoding, date_order=date_order, decimal=decimal),
        arg.column_options(tolerance, fill, leave, blank_is, leave_if),
        settings,
        replace,
        reuse,
    )
    print_outcome(pipeline.clean(request, TerminalProgress()), request.location)
    say(f"The filled tables are in {out / 'tables'}, beside imputations.csv and report.html.")


@app.command()
def impute(
    context: typer.Context,
    store: arg.Store,
    min_confidence: arg.MinConfidence = 0.9,
    tolerance: arg.Tolerance = None,
    fill: arg.Fill = None,
    leave: arg.Leave = None,
    blank_is: arg.BlankIs = None,
    leave_if: arg.LeaveIf = None,
    engine: arg.EngineChoice = Engine.AUTO,
    effort: arg.EffortChoice = Effort.NORMAL,
    without: arg.Without = None,
    text_encoder: arg.TextEncoder = None,
    surrogate: arg.Surrogate = Body.DENSE,
    outputs: arg.Outputs = None,
    seed: arg.Seed = 0,
    config: arg.ConfigFile = None,
    reuse: arg.Reuse = False,
    label: arg.Labels = None,
    property_name: arg.Properties = None,
    apply: arg.Apply = False,
    link: arg.Link = False,
    dry_run: arg.DryRun = False,
) -> None:
    """Fill the holes of a graph with its stored rules. If it has none, mine them first.

    A Neo4j graph that graphmend did not load gets suggestions, and values only with --apply.

    Example: graphmend impute --store shop.graph --min-confidence 0.95
    """
    settings = Settings(
        min_confidence, seed, engine, effort, text_encoder, surrogate, tuple(outputs or ()), tuple(without or ())
    )
    _start_helper(context, settings, reuse)
    from graphmend.graph_schema.model.config import read_config
    from graphmend.graph_schema.store import open_store
    from graphmend.graph_schema.store.layouts import layout_of
    from graphmend.services.jobs import filling
    from graphmend.services.jobs.scope import Scope

    request = filling.ImputeRequest(
        read_config(config) if config else None,
        arg.column_options(tolerance, fill, leave, blank_is, leave_if),
        settings,
        Scope(tuple(label or ()), tuple(property_name or ())),
        apply,
        link,
        dry_run,
        reuse,
    )
    with open_store(store, read_only=dry_run) as opened:
        outcome = filling.impute(opened, request, TerminalProgress())
    if dry_run or (layout_of(outcome.frozen.snapshot.schema).needs_apply and not apply):
        print_preview(outcome, dry_run=dry_run)
    else:
        print_outcome(outcome, store)


@app.command()
def explain(
    table: str,
    row: Annotated[
        str, typer.Argument(help="1 is the first data row. In a graph that graphmend did not load, the key.")
    ],
    column: str,
    store: arg.Store,
) -> None:
    """Show a hole's value with its confidence, its rule and the records behind it.

    Example: graphmend explain Invoice 12 BillingCity --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.explain import explain

    with open_store(store, read_only=True) as opened:
        say(explain(opened, table, row, column))


@app.command()
def demo(
    out: arg.Out = Path("demo"),
    tables: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Only write the tables, with their holes, to this new folder.")
    ] = None,
) -> None:
    """Blank some cells of real flights, clean them, and explain one value.

    Example: graphmend demo --out demo/
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.demo import write_demo_tables
    from graphmend.services.explain import explain
    from graphmend.services.jobs import pipeline
    from graphmend.services.jobs.options import CleanRequest

    if tables:
        say(f"Wrote four tables to {tables}, with {len(write_demo_tables(tables))} known cells blanked.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        blanked = write_demo_tables(Path(scratch) / "tables")
        request = CleanRequest([f"{scratch}/tables"], out)
        outcome = pipeline.clean(request, TerminalProgress())
    print_outcome(outcome, request.location)
    applied = outcome.decisions.filter(status="applied").join(
        blanked, on=["label", "property", "row"], maintain_order="left"
    )
    right = (applied["value"] == applied["truth"]).sum()
    say(
        "",
        f"The demo blanked {len(blanked)} known cells. {len(applied)} were applied, and {right} of those are right.",
        "",
    )
    cell = applied.drop_nulls("rule").row(0, named=True)
    with open_store(request.location, read_only=True) as opened:
        say(
            explain(opened, cell["label"], cell["row"], cell["property"]),
            "",
            f"Open {out / 'report.html'} for the rest.",
        )


def _start_helper(context: typer.Context, settings: Settings, reuse: bool) -> None:
    """Before the slow imports, so that it does its own meanwhile."""
    if context.obj:
        helper.start(helper.Wanted(settings, reuse, context.find_root().params["distances"]))
