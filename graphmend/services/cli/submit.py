"""`graphmend submit`: the direct commands, with the same options, as queued jobs."""

import typer

from graphmend.services.cli.queue import Wait, announce, work_folder
from graphmend.services.cli.request_options import with_request_options
from graphmend.services.jobs.request import Clean, Impute, Load, Mine, Request

app = typer.Typer()
submit = typer.Typer(
    no_args_is_help=True,
    help="Queue a job, and print its id.\n\nExample: graphmend submit clean data/ --out cleaned/ --wait",
)
app.add_typer(submit, name="submit")


@submit.command()
@with_request_options()
def clean(request: Clean, wait: Wait = False) -> None:
    """Queue `graphmend clean`.

    Example: graphmend submit clean data/ --out cleaned/ --wait
    """
    _submit(request, wait)


@submit.command()
@with_request_options()
def load(request: Load, wait: Wait = False) -> None:
    """Queue `graphmend load`.

    Example: graphmend submit load data/ --store bolt://localhost:7687
    """
    _submit(request, wait)


@submit.command()
@with_request_options()
def mine(request: Mine, wait: Wait = False) -> None:
    """Queue `graphmend mine`.

    Example: graphmend submit mine --store bolt://localhost:7687
    """
    _submit(request, wait)


@submit.command()
@with_request_options()
def impute(request: Impute, wait: Wait = False) -> None:
    """Queue `graphmend impute`.

    Example: graphmend submit impute --store bolt://localhost:7687 --apply --wait
    """
    _submit(request, wait)


def _submit(request: Request, wait: bool) -> None:
    from graphmend.services.executors.celery import client
    from graphmend.services.executors.celery.broker import Broker
    from graphmend.services.executors.celery.task_arguments import portable

    request, broker = portable(request), Broker()
    announce(client.submit(work_folder(), broker, request), broker, wait)
