"""What goes wrong with a Neo4j server, in graphmend's own errors."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from neo4j import exceptions

from graphmend.graph_schema.errors import ConstraintError, StoreError, StoreMemoryError, StoreUnavailableError
from graphmend.graph_schema.passwords import holds_password
from graphmend.graph_schema.store.base import T

INTERRUPTED = {f"Neo.ClientError.Transaction.{name}" for name in ("Terminated", "LockClientStopped")}
"""What a transaction gets from a server that is shutting down."""
TOO_LONG = "is too large to index"
"""This refusal has no code of its own."""
PAUSE_SECONDS = (1, 2, 4, 8, 16)
"""As the driver has them."""
NOT_AVAILABLE = "Neo4j at {} is not available ({}). Start it, or check --store."
NO_ADDRESS = "--store is no address of a Neo4j server. Use bolt://HOST:7687 or neo4j://HOST."


def check_address(uri: str) -> None:
    """Messages quote the address, so one that may hold a password goes no further."""
    if "@" in uri or holds_password(uri):
        raise StoreError("The store's URI holds credentials. Put them in NEO4J_USERNAME and NEO4J_PASSWORD.")
    with suppress(ValueError):  # from a port that is none
        parts = urlsplit(uri)
        if parts.scheme.partition("+")[0] in ("bolt", "neo4j") and parts.port != 0:
            return
    raise StoreError(NO_ADDRESS)


def retried(transaction: Callable[[], T]) -> T:
    """Outlast a deadlock or a restart. The driver's own retries also repeat what the server has no memory for."""
    for pause in PAUSE_SECONDS:
        try:
            return transaction()
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            if _is_about_memory(error) or not error.is_retryable():
                raise
        time.sleep(pause * random.uniform(0.8, 1.2))  # or two runs that deadlocked would meet again
    return transaction()


def _is_about_memory(error: Exception) -> bool:
    return isinstance(error, exceptions.Neo4jError) and "Memory" in (error.code or "")


@contextmanager
def translated(uri: str) -> Iterator[None]:
    try:
        yield
    except exceptions.AuthError as error:
        raise StoreError(f"Neo4j at {uri} refused the login. Set NEO4J_USERNAME and NEO4J_PASSWORD.") from error
    except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
        raise StoreUnavailableError(NOT_AVAILABLE.format(uri, str(error).splitlines()[0])) from error
    except exceptions.IncompleteCommit as error:
        raise StoreUnavailableError(f"Neo4j at {uri} went away during a commit. Start it, and try again.") from error
    except exceptions.Neo4jError as error:
        if _is_about_memory(error):
            raise StoreMemoryError(
                f"Neo4j at {uri} has too little memory for this ({error.message}). "
                "Raise that limit, or server.memory.heap.max_size."
            ) from error
        if isinstance(error, exceptions.TransientError):
            raise StoreUnavailableError(NOT_AVAILABLE.format(uri, error.message)) from error
        if error.code in INTERRUPTED:
            raise StoreUnavailableError(f"Neo4j at {uri} ended the transaction. Try again once it is up.") from error
        if isinstance(error, exceptions.ConstraintError):
            raise ConstraintError(f"A constraint of the graph does not allow this: {error.message}.") from error
        if TOO_LONG in (error.message or ""):
            raise ConstraintError("An index of the graph does not allow so long a value.") from error
        raise StoreError(f"Neo4j refused the statement: {error.message}") from error
    except exceptions.BrokenRecordError as error:
        raise StoreError(
            f"The graph has a value that Python cannot hold ({error.__cause__}), such as a date past the year 9999. "
            "Correct that value."
        ) from error
    except exceptions.ConfigurationError as error:
        raise StoreError(NO_ADDRESS) from error
