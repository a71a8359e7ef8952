"""How many of the exceptions to what the witnesses say are errors, and how many are facts.

Nothing in one exception tells. But errors strike all rows alike, so the situation with the fewest exceptions bounds
their rate. And a column with slips that show is likely to have errors that do not.
"""

from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.imputer.errors.hearing import Hearing

EVEN_AT = 0.01
"""With this share of exceptions and no other sign, an exception is as likely a fact as an error."""
MOST_UNSHOWN, MOST_SHOWN = 0.7, 0.98
"""The greatest share of errors among them: in a column without slips, and in one with enough."""
PLAIN_PER_SLIP = 2.5
"""The errors that look like valid values, for each one that shows."""
FROM_OTHER_COLUMNS = 0.3
"""The weight of the slips in the table's other columns."""
LUCK = 1.5
"""In standard errors."""


class Rates(NamedTuple):
    errors: float
    """The share of cells that wrongly hold another valid value."""
    facts: Floats
    """For each cell, the chance that its right value is an exception."""


def rates_of(hearing: Hearing, is_plain: Mask, slips: int, slips_nearby: float) -> Rates:
    """`is_plain` marks the exceptions that nothing else speaks against, and `slips` counts the errors that show.

    The table's other columns have `slips_nearby` on average.
    """
    is_heard, situations = hearing.known & hearing.has_votes, hearing.situations
    cells, plain = sum_by(situations, is_heard), sum_by(situations, is_plain)
    shares = (plain + 1 / 2) / (cells + 1)
    luck = np.sqrt(plain + 1) / (cells + 1)
    least = float(min((shares + luck).min(), (plain.sum() + 1 / 2) / (cells.sum() + 1)))
    unshown = min(EVEN_AT / (EVEN_AT + least), MOST_UNSHOWN)
    own, nearby = (min(PLAIN_PER_SLIP * count / (least * cells.sum() + 1), 1) for count in (slips - 1, slips_nearby))
    shown = max(own, FROM_OTHER_COLUMNS * nearby)
    wrong = unshown + (MOST_SHOWN - unshown) * shown
    facts = (1 - wrong) * shares + wrong * np.maximum(shares - LUCK * luck - least, 0)
    return Rates(wrong * least, np.where(hearing.has_votes, facts[situations], 1.0))
