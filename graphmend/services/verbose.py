"""`--verbose`: what each step decided, on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from graphmend.graph_schema.passwords import without_password

_LOG = logging.getLogger("graphmend")


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """A message may quote an address, or a name with a terminal's control codes."""
        message = record.getMessage()
        words = message.split(" ")
        secret = next((place for place, word in enumerate(words) if without_password(word) != word), None)
        if secret is not None:  # a password may hold spaces, so the rest goes too
            message = " ".join([*words[:secret], without_password(words[secret])])
        message = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in message)
        return f"{self.formatTime(record, '%H:%M:%S')} {record.name.removeprefix('graphmend.')}: {message}"


def start_verbose_log() -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines())
    _LOG.addHandler(handler)
    _LOG.setLevel(logging.INFO)
    return handler


def is_verbose() -> bool:
    return any(isinstance(handler.formatter, _Lines) for handler in _LOG.handlers)


@contextmanager
def verbose_log(is_wanted: bool) -> Iterator[None]:
    if not is_wanted or is_verbose():
        yield
        return
    level, handler = _LOG.level, start_verbose_log()
    try:
        yield
    finally:
        _LOG.removeHandler(handler)
        _LOG.setLevel(level)
