"""The HTML templates. Whatever they print is escaped and cut short, so no cell can become markup or swell a page."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from graphmend.graph_schema.phrases import counted, plain_number
from graphmend.services.summary import percent

LONGEST_TEXT = 400


def clipped(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def with_spaces_shown(text: str) -> str:
    """Stray spaces are what is wrong with some values.

    >>> with_spaces_shown(" New York  City ")
    '␣New York␣␣City␣'
    """
    return re.sub(r"^\s+|\s+$| {2,}", lambda spaces: "␣" * len(spaces[0]), text)


def _printed(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return clipped(value)
    return "" if value is None else round(value, 2) if isinstance(value, float) else value


TEMPLATES = Environment(
    loader=PackageLoader("graphmend.services", "."),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_printed,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(
    clipped=clipped,
    with_spaces_shown=with_spaces_shown,
    percent=percent,
    count="{:,}".format,
    counted=counted,
    number=plain_number,
)
