"""`graphmend submit`: the direct commands, with the same options, as queued jobs."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer
from msgspec.structs import asdict

from graphmend.imputer.settings import Body, Effort, Engine, Settings
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.queue import Wait, announce, work_folder

if TYPE_CHECKING:
    from graphmend.services.jobs.options import ColumnOptions

app = typer.Typer()
submit = typer.Typer(
    no_args_is_help=True,
    help="Queue a job, and print its id.\n\nExample: graphmend submit clean data/ --out cleaned/ --wait",
)
app.add_typer(submit, name="submit")


@submit.command()
def clean(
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
    wait: Wait = False,
) -> None:
    """Queue `graphmend clean`.

    Example: graphmend submit clean data/ --out cleaned/ --wait
    """
    chosen = Settings(
        min_confidence, seed, engine, effort, text_encoder, surrogate, tuple(outputs or ()), tuple(without or ())
    )
    settings = _filling(chosen, arg.column_options(tolerance, fill, leave, blank_is, leave_if), reuse)
    reading = {"sources": sources, "encoding": encoding, "date_order": date_order, "decimal": decimal}
    _submit("clean", wait, config, out=str(out), store=store, replace=replace, settings=settings, **reading)


@submit.command()
def load(
    sources: arg.Sources,
    store: arg.Store,
    config: arg.ConfigFile = None,
    encoding: arg.Encoding = None,
    date_order: arg.DateOrder = None,
    decimal: arg.Decimal = None,
    replace: arg.Replace = False,
    wait: Wait = False,
) -> None:
    """Queue `graphmend load`.

    Example: graphmend submit load data/ --store bolt://localhost:7687
    """
    reading = {"sources": sources, "encoding": encoding, "date_order": date_order, "decimal": decimal}
    _submit("load", wait, config, store=store, replace=replace, **reading)


@submit.command()
def mine(
    store: arg.Store,
    min_share: arg.MinShare = 0.9,
    max_premises: arg.MaxPremises = 3,
    budget: arg.Budget = 1.0,
    max_rules: arg.MaxRules = 8,
    config: arg.ConfigFile = None,
    wait: Wait = False,
) -> None:
    """Queue `graphmend mine`.

    Example: graphmend submit mine --store bolt://localhost:7687
    """
    limits = {"min_share": min_share, "max_premises": max_premises, "budget": budget, "max_rules": max_rules}
    _submit("mine", wait, config, store=store, **limits)


@submit.command()
def impute(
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
    wait: Wait = False,
) -> None:
    """Queue `graphmend impute`.

    Example: graphmend submit impute --store bolt://localhost:7687 --apply --wait
    """
    chosen = Settings(
        min_confidence, seed, engine, effort, text_encoder, surrogate, tuple(outputs or ()), tuple(without or ())
    )
    settings = _filling(chosen, arg.column_options(tolerance, fill, leave, blank_is, leave_if), reuse)
    scope = {"labels": label or [], "properties": property_name or []}
    _submit("impute", wait, config, store=store, settings=settings, apply=apply, link=link, dry_run=dry_run, **scope)


def _filling(settings: Settings, columns: "ColumnOptions", reuse: bool) -> dict[str, object]:
    return asdict(settings) | {
        "tolerance": columns.tolerances,
        "fill": columns.fill,
        "leave": columns.leave,
        "blank_is": columns.blank_is,
        "leave_if": columns.leave_if,
        "reuse": reuse,
    }


def _submit(kind: str, wait: bool, config: Path | None, **arguments: object) -> None:
    from graphmend.services.executors.celery import client
    from graphmend.services.executors.celery.broker import Broker
    from graphmend.services.executors.celery.orders import read_order

    order, broker = read_order(kind, arguments | {"config": config and str(config)}), Broker()
    announce(client.submit(work_folder(), broker, order), broker, wait)
