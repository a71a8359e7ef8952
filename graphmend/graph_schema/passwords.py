"""Telling where an address holds a password, so that it is neither printed nor stored."""

import os
import re

_SECRET_NAME = r"(?:pass|pwd|secret|token|key|sig|credential|odbc_connect)"
_BEFORE_SECRET = (
    # KIND://USER:PASSWORD@HOST, also without the kind. A password may hold any character, even / and @.
    r"^(?:[\w+:.-]*?:/+)?+[^/:]*:(?=.*@)",
    # KIND://HOST?password=PASSWORD
    rf"^[\w+.-]+:.*?[?&;:][^=?&;:/]*{_SECRET_NAME}[^=?&;/]*=",
    # host=HOST password=PASSWORD, as libpq and ODBC have it
    r"(?:^|[\s;?&])(?:password|pwd)\s*=",
)


def without_password(address: str) -> str:
    """Where a password ends cannot be told, so all from its start is left out.

    >>> without_password("bolt://neo4j:a/b#c@example.org"), without_password("jdbc:h2:shop;PASSWORD=a;b")
    ('bolt://neo4j:***', 'jdbc:h2:shop;PASSWORD=***')
    """
    found = (re.search(pattern, address, re.IGNORECASE | re.DOTALL) for pattern in _BEFORE_SECRET)
    starts = [match.end() for match in found if match]
    return f"{address[: min(starts)]}***" if starts else address


def holds_password(address: str) -> bool:
    """A file whose name only looks like a login holds none."""
    return without_password(address) != address and not os.path.exists(address)  # noqa: PTH110, as Path raises on long names
