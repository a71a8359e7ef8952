"""A flag that denies an amount in its own row: no children, and a child allowance."""

from collections.abc import Iterator

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.imputer.errors.hunches.hunch import Hunch

LEAST_ROWS = 200
MOST_EXCEPTIONS, LEAST_OTHERWISE = 0.015, 0.5
"""The share of rows that have an amount: with one value of the flag, and with the other."""
LEAST_AMOUNTS = 5
"""Distinct ones. Otherwise the amount is just another flag, and as likely to be the wrong one."""
ODDS = 1.5


def contradictions(flag: Column, amounts: dict[str, Floats]) -> Iterator[Hunch]:
    """About the cells of a column with two values. It is easier to tick the wrong box than to make up an amount."""
    for name, numbers in amounts.items() if len(flag.domain) == 2 else ():
        has_amount = np.nan_to_num(numbers) != 0
        rows, paid = (
            np.bincount(flag.codes[flag.known & is_so], minlength=2) for is_so in (np.isfinite(numbers), has_amount)
        )
        shares = paid / np.maximum(rows, 1)
        denying = int(shares.argmin())
        is_rule = shares[denying] <= MOST_EXCEPTIONS and shares.max() >= LEAST_OTHERWISE and rows.min() >= LEAST_ROWS
        if is_rule and len(np.unique(numbers[has_amount])) >= LEAST_AMOUNTS:
            source = f"In {1 - shares[denying]:.1%} of the rows that have its value, {name} is 0. Here it is not."
            for cell in np.flatnonzero(has_amount & (flag.codes == denying)).tolist():
                yield Hunch(cell, flag.domain.texts[1 - denying], Fault.OTHER_VALUE, ODDS, source)
