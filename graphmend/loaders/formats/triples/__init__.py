"""Files of triples. All of a load make one graph, since a node may be described in several."""

from collections.abc import Iterator
from pathlib import PurePath

import msgspec
import polars as pl
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.formats.delimited import Delimited
from graphmend.loaders.formats.triples import plain, rdf
from graphmend.loaders.formats.triples.nodes import node_table
from graphmend.loaders.packing import unpack
from graphmend.loaders.raw import RawTable


class Member(Struct, frozen=True):
    """A file after unpacking."""

    file: str
    name: str
    content: bytes
    text: Delimited | None
    """The layout of a plain file. RDF is read by its suffix."""
    scope: str
    """What its blank nodes start with, which keeps them apart from those of other files."""


class TripleFiles(Struct, frozen=True, tag="triples"):
    """The content is that of all the files, as `bundled` joins them."""

    members: dict[str, dict[str, Delimited | None]]
    """By file, and then by the name inside it."""

    def read(self, name: str, content: bytes) -> list[RawTable]:
        parts, notes = [], []
        prefixes: dict[str, str] = {}
        for number, member in enumerate(self.unpacked(content)):
            shown = PurePath(member.name).name
            if member.text:
                statements, own_notes = plain.read(shown, member.content, member.text)
            else:
                document = rdf.Document.parse(shown, member.content, member.scope)
                statements, own_notes = document.statements(), []
                prefixes |= document.prefixes
            if statements.is_empty():
                raise InputError(f"{shown} holds no triples. Remove it, or check that it is the right file.")
            parts.append(statements.with_columns(member=pl.lit(number, pl.Int64)))
            notes += own_notes
        table = node_table(pl.concat(parts), prefixes)
        table.notes.extend(notes)
        return [table]

    def unpacked(self, content: bytes) -> Iterator[Member]:
        is_alone = sum(map(len, self.members.values())) == 1
        for file, packed in unbundled(content).items():
            inner = unpack(file, packed)
            for name, text in self.members[file].items():
                yield Member(file, name, bytes(inner[name]), text, "_:" if is_alone else f"_:{name}/")


def bundled(files: dict[str, bytes]) -> bytes:
    return msgspec.msgpack.encode(files)


def unbundled(content: bytes) -> dict[str, bytes]:
    return msgspec.msgpack.decode(content, type=dict[str, bytes])
