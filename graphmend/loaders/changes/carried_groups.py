"""Which merges still hold after a load."""

import polars as pl

from graphmend.graph_schema.model.decision import Cause
from graphmend.graph_schema.model.duplicates import IS_PAIR
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Schema
from graphmend.graph_schema.model.snapshot import look_up
from graphmend.graph_schema.store.journal.changes.writing import only_suggested
from graphmend.loaders.changes.tables import Matches, changed_keys
from graphmend.loaders.changes.values import comparable

IS_MEMBER = (pl.col("kind") == Kind.DUPLICATES.value) & ~IS_PAIR


def without_changed_merges(changes: pl.DataFrame, schema: Schema, matches: Matches) -> pl.DataFrame:
    """A group with a row that is edited or gone is only suggested, or its merge would hide the edit."""
    changed = [changes["entity"].clear()]
    for (label,), members in changes.filter(IS_MEMBER, IS_MADE).group_by("label"):
        if (match := matches.get(label)) is None:
            changed.append(members["entity"])
            continue
        was = look_up(members.select("row"), match.old.frame().select(ROW))
        now = match.follow(was)
        is_changed = pl.Series(now < 0)
        for old_name, name in match.columns.items() if (now >= 0).any() else ():
            new_keys = changed_keys(schema, matches, label, old_name)
            before, after = comparable(match.old, old_name, match.new, name, new_keys)
            is_changed |= before.gather(was).ne_missing(after.gather(now.clip(0)))
        for name in match.new.layout.spellings.keys() - match.columns.values() if (now >= 0).any() else ():
            values = members.select("entity", value=match.new.frame()[name].gather(now.clip(0)))
            is_changed |= values.select(pl.col("value").n_unique().over("entity") > 1).to_series()
        changed.append(members["entity"].filter(is_changed))
    return only_suggested(changes, IS_MEMBER & pl.col("entity").is_in(pl.concat(changed).implode()), Cause.NOT_MERGED)
