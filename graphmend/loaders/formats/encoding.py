"""Bytes as text, and back."""

import codecs
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

import chardet
import pyarrow as pa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.spill import Content, chunks_of

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251", "cp932"]
MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
JUDGED_BYTES, JUDGED_CHUNK = 2**24, 2**16
"""Of a larger file, the encoding is told from its start and from the chunks that hold more than ASCII."""
BLOCK_CHARACTERS = 4_000_000
"""A file is searched so many at a time. That is the same with any memory, so that what is found is the same too."""


def detect_encoding(name: str, content: Content) -> str:
    chunks = enumerate(chunks_of(content, JUDGED_CHUNK))
    telling = (chunk for place, chunk in chunks if len(content) <= JUDGED_BYTES or not place or not chunk.isascii())
    judged = b"".join(islice(telling, JUDGED_BYTES // JUDGED_CHUNK + 1))
    encoding = chardet.detect(judged, max_bytes=JUDGED_BYTES + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text. Check its file ending, or name its encoding with --encoding.")
    return "utf-8" if encoding == "ascii" else encoding.lower()  # a filled value may need more than ASCII


def encoding_notes(encoding: str) -> list[str]:
    return [] if encoding.startswith("utf-8") else [f"read as {encoding}; --encoding overrides this."]


@dataclass(frozen=True)
class Text:
    """A file's text, which is decoded as it is read. It has no byte-order mark."""

    name: str
    content: Content
    encoding: str
    skipped_lines: int = 0

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        source, encoding = pa.BufferReader(self.content), self.encoding
        try:
            is_unmarked = codecs.lookup(encoding).name == "utf-16" and not self._mark  # which a stream refuses
            stream = io.TextIOWrapper(source, "utf-16-le" if is_unmarked else encoding, newline="")
        except LookupError as error:
            raise self._unreadable(str(error)) from error
        try:
            if stream.read(1) != "\ufeff":
                stream.seek(0)
            for _ in range(self.skipped_lines):
                stream.readline()
            yield stream
        except UnicodeDecodeError as error:
            place = source.tell() - len(error.object) + error.start
            raise self._unreadable(f"{error.reason}, at byte {place:,}") from error
        except UnicodeError as error:
            raise self._unreadable(str(error)) from error

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            yield from stream

    def blocks(self) -> Iterator[str]:
        """Each has whole lines."""
        with self.open() as stream:
            while block := read_lines(stream, BLOCK_CHARACTERS):
                yield block

    def whole(self) -> str:
        return "".join(self.blocks())

    def encoded(self, texts: Iterable[str]) -> Iterator[bytes]:
        """Another text, with the byte order that this one has, and the mark for it."""
        encoding = MARKS.get(self._mark, self.encoding.removesuffix("-sig"))
        try:
            yield from chain([self._mark], codecs.iterencode(texts, encoding))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            message = f"{self.name} is in {self.encoding}, which has no {character!r}. Save it as UTF-8."
            raise InputError(message) from error

    @property
    def _mark(self) -> bytes:
        return next((mark for mark in MARKS if self.content[: len(mark)] == mark), b"")

    def _unreadable(self, cause: str) -> InputError:
        return InputError(
            f"{self.name} cannot be read as {self.encoding} ({cause}). Name its encoding with --encoding."
        )


def read_lines(stream: TextIO, characters: int) -> str:
    """So many, and the rest of the last line."""
    return stream.read(characters) + stream.readline()


def decode(name: str, content: Content, encoding: str) -> str:
    return Text(name, content, encoding).whole()
