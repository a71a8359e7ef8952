"""The commands that test data, or graphmend on it. They read files or a store, and change nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import TerminalProgress, print_rows

if TYPE_CHECKING:
    from graphmend.graph_schema.model.config import Config
    from graphmend.graph_schema.store import Store

app = typer.Typer()
Files = Annotated[list[str] | None, typer.Argument(metavar="SOURCE", help="Files, in place of a store.")]


@app.command()
def check(
    sources: Files = None,
    store: arg.OptionalStore = None,
    config: arg.ConfigFile = None,
    encoding: arg.Encoding = None,
    date_order: arg.DateOrder = None,
    decimal: arg.Decimal = None,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """List the known cells that break a rule or the format of their column. It changes nothing.

    Example: graphmend check hospitals.csv --format csv
    """
    from graphmend.services.jobs.check import check_store

    with _opened(sources, store, config, encoding=encoding, date_order=date_order, decimal=decimal) as (
        opened,
        declared,
    ):
        suspects = check_store(opened, declared, TerminalProgress())
    print_rows(suspects.columns, suspects.rows(), row_format)


@app.command()
def evaluate(
    sources: Files = None,
    store: arg.OptionalStore = None,
    mechanism: Annotated[
        arg.MechanismName, typer.Option(case_sensitive=False, help="Which cells are hidden.")
    ] = "mcar",
    rate: Annotated[float, typer.Option(min=0, max=0.95, help="The share of the known cells to hide.")] = 0.1,
    column: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Hide cells only here.")] = None,
    min_confidence: arg.MinConfidence = 0.9,
    tolerance: arg.Tolerance = None,
    engine: arg.EngineChoice = Engine.AUTO,
    effort: arg.EffortChoice = Effort.NORMAL,
    without: arg.Without = None,
    text_encoder: arg.TextEncoder = None,
    seed: arg.Seed = 0,
    config: arg.ConfigFile = None,
    encoding: arg.Encoding = None,
    date_order: arg.DateOrder = None,
    decimal: arg.Decimal = None,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """Hide known cells of your own data, and report how well they come back. It changes nothing.

    Example: graphmend evaluate weather.csv --mechanism streams --rate 0.1
    """
    import polars as pl

    from graphmend.graph_schema.model.mechanisms import Mechanism
    from graphmend.graph_schema.store.journal.rules import read_rules
    from graphmend.services.jobs.evaluation import Experiment
    from graphmend.services.jobs.reading import freeze

    progress = TerminalProgress()
    with _opened(sources, store, config, encoding=encoding, date_order=date_order, decimal=decimal) as (
        opened,
        declared,
    ):
        frozen, stored = (
            freeze(opened, declared, progress, arg.column_options(tolerance, None, None, None, None)),
            read_rules(opened),
        )
    experiment = Experiment.of(frozen, Mechanism(mechanism), rate, seed, tuple(column or ()))
    settings = Settings(min_confidence, seed, engine, effort, text_encoder, without=tuple(without or ()))
    report = experiment.report(experiment.run(stored, settings, progress))
    print_rows(report.columns, report.with_columns(pl.col(pl.Float64).round_sig_figs(3)).rows(), row_format)


@contextmanager
def _opened(
    sources: list[str] | None, store: str | None, config: Path | None, **reading: str | None
) -> Iterator[tuple["Store", "Config | None"]]:
    from graphmend.graph_schema.model.config import read_config
    from graphmend.graph_schema.store import open_store
    from graphmend.services.jobs.check import temporary_store

    if sources:
        with temporary_store(sources, arg.loading_config(sources, config, **reading), TerminalProgress()) as opened:
            yield opened, None
    elif store:
        with open_store(store, read_only=True) as opened:
            yield opened, read_config(config) if config else None
    else:
        raise InputError("There is no data to read. Name files, or a store with --store.")
