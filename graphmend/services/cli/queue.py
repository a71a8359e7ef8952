"""The commands that run workers and look after jobs."""

import socket
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from graphmend.graph_schema.errors import GraphmendError
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import print_rows, printable, say
from graphmend.services.executors.celery.workflow import Queue

if TYPE_CHECKING:
    from graphmend.services.executors.celery.broker import Broker
    from graphmend.services.executors.celery.jobs import Job
    from graphmend.services.executors.celery.work import WorkFolder

app = typer.Typer()
jobs = typer.Typer()
app.add_typer(jobs, name="jobs")
JobId = Annotated[str, typer.Argument(metavar="JOB")]
Wait = Annotated[bool, typer.Option("--wait", help="Follow the job, and fail if it does.")]


@app.command()
def worker(
    context: typer.Context,
    queue: Annotated[list[Queue] | None, typer.Option(help="Serve this queue. By default, all four.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, help="How many steps to run at once.")] = 1,
    check: Annotated[bool, typer.Option("--check", help="Only tell whether a worker is up on this machine.")] = False,
) -> None:
    """Do the steps of queued jobs. GRAPHMEND_BROKER names Redis, and GRAPHMEND_WORK their folder or S3 URL.

    Example: graphmend worker --queue gig --queue dini
    """
    from graphmend.services.executors.celery.broker import Broker
    from graphmend.services.executors.celery.worker import run_worker

    if not check:
        distances = context.find_root().params["distances"]
        raise typer.Exit(run_worker(work_folder(), queue or list(Queue), concurrency, distances))
    if not any(up.host == socket.gethostname() and set(queue or ()) <= set(up.queues) for up in Broker().workers()):
        raise GraphmendError("No such worker is up on this machine. Start one with `graphmend worker`.")
    say("The worker is up.")


@jobs.callback(invoke_without_command=True)
def list_jobs(
    context: typer.Context,
    last: Annotated[int, typer.Option(min=1, help="How many of the latest jobs to list.")] = 100,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """List the queued jobs with their state, and their result or the cause of their failure.

    Example: graphmend jobs --format json
    """
    if context.invoked_subcommand is None:
        from graphmend.services.executors.celery.jobs import jobs_in

        rows = []
        for job in jobs_in(work_folder(), "jobs")[-last:]:
            submitted = job.submission.submitted.isoformat(timespec="seconds")
            rows.append((job.id, job.submission.kind, submitted, job.location, *job.status()))
        print_rows(["id", "kind", "submitted", "store", "state", "detail"], rows, row_format)


@jobs.command()
def watch(job: JobId) -> None:
    """Follow a job until it ends, and fail if it does.

    Example: graphmend jobs watch 3f9c1e07ab
    """
    _follow(_find(job))


@jobs.command()
def cancel(job: JobId) -> None:
    """Stop a job. A step that is running stops after its current batch.

    Example: graphmend jobs cancel 3f9c1e07ab
    """
    from graphmend.services.executors.celery import client

    client.cancel(_find(job))
    say(f"Job {job} is cancelled.")


@jobs.command()
def retry(job: JobId, wait: Wait = False) -> None:
    """Submit a failed or cancelled job again, as a new job.

    Example: graphmend jobs retry 3f9c1e07ab --wait
    """
    from graphmend.services.executors.celery import client
    from graphmend.services.executors.celery.broker import Broker

    broker = Broker()
    announce(client.retry(broker, _find(job)), broker, wait)


def work_folder() -> "WorkFolder":
    from graphmend.services.executors.celery.work import WorkFolder

    return WorkFolder()


def _find(job_id: str) -> "Job":
    from graphmend.services.executors.celery.jobs import Job

    return Job(work_folder(), job_id)


def announce(job: "Job", broker: "Broker", wait: bool) -> None:
    """The first line of output is the id alone, for scripts."""
    print(job.id, flush=True)
    if not broker.workers():
        print("No worker is up yet. The job starts once `graphmend worker` runs.", file=sys.stderr)
    if wait:
        _follow(job)


def _follow(job: "Job") -> None:
    from graphmend.services.executors.celery import client
    from graphmend.services.executors.celery.jobs import State

    for state, detail in client.follow(job):
        if state in (State.FAILED, State.CANCELLED):
            raise GraphmendError(f"Job {job.id} {'failed' if state is State.FAILED else 'was cancelled'}. {detail}")
        print(printable(f"{state}: {detail}"), flush=True)
