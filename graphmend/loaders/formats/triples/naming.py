"""Short names for IRIs."""

import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from graphmend.loaders.names import tidy


def local_name(iri: str) -> str:
    """A word of a plain file stays whole.

    >>> local_name("http://xmlns.com/foaf/0.1/name"), local_name("/people/person/gender")
    ('name', '/people/person/gender')
    """
    if not re.match(r"\w+://|urn:", iri):
        return tidy(iri) or "unnamed"
    return tidy(unquote(re.split("[#/:]", iri.rstrip("#/"))[-1])) or "unnamed"


def short_names(iris: Iterable[str], prefixes: dict[str, str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """By IRI. Those that end alike get their prefix in front, or else a number behind.

    >>> short_names(["http://a/name", "http://b/name", "http://c/name"], {"b": "http://b/"})
    {'http://a/name': 'name', 'http://b/name': 'b_name', 'http://c/name': 'name_2'}
    """
    names = {iri: local_name(iri) for iri in sorted(iris)}
    taken, counts = set(reserved), Counter(names.values())
    for iri, name in names.items():
        if counts[name] > 1 or name in taken:
            prefix = next((prefix for prefix, start in prefixes.items() if start + name == iri), "")
            name = f"{prefix}_{name}" if prefix else name
        candidate, number = name, 1
        while candidate in taken:
            candidate = f"{name}_{(number := number + 1)}"
        taken.add(candidate)
        names[iri] = candidate
    return names
