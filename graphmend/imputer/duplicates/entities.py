"""The names of groups, and the groups as the other kinds of fault need them."""

import hashlib

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, count_in, distinct
from graphmend.graph_schema.model.journal import IS_MADE
from graphmend.graph_schema.model.repair import CELLS
from graphmend.graph_schema.model.schema import ROW, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up, pick

ID_BYTES = 6
"""Among a million groups, two get the same name less than once in five hundred graphs, and are then told apart."""


def entity_names(snapshot: Snapshot, members: pl.DataFrame, earlier: pl.DataFrame) -> pl.Series:
    """For each of `members`, which have a `group`, `label`, `row` and `position`.

    An earlier name goes to the group that has most of its records. A new one comes from the group's first record by
    key or content, so that the order of rows does not matter.
    """
    shared = members.join(earlier, on=["label", "row"]).group_by("group", "entity").len()
    shared = shared.sort(-pl.col("len").cast(pl.Int64), "group", "entity")
    kept = shared.unique("entity", keep="first", maintain_order=True).unique("group", keep="first").drop("len")
    new = members.join(kept, on="group", how="anti")
    parts = [new.clear().select("group", text=pl.lit(""))]
    for (label,), part in new.group_by("label"):
        table = snapshot.schema.tables[label]
        values = pick(snapshot.frames[label], table.key or list(table.properties) or [ROW])[part["position"]]
        texts = [to_text(column).fill_null("") for column in values]
        parts.append(part.select("group", text=pl.concat_str(pl.lit(label), *texts, separator="\t")))
    first = pl.concat(parts).group_by("group").agg(pl.col("text").min()).sort("group")
    taken, names = set(kept["entity"]), []
    for text in first["text"]:
        # A letter comes first, or a spreadsheet would read some as numbers.
        while (text := "g" + hashlib.blake2b(text.encode(), digest_size=ID_BYTES).hexdigest()) in taken:
            pass
        taken.add(text)
        names.append(text)
    named = pl.concat([kept, first.select("group", entity=pl.Series(names, dtype=pl.String))])
    return members.join(named, on="group", how="left", maintain_order="left")["entity"]


def sure_entities(snapshot: Snapshot, records: pl.DataFrame) -> dict[str, Positions]:
    """For each label that has sure duplicates: a number for each record's group, or -1."""
    entities = {}
    for (label,), part in records.filter(IS_MADE).group_by("label", maintain_order=True):
        rows = snapshot.frames[label].select(ROW)
        groups = Column.of(part["entity"]).take(look_up(rows, part.select("row"))).codes
        if (is_shared := count_in(groups, groups) > 1).any():
            entities[label] = np.where(is_shared, groups, -1)
    return entities


def cells_of_copies(snapshot: Snapshot) -> pl.DataFrame:
    """The `label`, `property` and `row` of every cell of a group's records but the fullest."""
    cells = [CELLS.to_frame().drop("old")]
    for label, entities in snapshot.entities.items():
        frame, members = snapshot.frames[label], np.flatnonzero(entities >= 0)
        blanks = np.sum([column.is_null().to_numpy()[members] for column in frame], axis=0)
        members = members[np.argsort(blanks, kind="stable")]
        rows = snapshot.rows(label)[np.delete(members, distinct(entities[members])[0])]
        names = snapshot.schema.tables[label].properties
        cells += [pl.DataFrame({"label": label, "property": name, "row": rows}) for name in names]
    return pl.concat(cells)
