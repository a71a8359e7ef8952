"""Making a request fit to be stored, and to be run by another process."""

import re
from pathlib import Path
from typing import Any

import msgspec

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.passwords import holds_password
from graphmend.loaders.locations import is_url
from graphmend.services.jobs.request import REQUESTS, Data, Request


def read_request(kind: str, arguments: dict[str, Any]) -> Request:
    """From the keyword arguments of a public task."""
    try:
        request = msgspec.convert(arguments, REQUESTS[kind])
    except msgspec.ValidationError as error:
        raise InputError(f"The job's arguments cannot be used: {error}. docs/queue.md lists them.") from None
    if isinstance(request, Data):
        request.check_complete()
    return portable(request)


def portable(request: Request) -> Request:
    """With paths that mean the same to a worker that runs in another folder."""
    places = {
        name: _portable(place)
        for name in ("store", "out", "config", "corrected")
        if (place := getattr(request, name, None))
    }
    sources = {"sources": tuple(map(_portable, request.sources))} if isinstance(request, Data) else {}
    return msgspec.structs.replace(request, **places, **sources)


def _portable(place: str) -> str:
    if not is_url(place):
        return str(Path(place).resolve())
    if holds_password(place):
        raise InputError(
            "A job is stored, so its URLs may hold no password. Give it to the workers instead: "
            "in NEO4J_PASSWORD, or where the SQL driver looks, such as PGPASSWORD."
        )
    return re.sub(r"^(sqlite(?:\+\w+)?:///)([^?]+)", lambda url: url[1] + str(Path(url[2]).resolve()), place)
