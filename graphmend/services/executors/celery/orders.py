"""What a job is asked to do. The fields are the keyword arguments of the public tasks, and the commands' options."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta, Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Conditions, Scalar
from graphmend.graph_schema.passwords import holds_password
from graphmend.imputer.settings import Settings
from graphmend.loaders.locations import is_url

Sources = Annotated[list[str], Meta(min_length=1)]
Place = Annotated[str, Meta(min_length=1)]


class _Order(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    config: Place | None = None


class _Reading(_Order, frozen=True, kw_only=True):
    sources: Sources
    encoding: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    decimal: Literal[".", ","] | None = None
    replace: bool = False


class Load(_Reading, frozen=True, kw_only=True):
    store: Place


class Mine(_Order, frozen=True, kw_only=True):
    store: Place
    min_share: Annotated[float, Meta(ge=0.5, le=1)] = 0.9
    max_premises: Annotated[int, Meta(ge=1)] = 3
    budget: Annotated[float, Meta(ge=0.01)] = 1.0
    max_rules: Annotated[int, Meta(ge=1)] = 8


class Filling(Settings, frozen=True, forbid_unknown_fields=True):
    """The settings that `clean` and `impute` share."""

    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.9
    seed: Annotated[int, Meta(ge=0)] = 0
    tolerance: dict[str, float] = msgspec.field(default_factory=dict)
    fill: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()
    blank_is: dict[str, Scalar] = msgspec.field(default_factory=dict)
    leave_if: dict[str, Conditions] = msgspec.field(default_factory=dict)
    reuse: bool = False


class Clean(_Reading, frozen=True, kw_only=True):
    out: Place
    store: Place | None = None
    settings: Filling = Filling()


class Impute(_Order, frozen=True, kw_only=True):
    store: Place
    settings: Filling = Filling()
    labels: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    apply: bool = False
    link: bool = False
    dry_run: bool = False


Order = Clean | Load | Mine | Impute
KINDS = [kind.__name__.lower() for kind in get_args(Order)]


def location_of(order: Order) -> str:
    return order.store or f"{order.out}/graph" if isinstance(order, Clean) else order.store


def read_order(kind: str, arguments: dict[str, Any]) -> Order:
    """Check the arguments, and make their paths mean the same to a worker that runs in another folder."""
    try:
        order: Order = msgspec.convert(arguments | {"kind": kind}, Order)
    except msgspec.ValidationError as error:
        raise InputError(f"The job's arguments cannot be used: {error}. docs/queue.md lists them.") from None
    places = {name: _portable(place) for name in ("store", "out", "config") if (place := getattr(order, name, None))}
    sources = {"sources": list(map(_portable, order.sources))} if isinstance(order, _Reading) else {}
    return msgspec.structs.replace(order, **places, **sources)


def _portable(place: str) -> str:
    if not is_url(place):
        return str(Path(place).resolve())
    if holds_password(place):
        raise InputError(
            "A job is stored, so its URLs may hold no password. Give it to the workers instead: "
            "in NEO4J_PASSWORD, or where the SQL driver looks, such as PGPASSWORD."
        )
    return re.sub(r"^(sqlite(?:\+\w+)?:///)([^?]+)", lambda url: url[1] + str(Path(url[2]).resolve()), place)
