"""The reason for each duplicate, in words. Nothing reads these sentences back: code goes by `cause`."""

import polars as pl

from graphmend.graph_schema.model.duplicates import DuplicateCause


def with_duplicate_reasons(records: pl.DataFrame) -> pl.DataFrame:
    """Put `reason` in place of `agree`, `alike`, `overlap` and `differ`."""
    sentences = [
        pl.when(pl.col("cause") == DuplicateCause.DECIDED.value).then(pl.lit("A person said that they are the same.")),
        pl.format("It matches {} {}.", "match_label", "match_key"),
        pl.format("The two agree in {}.", "agree"),
        pl.format("They nearly agree in {}.", "alike"),
        pl.format("They share some words in {}.", "overlap"),
        pl.format("They differ in {}.", "differ"),
    ]
    reason = pl.concat_str(sentences, separator=" ", ignore_nulls=True)
    return records.with_columns(reason=reason).drop("agree", "alike", "overlap", "differ")
