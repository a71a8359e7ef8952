"""A change to some cells: what each held before, and what it holds after."""

from dataclasses import dataclass
from typing import Self

import polars as pl

EMPTY = pl.lit(None, pl.String)


@dataclass(frozen=True)
class Change:
    """Writing applies it, and undoing applies its inverse. It is made only where a cell still holds `before`."""

    cells: pl.DataFrame
    """A row for each cell. `before` and `after` are spelled by `to_text`, and are null for an empty cell."""
    is_ours_before: bool = True
    """Whether a value in `before` is one that graphmend wrote and tagged, and not the data's own."""
    is_ours_after: bool = True

    @classmethod
    def of(cls, cells: pl.DataFrame, *, before: pl.Expr = EMPTY, after: pl.Expr = EMPTY) -> Self:
        return cls(cells.with_columns(before=before, after=after))

    def inverted(self) -> Self:
        return type(self)(
            self.cells.with_columns(before="after", after="before"), self.is_ours_after, self.is_ours_before
        )
