"""The lines of `--corrected` that a store has taken before.

A nightly command names the same file each time. Once a load has moved rows, such a line would name another record.
"""

import hashlib

import msgspec
import polars as pl

from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store


class Taken(msgspec.Struct, frozen=True):
    """The `settings` of the run that took some lines."""

    corrected_lines: list[str]
    """Their checksums."""
    revision: int


def without_earlier_lines(store: Store, schema: Schema, lines: pl.DataFrame) -> tuple[pl.DataFrame, Taken]:
    """Leave out those from before the last load, unless they have a key. Give what is to be noted of the new ones."""
    statement = "MATCH (r:CleaningRun) WHERE r.settings STARTS WITH $start RETURN r.settings"
    earlier = [msgspec.json.decode(text, type=Taken) for (text,) in store.run(statement, start='{"corrected_lines"')]
    revisions = {checksum: taken.revision for taken in earlier for checksum in taken.corrected_lines}
    texts = map(msgspec.json.encode, lines["table", "row", "column", "value"].rows())
    lines = lines.with_columns(checksum=pl.Series([hashlib.sha256(t).hexdigest()[:16] for t in texts], dtype=pl.String))
    revision = pl.col("checksum").replace_strict(revisions, default=None, return_dtype=pl.Int64)
    has_key = pl.col("key").fill_null("") != ""
    new = lines.filter(~has_key, revision.is_null())["checksum"].unique().sort().to_list()
    current = lines.filter(has_key | (revision.fill_null(schema.revision) == schema.revision))
    return current.drop("checksum"), Taken(new, schema.revision)
