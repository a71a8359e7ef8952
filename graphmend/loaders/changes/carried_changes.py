"""Carrying `GraphmendChange` records over to a later version of the sources.

A record goes with its elements. A repair also goes when the source has something else in its cell.
"""

from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import IS_PAIR
from graphmend.graph_schema.model.element_id import ElementId
from graphmend.graph_schema.model.journal import IS_MADE, IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot, look_up
from graphmend.loaders.changes.carried_groups import without_changed_merges
from graphmend.loaders.changes.carrying import Loss, LostDecision, with_new_donors
from graphmend.loaders.changes.set_aside import WaitingColumn, set_aside
from graphmend.loaders.changes.tables import Matches, changed_keys
from graphmend.loaders.changes.values import comparable, converted
from graphmend.loaders.dataset import Dataset

TAKEN_UP = "taken up"
"""In place of a `Loss`: the source now has the repaired value itself."""


class CarriedChanges(NamedTuple):
    kept: pl.DataFrame
    """With their new elements and values, and still with their old `id`."""
    stored: Snapshot
    """The graph as it would be without the repairs that cannot stay."""
    lost: list[LostDecision]
    waiting: list[WaitingColumn]


def carry_changes(
    old: Dataset, new: Dataset, matches: Matches, stored: Snapshot, changes: pl.DataFrame
) -> CarriedChanges:
    is_repair, lost, waiting = pl.col("kind") == Kind.ERRORS.value, [], []
    kept = [without_changed_merges(changes.filter(~is_repair), old.graph.schema, matches)]
    for (label, name), repairs in changes.filter(is_repair).group_by("label", "property", maintain_order=True):
        field, was = Field(label, name), look_up(repairs.select("row"), old.graph.frames[label].select(ROW))
        repairs = _judged(old, new, matches, field, repairs.with_columns(was=was).filter(was >= 0))
        kept.append(repairs.filter(pl.col("loss").is_null()).select(changes.columns))
        misfits = repairs.filter(IS_MADE, loss=Loss.MISFIT.value)["was"].to_numpy()
        stored = stored.filling(field, misfits, old.graph.values(field).gather(misfits)) if len(misfits) else stored
        decided = repairs.filter(IS_REVIEWED, pl.col("loss") != TAKEN_UP)
        elements = ElementId.of_each(old.graph.schema.tables[label], old.graph.frames[label][decided["was"]])
        for element, (status, value, loss) in zip(elements, decided["status", "value", "loss"].rows(), strict=True):
            lost.append(LostDecision(element, name, Status(status), value, Loss(loss), is_known=True))
        if len(decided := decided.filter(pl.col("loss") != Loss.MISFIT)):
            waiting.append(set_aside(old.graph, new.graph, field, decided, is_known=True))
    moved = _moved(_moved(pl.concat(kept), new.graph, matches, ""), new.graph, matches, "other_")
    answers = changes.filter(IS_PAIR).join(moved, on="id", how="anti")
    for label, key, other, status in answers["label", "key", "other_key", "status"].rows():
        element = ElementId(label, ((old.graph.schema.tables[label].identity, key),))
        lost.append(LostDecision(element, f"paired with {other}", Status(status), None, Loss.PAIR_GONE, is_known=True))
    return CarriedChanges(with_new_donors(moved, old.graph, new.graph, matches), stored, lost, waiting)


def _judged(old: Dataset, new: Dataset, matches: Matches, field: Field, repairs: pl.DataFrame) -> pl.DataFrame:
    """Add the `loss` of each repair that cannot stay. The others get their new column, and its way with values."""
    match = matches.get(field.label)
    if not match or not (name := match.columns.get(field.name)):
        return repairs.with_columns(loss=pl.lit(Loss.COLUMN_GONE.value if match else Loss.ROW_GONE.value))
    new_keys, old_type = changed_keys(old.graph.schema, matches, *field), old.graph.schema.type_of(field)

    def as_new(texts: pl.Series) -> pl.Series:
        return to_text(converted(old_type.from_text(texts).alias(field.name), match.old, match.new, name, new_keys))

    was = repairs["was"].to_numpy()
    now = match.follow(was)
    before, after = comparable(match.old, field.name, match.new, name, new_keys)
    is_same = before.gather(was).eq_missing(_at(after, now))
    # A repair that only strips spaces is about the cell's text.
    is_same &= repairs["old"].ne_missing(repairs["value"]) | match.old.cells(field.name).gather(was).eq_missing(
        _at(match.new.cells(name), now)
    )
    value, source = as_new(repairs["value"]), to_text(_at(match.new.frame()[name], now))
    loss = (
        pl.when(pl.Series(now < 0))
        .then(pl.lit(Loss.ROW_GONE.value))
        .when(~is_same & source.eq_missing(value))
        .then(pl.lit(TAKEN_UP))
        .when(~is_same | source.is_null())
        .then(pl.lit(Loss.OVERRULED.value))
        .when(repairs["value"].is_not_null() & value.is_null())
        .then(pl.lit(Loss.MISFIT.value))
    )
    stays = loss.is_null()
    return repairs.with_columns(
        loss=loss,
        property=pl.lit(name),
        old=pl.when(stays).then(source).otherwise("old"),
        value=pl.when(stays).then(value).otherwise("value"),
        proposed=pl.coalesce(as_new(repairs["proposed"]), "proposed"),
    )


def _at(values: pl.Series, positions: Positions) -> pl.Series:
    """Null for a position of -1."""
    return values.gather(pl.Series(positions).replace(-1, None))


def _moved(changes: pl.DataFrame, new: Snapshot, matches: Matches, end: str) -> pl.DataFrame:
    """Give one end of each change its new label, row and key. Those whose element is gone are left out."""
    parts = [changes.filter(pl.col(f"{end}row").is_null())]
    for (label,), part in changes.drop_nulls(f"{end}row").group_by(f"{end}label", maintain_order=True):
        if match := matches.get(label):
            now = match.follow(look_up(part.select(f"{end}row"), match.old.frame().select(ROW)))
            part, now = part.filter(now >= 0), now[now >= 0]
            rows, keys = pl.Series(f"{end}row", new.rows(match.label)[now]), new.keys(match.label, now)
            parts.append(part.with_columns(pl.lit(match.label).alias(f"{end}label"), rows, keys.alias(f"{end}key")))
    return pl.concat(parts)
