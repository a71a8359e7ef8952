"""The queue's settings, which workers and clients take from the environment."""

import os
from typing import Annotated

import msgspec

from graphmend.graph_schema.errors import InputError


def broker_url() -> str:
    url = os.environ.get("GRAPHMEND_BROKER", "")
    if not url.startswith(("redis://", "rediss://")):
        raise InputError("The queue needs Redis. Set GRAPHMEND_BROKER to its URL, such as redis://127.0.0.1:6379/0.")
    return url


def forget_celery_variables() -> None:
    """They are meant for another application. Celery would let them override its settings, the broker among them."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]


def patience() -> float:
    """For how many seconds a job outlasts a store or a broker that is down."""
    try:
        seconds = Annotated[float, msgspec.Meta(ge=0)]
        return float(msgspec.convert(os.environ.get("GRAPHMEND_PATIENCE", "300"), seconds, strict=False))
    except msgspec.ValidationError:
        raise InputError("GRAPHMEND_PATIENCE is no number of seconds. Give one such as 300.") from None
