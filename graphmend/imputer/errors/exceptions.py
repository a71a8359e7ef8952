"""How many of the exceptions to what the witnesses say are errors, and how many are facts.

Nothing in one exception tells. But errors strike all rows alike, so the situation with the fewest exceptions bounds
their rate. Facts come in clusters, and errors one by one. And a column with slips that show has errors that do not.
"""

from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.imputer.errors.hearing import MANY_FROM, Hearing

EVEN_AT, EVEN_AT_BY_RULE = 0.01, 0.03
"""With this share of the exceptions that chance would make, and no other sign, one is as likely a fact as an error.

A copy or a formula is meant to hold, where a few rows may agree by luck.
"""
FEW_VOTES = 3
"""So many votes halve the share of errors."""
MOST_UNSHOWN, MOST_SHOWN = 0.7, 0.98
"""The greatest share of errors among them: in a column without slips, and in one with enough."""
PLAIN_PER_SLIP = 2.5
"""The errors that look like valid values, for each one that shows."""
FEW_SLIPS = 8
"""Counted as further exceptions, so that two or three slips do not condemn the rest."""
FROM_OTHER_COLUMNS = 0.3
"""The weight of the slips in the table's other columns."""
MOST_SCATTERED, LEAST_SCATTERED, PER_REPEATED, IF_SCATTERED = 0.08, 6, 2, 0.92
"""Where few cells are exceptions, those that stand alone count as errors: less so many, and so many for each cell whose
group has its exception again. At most they show this much of what slips would."""
ALONE_BELOW = 0.005
LUCK = 1.5
"""In standard errors."""


class Rates(NamedTuple):
    """For each cell."""

    errors: Floats
    """The chance that it wrongly holds another valid value."""
    facts: Floats
    """The chance that its right value is an exception."""


def rates_of(hearing: Hearing, is_plain: Mask, slips: int, slips_nearby: float, expected: int) -> Rates:
    """`is_plain` marks the exceptions that nothing else speaks against, and `slips` counts the errors that show.

    The table's other columns have `slips_nearby` on average, and the witnesses name so many `expected` values.
    """
    is_heard, situations = hearing.known & hearing.has_votes, hearing.situations
    cells, plain = sum_by(situations, is_heard), sum_by(situations, is_plain)
    shares = (plain + 1 / 2) / (cells + 1)
    luck = np.sqrt(plain + 1) / (cells + 1)
    least = float(min((shares + luck).min(), (plain.sum() + 1 / 2) / (cells.sum() + 1)))
    counts = hearing.case.counts(hearing.field)
    by_chance = 1 - counts @ counts / max(counts.sum(), 1) ** 2 + 1 / len(is_plain)
    even_at = np.where(hearing.has_rule, EVEN_AT_BY_RULE, EVEN_AT)
    unshown = np.minimum(even_at / (even_at + least / by_chance), MOST_UNSHOWN)
    unshown *= np.where(hearing.has_rule, 1, hearing.votes / (hearing.votes + FEW_VOTES))
    scattered = _scattered(hearing, is_plain, expected) if by_chance > 1 / 2 and least < MOST_SCATTERED else 0.0
    own, nearby = (
        min(PLAIN_PER_SLIP * count / (least * cells.sum() + FEW_SLIPS), 1) for count in (slips - 1, slips_nearby)
    )
    wrong = unshown + (MOST_SHOWN - unshown) * max(own, FROM_OTHER_COLUMNS * nearby, scattered)
    beyond_least = np.maximum(shares - LUCK * luck - least, 0)
    facts = (1 - wrong) * np.where(hearing.has_rule, least, shares[situations]) + beyond_least[situations] * np.where(
        hearing.has_rule, 1, wrong
    )
    return Rates(wrong * least, np.where(hearing.has_votes, facts, 1.0))


def _scattered(hearing: Hearing, is_plain: Mask, expected: int) -> float:
    """From 0 to 1: how far the exceptions in large groups each stand alone, and are spread over the groups."""
    is_deep = hearing.known & (hearing.votes >= MANY_FROM)
    alone = int((is_deep & is_plain & (hearing.support < ALONE_BELOW)).sum())
    repeated = int((is_deep & (hearing.support >= ALONE_BELOW) & (hearing.support < 1 / 2)).sum())
    return IF_SCATTERED * max(alone - PER_REPEATED * repeated - LEAST_SCATTERED, 0) / max(alone, 1) * (expected > 2)
