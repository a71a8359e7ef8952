"""Saying where and why a file is no RDF."""

import re
from contextlib import suppress

import pyoxigraph as ox

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.xml import element_lines


class _Feed:
    """A stream that gives one piece at a time, and so knows how far its reader has come."""

    def __init__(self, pieces: list[bytes]) -> None:
        self._pieces, self._rest, self.started = pieces, b"", 0

    def read(self, size: int) -> bytes:
        if not self._rest and self.started < len(self._pieces):
            self._rest, self.started = self._pieces[self.started], self.started + 1
        given, self._rest = self._rest[:size], self._rest[size:]
        return given


def syntax_error(
    name: str, content: bytes, text: bytes, syntax: ox.RdfFormat, base: str, error: SyntaxError
) -> InputError:
    """`text` is the content as the parser got it."""
    if "remote context" in error.msg:
        return InputError(
            f"{name} refers to a context that is kept elsewhere, and graphmend fetches nothing. "
            "Put that context itself under @context."
        )
    cause = re.sub(r"^Parser error [^:]*: ", "", error.msg).rstrip(".")
    line = error.lineno or _line_reached(name, content, text, syntax, base)
    return InputError(f"{name}, line {line}: {cause}. Correct that, or check that the file is {syntax.name} in UTF-8.")


def _line_reached(name: str, content: bytes, text: bytes, syntax: ox.RdfFormat, base: str) -> int:
    """The parser gives no line for XML or JSON that is well-formed, and only makes no triples."""
    is_xml = syntax == ox.RdfFormat.RDF_XML
    feed = _Feed(re.findall(rb"(?s)<.+?(?=<[^/]|\Z)", text) if is_xml else text.splitlines(keepends=True))
    with suppress(SyntaxError):
        list(ox.parse(feed, syntax, base_iri=base))  # type: ignore[arg-type]
    return element_lines(name, content)[feed.started - 1] if is_xml else feed.started
