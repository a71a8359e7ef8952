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
from enum import StrEnum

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
REQUESTS_AT_ONCE = 16
"""Each small file is a request to the object store."""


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


class Job:
    def __init__(self, work: WorkFolder, job_id: str) -> None:
        self.work, self.id, self.folder = work, job_id, f"active/{job_id}"
        name = f"jobs/{job_id}.json"
        found: Submission | None = work.get(name, Submission, None) if JOB_ID.fullmatch(job_id) else None
        if found is None:
            raise InputError(f"There is no job {job_id!r} in {work.url}. `graphmend jobs` lists the jobs.")
        self.submission = found
        self.location = self.submission.request.location if self.submission.request else ""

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


def add_job(work: WorkFolder, kind: str, request: Request | None, job_id: str) -> Job:
    """Adding an id for the second time changes nothing."""
    if not work.get(f"jobs/{job_id}.json", Submission, None):
        work.put(f"jobs/{job_id}.json", Submission(kind, dt.datetime.now(dt.UTC), request))
    job = Job(work, job_id)
    if request and not job.ending:
        work.put(f"{job.folder}/added.json", True)  # an object store has no empty folders
    return job


def new_id() -> str:
    return secrets.token_hex(5)


def jobs_in(work: WorkFolder, folder: str) -> list[Job]:
    """The earliest first."""
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        jobs = pool.map(lambda name: Job(work, name.removesuffix(".json")), work.names(folder))
        return sorted(jobs, key=lambda job: (job.submission.submitted, job.id))


def jobs_in_turn(work: WorkFolder) -> dict[str, Job]:
    """One job for each store, so that each starts from the whole result of the one before. It clears ended ones."""
    jobs, first = jobs_in(work, "active"), dict[str, Job]()
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        states = pool.map(lambda job: (job, job.clear_if_over(), job.record().has_turn), jobs)
        for job, is_over, has_turn in states:
            if not is_over and (has_turn or job.location not in first):
                first[job.location] = job
    return first
