"""The Neo4j driver's objects, as people and JSON can read them."""

from typing import Any

import numpy as np
from neo4j import graph, spatial, time


def as_plain(value: Any) -> Any:
    """Lists, maps and text from which Cypher makes the same value again. Points and durations are tuples to Python."""
    match value:
        case spatial.Point():
            return {"srid": value.srid, **dict(zip("xyz", value, strict=False))}
        case time.DateTime() if (zone := getattr(value.tzinfo, "zone", None)) not in (None, "UTC"):
            return f"{value.iso_format()}[{zone}]"
        case time.Duration() | time.Date() | time.Time() | time.DateTime():
            return value.iso_format()
        case graph.Path():
            hops = zip(value.relationships, value.nodes[1:], strict=True)
            return as_plain([value.start_node, *(element for hop in hops for element in hop)])
        case graph.Relationship():
            return {"_type": value.type} | as_plain(dict(value))
        case graph.Node() | dict():
            return {name: as_plain(item) for name, item in value.items()}
        case list():
            return list(map(as_plain, value))
        case object(raw_data=raw):  # what the driver could not make an object of
            return _far_time(raw.tag, *raw.fields) if hasattr(raw, "tag") else as_plain(raw)
    return value


def _far_time(tag: bytes, since_1970: int, nanoseconds: int = 0, zone: int | str | None = None) -> str:
    """A time outside the years 1 to 9999, from its form in Bolt. One with a zone is given in UTC."""
    text = str(np.datetime64(since_1970, "D") if tag == b"D" else np.datetime64(since_1970, "s"))
    year, month, rest = text.rsplit("-", 2)
    fraction = f".{nanoseconds:09}" if nanoseconds else ""
    return f"{int(year):+05}-{month}-{rest}{fraction}{'' if zone is None else 'Z'}"
