"""Errors that a user can act on. Each message names the cause and the cure."""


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
