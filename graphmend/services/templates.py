"""The HTML templates. Whatever they print is escaped and cut short, so no cell can become markup or swell a page."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

LONGEST_TEXT = 400


def clipped(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _printed(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return clipped(value)
    return "" if value is None else round(value, 2) if isinstance(value, float) else value


def _percent(share: float) -> str:
    """Only a share that is whole may read as 100%."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 else f"{share:.0%}"


TEMPLATES = Environment(
    loader=PackageLoader("graphmend.services", "."),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_printed,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(clipped=clipped, percent=_percent, count="{:,}".format, number="{:,.4g}".format)
