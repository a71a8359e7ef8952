"""Sending steps to the workers, and knowing which workers there are."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, cast
from urllib.parse import urlsplit

import msgspec
import redis
from celery import Celery
from kombu.exceptions import OperationalError
from kombu.utils.url import as_url
from msgspec import Struct
from redis.connection import parse_url

from graphmend.graph_schema.errors import GraphmendError, InputError
from graphmend.services.executors.celery.environment import broker_url, forget_celery_variables
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.workflow import Queue, QueuedStep

WORKERS = "graphmend.workers"
SILENT_SECONDS = 10
"""A worker that has not reported for this long counts as gone."""
TIMEOUTS = {"socket_timeout": 10, "socket_connect_timeout": 5}


class BrokerError(GraphmendError):
    """Redis is down, or refused the login."""


class Worker(Struct, frozen=True):
    host: str
    process: int
    queues: tuple[Queue, ...]
    folder: str
    """The identity of its work folder."""


class Broker:
    def __init__(self, loader: type | None = None) -> None:
        """Celery reads a URL in another way than Redis's client does, so both are given what the latter has read."""
        settings = _connection_settings(broker_url())
        self._redis = redis.Redis.from_pool(redis.ConnectionPool(**settings))
        self._address = f"{settings['host']}:{settings['port']}"
        login = settings.get("username", ""), settings.get("password", "")
        url = as_url("redis", settings["host"], settings["port"], *login, path=str(settings["db"]))
        forget_celery_variables()
        self.app = Celery("graphmend", broker=url, loader=loader, fixups=[], set_as_current=False)
        self.app.conf.update(
            broker_use_ssl={name: value for name, value in settings.items() if name.startswith("ssl_")},
            accept_content=["json"],
            task_ignore_result=True,
            task_default_queue=Queue.STORE.key,
            task_acks_late=True,  # so that a busy worker takes no step that another could do
            task_publish_retry=False,  # whatever is due is sent again
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            # An acknowledgement that finds Redis down would keep the worker's one slot for ever. None is needed, since
            # the workers send again whatever is due.
            broker_transport_options={"ack_emulation": False, "max_retries": 0, **TIMEOUTS},
        )

    def send(self, due: list[tuple[Job, QueuedStep]]) -> None:
        """Send each step that is not waiting in its queue already."""
        with self._translated():
            waiting = {
                msgspec.json.decode(message).get("headers", {}).get("id")
                for queue in {step.queue for _, step in due}
                for message in self._redis.lrange(queue.key, 0, -1)
            }
            for job, step in due:
                if (task_id := f"{job.id}.{step}") not in waiting:
                    self.app.send_task(step.task, [job.id, step.part], task_id=task_id, queue=step.queue.key)

    def report(self, worker: Worker) -> None:
        with self._translated():
            now = self._redis.time()[0]  # one clock for all machines
            self._redis.zadd(WORKERS, {msgspec.json.encode(worker): now})
            self._redis.zremrangebyscore(WORKERS, 0, now - SILENT_SECONDS)

    def workers(self) -> list[Worker]:
        with self._translated():
            found = self._redis.zrangebyscore(WORKERS, self._redis.time()[0] - SILENT_SECONDS, "+inf")
        return [msgspec.json.decode(cast(bytes, worker), type=Worker) for worker in found]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError as error:
            raise BrokerError(f"Redis at {self._address} refused the login. Check GRAPHMEND_BROKER.") from error
        except (redis.RedisError, OperationalError) as error:
            raise BrokerError(
                f"Redis at {self._address} is not available ({error}). Start it, or check GRAPHMEND_BROKER."
            ) from error


def _connection_settings(url: str) -> dict[str, Any]:
    """No error has a cause attached, since that would quote the URL."""
    with suppress(ValueError, TypeError, redis.RedisError):
        given: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
        settings: dict[str, Any] = {"host": "localhost", "port": 6379, "db": 0, **TIMEOUTS} | given
        if url.startswith("rediss:"):
            settings.setdefault("ssl_cert_reqs", "required")
            settings.setdefault("ssl_check_hostname", settings["ssl_cert_reqs"] != "none")
        redis.ConnectionPool(**settings).make_connection()  # which checks the options, and does not connect
        # With a bare /, ? or # in it, the start of a password would pass for the host and the port.
        if url.count("@") == urlsplit(url).netloc.count("@"):
            return settings
    raise InputError(
        "GRAPHMEND_BROKER cannot be read. Write redis://:PASSWORD@HOST:PORT/0. "
        "In the password, write / as %2F, ? as %3F and # as %23."
    )
