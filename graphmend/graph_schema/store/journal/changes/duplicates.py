"""The records of groups of duplicates."""

import polars as pl

from graphmend.graph_schema.store.journal.changes.maker import Maker


class DuplicateMaker(Maker):
    def name(self) -> pl.Expr:
        place = pl.col(self.layout.address).cast(pl.String)
        return pl.concat_str(pl.col("label").str.len_chars(), "label", place, separator=":")

    def make(self, changes: pl.DataFrame) -> pl.Series:
        """They are only listed, so none is made."""
        return changes["id"].clear()
