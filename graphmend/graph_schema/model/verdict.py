"""What a blank means. Hidden cells show how well a value can be predicted, but not that a blank has one."""

from enum import StrEnum
from typing import NamedTuple

from graphmend.graph_schema.model.schema import Field


class Verdict(StrEnum):
    MISSING = "missing"
    """The cell has a true value, which was lost. Only such a blank is ever filled."""
    MEANT = "meant"
    """It has none, as a car that retired has no finishing position."""
    UNCLEAR = "unclear"
    """The data does not tell, so the user is asked."""


class ColumnVerdict(NamedTuple):
    """The verdict on some or all of a column's holes."""

    field: Field
    verdict: Verdict
    holes: int
    evidence: str
    """A sentence."""
