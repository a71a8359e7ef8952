"""The commands that test data, or graphmend on it. They read files or a store, and change nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import TerminalProgress, print_rows
from graphmend.services.cli.request_options import with_request_options
from graphmend.services.jobs.request import Data, Filling

if TYPE_CHECKING:
    from graphmend.graph_schema.model.config import Config
    from graphmend.graph_schema.store import Store

app = typer.Typer()
NOT_FOR_EVALUATE = ("surrogate", "outputs", "fill", "leave", "blank_is", "leave_if", "reuse", "only", "fix")


@app.command()
@with_request_options()
def check(
    data: Data,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """List the known values that seem to be wrong. It changes nothing.

    Example: graphmend check hospitals.csv --format csv
    """
    from graphmend.services.jobs.check import check_store

    with _opened(data) as (opened, declared):
        suspects = check_store(opened, declared, TerminalProgress())
    print_rows(suspects.columns, suspects.rows(), row_format)


@app.command()
@with_request_options(leaving_out=NOT_FOR_EVALUATE)
def evaluate(
    data: Data,
    options: Filling,
    mechanism: Annotated[
        arg.MechanismName, typer.Option(case_sensitive=False, help="Which cells are hidden.")
    ] = "mcar",
    rate: Annotated[float, typer.Option(min=0, max=0.95, help="The share of the known cells to hide.")] = 0.1,
    column: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Hide cells only here.")] = None,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """Hide known cells of your own data, and report how well they come back. It changes nothing.

    Example: graphmend evaluate weather.csv --mechanism streams --rate 0.1
    """
    import polars as pl

    from graphmend.graph_schema.model.mechanisms import Mechanism
    from graphmend.graph_schema.store.journal.rules import read_rules
    from graphmend.services.evaluation import Experiment
    from graphmend.services.jobs.viewing import Viewing, notes_on_sample

    progress = TerminalProgress()
    with _opened(data) as (opened, declared):
        prepared, stored = Viewing(opened, declared, progress, options, rate).sample(), read_rules(opened)
    for note in notes_on_sample(prepared):
        typer.echo(f"Note: {note}", err=True)
    experiment = Experiment.of(prepared, Mechanism(mechanism), rate, options.seed, tuple(column or ()))
    report = experiment.report(experiment.run(stored, options.for_imputer(), progress))
    print_rows(report.columns, report.with_columns(pl.col(pl.Float64).round_sig_figs(3)).rows(), row_format)


@contextmanager
def _opened(data: Data) -> Iterator[tuple["Store", "Config | None"]]:
    from graphmend.graph_schema.store import open_store
    from graphmend.loaders.dataset import read_dataset
    from graphmend.services.jobs.check import temporary_store
    from graphmend.services.jobs.configuration import named_config, reading_config

    if data.sources:
        config = reading_config(data)
        with temporary_store(read_dataset(data.sources, config), config, TerminalProgress()) as opened:
            yield opened, None
    else:
        with open_store(data.location, read_only=True) as opened:
            yield opened, named_config(data)
