"""Bytes as text, and back."""

import codecs

import chardet

from graphmend.graph_schema.errors import InputError

ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1250", "cp1251", "cp932"]


def detect_encoding(name: str, content: bytes) -> str:
    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text. Check its file ending, or name its encoding with --encoding.")
    return "utf-8" if encoding == "ascii" else encoding.lower()  # a filled value may need more than ASCII


def encoding_notes(encoding: str) -> list[str]:
    return [] if encoding.startswith("utf-8") else [f"read as {encoding}; --encoding overrides this."]


def decode(name: str, content: bytes, encoding: str) -> str:
    """The text has no byte-order mark."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name} cannot be read as {encoding} ({error}). Name its encoding with --encoding."
        ) from error


def encode(name: str, text: str, encoding: str, original: bytes) -> bytes:
    """Give the text the byte order, and the mark for it, that the original has."""
    marks = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    mark = next((mark for mark in marks if original.startswith(mark)), b"")
    try:
        return mark + text.encode(marks.get(mark, encoding.removesuffix("-sig")))
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise InputError(f"{name} is in {encoding}, which has no {character!r}. Save it as UTF-8.") from error
