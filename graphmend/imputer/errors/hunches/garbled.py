"""Text that a program has damaged: read in the wrong encoding, escaped once too often, or padded."""

import html
import re
from collections.abc import Iterator
from urllib.parse import unquote

import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.hunches.hunch import BY_PROGRAM, Hunch

ODDS_OF_GARBLED, ODDS_OF_PADDED = 300.0, 40.0
ODDS_OF_LOST = 20.0
USUAL_FROM = 0.5
"""Where this share of a column is padded, padding is its format."""
MARKUP_FROM = 0.02
"""Where this share of a column's values are markup, code or addresses, escapes belong there."""
MARKUP = r"</?[A-Za-z][^<>]*>|://|^\s*[\[{].*[\]}]\s*$|^/|\\[a-tv-zA-Z]"
MISREAD = "[\u00c2-\u00f4\u0420\u0421\u221a\u201a][^\x00-\x7f]"
"""How two bytes of UTF-8 look in a code page. Only these texts are worth ftfy's time."""
ESCAPED = r"&(#\d+|#x[0-9a-fA-F]+|[a-zA-Z]{2,8});|\p{L}''\p{L}|\\['\x22]|\\u[0-9a-fA-F]{4}|\w%[2-7C-E][0-9A-F]"
INVISIBLE = "[\u200b\ufeff\u00ad\x00-\x08]"
LOST = "\ufffd"
PADDED = r"^\s|\s$"


def garbled(texts: pl.Series, counts: Floats) -> Iterator[Hunch]:
    is_markup = texts.str.contains(MARKUP)
    is_escaped = texts.str.contains(ESCAPED) & ~is_markup & (is_markup.sum() < max(MARKUP_FROM * len(texts), 2))
    is_padded = texts.str.contains(PADDED)
    is_padded = is_padded & bool(counts @ is_padded.to_numpy() < USUAL_FROM * counts.sum())
    is_odd = is_escaped | is_padded | texts.str.contains(f"{MISREAD}|{INVISIBLE}|{LOST}")
    for code in is_odd.arg_true():
        text = texts[code]
        readable = re.sub(INVISIBLE, "", _decoded(_unescaped(text) if is_escaped[code] else text))
        value = readable.strip() if is_padded[code] else readable
        if LOST in value:
            yield Hunch(code, _matching(value, texts), Fault.ENCODING, ODDS_OF_LOST, "A character was lost.", 1.0)
        elif value and readable != text:
            yield Hunch(code, value, Fault.ENCODING, ODDS_OF_GARBLED, None, BY_PROGRAM)
        elif value and value != text:
            yield Hunch(code, value, Fault.SPACING, ODDS_OF_PADDED, None, BY_PROGRAM)


def _decoded(text: str) -> str:
    if not re.search(MISREAD, text):
        return text
    import ftfy  # a twentieth of a second, which most tables are spared

    return ftfy.fix_encoding(text)


def _unescaped(text: str) -> str:
    r"""
    >>> [_unescaped(text) for text in ("O''Neil &amp; Co", r"caf\u00e9", "New%20York", "5%25 or 10%")]
    ["O'Neil & Co", 'café', 'New York', '5%25 or 10%']
    """
    text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    text = re.sub(r"(?<=[^\W\d])''(?=[^\W\d])", "'", text)
    text = re.sub(r"\\+(['\"])", r"\1", text)
    text = re.sub(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})", lambda digits: chr(int(digits[1], 16)), text)
    is_quoted = " " not in text and re.search("%20|%C[23]%", text) and not re.search("%(?![0-9A-F]{2})", text)
    return unquote(text) if is_quoted else text


def _matching(text: str, texts: pl.Series) -> str | None:
    """The one other value that has a letter with an accent wherever this has lost one."""
    pattern = f"[^\\x00-\\x7f{LOST}]+".join(map(pl.escape_regex, re.split(f"{LOST}+", text)))
    found = texts.filter(texts.str.contains(f"^{pattern}$"))
    return found[0] if len(found) == 1 else None
