"""Errors that a user can act on. Each message names the cause and the cure."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class GraphmendError(Exception):
    """The root of every error that graphmend raises on purpose."""


class InputError(GraphmendError):
    """A file, folder, option or setting cannot be used."""


class RuleError(InputError):
    """A rule cannot be read, or does not fit the graph."""


class StoreError(GraphmendError):
    """The store cannot be opened, or refused a statement."""


class StoreUnavailableError(StoreError):
    """The store is down or busy, so the same call may succeed later."""


class StoreMemoryError(StoreError):
    """A transaction needs more memory than the server allows, so a smaller one may succeed."""


class ConstraintError(StoreError):
    """A constraint or an index of the graph's owner does not allow a value."""


class PanicError(GraphmendError):
    """A library that is written in Rust broke down."""


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """A panic is no `Exception`. Each library has a class of its own for it, and they share only their name."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if Path(frame.filename).is_relative_to(Path(__file__).parents[1])][-1]
        raise PanicError(
            f"A library broke down in {Path(place.filename).name}, line {place.lineno} ({error}). "
            "Check that memory and disk are not full. If they are not, report this message as a fault of graphmend."
        ) from error
