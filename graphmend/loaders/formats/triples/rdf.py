"""Reading and writing RDF, with pyoxigraph. It has no means to fetch anything."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import polars as pl
import pyoxigraph as ox

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.triples.rdf_errors import syntax_error
from graphmend.loaders.formats.triples.statements import STATEMENTS
from graphmend.loaders.formats.xml import expanded_xml
from graphmend.loaders.packing import suffix_of

SYNTAXES = {
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".ttl": ox.RdfFormat.TURTLE,
    ".trig": ox.RdfFormat.TRIG,
    ".n3": ox.RdfFormat.N3,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
}
BASE = "graphmend-relative://base/"
"""Lets a file with relative IRIs be checked. They are then read as they stand, so they are exported as they came."""
THIS_FILE = "<>"
"""The key of the empty IRI."""
MADE_UP_ID = re.compile(rb"[0-9a-f]{24,32}")
"""What the parser calls a blank node that has no name. It is another at each reading."""


@dataclass(frozen=True)
class Document:
    name: str
    content: bytes
    scope: str
    quads: list[ox.Quad]
    prefixes: dict[str, str]
    unnamed: dict[str, str]
    """For each blank node that the file does not name: a name that is the same at each reading."""

    @classmethod
    def parse(cls, name: str, content: bytes, scope: str) -> Self:
        syntax = SYNTAXES[suffix_of(name)]
        text = expanded_xml(name, content) if syntax == ox.RdfFormat.RDF_XML else content.removeprefix(codecs.BOM_UTF8)
        try:
            quads = list(parser := ox.parse(text, syntax, base_iri=BASE))
        except SyntaxError as error:
            raise syntax_error(name, content, text, syntax, BASE, error) from error
        spelled = _as_lines(quads)
        if BASE.partition(":")[0].encode() in spelled:
            checked, quads = len(quads), list(parser := ox.parse(text, syntax, lenient=True))
            if len(quads) > checked:  # JSON-LD has keys that mean nothing, and this reading makes them predicates
                quads = [quad for quad in quads if ":" in quad.predicate.value]
            spelled = _as_lines(quads)
        prefixes = {prefix: iri for prefix, iri in parser.prefixes.items() if ":" in iri and BASE not in iri}
        return cls(name, content, scope, quads, prefixes, _lasting_names(spelled, text))

    def statements(self) -> pl.DataFrame:
        """Without those that only quote a triple, or that stand in a formula of N3."""
        rows, has_formulas = [], self._syntax == ox.RdfFormat.N3
        for place, (subject, predicate, term, graph) in enumerate(self.quads):
            if type(term) is ox.Triple or (has_formulas and type(graph) is not ox.DefaultGraph):
                continue
            end: tuple[str, str | None, str] = (self._key(term), None, "")
            if type(term) is ox.Literal:
                end = (term.value, term.datatype.value, term.language or "")
            rows.append((place, self._key(subject), predicate.value, *end))
        return pl.DataFrame(rows, STATEMENTS, orient="row")

    def patched(self, removed: set[int], added: pl.DataFrame) -> bytes:
        """`added` are statements, each with the `place` of one whose named graph it joins."""
        lines = self.lines(added)
        graphs = [self._renamed(self.quads[place].graph_name) for place in added["place"]]
        new = [
            ox.Quad(quad.subject, quad.predicate, quad.object, graph)
            for quad, graph in zip(_from_lines(lines), graphs, strict=True)
        ]
        is_flat = self._syntax == ox.RdfFormat.N_QUADS or all(type(graph) is ox.DefaultGraph for graph in graphs)
        is_named = not {*self.unnamed.values()} & {term.value for quad in new for term in (quad[0], quad[2])}
        if not removed and is_flat and is_named and self._syntax not in (ox.RdfFormat.RDF_XML, ox.RdfFormat.JSON_LD):
            return self.content + b"\n" * (not self.content.endswith(b"\n")) + _as_lines(new)
        kept = [ox.Quad(*map(self._renamed, quad)) for place, quad in enumerate(self.quads) if place not in removed]
        first = {quad.subject: place for place, quad in reversed(list(enumerate(kept)))}
        quads = sorted([*kept, *new], key=lambda quad: first.get(quad.subject, len(kept)))
        try:
            text = ox.serialize(quads, format=self._syntax, prefixes=self.prefixes) or b""
        except (OSError, ValueError) as error:
            raise InputError(f"{self.name} cannot be written back ({error}). Save it as N-Quads or TriG.") from error
        # A reader of XML would take a bare carriage return for a line's end.
        return text.replace(b"\r", b"&#13;") if self._syntax == ox.RdfFormat.RDF_XML else text

    def lines(self, statements: pl.DataFrame) -> bytes:
        """As N-Triples."""

        def node(key: str) -> str:
            if key.startswith("_:"):
                return "_:" + key.removeprefix("_:").rpartition("/")[2]
            return key if key == THIS_FILE else f"<{key}>"

        def end(text: str, datatype: str | None, language: str) -> str:
            if datatype is None:
                return node(text)
            return str(ox.Literal(text, language=language) if language else _typed(text, datatype))

        rows = statements.select("subject", "predicate", "object", "datatype", "language").iter_rows()
        return "".join(f"{node(subject)} <{predicate}> {end(*rest)} .\n" for subject, predicate, *rest in rows).encode()

    @property
    def _syntax(self) -> ox.RdfFormat:
        return SYNTAXES[suffix_of(self.name)]

    def _key(self, term: Any) -> str:
        value: str = term.value
        return self.scope + self.unnamed.get(value, value) if type(term) is ox.BlankNode else value or THIS_FILE

    def _renamed(self, term: Any) -> Any:
        if type(term) is ox.Triple:
            return ox.Triple(*map(self._renamed, term))
        return ox.BlankNode(self.unnamed.get(term.value, term.value)) if type(term) is ox.BlankNode else term


def _typed(text: str, datatype: str) -> str:
    return f"{ox.Literal(text)}^^<{datatype}>".removesuffix("^^<http://www.w3.org/2001/XMLSchema#string>")


def _as_lines(quads: Iterable[ox.Quad]) -> bytes:
    return ox.serialize(quads, format=ox.RdfFormat.N_QUADS) or b""


def _from_lines(lines: bytes) -> list[ox.Quad]:
    """The only way to make a relative IRI."""
    return list(ox.parse(lines, ox.RdfFormat.TURTLE, lenient=True))


def _lasting_names(spelled: bytes, text: bytes) -> dict[str, str]:
    """Number the blank nodes that the `text` does not name, as they come in its triples."""
    ids = dict.fromkeys(re.findall(rb"_:(%s) " % MADE_UP_ID.pattern, spelled))
    if not ids:
        return {}
    named = set(MADE_UP_ID.findall(text))
    stem = next(stem for length in count(1) if (stem := "n" * length + "ode_").encode() not in text)
    return {made.decode(): f"{stem}{n}" for n, made in enumerate((i for i in ids if i not in named), start=1)}
