"""The workers' log: a JSON object on each line, with no cell values and no secrets."""

import datetime as dt
import json
import logging
import traceback
from pathlib import Path

_LOG = logging.getLogger("graphmend.queue")
"""The steps' own INFO messages may quote a cell, so only this logger's are kept."""


def log(event: str, level: int = logging.INFO, **facts: object) -> None:
    _LOG.log(level, event, extra={"facts": facts})


def described(error: BaseException) -> dict[str, object]:
    """An error's message may quote a cell, so only its type and its place are logged."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "at": [f"{Path(f.filename).name}:{f.lineno}" for f in frames[-8:]]}


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": dt.datetime.fromtimestamp(record.created, dt.UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            # A library's message stays unfilled, since Celery puts whole task messages into some.
            "event": str(record.msg).strip().partition("\n")[0],
            **getattr(record, "facts", {}),
            **(described(record.exc_info[1]) if record.exc_info and record.exc_info[1] else {}),
        }
        return json.dumps(line, default=str)


def start_logging(**_: object) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("neo4j").setLevel(logging.ERROR)  # its retries quote the server's errors
    logging.getLogger("graphmend").handlers.clear()
    logging.getLogger("graphmend").setLevel(logging.WARNING)
    _LOG.setLevel(logging.INFO)
