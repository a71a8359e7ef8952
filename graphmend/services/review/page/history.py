"""The steps of one sitting, for undo and redo."""

from typing import NamedTuple

import polars as pl

MOST_STEPS = 1_000
"""Each keeps its records in memory."""


class Step(NamedTuple):
    title: str
    """What was done, and to which cells."""
    before: pl.DataFrame
    """The records that it changed. One that is only here was deleted, and one that is only in `after` is new."""
    after: pl.DataFrame

    @property
    def items(self) -> pl.Series:
        """Those that were there before or, if it only made new ones, those."""
        return (self.before if len(self.before) else self.after)["item"].unique(maintain_order=True)


class History:
    def __init__(self) -> None:
        self.done: list[Step] = []
        self.undone: list[Step] = []

    def add(self, step: Step) -> None:
        self.done = [*self.done[1 - MOST_STEPS :], step]
        self.undone.clear()
