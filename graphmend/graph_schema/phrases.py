"""Numbers and lists as they are written in a sentence."""

from collections.abc import Sequence

import numpy as np

PLAIN_RANGE = (1e-9, 1e18)
"""Outside it, a number without an exponent is a row of zeros that nobody can count."""


def plain_number(number: float, digits: int = 15, *, grouped: bool = True) -> str:
    """It has at most so many significant digits. A number for a command is not `grouped`.

    >>> plain_number(239_812.4, 3), plain_number(0.000_012_5), plain_number(47_000.0, grouped=False)
    ('240,000', '0.0000125', '47000')
    """
    if number and not PLAIN_RANGE[0] <= abs(number) < PLAIN_RANGE[1]:
        return f"{number:.{digits}g}"
    text = np.format_float_positional(abs(float(number)), digits, fractional=False, trim="-")
    whole, point, decimals = text.partition(".")
    return f"{'-' * bool(number < 0)}{int(whole):{',' * grouped}}{point}{decimals}"


def counted(count: int, noun: str) -> str:
    """The noun's plural must be regular.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def with_and(parts: Sequence[str]) -> str:
    """Commas part all but the last two.

    >>> with_and(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
