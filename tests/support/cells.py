"""Decisions made up for tests of the store, and names that must stay text."""

import polars as pl

from graphmend.graph_schema.model.decision import DECISIONS
from graphmend.graph_schema.model.schema import to_text

HOSTILE = [
    "a`b``",
    "x\\u0060) DETACH DELETE n //",
    'it\'s "quoted" \\',
    "two\nlines",
    "'}) MATCH (m) DETACH DELETE m; //",
    "$rows {0} *",
]


def decided(cells, status="applied", keys=None):
    """`cells` has a value for each row of each field. `keys` has the key of each row, if that is not the row."""
    rows = [
        {
            "label": field.label,
            "property": field.name,
            "row": row,
            "key": str(keys[row] if keys else row),
            "value": to_text(pl.Series([value]))[0],
            "status": status,
            "confidence": 0.99,
            "donors": [],
        }
        for field, values in cells.items()
        for row, value in values.items()
    ]
    return pl.DataFrame(rows, schema=DECISIONS)
