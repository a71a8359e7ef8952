"""The columns of graphmend's own labels, which the embedded store must be told beforehand."""

import polars as pl

from graphmend.graph_schema.model.journal import CHANGE_PROPERTIES

REVIEW_COLUMNS = ("reviewed", "proposed", "flag")
IMPUTATION_COLUMNS = {
    **dict.fromkeys(
        ["id", "label", "key", "property", "value", "status", "blank", "method", "cause", "reason"], "STRING"
    ),
    **dict.fromkeys(["confidence", "low", "high"], "DOUBLE"),
    **dict.fromkeys(REVIEW_COLUMNS, "STRING"),
    "fingerprint": "STRING",
    "row": "INT64",
    **dict.fromkeys(["donors", "donor_labels", "alternatives"], "STRING[]"),
}
_TYPES = {pl.String: "STRING", pl.Int64: "INT64", pl.Float64: "DOUBLE", pl.List: "STRING[]"}
CHANGE_COLUMNS = ", ".join(f"{name} {_TYPES[type(dtype)]}" for name, dtype in CHANGE_PROPERTIES.items())
OWN_COLUMNS = {
    "GraphmendStore": "id STRING, format INT64, schema STRING, config STRING, digest STRING, "
    "revision INT64, set_aside STRING",
    "GraphmendSource": "id STRING, name STRING, part INT64, layout STRING, content BLOB",
    "GraphmendModel": "id INT64, content BLOB",
    "CleaningRun": "id STRING, started STRING, settings STRING, version STRING, undone BOOL, "
    "config STRING, columns STRING",
    "GddRule": "id STRING, text STRING, pattern STRING, support INT64, violations INT64, confidence DOUBLE, "
    "usefulness DOUBLE, origin STRING, enabled BOOL, retired BOOL",
    "Imputation": ", ".join(f"{name} {type_name}" for name, type_name in IMPUTATION_COLUMNS.items()),
    "GraphmendChange": CHANGE_COLUMNS,
}
JOURNAL_EDGES = {"BY_RULE": "GddRule", "IN_RUN": "CleaningRun"}
"""Where each leads from an `Imputation` or a `GraphmendChange`."""
