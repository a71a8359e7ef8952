"""The sums that tell how well a dependency holds, whether they were counted in memory or by Cypher."""

from typing import NamedTuple


class Counts(NamedTuple):
    support: int = 0
    """Matches in which the premise holds and the conclusion's values are known."""
    agreeing: int = 0
    support_by_row: float = 0.0
    """The same two sums, with each row's matches divided by one more than their number."""
    agreeing_by_row: float = 0.0
    independent: float = 0.0
    """How many separate observations the matches amount to: ten equal rows make 90 pairs, but only nine."""

    @property
    def share(self) -> float:
        """The share of matches that agree, or the mean share of a row if that is lower: one hub must not decide."""
        if not self.support:
            return 0.0
        return float(min(self.agreeing / self.support, self.agreeing_by_row / self.support_by_row))

    def plus(self, other: "Counts") -> "Counts":
        return Counts._make(own + theirs for own, theirs in zip(self, other, strict=True))
