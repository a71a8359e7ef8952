"""Jobs, as the work folder keeps them.

jobs/ID.json    what was asked for
ended/ID.json   how it ended
active/ID/      its record and its steps' results, until it has ended and none of them runs
"""

import datetime as dt
import re
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import msgspec
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import is_server
from graphmend.services.executors.celery.broker import Broker
from graphmend.services.executors.celery.record import Record
from graphmend.services.executors.celery.work import WorkFolder
from graphmend.services.executors.celery.workflow import queue_of
from graphmend.services.jobs.request import Request
from graphmend.services.jobs.step_graph import steps_of

JOB_ID = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    RETRYING = "retrying"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Submission(Struct, frozen=True):
    kind: str
    submitted: dt.datetime
    request: Request | None = msgspec.field(name="order")
    """None if the arguments were refused."""


class Ending(Struct, frozen=True):
    state: State
    detail: str


@dataclass(frozen=True)
class Job:
    work: WorkFolder
    id: str

    @property
    def folder(self) -> str:
        return f"active/{self.id}"

    @cached_property
    def submission(self) -> Submission:
        found = self.work.get(f"jobs/{self.id}.json", Submission, None) if JOB_ID.fullmatch(self.id) else None
        if found is None:
            raise InputError(f"There is no job {self.id!r} in {self.work.url}. `graphmend jobs` lists the jobs.")
        return found

    @property
    def location(self) -> str:
        return self.submission.request.location if self.submission.request else ""

    @property
    def ending(self) -> Ending | None:
        return self.work.get(f"ended/{self.id}.json", Ending, None)

    def end(self, state: State, detail: str) -> None:
        """The first ending stands."""
        if not self.ending:
            self.work.put(f"ended/{self.id}.json", Ending(state, detail))

    def record(self) -> Record:
        first = Record(shares_store=is_server(self.location))
        if request := self.submission.request:
            first.grow(steps_of(request.kind, [], request.kinds))
        return self.work.get(f"{self.folder}/record.json", Record, first)

    @contextmanager
    def changing(self, broker: Broker) -> Iterator[Record]:
        """One process at a time changes the records of the jobs on a store."""
        with broker.lock(self.location) as check_lock:
            before = msgspec.json.encode(record := self.record())
            yield record
            if msgspec.json.encode(record) != before:
                check_lock()
                self.work.put(f"{self.folder}/record.json", record)

    def clear_if_over(self) -> bool:
        if is_over := bool(self.ending) and not self.record().running:
            self.work.remove(self.folder)
        return is_over

    def status(self) -> tuple[State, str]:
        record = self.record()
        if ending := self.ending:
            return (State.RUNNING, "ending") if record.running else (ending.state, ending.detail)
        for fault in (attempts.fault for attempts in record.attempts.values() if attempts.fault):
            return State.RETRYING, fault
        if record.running:
            return State.RUNNING, ", ".join(record.running)
        if not record.has_turn:
            return State.QUEUED, "waits for a worker, or for an earlier job on this graph"
        queues = ", ".join(dict.fromkeys(queue_of(record.steps[name]) for name in record.due))
        return State.RUNNING if record.done else State.QUEUED, f"waits for a worker: {queues}"


def add_job(work: WorkFolder, kind: str, request: Request | None, job_id: str | None = None) -> Job:
    """Adding an id for the second time changes nothing."""
    job = Job(work, job_id or secrets.token_hex(5))
    if not work.get(f"jobs/{job.id}.json", Submission, None):
        work.put(f"jobs/{job.id}.json", Submission(kind, dt.datetime.now(dt.UTC), request))
    if request and not job.ending:
        work.put(f"{job.folder}/added.json", True)  # an object store has no empty folders
    return job


def all_jobs(work: WorkFolder) -> list[Job]:
    jobs = [Job(work, name.removesuffix(".json")) for name in work.names("jobs")]
    with ThreadPoolExecutor() as pool:  # each is a request to the object store
        list(pool.map(lambda job: job.submission, jobs))
    return sorted(jobs, key=lambda job: (job.submission.submitted, job.id))


def jobs_in_turn(work: WorkFolder) -> list[Job]:
    """One job for each store, so that each starts from the whole result of the one before. It clears ended ones."""
    active = [job for name in work.names("active") if not (job := Job(work, name)).clear_if_over()]
    first: dict[str, Job] = {}
    for job in sorted(active, key=lambda job: (not job.record().has_turn, job.submission.submitted, job.id)):
        first.setdefault(job.location, job)
    return list(first.values())
