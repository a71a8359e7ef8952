"""The reason for each repair, in words. Nothing reads these sentences back: code goes by `fault` and `cause`."""

import polars as pl

from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.reasons import SENTENCES

FAULTS = {
    Fault.TYPO: "It looks like a typing slip.",
    Fault.CASE: "Its capitals differ from the usual ones.",
    Fault.SPACING: "It has stray spaces.",
    Fault.VARIANT: "It is another way to write the same value.",
    Fault.ENCODING: "Some of its characters are garbled or escaped.",
    Fault.STRAY_TEXT: "It has text that is not part of the value.",
    Fault.SCALE: "It seems to be in another unit, or to have the wrong sign or decimal point.",
    Fault.OUTLIER: "It is unlike the column's other values.",
    Fault.PLACEHOLDER: "It is a placeholder, which stands for a value that is not known.",
    Fault.MISPLACED: "It seems to belong in another column.",
    Fault.OTHER_VALUE: "It disagrees with other records.",
    Fault.DANGLING: "It names no row of the table that it links to.",
    Fault.TAUGHT: "Values like it were corrected.",
}


def with_repair_reasons(repairs: pl.DataFrame) -> pl.DataFrame:
    """Put `reason` in place of `source` and `source_rule`."""
    sentences = [
        pl.col("fault").replace_strict({fault.value: text for fault, text in FAULTS.items()}, default=None),
        pl.col("source"),
        pl.col("cause").replace_strict({cause.value: text for cause, text in SENTENCES.items()}, default=None),
    ]
    reason = pl.concat_str([sentence.cast(pl.String) for sentence in sentences], separator=" ", ignore_nulls=True)
    return repairs.with_columns(reason=reason).drop("source", "source_rule")
