"""Jobs, as the work folder records them.

jobs/ID.json    what was asked for
ended/ID.json   how it ended
active/ID/      the steps' locks, attempts and data, until the job has ended and none of them runs
"""

import datetime as dt
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.services.executors.celery.files import get, is_locked, locked, put
from graphmend.services.executors.celery.workflow import QueuedStep, queued_steps
from graphmend.services.jobs.request import Request
from graphmend.services.jobs.step_graph import Plan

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


class Attempts(Struct, frozen=True):
    """Of one step."""

    unfinished: int = 0
    is_done: bool = False
    fault: str = ""
    fault_since: float | None = None
    not_before: float = 0


@dataclass(frozen=True)
class Job:
    root: Path
    id: str

    @property
    def folder(self) -> Path:
        return self.root / "active" / self.id

    @cached_property
    def submission(self) -> Submission:
        submission: Submission | None = get(self.root / "jobs" / f"{self.id}.json", Submission, None)
        if submission is None:
            raise InputError(f"There is no job {self.id!r} in {self.root}. `graphmend jobs` lists the jobs.")
        return submission

    @property
    def location(self) -> str:
        return self.submission.request.location if self.submission.request else ""

    @property
    def ending(self) -> Ending | None:
        return get(self.root / "ended" / f"{self.id}.json", Ending, None)

    def end(self, state: State, detail: str) -> None:
        """The first ending stands."""
        put(self.root / "ended" / f"{self.id}.json", Ending(state, detail), keep_first=True)

    @property
    def plan(self) -> Plan:
        return get(self.folder / "planned.json", Plan, [])

    def set_plan(self, plan: Plan) -> None:
        put(self.folder / "planned.json", plan)

    @property
    def steps(self) -> dict[QueuedStep, list[QueuedStep]]:
        request = self.submission.request
        return queued_steps(self.submission.kind, self.plan, request.kinds if request else ())

    def attempts(self, step: QueuedStep) -> Attempts:
        return get(self.folder / f"{step}.json", Attempts, Attempts())

    def record(self, step: QueuedStep, attempts: Attempts) -> None:
        put(self.folder / f"{step}.json", attempts)

    def lock_of(self, step: QueuedStep) -> Path:
        return self.folder / f"{step}.lock"

    def running(self) -> list[QueuedStep]:
        return [step for step in self.steps if is_locked(self.lock_of(step))]

    @property
    def has_turn(self) -> bool:
        """The jobs of one graph take turns, so that each starts from the whole result of the one before."""
        return (self.folder / "turn").exists()

    def ready(self) -> list[QueuedStep]:
        """The steps that are still to do and could run now, or do."""
        steps = self.steps
        attempts = {step: self.attempts(step) for step in steps}
        if steps != self.steps:  # the plan came in between, and `decide` has more to wait for
            return self.ready()
        if self.ending or not self.has_turn:
            return []
        return [
            step
            for step, earlier in steps.items()
            if not attempts[step].is_done
            and attempts[step].not_before <= time.time()
            and all(attempts[other].is_done for other in earlier)
        ]

    def status(self) -> tuple[State, str]:
        running, attempts = self.running(), [self.attempts(step) for step in self.steps]
        if ending := self.ending:
            return (State.RUNNING, "ending") if running else (ending.state, ending.detail)
        for fault in (attempt.fault for attempt in attempts if attempt.fault):
            return State.RETRYING, fault
        if running:
            return State.RUNNING, ", ".join(map(str, running))
        if not self.has_turn:
            return State.QUEUED, "waits for an earlier job on this graph"
        queues = ", ".join(dict.fromkeys(step.queue for step in self.ready()))
        return State.RUNNING if attempts[0].is_done else State.QUEUED, f"waits for a worker: {queues}"


class WorkFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds copies of users' data
        for name in ("jobs", "ended", "active"):
            (root / name).mkdir(exist_ok=True)

    @cached_property
    def identity(self) -> str:
        """The same on every machine that shares this folder, wherever it is mounted."""
        put(self.root / "identity.json", secrets.token_hex(8), keep_first=True)
        return get(self.root / "identity.json", str, "")

    def add(self, kind: str, request: Request | None, job_id: str | None = None) -> Job:
        """Adding an id for the second time changes nothing."""
        job = Job(self.root, job_id or secrets.token_hex(5))
        put(self.root / "jobs" / f"{job.id}.json", Submission(kind, dt.datetime.now(dt.UTC), request), keep_first=True)
        if request and not job.ending:
            job.folder.mkdir(exist_ok=True)
        return job

    def find(self, job_id: str) -> Job:
        if not JOB_ID.fullmatch(job_id) or not (self.root / "jobs" / f"{job_id}.json").exists():
            raise InputError(f"There is no job {job_id!r} in {self.root}. `graphmend jobs` lists the jobs.")
        return Job(self.root, job_id)

    def jobs(self) -> list[Job]:
        return self._in_order(self.root.glob("jobs/*.json"))

    def due(self) -> list[tuple[Job, QueuedStep]]:
        """Clear away the jobs that have ended, pass their turns on, and give the steps that need a worker."""
        with locked(self.root / "turns.lock"):
            active = []
            for job in self._in_order(self.root.glob("active/[!.]*")):
                if job.ending and not job.running():
                    shutil.rmtree(job.folder, ignore_errors=True)  # the next call removes what is left
                else:
                    active.append(job)
            taken = {job.location for job in active if job.has_turn}
            for job in active:
                if job.location not in taken:
                    (job.folder / "turn").touch()
                    taken.add(job.location)
        turns = (job for job in active if job.has_turn)
        return [(job, step) for job in turns for step in job.ready() if not is_locked(job.lock_of(step))]

    def _in_order(self, paths: Iterator[Path]) -> list[Job]:
        return sorted((Job(self.root, path.stem) for path in paths), key=lambda job: (job.submission.submitted, job.id))
