"""Redis: Celery's broker and result backend, and where the workers report and take short locks."""

from collections.abc import Callable, Iterator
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
from graphmend.services.executors.celery.workflow import Queue, advancing

WORKERS = "graphmend.workers"
SILENT_SECONDS = 5
"""A worker that has not reported for this long counts as gone."""
LOCK_SECONDS = 10
"""A lock is held to change one small file. That of a killed process is free again after this long."""
TIMEOUTS = {"socket_timeout": 10, "socket_connect_timeout": 5}


class BrokerError(GraphmendError):
    """Redis is down, or refused the login."""


class Worker(Struct, frozen=True):
    host: str
    process: int
    queues: tuple[Queue, ...]
    folder: str
    """The identity of its work folder."""
    concurrency: int = 1
    threads: int = 1
    tasks: tuple[str, ...] = ()
    """The ids of those that it is running."""


class Broker:
    def __init__(self, loader: type | None = None) -> None:
        """Celery reads a URL in another way than Redis's client does, so both are given what the latter has read."""
        settings = _connection_settings(broker_url())
        self._redis = redis.Redis.from_pool(redis.ConnectionPool(**settings))
        self._address = f"{settings['host']}:{settings['port']}"
        login = settings.get("username", ""), settings.get("password", "")
        url = as_url("redis", settings["host"], settings["port"], *login, path=str(settings["db"]))
        forget_celery_variables()
        tls = {name: value for name, value in settings.items() if name.startswith("ssl_")}
        self.app = Celery("graphmend", broker=url, backend=url, loader=loader, fixups=[], set_as_current=False)
        self.app.conf.update(
            broker_use_ssl=tls,
            redis_backend_use_ssl=tls,
            redis_socket_timeout=TIMEOUTS["socket_timeout"],
            redis_socket_connect_timeout=TIMEOUTS["socket_connect_timeout"],
            result_backend_transport_options={"global_keyprefix": "graphmend."},
            accept_content=["json"],
            task_default_queue=Queue.STORE.key,
            task_acks_late=True,  # so that a busy worker takes no step that another could do
            task_publish_retry=False,  # the watch resumes a workflow that breaks off
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            # An acknowledgement that finds Redis down would keep the worker's one slot for ever. Nor would they help:
            # an unacknowledged message comes again after a fixed time, whether its worker is dead or only slow.
            broker_transport_options={"ack_emulation": False, "max_retries": 0, **TIMEOUTS},
        )

    def advance(self, job_id: str) -> None:
        """Start the job's workflow, or resume it from the steps that are done."""
        with self._translated():
            advancing(self.app, job_id).delay()

    def is_empty(self, queue: str) -> bool:
        with self._translated(), self.app.connection_for_read() as connection:
            return not connection.default_channel.queue_declare(queue).message_count

    @contextmanager
    def lock(self, name: str) -> Iterator[Callable[[], object]]:
        """Give a function that raises if the lock has been lost, as it is when Redis restarts."""
        lock = self._redis.lock(f"graphmend.lock.{name}", timeout=LOCK_SECONDS, sleep=0.01)
        with self._translated():
            lock.acquire()
            try:
                yield lock.reacquire
            finally:
                with suppress(redis.RedisError):
                    lock.release()

    def report(self, worker: Worker) -> None:
        with self._translated():
            now = self._now()
            self._redis.zadd(WORKERS, {msgspec.json.encode(worker): now})
            self._redis.zremrangebyscore(WORKERS, 0, now - SILENT_SECONDS)

    def workers(self) -> list[Worker]:
        with self._translated():
            found = self._redis.zrangebyscore(WORKERS, self._now() - SILENT_SECONDS, "+inf")
        reports = (msgspec.json.decode(cast(bytes, report), type=Worker) for report in found)
        return list({(worker.host, worker.process): worker for worker in reports}.values())  # the latest of each

    def _now(self) -> float:
        """One clock for all machines."""
        seconds, microseconds = self._redis.time()
        return seconds + microseconds / 1e6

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
